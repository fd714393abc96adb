"""Analytic intervals. A person's influence is the derivative of the estimate with respect to their count."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from statistics import NormalDist

import numpy as np

from riskval.chain import Traced, Values, gradients, plain
from riskval.inference.estimates import Estimates, Interval, Key, Statistic, out_of_range


def influence_values(statistic: Statistic) -> Iterator[tuple[dict[Key, float], list[np.ndarray]]]:
    """Each family's estimates and, for each sample, a row of influence values per estimate.

    They pass through the metric, the masses and every fitted model, so they include the estimation of the
    weights in both cohorts.
    """
    counts = [Traced(np.ones(size)) for size in statistic.sizes]
    for family in statistic(counts):
        influence = [np.zeros((len(family), size)) for size in statistic.sizes]
        for row, value in enumerate(family.values()):
            for matrix, gradient in zip(influence, gradients(value, counts), strict=True):
                if gradient is not None:
                    matrix[row] = gradient
        yield {key: float(plain(value)) for key, value in family.items()}, influence


class Analytic(Estimates):
    """Estimates with the covariance of their influence values, and intervals by the delta method."""

    def __init__(self, statistic: Statistic, level: float) -> None:
        values: dict[Key, float] = {}
        self.covariances: dict[Key, dict[Key, float]] = {}
        with np.errstate(all="ignore"):
            for family, influence in influence_values(statistic):
                covariance = np.sum([_covariance(matrix) for matrix in influence], axis=0)
                values |= family
                for key, row in zip(family, covariance, strict=True):
                    self.covariances[key] = dict(zip(family, row, strict=True))
        super().__init__(values, level)

    def _interval(self, estimate: float, keys: Sequence[Key], function: Callable[..., Values], scale: str) -> Interval:
        inputs = [Traced(self.values[key]) for key in keys]
        slopes = np.array([0.0 if x is None else x for x in gradients(function(*inputs), inputs)])
        covariance = np.array([[self.covariances[first][second] for second in keys] for first in keys])
        se = math.sqrt(abs(slopes @ covariance @ slopes))
        half = np.array([-1, 1]) * NormalDist().inv_cdf((1 + self.level) / 2) * se
        if scale == "plain" or out_of_range(estimate, scale):
            limits = estimate + half
        elif scale == "log":
            limits = estimate * np.exp(half / estimate)
        else:
            limits = 1 / (1 + (1 / estimate - 1) * np.exp(-half / (estimate * (1 - estimate))))
        return Interval(estimate, se, *limits.tolist())


def _covariance(influence: np.ndarray) -> np.ndarray:
    """Of a sum over a sample of fixed size."""
    size, sums = influence.shape[1], influence.sum(axis=1)
    return influence @ influence.T - np.outer(sums, sums) / size
