"""Each adjustment's estimate against the training cohort's value."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from riskval.curves import cells
from riskval.inputs.groups import EVERYONE
from riskval.metrics import Metric
from riskval.palette import COLOURS, LABELS
from riskval.plots.axes import GUIDE, panels, text

if TYPE_CHECKING:
    from riskval.result import Result

IDEAL = {"oe": 1.0, "cil": 0.0, "intercept": 0.0, "slope": 1.0}


def estimates(
    result: Result, ax: Any, model: Any = None, group: Any = EVERYONE, adjustments: Any = None, metrics: Any = None
) -> Any:
    """A forest plot with a panel per metric: by default O/E and the AUC, or else the first two that there are."""
    own = [x.name if x.at is None else f"{x.name}@{x.at}" for x in result.plan.settings.metrics]
    if metrics is None:
        metrics = [name for name in ("oe", "auc") if name in own] or own[:2]
    metrics = np.atleast_1d(metrics).tolist()
    rows = [cell for name in np.atleast_1d(group).tolist() for cell in cells(result, model, name, adjustments)]
    found = [[result.get(metric, x, name, part) for name, part, x in rows] for metric in metrics]
    blocks = list(dict.fromkeys(cell[:2] for cell in rows))
    headed = len(blocks) > 1 and len({cell[2] for cell in rows}) > 1
    heights = [at + headed * (blocks.index(cell[:2]) + 1) for at, cell in enumerate(rows)]
    titles = {
        (name, part): text(
            ", ".join([name] * (len({x[0] for x in blocks}) > 1) + [part] * (part != EVERYONE)) or "Everyone"
        )
        for name, part in blocks
    }
    ticks = {
        y: LABELS[x[2]] if headed or len(blocks) == 1 else titles[x[:2]] for y, x in zip(heights, rows, strict=True)
    }
    spans = {block: [y for y, cell in zip(heights, rows, strict=True) if cell[:2] == block] for block in blocks}
    heads = {spans[block][0] - 1: titles[block] for block in blocks if headed}
    size = 7.2 if len(metrics) > 1 else 6.0, (1.2 + 0.36 * heights[-1]) * -(-len(metrics) // 2)
    axes = panels(ax, len(metrics), size)
    for at, (panel, metric, intervals) in enumerate(zip(axes, map(Metric.parse, metrics), found, strict=True)):
        if metric.name in IDEAL:
            panel.axvline(IDEAL[metric.name], **GUIDE)
        for y, cell, x in zip(heights, rows, intervals, strict=True):
            panel.plot([x.lower, x.upper], [y, y], color=COLOURS[cell[2]], linewidth=2)
            panel.plot(x.estimate, y, "D" if cell[2] == "training" else "o", color=COLOURS[cell[2]])
            if cell[2] == "training":
                span = spans[cell[:2]][0] - 0.4, spans[cell[:2]][-1] + 0.4
                panel.plot([x.estimate] * 2, span, "--", color=COLOURS["training"], linewidth=1, zorder=1)
        panel.set_yticks([*heads, *ticks], [*heads.values(), *ticks.values()])
        for label in panel.get_yticklabels()[: len(heads)]:
            label.set_fontweight("bold")
        panel.tick_params(axis="y", length=0, labelleft=at % 2 == 0)
        panel.spines["left"].set_visible(False)
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.set(xlabel=metric.label, ylim=(heights[-1] + 0.6, -0.6))
        panel.margins(x=0.08)
    return axes[0] if len(axes) == 1 else axes[0].figure
