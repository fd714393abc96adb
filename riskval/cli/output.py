"""A result as a summary to read, as CSV or as JSON."""

import json
import math
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from riskval import __version__
from riskval.cli.options import OF_CENTRES
from riskval.cli.rules import INPUTS
from riskval.core.errors import InputError
from riskval.horizons import Horizons, stacked
from riskval.result import Result
from riskval.update import Updated
from riskval.verdict import Verdict
from riskval.views import centres, spreadsheet
from riskval.views import text as display
from riskval.views.verdict import details, headlines
from riskval.views.verdict import margins as margins_in_words

TABLES: dict[str, Callable[[Result], pd.DataFrame]] = {
    "estimates": lambda result: result.table,
    "training": lambda result: result.training,
    "model-differences": lambda result: result.differences("models"),
    "adjustment-differences": lambda result: result.differences("adjustments"),
    "group-differences": lambda result: result.differences("groups"),
    "odds-ratios": lambda result: result.odds_ratios,
    "centres": lambda result: result.centres,
    "pooled": lambda result: result.pooled,
    "heterogeneity": lambda result: result.heterogeneity,
    "weights": lambda result: result.weights.reset_index(),
}


def written(found: Result | Horizons | Updated, o: Namespace, earlier_notes: list[str]) -> tuple[str, list[str]]:
    """The text for standard output, and the notes for standard error. Any report or model file is saved first."""
    if isinstance(found, Updated):
        return repr(found), [*earlier_notes, f"The model is in {found.save(o.save)}."]
    if isinstance(found, Horizons):
        return _by_horizon(found, o, earlier_notes)
    return _one(found, o, earlier_notes)


def _by_horizon(results: Horizons, o: Namespace, earlier_notes: list[str]) -> tuple[str, list[str]]:
    parts = {at: _one(result, o, earlier_notes) for at, result in results.items()}
    notes = [
        note if all(note in x for _, x in parts.values()) else f"At the horizon {at:g}: {note}"
        for at, (_, own) in parts.items()
        for note in own
    ]
    if o.format == "json":
        text = json.dumps([{"horizon": at} | json.loads(x) for at, (x, _) in parts.items()], indent=2)
    elif o.format == "csv":
        if o.sensitivity:
            raise InputError("With --format csv, --sensitivity takes one --horizon.")
        text = spreadsheet.csv(stacked({at: _table(x, o.show or "estimates") for at, x in results.items()}))[:-1]
    else:
        text = "\n\n".join(f"At the horizon {at:g}\n\n{x}" for at, (x, _) in parts.items())
    return text, list(dict.fromkeys(notes))


def _one(result: Result, o: Namespace, earlier_notes: list[str]) -> tuple[str, list[str]]:
    notes = [*result.left_out, *earlier_notes, *result.notes[len(result.left_out) :]]
    asked = {"oe": o.oe_margin, "auc": o.auc_margin, "slope": o.slope_margin}
    margins = {name: x for name, x in asked.items() if x is not None}
    judged = o.command == "validate" and (o.format == "json" or (o.format != "csv" and o.show in (None, "estimates")))
    verdict = result.verdict(**margins) if judged and not result.setup.ranks_only else None
    options = {"verification": {"odds_ratios": vars(o).get("odds_ratios"), **margins}, "case-mix": {}}
    further = {x: result.sensitivity(x.replace("-", " "), **options[x]) for x in o.sensitivity or ()}
    if o.format == "json":
        text = _json(result, verdict, notes, further)
    elif o.format == "csv":
        if len(further) > 1 and not o.show:
            raise InputError("--format csv holds one table, and so takes one --sensitivity.")
        table = next(iter(further.values())).table if further and not o.show else _table(result, o.show or "estimates")
        text = spreadsheet.csv(table)[:-1]
    elif o.show not in (None, "estimates"):
        text = _readable(_table(result, o.show))
    else:
        text = "\n\n".join([_summary(result, verdict), *map(repr, further.values())])
        notes = notes[len(result.left_out) :]
    if o.report:
        files = {x.replace("file", "validation").replace("_", " "): vars(o)[x] for x in INPUTS if vars(o).get(x)}
        files |= {f"model “{Path(x).stem}”": x for x in getattr(o, "model", None) or ()}
        words = {"title": o.title, "outcome_name": o.outcome_name}
        result.report(
            o.report, baseline=o.baseline or (), files=files, sensitivity=[*further.values()], **words, **margins
        )
        notes.append(f"The report is in {o.report}.")
    return text, notes


def _table(result: Result, name: str) -> pd.DataFrame:
    table = TABLES[name](result)
    if table.empty or list(table) == ["row"]:
        raise InputError(f"--show {name}: this analysis has no such table.")
    return table


def _summary(result: Result, verdict: Verdict | None) -> str:
    blocks = [display.text(result, headlines(verdict) if verdict else [], centres.sections(result), notes=False)]
    if len(result.models) > 1:
        blocks.append(f"Paired differences between models\n{_readable(result.differences('models'))}")
    if verdict and result.estimates.has_intervals:
        for model in result.models:
            blocks += [f"Model: {model}"] if len(result.models) > 1 else []
            blocks.append(display.sections_text(details(verdict, model)))
        blocks.append(display.sections_text([display.Section("", [margins_in_words(verdict)])]))
    return "\n\n".join(blocks)


def _readable(table: pd.DataFrame) -> str:
    return table.dropna(axis=1, how="all").to_string(index=False, na_rep="", float_format="{:.4g}".format)


def _json(result: Result, verdict: Verdict | None, notes: list[str], sensitivity: dict[str, Any]) -> str:
    names = [name for name in TABLES if name not in ("weights", "group-differences")]
    names = [name for name in names if result.setup.centres or name not in OF_CENTRES]
    tables = {name.replace("-", "_"): _records(TABLES[name](result)) for name in names}
    judged = verdict and {
        "headline": verdict.headline,
        "fit": verdict.fit,
        "causes": verdict.causes,
        "models": _records(verdict.by_model),
        "steps": _records(verdict.steps),
        "overall": verdict.overall,
        "margins": verdict.margins,
        "findings": _records(verdict.table),
        "contrasts": _records(verdict.contrasts),
        "explained": _records(verdict.explained),
    }
    document: dict[str, Any] = {
        "version": __version__,
        "summary": display.heading(result),
        "notes": notes,
        "verdict": judged,
    }
    for name, found in sensitivity.items():
        parts = ("tipping", "bounds") if name == "verification" else ("scenarios", "benchmarks")
        document[f"sensitivity_to_{name.replace('-', '_')}"] = {
            x: _records(getattr(found, x)) for x in ("table", *parts)
        }
    return json.dumps(document | tables, indent=2, allow_nan=False)


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """JSON has no NaN and no infinity."""
    return [
        {name: None if isinstance(x, float) and not math.isfinite(x) else x for name, x in row.items()}
        for row in table.to_dict("records")
    ]
