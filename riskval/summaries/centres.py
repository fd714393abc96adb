"""The centres of a cohort, each validated by itself, and pooled by random effects."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from riskval.core.errors import listed
from riskval.core.keys import Interval, Key
from riskval.core.notes import Description, Note
from riskval.inference.random_effects import RandomEffects, between_variance, linearised, random_effects
from riskval.inference.scales import back, forth, stretch, usable
from riskval.summaries.frames import point_of

FEWEST = 3
"""With fewer centres, nothing is pooled."""

SMALL = 25
"""A centre that expects fewer cases has a standard error that depends too much on its own luck to weigh it by."""

GIVEN_CASES = "auc", "slope", "cox_slope", "harrell_c", "uno_c", "tpr", "pcf", "pnf", "ipcf", "ipnf"
"""These do not rise with the number of cases, so for them a centre's size is the cases that it had."""

RESAMPLES = 1000


class Centre(NamedTuple):
    """What is kept of one centre's validation.

    Attributes
    ----------
    expected
        Its share of the whole cohort's cases, by its sum of risks.
    covered
        The share of the training cohort that it is weighted to, after any cut for overlap.
    problem
        Why it has no estimates, or no adjusted ones.
    """

    people: int
    cases: int
    expected: float
    found: Mapping[Key, Interval]
    covered: float = math.nan
    problem: str = ""


