"""``riskval sample-size``. What is heavy is imported late, so that --help does not wait for it."""

import json
from argparse import Namespace
from collections.abc import Callable
from typing import Any

import riskval

PURPOSE = "How many people does a validation need?"
USAGE = "(FILE --risk COLUMN | --prevalence SHARE --auc AUC)"
EXAMPLES = {
    "From a published prevalence and AUC:": "--prevalence 0.1 --auc 0.75 --thresholds 0.1",
    "From a model and the people who could be enrolled, of whom a fifth will be lost:": (
        "select.csv --model model.toml --horizon 5 --censored 0.2"
    ),
}
WIDTHS = {
    "oe": ("O/E", 0.2),
    "slope": ("the calibration slope", 0.2),
    "auc": ("the AUC", 0.1),
    "net_benefit": ("net benefit over the prevalence", 0.2),
}
OF_A_FILE = "risk", "model", "horizon", "weights", "sheet", "encoding", "decimal", "exact_labels"
SETTINGS = (
    "prevalence",
    "auc",
    "thresholds",
    "chance",
    "oe_margin",
    "slope_margin",
    "censored",
    "design_effect",
    "level",
)


def add_options(group: Callable[[str], Callable[..., None]], numbers: dict[str, Any]) -> None:
    """``group`` starts a group of options, and ``numbers`` makes an option take several."""
    add = group("the intended cohort")
    add("file", "FILE", "people like those who will be enrolled; no outcomes are needed", nargs="?")
    add("--risk", "COLUMN", "their predicted risks, from 0 to 1")
    add("--model", "FILE", "a model file, in place of --risk")
    add("--horizon", "TIME", "the time by which that model is to predict", type=float)
    add("--prevalence", "SHARE", "in place of FILE, the share who will have the event", type=float)
    add("--auc", "AUC", "and the AUC to expect", type=float)
    add = group("what costs precision")
    add("--censored", "SHARE", "the share lost before both their event and the horizon (default: 0)", type=float)
    add("--weights", "COLUMN", "the weights that the analysis will use")
    add("--design-effect", "FACTOR", "multiplies every variance (default: 1)", type=float)
    add = group("the aims")
    for name, (words, default) in WIDTHS.items():
        add(_flag(f"{name}_width"), "WIDTH", f"the interval's full width for {words} (default: {default})", type=float)
    add("--thresholds", "RISK", "where net benefit will be estimated", **numbers)
    add("--chance", "SHARE", 'the chance that the verdict on a right model is "holds" (default: 0.8)', type=float)
    add("--oe-margin", "RATIO", "the verdict's margin for O/E (default: 0.8 1.25)", nargs=2, type=float)
    add("--slope-margin", "SLOPE", "its margin for the calibration slope (default: 0.8 1.25)", nargs=2, type=float)
    add("--level", "LEVEL", "the confidence level (default: 0.95)", type=float)
    group("the answer")("--format", ("table", "csv", "json"), "sentences and a table (default), the table, or both")


def contradiction(options: dict[str, Any]) -> str | None:
    """What is wrong with these options taken together, if anything."""
    given = {name for name, value in options.items() if value is not None}
    if "file" not in given:
        if unused := [name for name in OF_A_FILE if name in given]:
            return f"{_flag(unused[0])} needs FILE."
        if not given >= {"prevalence", "auc"}:
            return "Give FILE with --risk or --model, or else both --prevalence and --auc."
    elif given & {"prevalence", "auc"}:
        return "FILE cannot go with --prevalence or --auc: its risks imply them."
    elif len(given & {"risk", "model"}) != 1:
        return "FILE needs either --risk or --model."
    for name, needed in ("horizon", "model"), ("net_benefit_width", "thresholds"):
        if name in given and needed not in given:
            return f"{_flag(name)} needs {_flag(needed)}."
    return None


def run(o: Namespace) -> Any:
    """Run ``riskval sample-size``."""
    from riskval.data.cohort import Cohort
    from riskval.data.risks import read_risk

    def given(*names: str) -> dict[str, Any]:
        return {name: vars(o)[name] for name in names if vars(o)[name] is not None}

    settings = given(*SETTINGS, *(f"{name}_width" for name in WIDTHS))
    if o.file is None:
        return riskval.sample_size(**settings)
    model = None if o.model is None else riskval.load_model(o.model)
    columns = [*given("risk", "weights").values(), *(model.variables if model else ())]
    frame = riskval.read_table(o.file, columns, others=False, **given("sheet", "encoding", "decimal", "exact_labels"))
    cohort = Cohort(frame, "intended cohort")
    risks = read_risk(cohort, "risk", model or o.risk, o.horizon)
    return riskval.sample_size(risks, weights=None if o.weights is None else cohort.not_negative(o.weights), **settings)


def written(found: Any, o: Namespace, earlier_notes: list[str]) -> tuple[str, list[str]]:
    """The text for standard output, and the notes for standard error."""
    from riskval.views import sample_size as view
    from riskval.views import spreadsheet

    notes = [*earlier_notes, *view.notes(found)]
    if o.format == "csv":
        return spreadsheet.csv(found.table)[:-1], notes
    if o.format == "json":
        document = {"version": riskval.__version__, "summary": view.headline(found), "notes": notes}
        document |= {"n": found.n, "events": found.events, "criterion": found.criterion}
        return json.dumps(document | {"criteria": json.loads(found.table.to_json(orient="records"))}, indent=2), notes
    return repr(found), earlier_notes


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
