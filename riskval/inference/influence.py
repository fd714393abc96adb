"""Analytic intervals. A person's influence is the derivative of the estimate with respect to their count."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from riskval.adjust.step import Counts
from riskval.core.chain import Traced, gradients, plain
from riskval.core.keys import Interval, Key, Scale
from riskval.core.notes import Description
from riskval.engine import Analysis
from riskval.inference.covariance import Covariances
from riskval.inference.estimates import Estimates, itself
from riskval.inference.scales import around
from riskval.inference.unseen_cases import unseen_variance
from riskval.metrics import auc


class Analytic(Estimates):
    """Estimates with the covariance of their influence values, and intervals by the delta method.

    The covariances within each of the engine's families are kept from the start. Others take one more pass.
    """

    has_intervals = True

    def __init__(self, analysis: Analysis, level: float = 0.95, keys: Iterable[Key] | None = None) -> None:
        self._joint: dict[Key, list[tuple[dict[Key, int], np.ndarray]]] = {}
        super().__init__(analysis, level, keys)

    def _estimate(self, keys: Sequence[Key], sets: Sequence[Sequence[Key]] = ()) -> None:
        """The covariance within each of some sets of the keys; by default, within each family."""
        counts = [Traced(ones) for ones in self.analysis.counts.values()]
        covariances = Covariances(self.analysis, counts)
        with np.errstate(all="ignore"):
            traced = Counts(dict(zip(self.analysis.sizes, counts, strict=True)))
            families = (
                (self.analysis.under(traced, each) for each in sets) if sets else self.analysis.families(traced, keys)
            )
            for family in families:
                places, covariance = {key: at for at, key in enumerate(family)}, covariances.of(family)
                self._keep({key: plain(value) for key, value in family.items()})
                for key in family:
                    self._joint.setdefault(key, []).append((places, covariance))
                family.clear()  # frees its steps before the next family's are taken

    def prepare(self, keys: Iterable[Key]) -> None:
        self.prepare_each([list(keys)])

    def prepare_each(self, sets: Iterable[Sequence[Key]]) -> None:
        lacking: list[Sequence[Key]] = []
        for keys in sets:
            if keys and not self._covering(keys) and not any(set(keys) <= set(other) for other in lacking):
                lacking.append(keys)
        if lacking:
            self._estimate(list(dict.fromkeys(key for keys in lacking for key in keys)), lacking)

    def covariance(self, keys: Sequence[Key]) -> np.ndarray:
        self.prepare(keys)
        places, covariance = self._covering(keys)[0]
        return covariance.sum(axis=0)[np.ix_(*[[places[key] for key in keys]] * 2)]

    def _covering(self, keys: Sequence[Key]) -> list[tuple[dict[Key, int], np.ndarray]]:
        """The covariances at hand that hold all these keys, by cohort, with the keys' places in them."""
        return [joint for joint in self._joint.get(keys[0], ()) if all(key in joint[0] for key in keys[1:])]

    def _interval(self, estimate: float, keys: Sequence[Key], function: Callable[..., Any], scale: Scale) -> Interval:
        places, covariance = self._covering(keys)[0]
        slopes = [(places[key], x) for key, x in zip(keys, self._slopes(keys, function), strict=True) if x]
        parts = [abs(sum(x * y * part[i, j] for i, x in slopes for j, y in slopes)) for part in covariance]
        return around(estimate, math.sqrt(sum(parts)), scale, self.level, self._freedom(keys, parts))

    def _slopes(self, keys: Sequence[Key], function: Callable[..., Any]) -> Sequence[Any]:
        if function is itself:
            return [1.0]
        inputs = [Traced(self.values[key]) for key in keys]
        return gradients(function(*inputs), inputs)

    def _freedom(self, keys: Sequence[Key], parts: Sequence[float]) -> float:
        """Satterthwaite's, for the sum of the cohorts' ``parts`` of a variance."""
        clusters, noise = self.analysis.clusters, 0.0
        for role, part in zip(clusters, parts, strict=False):
            if part > 0:
                noise += part**2 / min(clusters.freedom(role, key.group) for key in keys)
        return sum(parts) ** 2 / noise if noise else math.inf

    def of(self, key: Key) -> Interval:
        found = super().of(key)
        if (
            key.metric.function is auc
            and found.se > 0
            and (more := unseen_variance(self.analysis, key.cell, found.estimate))
        ):
            se = math.sqrt(max(found.se**2 + more, found.se**2 / 4))
            return around(found.estimate, se, key.metric.scale, self.level, found.freedom)
        return found

    def describe(self) -> Description:
        adjusted = ", and include the estimation of every adjustment"
        return self._described(
            "intervals by influence functions", "come from influence functions", adjusted, "analytic"
        )
