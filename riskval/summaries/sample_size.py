"""The people needed for each criterion of a validation study."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from riskval import metrics
from riskval.core.chain import Values
from riskval.core.errors import InputError
from riskval.core.masses import Masses
from riskval.core.student import critical
from riskval.inference.planned import Measure, PlannedCohort
from riskval.summaries.fit import FEWEST_CASES
from riskval.summaries.frames import frame_of
from riskval.summaries.margins import Margin
from riskval.summaries.weights import is_heavy

MOST_PEOPLE = 10**12

_NODES, _WIDTHS = np.polynomial.legendre.leggauss(64)


@dataclass(frozen=True)
class Aims:
    """The full widths of the intervals, by metric; and the chance of "holds" within the verdict's margins."""

    widths: dict[str, float]
    thresholds: list[float]
    chance: float
    margins: dict[str, Margin]
    level: float


class Sizes:
    """Each criterion's size for one cohort, and what they rest on."""

    def __init__(self, cohort: PlannedCohort, aims: Aims, people: int | None) -> None:
        self.cohort, self.aims, self.people = cohort, aims, people
        self.prevalence, self.auc = (float(np.asarray(x(cohort.masses))) for x in (metrics.observed, metrics.auc))
        self.heavy = is_heavy(cohort.weight)
        self._z = critical(aims.level)

        measures: dict[str, Measure] = {"oe": metrics.oe, "slope": metrics.slope, "auc": metrics.auc}
        measures |= {f"net_benefit@{at:g}": partial(standardised_net_benefit, threshold=at) for at in aims.thresholds}
        covariance = cohort.covariance([metrics.intercept, *measures.values()])
        self._calibration, variances = covariance[np.ix_([0, 2], [0, 2])], np.diag(covariance)[1:]
        simple = cohort.simple()
        simple_variances = variances if simple is cohort else np.diag(simple.covariance(list(measures.values())))

        rows = [self._precision(*x) for x in zip(measures, variances, simple_variances, strict=True)]
        if not self.heavy:
            rows.append(("verdict", self._for_verdict(), aims.chance, math.nan))
        self.criterion, self.n = max(rows, key=lambda row: row[1])[:2]
        if self.n >= MOST_PEOPLE:
            raise InputError(
                f"No study could be large enough for the criterion {self.criterion!r}. Check that the risks are not "
                "nearly all the same and that enough people reach the horizon, or choose a looser aim."
            )
        halves = self._z * np.sqrt(variances / self.n)
        expected = [
            2 * math.sinh(halves[0]),
            *(2 * halves[1:]),
            *([] if self.heavy else [self.chance_of_holds(self.n)]),
        ]
        events = [math.ceil(round(row[1] * cohort.events, 6)) for row in rows]
        table = [(*row[:2], seen, row[2], x, row[3]) for row, seen, x in zip(rows, events, expected, strict=True)]
        self.table, self.events = (
            frame_of(table, ["criterion", "n", "events", "aim", "expected", "riley_n"]),
            max(events),
        )

    def _for_verdict(self) -> int:
        """The fewest people with the wanted chance of "holds": first to a power of 2, and then exactly."""
        chance, key = self.aims.chance, self.chance_of_holds
        enough = 2 ** bisect_left(range(MOST_PEOPLE.bit_length()), chance, key=lambda power: key(2**power))
        return bisect_left(range(MOST_PEOPLE), chance, enough // 2, min(enough, MOST_PEOPLE), key=key)

    def _precision(self, criterion: str, variance: float, simple: float) -> tuple[str, int, float, float]:
        """Riley's size, or the exact one if that is larger; times the cost of censoring and weights."""
        metric = criterion.partition("@")[0]
        width, p, c = self.aims.widths[metric], self.prevalence, self.auc
        se = (math.asinh(width / 2) if metric == "oe" else width / 2) / self._z
        riley = exact = simple / se**2
        if metric == "oe":
            riley = (1 - p) / (p * se**2)
        elif metric == "auc":
            # Newcombe's variance, c(1 − c)[1 + (n/2 − 1)k] / [n²p(1 − p)], is a quadratic equation in n.
            k, scale = (1 - c) / (2 - c) + c / (1 + c), se**2 * p * (1 - p) / (c * (1 - c))
            riley = (k / 2 + math.sqrt(k**2 / 4 + 4 * scale * (1 - k))) / (2 * scale)
        needed = max(riley, exact) * variance / simple
        if not needed < MOST_PEOPLE:
            needed = MOST_PEOPLE
        return criterion, math.ceil(round(needed, 6)), width, np.ceil(np.round(riley, 6))

    def chance_of_holds(self, n: int) -> float:
        """The chance that a right model's verdict is "holds", with n people.

        The intervals of the intercept and the slope must both lie inside their margins, with enough effective cases
        and controls. The verdict's check of the curve's shape is left out, as a right model hardly ever fails it.
        """
        if self.heavy or n < FEWEST_CASES:
            return 0.0
        spread, limits = np.sqrt(self._calibration.diagonal()), []
        for name, sd in zip(("intercept", "slope"), spread, strict=True):
            low, high = (x / sd * math.sqrt(n) for x in self.aims.margins[name])
            limits.append((max(low + self._z, -8), min(high - self._z, 8)))
        if any(low >= high for low, high in limits):
            return 0.0
        shares = self.cohort.effective_events, self.cohort.non_events
        enough = math.prod(special.betainc(FEWEST_CASES, n - FEWEST_CASES + 1.0, shares))  # binomial tails
        return float(enough * _both_within(limits[0], limits[1], self._calibration[0, 1] / math.prod(spread)))


def standardised_net_benefit(masses: Masses, threshold: float) -> Values:
    """Net benefit over the observed risk, so that its best value is 1."""
    return metrics.net_benefit(masses, threshold) / metrics.observed(masses)


def _both_within(first: tuple[float, float], second: tuple[float, float], correlation: float) -> float:
    """The chance that two standard normal variables both lie between their limits."""
    half = (first[1] - first[0]) / 2
    x = first[0] + half + half * _NODES
    below, above = special.ndtr(np.subtract.outer(second, correlation * x) / math.sqrt(1 - correlation**2))
    return half * (_WIDTHS @ (np.exp(x * x / -2) * (above - below))) / math.sqrt(2 * math.pi)
