"""One self-contained HTML report of a result."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import pandas as pd

from riskval import display
from riskval.diagnostics import shown as diagnostics_shown
from riskval.errors import InputError
from riskval.inference.estimates import Interval
from riskval.inputs.groups import EVERYONE
from riskval.metrics import Metric
from riskval.palette import LABELS
from riskval.report import figures, methods, reference
from riskval.verdict import Verdict
from riskval.verdict import shown as verdict_shown

if TYPE_CHECKING:
    from riskval.result import Result


def write(result: Result, path: str | os.PathLike[str], verdict: Verdict, title: str | None) -> Path:
    """See ``Result.report``."""
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report's name ends in .html, and {str(path)!r} does not.")
    if not path.parent.is_dir():
        raise InputError(f"The report cannot be written: there is no folder {str(path.parent)!r}.")
    text, target = page(result, verdict, title), path.resolve()
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_text(text, "utf-8", "xmlcharrefreplace")
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"The report cannot be written to {str(path)!r}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
    return path


def page(result: Result, verdict: Verdict, title: str | None = None) -> str:
    """The report's HTML."""

    def blurred(sentence: str) -> str:
        """The limit of a gap is the validation cohort's lowest or highest value, and so one person's own."""
        for gap in result.plan.gaps:
            if end := re.fullmatch(r"(.* (?:above|below)) (-?[\d.]+(?:e[-+]\d+)?)", gap.description, re.DOTALL):
                sentence = sentence.replace(
                    f"{gap.description} (", f"{end[1]} about {float(f'{float(end[2]):.2g}'):g} ("
                )
        return sentence

    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["blurred"] = blurred
    here, checks = files(__name__), result.diagnostics
    flags = [flag.message for flag in checks.flags]
    tables = list(display.tables(result))
    return environment.from_string((here / "page.html").read_text("utf-8")).render(
        title=title or ("Validation of a risk model" if len(result.models) == 1 else "Validation of risk models"),
        style=(here / "page.css").read_text("utf-8"),
        today=date.today().isoformat(),
        heading=display.heading(result),
        result=result,
        verdict=verdict,
        findings=list(verdict.table.groupby("model", sort=False)),
        contrasts=lambda model, aspect: verdict_shown.contrasts(verdict, model, aspect),
        margins=verdict_shown.margins(verdict),
        cautions=list(dict.fromkeys([*result.left_out, *flags, *verdict.notes])),
        notes=result.notes[len(result.left_out) + len(flags) :],
        estimates=tables[:: len(result.groups)],
        subgroups=[table for at, table in enumerate(tables) if at % len(result.groups)],
        comparisons=list(_comparisons(result)),
        glossary=reference.glossary(result),
        figures=figures.draw(result),
        diagnostics=[section for section in diagnostics_shown.sections(checks) if section.title != "Flags"],
        weight_models=list(_weight_models(result)),
        methods=methods.paragraphs(result, verdict),
        settings=methods.settings(result),
        versions=reference.versions(),
        tripod=reference.tripod(result),
    )


def _comparisons(result: Result) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each later model minus the first, in the whole cohort."""
    found = result.differences("models")
    found = found[(found["group"] == EVERYONE) & (found["versus"] == result.models[0])]
    for model, rows in found.groupby("model", sort=False):
        columns: dict[str, dict[str, str]] = {}
        for row in rows.itertuples():
            label = Metric(row.metric, None if pd.isna(row.at) else row.at).label
            interval = Interval(row.estimate, row.se, row.lower, row.upper)
            columns.setdefault(LABELS[row.adjustment], {})[label] = display.rounded(interval)
        yield f"Paired differences: {model} minus {result.models[0]}", pd.DataFrame(columns)


def _weight_models(result: Result) -> Iterator[tuple[str, pd.DataFrame]]:
    for name, rows in result.odds_ratios.groupby("model", sort=False):
        ratio = "hazard_ratio" if "hazard_ratio" in rows and rows["hazard_ratio"].notna().any() else "odds_ratio"
        rows = rows[rows["term"] != "Intercept"]
        shown = [
            display.number(x, ".3g") + ("" if pd.isna(low) else f" ({low:.3g} to {high:.3g})")
            for x, low, high in rows[[ratio, "lower", "upper"]].to_numpy()
        ]
        head = ratio.replace("_", " ").capitalize()
        title = "Selection: being in the training cohort" if name == "selection" else name[0].upper() + name[1:]
        if shown:
            yield title, pd.DataFrame({head: shown}, index=rows["term"].tolist())
