"""The report's figures. Every point in them is a group or a place on a grid, and never a person."""

import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure

from riskval.summaries.judgement import Judgement
from riskval.summaries.tables import Tables
from riskval.summaries.unmeasured import Unmeasured
from riskval.summaries.unverified import Unverified
from riskval.views.palette import label
from riskval.views.plots import centres, plot
from riskval.views.plots.axes import row_height, text
from riskval.views.plots.sensitivity import unmeasured, unverified
from riskval.views.report import downloads, images

WIDE, HALF = 7.6, 3.9
ROWS = WIDE, 1.0
"""The size of a plot of labelled rows, before it grows to hold them."""

MOST_ROWS = 32
"""About what a printed page holds. More subgroups go on to a further figure."""

_DRAWING = threading.Lock()
"""matplotlib keeps one style for the whole process, so reports are drawn one at a time."""


class Picture(NamedTuple):
    """An SVG image as a data address, with its caption, its kind of plot, and the address of any PNG."""

    source: str
    caption: str
    wide: bool
    kind: str = ""
    png: str = ""


def draw(result: Tables, sensitivity: Sequence[Unverified | Unmeasured] = ()) -> dict[str, list[Picture]]:
    """The pictures of each part of the report."""
    parts: dict[str, Callable[[Tables], Iterator[Picture]]] = {
        "verdict": _gaps,
        "estimates": _estimates,
        "subgroups": _subgroups,
        "centres": _centres,
        "curves": _curves,
        "diagnostics": _diagnostics,
        "sensitivity": lambda _: _sensitivity(sensitivity),
    }
    # Text stays text in the image, so the reader's browser supplies any letters that matplotlib's font lacks.
    style = ["default", {"svg.fonttype": "none", "svg.hashsalt": "riskval", "font.size": 9.5, "axes.titlesize": 10}]
    with _DRAWING, matplotlib.style.context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        return {name: list(part(result)) for name, part in parts.items()}


def _picture(result: Tables, kind: str, size: tuple[float, float], caption: str, **options: Any) -> Picture:
    figure = Figure(size, layout="constrained")
    plot(result, kind, figure, **options)
    return _saved(figure, kind, caption)


def _saved(figure: Figure, kind: str, caption: str) -> Picture:
    images.make_room(figure)
    svg, png = images.saved(figure)
    bitmap = downloads.address("image/png", png) if png else ""
    return Picture(downloads.address("image/svg+xml", svg), caption, figure.get_figwidth() >= WIDE, kind, bitmap)


def _gaps(result: Tables) -> Iterator[Picture]:
    for model, answer in Judgement(result).answers.items():
        if answer.paths:
            which = f" for “{model}”" if len(result.models) > 1 else ""
            caption = f"From the training value to the observed one{which}. Each bar is a step, with its interval."
            yield _picture(result, "gap", ROWS, caption, model=model)


def _estimates(result: Tables) -> Iterator[Picture]:
    reference = not result.training.empty
    rows = len(result.models) * (len(result.adjustments) + reference + (len(result.models) > 1))
    if rows > 1:
        bars = f", with {100 * result.level:g}% intervals" * bool(result.table["lower"].notna().any())
        caption = (
            f"The main estimates, side by side{bars}." + " The dashed line is the training cohort's value." * reference
        )
        yield _picture(result, "estimates", ROWS, caption)


def _subgroups(result: Tables) -> Iterator[Picture]:
    (everyone, *subgroups), fullest = result.groups, result.adjustments[-1]
    pages = list(_pages(subgroups))
    for model in result.models:
        for number, groups in enumerate(pages, 1):
            caption = f"The main estimates of “{model}” by subgroup. {label(fullest)}."
            if len(pages) > 1:
                caption += f" Part {number} of {len(pages)}, each on its own scale."
            options = {"model": model, "group": [everyone, *groups], "adjustments": fullest}
            yield _picture(result, "estimates", ROWS, caption, **options)


def _centres(result: Tables) -> Iterator[Picture]:
    for model in result.models if result.setup.centres else ():
        for number, names in enumerate(pages := list(_pages(centres.in_order(result, model))), 1):
            caption = f"“{model}” in each centre. The diamond is the mean of them all, and the bar is for a new one."
            if len(pages) > 1:
                caption += f" Part {number} of {len(pages)}, each on its own scale."
            yield _picture(result, "forest", ROWS, caption, model=model, centres=names)