@dataclass(frozen=True, eq=False)
class Centres:
    """The centres by name, the ``keys`` that were asked for, and the adjustments without and with selection weights."""

    column: Any
    each: Mapping[str, Centre]
    keys: Sequence[Key]
    level: float
    standardised: tuple[str, str] | None

    @cached_property
    def small(self) -> bool:
        """Whether the typical centre is small, or centres with next to no cases expected over 2% of them all."""
        expected, cases = np.array([(x.expected, x.cases) for x in self.each.values()]).T
        return bool(np.median(expected) < SMALL or expected[cases < 2].sum() > 0.02 * expected.sum())

    def _usable(self, key: Key) -> dict[str, Interval]:
        found, scale = {name: x.found.get(key, Interval(math.nan)) for name, x in self.each.items()}, key.metric.scale
        with_errors = {name: x for name, x in found.items() if x.se > 1e-12 and usable(scale, [x.estimate]) == scale}
        if self.small and key.metric.name == "oe" and len(with_errors) >= FEWEST:
            return {name: x for name, x in found.items() if x.estimate >= 0 and self.each[name].expected > 0}
        return with_errors

    def _on_scale(self, key: Key, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The values to pool, and their variances.

        In a small centre, more cases by chance give both a higher O/E and a smaller standard error, which would bias
        the pool. So its variance is then the typical one for its size.
        """
        values, errors, expected = np.array([(*self.each[x].found[key][:2], self.each[x].expected) for x in names]).T
        of_counts, scale = self.small and key.metric.name == "oe", key.metric.scale
        with np.errstate(all="ignore"):
            variances = errors**2 / values if of_counts else (errors * stretch(values, scale)) ** 2
        if self.small:
            if key.metric.name in GIVEN_CASES:
                expected = np.array([self.each[x].cases for x in names])
            known = variances > 0
            typical = np.median((variances * expected)[known]) / expected
            variances = np.where(known & (expected >= SMALL), variances, typical)
        return linearised(values, variances) if of_counts else (forth(values, scale), variances)

    def pool(self, key: Key) -> RandomEffects:
        """One measure over the centres that have it. All but τ² and I² are back on its own scale."""
        if key not in self._pools:
            self._pools[key] = RandomEffects(*[math.nan] * 7)
            if len(names := list(self._usable(key))) >= FEWEST:
                found = random_effects(*self._on_scale(key, names), self.level)
                self._pools[key] = RandomEffects._make([*back(np.array(found[:5]), key.metric.scale), *found[5:]])
        return self._pools[key]

    @cached_property
    def _pools(self) -> dict[Key, RandomEffects]:
        return {}

    @cached_property
    def table(self) -> pd.DataFrame:
        """See ``Result.centres``."""
        rows = [
            (
                name,
                *_names(key),
                *x.found.get(key, Interval(math.nan)),
                point_of(key.metric),
                x.people,
                x.cases,
                x.covered,
                x.problem,
            )
            for name, x in self.each.items()
            for key in self.keys
        ]
        more = ["at", "people", "cases", "covered", "problem"]
        return pd.DataFrame(rows, columns=["centre", "model", "adjustment", "metric", *Interval._fields, *more])

    @cached_property
    def pooled(self) -> pd.DataFrame:
        """See ``Result.pooled``."""
        rows = [(*_names(key), *self.pool(key), len(self._usable(key)), point_of(key.metric)) for key in self.keys]
        return pd.DataFrame(rows, columns=["model", "adjustment", "metric", *RandomEffects._fields, "centres", "at"])

    @cached_property
    def explained(self) -> pd.DataFrame:
        """See ``Result.heterogeneity``."""
        rows = [(key.model, key.metric.name, *self.share(key), point_of(key.metric)) for key in self.unstandardised]
        columns = ["tau2", "tau2_adjusted", "explained", "lower", "upper", "centres", "at"]
        return pd.DataFrame(rows, columns=["model", "metric", *columns])

    @property
    def unstandardised(self) -> list[Key]:
        """The estimates that selection weights start from."""
        return [key for key in self.keys if self.standardised and key.adjustment == self.standardised[0]]

    def share(self, key: Key) -> tuple[float, float, float, float, float, int]:
        """τ² without and with selection weights in the same centres, 1 minus their ratio with limits, and the centres.

        The limits come from resampling the centres. There is no share where τ² is 0 in many of those resamples.
        """
        assert self.standardised is not None
        adjusted = key._replace(adjustment=self.standardised[1])
        both = self._usable(adjusted)
        if len(names := [name for name in self._usable(key) if name in both]) < FEWEST:
            return math.nan, math.nan, math.nan, math.nan, math.nan, len(names)
        drawn = np.random.default_rng(0).multinomial(len(names), np.full(len(names), 1 / len(names)), RESAMPLES)
        counts = np.vstack([np.ones(len(names)), drawn])
        before, after = (between_variance(*self._on_scale(x, names), counts) for x in (key, adjusted))
        if not before[0] > 0 or np.mean(before == 0) > (1 - self.level) / 2:
            return before[0], after[0], math.nan, math.nan, math.nan, len(names)
        shares = 1 - after[before > 0] / before[before > 0]
        low, high = np.quantile(shares[1:], [(1 - self.level) / 2, (1 + self.level) / 2])
        return before[0], after[0], shares[0], low, high, len(names)

    def describe(self) -> Description:
        """The method, and the centres that are not in a pool."""
        methods = [
            f"We also validated in each of the {len(self.each):,} centres by itself, and pooled by random effects: "
            "restricted maximum likelihood, Hartung and Knapp's interval, and a prediction interval for a new centre."
        ]
        if self.small:
            methods.append(
                "As centres had few cases, each small one was weighted by the variance typical of its size, and O/E "
                "was pooled by penalised quasi-likelihood, which keeps the centres without cases."
            )
        if self.standardised:
            methods.append("Each centre was weighted to the training cohort by a selection model of its own.")
        return Description([], methods, {"Centres": str(self.column)}, list(self._notes()))

    def _notes(self) -> Iterator[Note]:
        problems: dict[str, list[str]] = {}
        for name, centre in self.each.items():
            if centre.problem:
                problems.setdefault(centre.problem, []).append(name)
        for problem, names in problems.items():
            wording = "These centres ({names}) {problem}"
            yield Note("centre left out", wording, count=len(names), names=listed(names, 30), problem=problem)
        if self.small:
            wording = (
                "The centres are small, so their own standard errors would bias the pool. It uses variances by size "
                "instead, and O/E keeps the centres without cases. The mean slope is still too steep in so few people."
            )
            yield Note("small centres", wording)
        if cut := [name for name, centre in self.each.items() if centre.covered < 0.9 and not centre.problem]:
            wording = (
                "These centres ({names}) are weighted to less than 90% of the training cohort, as they have "
                "nobody like the rest. Some difference in case mix remains."
            )
            yield Note("centre cut", wording, count=len(cut), names=listed(cut, 30))
        if len(self._usable(self.keys[0])) < FEWEST:
            yield Note("few centres", "Pooling needs {fewest} centres with intervals.", fewest=FEWEST)


def _names(key: Key) -> tuple[str, str, str]:
    return key.model, key.adjustment, key.metric.name
