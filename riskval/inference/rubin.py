"""Rubin's rules, which pool the estimates of several imputed copies of the data."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from riskval.core.keys import Interval, Key, Scale
from riskval.core.notes import Description
from riskval.inference.curve_error import terms_behind
from riskval.inference.estimates import Estimates
from riskval.inference.scales import around, back, forth, on_edge, stretch, usable


def total_variance(within: Any, between: Any, copies: int) -> Any:
    """T = W + (1 + 1/m)·B, from the mean variance within the m copies and the variance between their estimates."""
    return within + (1 + 1 / copies) * between


def rubin(estimates: np.ndarray, variances: np.ndarray, complete: float) -> tuple[float, float, float]:
    """The mean, its variance and Barnard and Rubin's degrees of freedom, given those of ``complete`` data."""
    within, copies = variances.mean(), len(estimates)
    if copies == 1:
        return estimates[0], within, complete
    total = total_variance(within, estimates.var(ddof=1), copies)
    missing = 1 - within / total if total > 0 else 0.0
    observed = complete if complete == math.inf else (complete + 1) / (complete + 3) * complete * (1 - missing)
    noise = missing**2 / (copies - 1) + (1 / observed if observed > 0 else math.nan)
    return estimates.mean(), total, 1 / noise if noise else math.inf


def mean_on(scale: Scale, estimates: np.ndarray) -> float:
    """The mean of some estimates on their scale."""
    scale = usable(scale, estimates)
    return back(forth(estimates, scale).mean(), scale)


class Pooled(Estimates):
    """The estimates of several copies as one. Its ``analysis`` is the first copy's.

    Each estimate is pooled on its metric's scale. A function of estimates, such as a difference, is that function of
    the pooled ones, so that the tables agree with each other. Its variance is Rubin's.
    """

    def __init__(self, copies: Sequence[Estimates]) -> None:
        self._copies, first = copies, copies[0]
        self.has_intervals, self.resampled = first.has_intervals, first.resampled
        super().__init__(first.analysis, first.level, first.values)

    @property
    def copies(self) -> Sequence[Estimates]:
        return self._copies

    def _each(self, keys: Iterable[Key]) -> list[tuple[Estimates, list[Key]]]:
        """The keys as each copy knows them."""
        keys = list(keys)
        return [(copy, _as_known(keys, copy)) for copy in self.copies]

    def _estimate(self, keys: Sequence[Key]) -> None:
        values = np.full((len(keys), len(self.copies)), np.nan)
        for column, (copy, own) in enumerate(self._each(keys)):
            if lacking := [key for key in own if key not in copy.values and key.cell in copy.analysis.whole]:
                copy.prepare_each([key] for key in lacking)
            values[:, column] = [copy.values.get(key, np.nan) for key in own]
        self._keep({key: mean_on(key.metric.scale, row) for key, row in zip(keys, values, strict=True)})

    def prepare(self, keys: Iterable[Key]) -> None:
        self.prepare_each([list(keys)])

    def prepare_each(self, sets: Iterable[Sequence[Key]]) -> None:
        sets = list(sets)
        for copy in self.copies:
            own = (_as_known(keys, copy) for keys in sets)
            copy.prepare_each([key for key in keys if key.cell in copy.analysis.whole] for keys in own)
        super().prepare(key for keys in sets for key in keys)

    def covariance(self, keys: Sequence[Key]) -> np.ndarray:
        self.prepare(keys)
        within = np.mean([copy.covariance(own) for copy, own in self._each(keys)], axis=0)
        values = [[copy.values[key] for key in own] for copy, own in self._each(keys)]
        return total_variance(within, np.atleast_2d(np.cov(values, rowvar=False)), len(values))

    def of(self, key: Key) -> Interval:
        if not math.isfinite((found := self.interval([key], scale=key.metric.scale)).se):
            return found
        each = [copy.of(own) for copy, (own,) in self._each([key])]
        found = self.pool(found.estimate, each, key.metric.scale, key)
        if terms_behind(self.analysis, key):  # an error of the curve is above 0 by chance, in every copy
            lower = max(min(found.lower, float(np.mean([x.lower for x in each]))), 0.0)
            return found._replace(lower=lower).with_freedom(found.freedom)
        return found

    def _interval(self, estimate: float, keys: Sequence[Key], function: Callable[..., Any], scale: Scale) -> Interval:
        return self.pool(estimate, [x.interval(own, function, scale) for x, own in self._each(keys)], scale, keys[0])

    def pool(self, estimate: float, each: Sequence[Interval], scale: Scale, key: Key) -> Interval:
        """The interval around a pooled estimate, from each copy's. ``key`` names the people that it is about."""
        values, errors = np.array([x[:2] for x in each]).T
        if not np.isfinite(errors).all() or any(on_edge(x, scale) for x in values):
            return Interval(estimate)
        scale, people = usable(scale, [estimate, *values]), len(self.analysis.whole[key.cell].risk)
        complete = min(median(x.freedom for x in each), people - 1)
        _, variance, freedom = rubin(forth(values, scale), (errors * stretch(values, scale)) ** 2, complete)
        return around(estimate, math.sqrt(variance) / stretch(estimate, scale), scale, self.level, freedom)

    def describe(self) -> Description:
        said = self.copies[0].describe()
        pooled = f"We fitted every model in each of the {len(self.copies)} copies, and pooled by Rubin's rules"
        if self.has_intervals:
            pooled += ", with Barnard and Rubin's degrees of freedom"
        scales = "O/E was pooled on the log scale, and proportions such as the AUC on the logit scale."
        return replace(said, methods=[*said.methods, f"{pooled}.", scales])


def _as_known(keys: Iterable[Key], copy: Estimates) -> list[Key]:
    """Where nobody is cut for overlap, the training cohort is whole."""
    return [
        key._replace(adjustment="training")
        if key.adjustment == "whole training" and key.cell not in copy.analysis.whole
        else key
        for key in keys
    ]


def pooled(copies: Sequence[Estimates]) -> Estimates:
    """The estimates of all the imputed copies, or of the only one."""
    return copies[0] if len(copies) == 1 else Pooled(copies)
