"""Estimates, and the uncertainty of any function of them."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from riskval.core.keys import Interval, Key, Scale
from riskval.core.notes import Description
from riskval.engine import Analysis
from riskval.inference.curve_error import terms_behind, with_lower_limit
from riskval.inference.scales import on_edge


def itself(estimate: Any) -> Any:
    """The plainest function of an estimate."""
    return estimate


class Estimates:
    """An analysis's estimates, without intervals. Subclasses add them.

    It starts with ``keys``, by default the analysis's own. Any other metric, in any cell, may be asked for later.
    """

    has_intervals = False
    resampled = False

    def __init__(self, analysis: Analysis, level: float = 0.95, keys: Iterable[Key] | None = None) -> None:
        self.analysis, self.level = analysis, level
        self.values: dict[Key, np.float64] = {}
        self._estimate(list(dict.fromkeys(analysis.keys if keys is None else keys)))

    @property
    def copies(self) -> Sequence["Estimates"]:
        """The estimates in each imputed copy of the data. Data without gaps are their own only copy."""
        return [self]

    def again(self, analysis: Analysis, keys: Sequence[Key] | None = None) -> "Estimates":
        """Another analysis's estimates, with the same kind of interval."""
        return type(self)(analysis, self.level, keys)

    def _estimate(self, keys: Sequence[Key]) -> None:
        self._keep(self.analysis.evaluate(None, keys))

    def _keep(self, values: dict[Key, Any]) -> None:
        self.values |= {key: np.float64(x if math.isfinite(x) else np.nan) for key, x in values.items()}

    def prepare(self, keys: Iterable[Key]) -> None:
        """Work out in one pass all that functions of these estimates will need."""
        if lacking := [key for key in dict.fromkeys(keys) if key not in self.values]:
            self._estimate(lacking)

    def prepare_each(self, sets: Iterable[Sequence[Key]]) -> None:
        """The same for several sets of estimates, where no function will mix them."""
        self.prepare(key for keys in sets for key in keys)

    def covariance(self, keys: Sequence[Key]) -> np.ndarray:
        """The joint covariance of any estimates."""
        return np.full((len(keys), len(keys)), np.nan)

    def of(self, key: Key) -> Interval:
        """One estimate, with its interval on its metric's scale."""
        found = self.interval([key], scale=key.metric.scale)
        if math.isfinite(found.se) and (terms := terms_behind(self.analysis, key)):
            covariance = self.covariance(terms)
            return with_lower_limit(found, np.array([self.values[x] for x in terms]), covariance, self.level)
        return found

    def interval(self, keys: Sequence[Key], function: Callable[..., Any] = itself, scale: Scale = "plain") -> Interval:
        """A function of some estimates, such as their difference, with its interval.

        ``function`` may use + − × and ÷. ``scale`` is where an analytic interval is symmetric. There is no interval
        for an estimate at the end of that scale's range, with fewer than two cases or controls, or within one cluster.
        """
        self.prepare(keys)
        with np.errstate(all="ignore"):
            estimate = float(function(*(self.values[key] for key in keys)))
            if not math.isfinite(estimate):
                return Interval(math.nan)
            if on_edge(estimate, scale):
                return Interval(float(round(estimate)))
            samples = ((self.analysis.arms[key.adjustment].sample, key.group) for key in keys)
            if any(not sample.calibrated and sample.groups[group].fewest < 2 for sample, group in samples):
                return Interval(estimate)
            if math.isnan(self.freedom(keys)):
                return Interval(estimate)
            return self._interval(estimate, keys, function, scale)

    def freedom(self, keys: Sequence[Key]) -> float:
        """The fewest degrees of freedom among the clusters of some estimates' people. NaN if they are in one."""
        if not (clusters := self.analysis.clusters):
            return math.inf
        return float(np.min([clusters.freedom(self.analysis.arms[x.adjustment].sample.role, x.group) for x in keys]))

    def _interval(self, estimate: float, keys: Sequence[Key], function: Callable[..., Any], scale: Scale) -> Interval:
        return Interval(estimate)

    def describe(self) -> Description:
        """The kind of interval, in words."""
        return Description(methods=["No confidence intervals were computed."], settings={"Intervals": "none"})

    def _described(self, heading: str, how: str, adjusted: str, setting: str) -> Description:
        level, refitted = f"{100 * self.level:g}%", adjusted if self.analysis.steps else ""
        methods = [f"The {level} intervals {how}{refitted}.", "They treat the predicted risks as fixed."]
        said = Description([f"With {level} {heading}."], methods, {"Intervals": f"{level}, {setting}"})
        return said + self.analysis.clusters.describe()
