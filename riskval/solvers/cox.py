"""The Cox solver, on arrays: delayed entry, Efron's or Breslow's ties, and a mass for each row."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskval.core.errors import InputError
from riskval.core.notes import Coefficients
from riskval.core.ordering import places
from riskval.core.times import merge_ties
from riskval.solvers.newton import independent_columns, products
from riskval.solvers.search import Move, Search

MAX_ITERATIONS = 100
TOLERANCE = 1e-11
"""The last Newton step promises less than this fall in deviance per event."""


@dataclass(frozen=True)
class CoxFit:
    """A fitted hazard, dΛ(t | x) = dΛ₀(t) exp(x'β).

    Attributes
    ----------
    coefficients, covariance
        β and the inverse of its information; 0 for a column that was not used or is aliased.
    deviance
        Minus twice the log partial likelihood.
    columns
        The columns that the data determine.
    unbounded
        Those whose coefficient heads for infinity, as for a category with no events. It stops where the
        hazards have reached their limits.
    times, jumps
        The event times, and the hazard at each for a person whose x'β is ``offset``.
    """

    coefficients: np.ndarray
    covariance: np.ndarray
    deviance: float
    converged: bool
    columns: list[int]
    unbounded: list[int]
    times: np.ndarray
    jumps: np.ndarray
    offset: float

    @property
    def rank(self) -> int:
        """The number of coefficients that the data determine."""
        return len(self.columns)

    def summary(self, names: Sequence[str]) -> Coefficients:
        """The coefficient is empty where it is not determined, and the standard error also where it is infinite."""
        determined = np.isin(np.arange(len(names)), self.columns)
        se = np.where(determined, np.sqrt(np.diag(self.covariance)), np.nan)
        se[self.unbounded] = np.nan
        return Coefficients(names, np.where(determined, self.coefficients, np.nan), se, "hazard_ratio")

    def cumulative_hazard(self, times: np.ndarray | float, design_rows: np.ndarray) -> np.ndarray:
        """Λ(t | x) of each row at its time, with the jump at t itself."""
        baseline = np.concatenate([[0.0], self.jumps.cumsum()])
        relative = np.exp(np.minimum(design_rows @ self.coefficients - self.offset, 300))
        return baseline[np.searchsorted(self.times, times, side="right")] * relative


class Cox:
    """Some follow-up data, sorted once and then fitted under any masses and columns.

    A row is at risk at t when entry < t ≤ time. Times that differ only by rounding are ties.

    Parameters
    ----------
    design
        An (n, p) array without an intercept; p may be 0.
    time, event, entry
        Each row's exit time, whether it is an event, and the time of entry if that is delayed.
    ties
        ``"efron"`` or ``"breslow"``. Under Breslow's, a whole mass is the same as repeating the row.
    merged
        Whether the times have been through ``merge_ties`` already.
    """

    def __init__(
        self,
        design: np.ndarray,
        time: np.ndarray,
        event: np.ndarray,
        entry: np.ndarray | None = None,
        ties: str = "efron",
        merged: bool = False,
    ) -> None:
        if ties not in ("efron", "breslow"):
            raise InputError(f'ties is "efron" or "breslow", not {ties!r}.')
        self.ties = ties
        given = [np.asarray(x, dtype=float) for x in (time, entry) if x is not None]
        time, *delayed = given if merged else merge_ties(*given)
        self._event = np.asarray(event, dtype=bool) & (delayed[0] < time if delayed else True)
        self._times = np.unique(time[self._event])
        # Row i is at risk at the event times numbered first[i] to stop[i] - 1.
        self._stop = places(self._times, time, "right")
        self._first = places(self._times, delayed[0], "right") if delayed else np.zeros(len(time), np.intp)
        self._x = x = np.array(np.transpose(design), dtype=float, order="C")
        self._centre, spread = x.mean(axis=1), np.ptp(x, axis=1)
        self._scale = np.where(spread > 0, spread, 1.0)
        x -= self._centre[:, None]
        x /= self._scale[:, None]

    def fit(
        self,
        mass: np.ndarray | None = None,
        columns: Sequence[int] | None = None,
        start: np.ndarray | None = None,
    ) -> CoxFit:
        """Maximise the partial likelihood over some columns, from ``start`` if that is better than 0."""
        p = len(self._x)
        mass = np.ones(len(self._event)) if mass is None else np.asarray(mass, dtype=float)
        used = np.arange(p) if columns is None else np.asarray(columns, dtype=int)
        coefficients, covariance = np.zeros(p), np.zeros((p, p))
        if not mass[self._event].any():
            return CoxFit(coefficients, covariance, 0.0, True, [], [], self._times, 0 * self._times, 0.0)

        rows = np.flatnonzero((mass > 0) & (self._first < self._stop))
        sets = _RiskSets(self._first[rows], self._stop[rows], self._event[rows], mass[rows], self.ties)
        x = (self._x if columns is None else self._x[used]).take(rows, axis=1)
        point = sets.evaluate(x, np.zeros(len(used)))
        # A column that is constant within each risk set has only rounding error for information.
        varies = np.diag(point.information) > 1e-11 * point.second_moments
        kept = independent_columns(point.information * np.outer(varies, varies))
        if len(kept) < len(used):
            used, x = used[kept], x[kept]
            point = sets.evaluate(x, np.zeros(len(used)))
        scale, at_zero = self._scale[used], point.information
        # Too small to move a finite estimate, it stops rounding error from steering an infinite one.
        ridge = TOLERANCE * at_zero
        if start is not None and (warm := sets.evaluate(x, start[used] * scale)).deviance < point.deviance:
            point = warm
        point, step, converged = _newton(sets, x, point, ridge)
        inverse = _inverse(point.information + ridge)
        flat = np.diag(inverse) > 1e7 * np.diag(_inverse(at_zero))

        coefficients[used] = point.beta / scale
        covariance[np.ix_(used, used)] = inverse / np.outer(scale, scale)
        return CoxFit(
            coefficients,
            covariance,
            point.deviance,
            converged,
            columns=used.tolist(),
            unbounded=used[flat | (np.abs(step) > 0.1)].tolist(),
            times=self._times,
            jumps=np.pad(point.jumps, (0, len(self._times) - len(point.jumps))),
            offset=float(point.shift + self._centre @ coefficients),
        )

    def search(self, search: Search, mass: np.ndarray | None = None) -> tuple[CoxFit, list[Move]]:
        """The fit that a BIC search ends on, and its path. BIC's n is the mass of the events."""
        events = self._event.sum() if mass is None else mass[self._event].sum()
        start = self.fit(mass, search.main_columns).coefficients
        path = search.run(lambda used: self.fit(mass, used, start), max(events, 1))
        return self.fit(mass, path[-1].columns, start), path


class _Point(NamedTuple):
    """The partial likelihood and its derivatives at β. ``jumps`` is the hazard where x'β is ``shift``."""

    beta: np.ndarray
    deviance: float
    score: np.ndarray
    information: np.ndarray
    second_moments: np.ndarray
    jumps: np.ndarray
    shift: float


class _RiskSets:
    """Sums over the people at risk at each event time, for rows with positive mass.

    The log partial likelihood is Σ mᵢ xᵢ'β over the events, less Σ w log(S − fE) over some terms, where S and
    E sum m exp(x'β) over those at risk and over the events at that time. Breslow has one term per time, with
    f = 0. Efron has d terms for d tied events, with f = 0, 1/d, ..., and w their mean mass.
    """

    def __init__(self, first: np.ndarray, stop: np.ndarray, event: np.ndarray, mass: np.ndarray, ties: str) -> None:
        self.first, self.stop, self.mass, self.delayed = first, stop, mass, first.any()
        self.size = stop.max()
        self.cases, self.case_mass = np.flatnonzero(event), mass * event
        self.case_time = stop[self.cases] - 1
        tied = np.bincount(self.case_time, minlength=self.size)
        count = tied if ties == "efron" else np.minimum(tied, 1)
        self.time = np.repeat(np.arange(self.size), count)
        self.fraction = (np.arange(len(self.time)) - (count.cumsum() - count)[self.time]) / count[self.time]
        self.weight = self._of_events(mass) / count[self.time]
        self.any_tied, self.from_last = self.fraction.any(), self.size - 1 - self.time

    def _of_events(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.case_time, values[self.cases], self.size)[self.time]

    def _total(self, values: np.ndarray) -> np.ndarray:
        """S − fE for each term."""
        change = np.bincount(self.stop, values, self.size + 1)
        if self.delayed:
            change -= np.bincount(self.first, values, self.size + 1)
        at_risk = change[::-1].cumsum().take(self.from_last)
        return at_risk - self.fraction * self._of_events(values) if self.any_tied else at_risk

    @np.errstate(all="ignore")
    def evaluate(self, x: np.ndarray, beta: np.ndarray) -> _Point:
        """For x of shape (p, n). The deviance is infinite where β is too extreme to compute with."""
        predictor = beta @ x
        predictor -= (shift := predictor.max())
        relative = self.mass * np.exp(predictor)
        total = self._total(relative)
        deviance = 2 * (self.weight @ np.log(total) - self.case_mass @ predictor)

        hazard = self.weight / total
        jumps = np.bincount(self.time, hazard, self.size)
        cumulative = np.concatenate([[0.0], jumps.cumsum()])
        exposure = cumulative.take(self.stop) - (cumulative.take(self.first) if self.delayed else 0.0)
        if self.any_tied:
            exposure[self.cases] -= np.bincount(self.time, hazard * self.fraction)[self.case_time]
        # Summing by person, not by time, spares the p × p matrix of each risk set.
        expected = relative * exposure
        second = products(x, expected)
        means = np.reshape([self._total(relative * column) / total for column in x], (len(x), len(total)))
        information = second - products(means, self.weight)
        score = x @ (self.case_mass - expected)
        if not np.isfinite(deviance + information.sum() + cumulative[-1]):
            deviance = np.inf
        return _Point(beta, float(deviance), score, information, np.diag(second), jumps, shift)


def _newton(sets: _RiskSets, x: np.ndarray, point: _Point, ridge: np.ndarray) -> tuple[_Point, np.ndarray, bool]:
    """Newton's method with step halving: the last point, the last step, and whether it converged."""
    small = TOLERANCE * sets.weight.sum()
    step = point.beta
    for _ in range(MAX_ITERATIONS):
        step = _inverse(point.information + ridge) @ point.score
        if not step.any():
            return point, step, True
        # Where the likelihood is nearly flat, a full step would overflow.
        length = 10 / max(10, np.ptp(step @ x))
        while (trial := sets.evaluate(x, point.beta + length * step)).deviance > point.deviance + small:
            length /= 2
            if length < 1e-20:
                return point, step, False
        if step @ point.score < small:
            return trial, step, True
        point = trial
    return point, step, False


def _inverse(information: np.ndarray) -> np.ndarray:
    """The inverse, kept positive and finite where a monotone likelihood has flattened out."""
    values, vectors = np.linalg.eigh(information)
    return (vectors / np.maximum(values, 1e-15 * values.max(initial=1e-100))) @ vectors.T
