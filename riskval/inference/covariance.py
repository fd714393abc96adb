"""The covariance of some estimates, from each person's or each cluster's influence on them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from riskval.core.chain import Traced, Values, gradients, pull_back
from riskval.core.keys import EVERYONE, Key
from riskval.core.sparse import Sparse
from riskval.engine import Analysis

MOST_HELD = 1 << 24
"""Influence values in one block. A covariance of many estimates is built from pairs of blocks."""

MOST_IN_DOUBLE = 1 << 22
"""More are held in single precision. Their products are summed in double, so the roundings average out."""

MANY_SUBGROUPS = 12
"""With more, it pays to follow what they share only once."""


def influence_values(estimates: Sequence[Values], counts: Sequence[Traced], kind: type = float) -> list[np.ndarray]:
    """For each cohort, a row of influence values per traced estimate.

    They pass through the metric, the masses and every fitted model, so they include the estimation of the
    weights in both cohorts.
    """
    influence: list[np.ndarray] = [np.zeros((len(estimates), len(x.value)), kind) for x in counts]
    for row, estimate in enumerate(estimates):
        _write(gradients(estimate, counts), influence, row)
    return influence


def _write(found: Sequence[np.ndarray | None], influence: Sequence[np.ndarray], row: int) -> None:
    """In a call of its own, so that one estimate's gradients are freed before the next one's are taken."""
    for matrix, gradient in zip(influence, found, strict=True):
        if gradient is not None:
            matrix[row] = gradient


class Covariances:
    """Those of estimates that were traced from ``counts``, in parts: one for each cohort with clusters, and the rest.

    The cohorts are independent, and each is of a fixed size.
    """

    def __init__(self, analysis: Analysis, counts: Sequence[Traced]) -> None:
        self.analysis, self.counts, self.clusters = analysis, counts, analysis.clusters
        self._many = max(len(arm.sample.groups) for arm in analysis.arms.values()) > MANY_SUBGROUPS
        self._shared: list[_Shared] = []

    def of(self, family: Mapping[Key, Values]) -> np.ndarray:
        """The covariance of some of them."""
        keys, covariance = list(family), np.zeros((len(self.clusters) + 1, len(family), len(family)))
        one_of_many = self._many and not self.clusters and len({key.group for key in keys} - {EVERYONE}) == 1
        if one_of_many and (found := self._within_subgroup(list(family.values()))) is not None:
            return found[None]
        step = max(MOST_HELD // sum(len(x.value) for x in self.counts), 16)
        for start in range(0, len(keys), step):
            first = self._by_unit(family, keys[rows := slice(start, start + step)])
            for other in range(0, start + 1, step):
                columns = slice(other, other + step)
                second = first if other == start else self._by_unit(family, keys[columns])
                for part, ours, theirs in zip(covariance, first, second, strict=True):
                    block = sum(_products(a, b) for a, b in zip(ours, theirs, strict=True))
                    part[rows, columns], part[columns, rows] = block, np.transpose(block)
        return covariance

    def _by_unit(self, family: Mapping[Key, Values], keys: Sequence[Key]) -> list[list[np.ndarray]]:
        """The influence of each independent unit: a cluster's is the sum of its people's."""
        kind = np.float32 if len(keys) * sum(self.analysis.sizes.values()) > MOST_IN_DOUBLE else float
        each = map(_centred, influence_values([family[key] for key in keys], self.counts, kind))
        influence, parts = dict(zip(self.analysis.sizes, each, strict=True)), []
        for cohort in self.clusters.values():
            sums = sum(
                np.array([np.bincount(codes, row, cohort.number) for row in influence.pop(name)])
                for name, codes in cohort.codes.items()
            )
            parts.append([np.where(sums == 0, 0, sums * np.array([cohort.inflation(key.group) for key in keys]))])
        return [*parts, list(influence.values())]

    def _within_subgroup(self, estimates: Sequence[Values]) -> np.ndarray | None:
        """A person's influence is their own, if they are in the subgroup, and that by way of what all subgroups share.

        None if an estimate reaches the other people in any other way.
        """
        ways: list[dict[Any, Any]] = [{} for _ in estimates]
        own = [
            pull_back({x.step: np.float64(1)} if isinstance(x, Traced) else {}, way)
            for x, way in zip(estimates, ways, strict=True)
        ]
        steps = list(dict.fromkeys(step for way in ways for step in way))
        if any(not step.sources for step in steps) or not all(
            isinstance(x, Sparse) for each in own for x in each.values()
        ):
            return None
        shared = self._shared_by(steps)
        slopes = np.zeros((len(estimates), len(shared.products)))
        for row, way in enumerate(ways):
            for step, slope in way.items():
                slopes[row, shared.places[step]] = slope.ravel()
        covariance = slopes @ shared.products @ slopes.T
        for counts, influence in zip(self.counts, shared.influence, strict=True):
            found = {row: each[counts.step] for row, each in enumerate(own) if counts.step in each}
            if not found:
                continue
            rows = next(iter(found.values())).rows
            if any(x.rows is not rows and not np.array_equal(x.rows, rows) for x in found.values()):
                return None
            direct = np.zeros((len(estimates), len(rows)))
            direct[list(found)] = [x.values for x in found.values()]
            sums, mixed = direct.sum(axis=1), direct @ influence.take(rows, axis=0) @ slopes.T
            covariance += direct @ direct.T - sums[:, None] * sums / len(counts.value) + mixed + mixed.T
        return covariance

    def _shared_by(self, steps: Sequence[Any]) -> "_Shared":
        for shared in self._shared:
            if all(step in shared.places for step in steps):
                return shared
        self._shared.append(_Shared(steps, self.counts))
        return self._shared[-1]


class _Shared:
    """Each person's influence on the numbers that subgroups share, such as a model's coefficients.

    Attributes
    ----------
    places
        Where each step's numbers stand among them all.
    influence, products
        For each cohort, a row for each person and a column for each number; and their covariance.
    """

    def __init__(self, steps: Sequence[Any], counts: Sequence[Traced]) -> None:
        ends = np.cumsum([0, *(math.prod(step.shape) for step in steps)])
        self.places = {step: slice(*ends[at : at + 2]) for at, step in enumerate(steps)}
        units = [(step, unit.reshape(step.shape)) for step in steps for unit in np.eye(math.prod(step.shape))]
        numbers = [Traced(0.0, [(step, unit.__mul__)]) for step, unit in units]  # each of them by itself
        by_number = list(map(_centred, influence_values(numbers, counts)))
        self.products = sum((x @ x.T for x in by_number), np.zeros((ends[-1], ends[-1])))
        self.influence = [np.ascontiguousarray(x.T) for x in by_number]


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """``first @ second.T``, in double precision."""
    if first.dtype == second.dtype == float:
        return first @ second.T
    found = np.zeros((len(first), len(second)))
    for start in range(0, first.shape[1], 4096):
        ours, theirs = (x[:, start : start + 4096].astype(float) for x in (first, second))
        found += ours @ theirs.T
    return found


def _centred(influence: np.ndarray) -> np.ndarray:
    influence -= influence.mean(axis=1, keepdims=True, dtype=float).astype(influence.dtype)
    return influence