def _sensitivity(analyses: Sequence[Unverified | Unmeasured]) -> Iterator[Picture]:
    for found in analyses:
        for model in found.result.models:
            figure = Figure((WIDE, 3.4), layout="constrained")
            if isinstance(found, Unverified):
                unverified(found, figure, model)
                caption = f"The estimates of “{model}” under each supposed odds ratio. The analysis assumes 1."
            else:
                unmeasured(found, figure, model)
                caption = f"An unmeasured variable could explain the gap of “{model}” only above the solid line."
            yield _saved(figure, "sensitivity", caption)


def _pages(subgroups: list[str]) -> Iterator[list[str]]:
    """The subgroups, in as few equal parts as fit on a page each."""
    if subgroups:
        count = math.ceil(sum(row_height(text(name)) for name in subgroups) / MOST_ROWS)
        size = math.ceil(len(subgroups) / count)
        yield from (subgroups[start : start + size] for start in range(0, len(subgroups), size))


def _curves(result: Tables) -> Iterator[Picture]:
    screening = any(metric.name.endswith(("pcf", "pnf")) for metric in result.metrics)
    outcomes, grid = result.has_outcomes, np.linspace(0, 1, 101)
    bands = f" Shading is a pointwise {100 * result.level:g}% band." * (
        result.estimates.has_intervals and result.analysis.differentiable
    )
    for model in result.models:
        shown = [
            x.adjustment for x in result.cells(model) if x.adjustment in ("training", "none", result.adjustments[-1])
        ]
        centiles = np.quantile(result.masses("none", model)["risk"], grid)
        thresholds = result.curve("decision", model, adjustments="none", bands=False)["threshold"].to_numpy()[::4]
        plots: list[tuple[bool, str, str, dict[str, Any]]] = [
            (
                outcomes,
                "calibration",
                "Calibration. Each dot is a group of people, and each line a smooth fit. Above the diagonal, there "
                "were more cases than the model predicted. Beneath are the risks of the cases and of the non-cases."
                + bands,
                {},
            ),
            (
                True,
                "roc",
                "ROC curve. The nearer to the top left corner, the better the model tells cases from non-cases."
                + bands,
                {"at": np.union1d(centiles, [0, 1])},
            ),
            (
                outcomes and not screening,
                "decision",
                "Decision curve. The model helps at the thresholds where its line lies above both treating everyone "
                "(dotted, in the same colour) and treating no one." + bands,
                {"at": thresholds},
            ),
            (
                screening,
                "pcf",
                "The share of the cases that is caught by screening a share of the people, from the highest risk down.",
                {"at": grid},
            ),
            (
                True,
                "risks",
                "Predicted risks in the validation cohort"
                + ", fully adjusted" * (len(result.adjustments) > 1)
                + ". The less the cases and non-cases overlap, the better.",
                {"adjustments": None, "bins": 20},
            ),
        ]
        for wanted, kind, caption, options in plots:
            if wanted:
                options = {"model": model, "adjustments": shown} | options
                yield _picture(result, kind, (HALF, 3.5), caption, **options)


def _diagnostics(result: Tables) -> Iterator[Picture]:
    checks = result.diagnostics
    if checks.baseline["after"].notna().any():
        caption = "Balance. After weighting, the differences should lie in the grey band of ±0.1 standard deviations."
        yield _picture(result, "balance", ROWS, caption)
    if overlap := result.setup.overlap:
        caption = (
            "Overlap. Each part of the training cohort, above the line, needs some of the validation cohort below it."
        )
        yield _picture(result, "overlap", (WIDE, 3.0), caption)
        for variable in dict.fromkeys(gap.variable for gap in overlap.gaps):
            caption = f"Overlap in {variable}. The hatched people have no counterpart in the validation cohort."
            yield _picture(result, "overlap", (WIDE, 3.0), caption, variable=variable)
    if checks.weight_values:
        caption = "The weights. A long tail to the right means that a few people decide the result."
        yield _picture(result, "weights", (HALF if len(checks.verification) else WIDE, 3.0), caption)
    if len(checks.verification):
        yield _picture(result, "verification", (HALF, 3.0), "The validation cohort's chances of verification.")
