"""The scales on which intervals are symmetric, and estimates are pooled."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from riskval.core.keys import Interval, Scale
from riskval.core.student import critical


def on_edge(estimate: float, scale: Scale) -> bool:
    """Whether a ratio is 0, or a proportion 0 or 1. The data then show no variation to build an interval on."""
    return (scale != "plain" and abs(estimate) < 1e-12) or (scale == "logit" and abs(estimate - 1) < 1e-12)


def out_of_range(estimate: float, scale: Scale) -> bool:
    """Whether a doubly robust estimate has left the range of a ratio or a proportion."""
    return (scale != "plain" and estimate < 0) or (scale == "logit" and estimate > 1)


def usable(scale: Scale, estimates: Sequence[float] | np.ndarray) -> Scale:
    """That scale if all the estimates have a place on it, and otherwise the plain one."""
    return "plain" if any(on_edge(x, scale) or out_of_range(x, scale) for x in estimates) else scale


def forth(x: Any, scale: Scale) -> Any:
    """Estimates on a scale."""
    return x if scale == "plain" else np.log(x if scale == "log" else x / (1 - x))


def back(y: Any, scale: Scale) -> Any:
    """Values of a scale, as estimates."""
    with np.errstate(over="ignore"):
        return y if scale == "plain" else np.exp(y) if scale == "log" else 1 / (1 + np.exp(-y))


def stretch(x: Any, scale: Scale) -> Any:
    """What a standard error is multiplied by on its way to a scale."""
    return 1.0 if scale == "plain" else 1 / (x if scale == "log" else x * (1 - x))


def around(estimate: float, se: float, scale: Scale, level: float, freedom: float = math.inf) -> Interval:
    """The interval that is symmetric on ``scale``, given a standard error on the estimate's own."""
    scale = usable(scale, [estimate])
    half = critical(level, 1, freedom) * se * stretch(estimate, scale)
    middle = forth(estimate, scale)
    limits = back(np.array([middle - half, middle + half]), scale)
    return Interval(estimate, se, *limits.tolist()).with_freedom(freedom)
