"""Estimates, and the uncertainty of any function of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist
from typing import NamedTuple, Protocol

import numpy as np

from riskval.chain import Values
from riskval.metrics import Metric

Cell = tuple[str, str, str]
"""A model, a group and an adjustment."""


class Key(NamedTuple):
    """Names one estimate. ``adjustment`` is ``"training"`` for the training cohort's own value."""

    model: str
    group: str
    adjustment: str
    metric: Metric


class Statistic(Protocol):
    """Estimates as a function of each person's count, in one or two independent samples."""

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of people in each sample."""

    def __call__(self, counts: Sequence[Values]) -> Iterator[dict[Key, Values]]:
        """The estimates, in families of those that may be compared: one group and one metric each."""


class Interval(NamedTuple):
    """An estimate with its standard error, on its own scale, and its confidence limits."""

    estimate: float
    se: float = math.nan
    lower: float = math.nan
    upper: float = math.nan

    @property
    def p(self) -> float:
        """The two-sided p-value of the Wald test that the quantity is 0."""
        return 2 * NormalDist().cdf(-abs(self.estimate / self.se)) if self.se > 1e-14 else math.nan


class Estimates:
    """Estimates without intervals. Subclasses add them."""

    def __init__(self, values: dict[Key, Values], level: float) -> None:
        self.values = {key: np.float64(value if np.isfinite(value) else np.nan) for key, value in values.items()}
        self.level = level
        self.withheld: set[Cell] = set()
        """The models, groups and adjustments that have too few outcomes for an interval."""

    def of(self, key: Key) -> Interval:
        """One estimate, with its interval on its metric's scale."""
        return self.interval([key], scale=key.metric.scale)

    def interval(
        self, keys: Sequence[Key], function: Callable[..., Values] = lambda x: x, scale: str = "plain"
    ) -> Interval:
        """A function of some estimates of one group and metric, such as their difference, with its interval.

        ``function`` may use + − × and ÷. ``scale`` is where an analytic interval is symmetric: ``"plain"``,
        ``"log"`` or ``"logit"``. An estimate at the end of such a scale's range has no interval.
        """
        with np.errstate(all="ignore"):
            estimate = float(function(*(self.values[key] for key in keys)))
            if not math.isfinite(estimate):
                return Interval(math.nan)
            if on_edge(estimate, scale):
                return Interval(float(round(estimate)))
            if any(key[:3] in self.withheld for key in keys):
                return Interval(estimate)
            return self._interval(estimate, keys, function, scale)

    def _interval(self, estimate: float, keys: Sequence[Key], function: Callable[..., Values], scale: str) -> Interval:
        return Interval(estimate)


def on_edge(estimate: float, scale: str) -> bool:
    """Whether a ratio is 0, or a proportion 0 or 1. The data then show no variation to build an interval on."""
    return (scale != "plain" and abs(estimate) < 1e-12) or (scale == "logit" and abs(estimate - 1) < 1e-12)


def out_of_range(estimate: float, scale: str) -> bool:
    """Whether a doubly robust estimate has left the range of a ratio or a proportion."""
    return (scale != "plain" and estimate < 0) or (scale == "logit" and estimate > 1)


def point_estimates(statistic: Statistic, counts: Sequence[np.ndarray] | None = None) -> dict[Key, Values]:
    """The estimates of the whole data, whose counts are all 1, or those of a block of resamples."""
    with np.errstate(all="ignore"):
        families = statistic([np.ones(size) for size in statistic.sizes] if counts is None else counts)
        return {key: value for family in families for key, value in family.items()}
