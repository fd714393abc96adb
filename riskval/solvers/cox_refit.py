"""A Cox model that is fitted once, and then gives its hazards under any other masses."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from riskval.core.chain import Tails, Traced, Values, derived, exp, plain, take
from riskval.core.ordering import order_of
from riskval.core.times import merge_ties
from riskval.solvers.cox import Cox, CoxFit
from riskval.solvers.newton import products
from riskval.solvers.search import Search

_TOLERANCE = 1e-7
"""On the root mean square error that is left in the linear predictor of a resample."""


class RiskSets:
    """Who is at risk at each event, for people who all enter at time 0. Its values are in the ``order`` of time."""

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        # Those who outlast every event stay in their own order, which makes them quick to fetch.
        early = time <= time[event].max(initial=time.min())
        self.order = np.append(np.flatnonzero(early)[order_of(time[early])], np.flatnonzero(~early))
        self.events = np.flatnonzero(event[self.order])[::-1].copy()  # from the last, so that tails are running sums
        self.time = time[self.order]
        self.at_risk = Tails(np.searchsorted(self.time[: early.sum()], self.time[self.events]), len(time))

    def so_far(self, times: np.ndarray) -> Tails:
        """Sums some values of the events, up to and including each of these times."""
        return Tails(np.searchsorted(-self.time[self.events], -times), len(self.events))

    @cached_property
    def until_exit(self) -> Tails:
        """The same, up to each person's own time."""
        return self.so_far(self.time)

    def jumps(self, mass: Values, weighted: Values) -> Values:
        """Breslow's hazard at each event, where ``weighted`` is the mass times the relative hazard."""
        return take(mass, self.events) / (self.at_risk(weighted) + 1e-100)

    def score_residuals(self, x: np.ndarray, mass: np.ndarray, relative: np.ndarray) -> np.ndarray:
        """The derivative of the partial likelihood's score in each person's mass, for x with a row per term."""
        weighted, residuals = mass * relative, np.empty_like(x)
        total, jumps = self.at_risk(weighted) + 1e-100, plain(self.jumps(mass, weighted))
        hazard = self.until_exit(jumps)
        for column, residual in zip(x, residuals, strict=True):
            means = self.at_risk(column * weighted) / total
            np.multiply(relative, self.until_exit(means * jumps) - column * hazard, out=residual)
            residual[self.events] += column[self.events] - means
        return residuals


class RefittedCox:
    """It takes Breslow's ties, under which a count is the same as repeating the row. ``whole`` is the fit."""

    def __init__(
        self, design: np.ndarray, time: np.ndarray, event: np.ndarray, mass: np.ndarray, search: Search | None
    ) -> None:
        self.sets, self.search, self.centre = RiskSets(merge_ties(time)[0], event), search, design.mean(axis=0)
        order = self.sets.order
        self.x, self._fitted_to = self.rows(design).take(order, axis=1), mass[order]
        self.cox = Cox(self.x.T, self.sets.time, event[order], ties="breslow", merged=True)
        self.whole = self._fit(self._fitted_to, None)

    def rows(self, design: np.ndarray) -> np.ndarray:
        """Lay out any people for ``cumulative_hazard``."""
        return np.subtract(design.T, self.centre[:, None], order="C")

    def cumulative_hazard(self, mass: Values, so_far: Tails, rows: np.ndarray) -> Values:
        """Λ(t | x) of some ``rows``, at the times of ``sets.so_far``. NaN where a fit fails."""
        mass = take(mass, self.sets.order)
        coefficients = self._of_block(plain(mass)) if plain(mass).ndim > 1 else self._coefficients(mass)
        relative = exp(coefficients @ self.x)
        return so_far(self.sets.jumps(mass, mass * relative)) * (
            relative if rows is self.x else exp(coefficients @ rows)
        )

    def _coefficients(self, mass: Values) -> Values:
        same = np.array_equal(plain(mass), self._fitted_to)
        fit = self.whole if same else self._fit(plain(mass), self.whole.coefficients)
        found = fit.coefficients + (0 if fit.converged else np.nan)
        if not isinstance(mass, Traced):
            return found
        influence = self._influence if same else self._influence_at(fit, plain(mass))
        return derived(found, (mass, lambda g: g @ influence))

    def _influence_at(self, fit: CoxFit, mass: np.ndarray) -> np.ndarray:
        """The score is 0 at every mass, so the coefficients move by the covariance times the score residuals."""
        finite = ~np.isin(np.arange(len(self.x)), fit.unbounded)
        residuals = self.sets.score_residuals(self.x, mass, exp(fit.coefficients @ self.x))
        return fit.covariance * np.outer(finite, finite) @ residuals

    @cached_property
    def _influence(self) -> np.ndarray:
        return self._influence_at(self.whole, self._fitted_to)

    def _of_block(self, mass: np.ndarray) -> np.ndarray:
        """By quasi-Newton steps from the whole fit. A resample that they do not settle gets the plain solver."""
        found, whole = np.full((len(mass), len(self.x)), np.nan), self.whole
        if whole.converged and whole.columns and not (self.search or whole.unbounded):
            events = mass.take(self.sets.events, axis=1)
            of_events = self.x.take(self.sets.events, axis=1)
            observed = events @ of_events.T

            def score(coefficients: np.ndarray) -> np.ndarray:
                weighted = coefficients @ self.x
                np.exp(weighted, out=weighted)
                weighted *= mass
                weighted *= self.sets.until_exit(plain(self.sets.jumps(mass, weighted)))
                return observed - weighted @ self.x.T

            start = whole.coefficients + mass @ self._influence.T  # the whole data's own influence sums to 0
            found = _quasi_newton(score, start, whole.covariance, _TOLERANCE * np.sqrt(events.sum(axis=1)))
            found[~_all_vary(of_events[whole.columns], events)] = np.nan
        for row in np.flatnonzero(np.isnan(found).any(axis=1)):
            found[row] = plain(self._coefficients(mass[row]))
        return found

    def _fit(self, mass: np.ndarray, start: np.ndarray | None) -> CoxFit:
        return self.cox.search(self.search, mass)[0] if self.search else self.cox.fit(mass, start=start)


def _all_vary(x: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Whether each resample's events vary in every direction. If not, a coefficient may be infinite, or left open."""
    x = np.vstack([np.ones(x.shape[1]), x / (np.abs(x).max(axis=1, keepdims=True) + 1e-300)])
    spectra = np.linalg.eigvalsh(np.nan_to_num([products(x, mass) for mass in masses]))
    return spectra[:, 0] > 1e-12 * spectra[:, -1]


def _quasi_newton(
    score: Callable[[np.ndarray], np.ndarray], start: np.ndarray, covariance: np.ndarray, tolerance: np.ndarray
) -> np.ndarray:
    """The root of each row's score by BFGS, to a tolerance in standard errors; or NaN."""
    point, found = start, np.full(start.shape, np.nan)
    inverse, now, before = np.tile(covariance, (len(start), 1, 1)), score(start), np.zeros(len(start))
    for _ in range(12):
        step = (inverse @ now[..., None])[..., 0]
        point, size = point + step, np.abs(np.vecdot(step, now))
        # What is left is about the last step times the rate of convergence.
        left = np.sqrt(size * np.clip(size / (before + 1e-300), 0.05**2, 1))
        settled = (left < tolerance) & np.isnan(found[:, 0])
        found[settled] = point[settled]
        if not np.isnan(found[np.isfinite(size), 0]).any():
            break
        change, now, before = now - (after := score(point)), after, size
        along = np.vecdot(step, change)
        scaled = step / np.where(along > 0, along, np.inf)[:, None]
        turn = np.eye(len(covariance)) - scaled[:, :, None] * change[:, None]
        inverse = turn @ inverse @ turn.mT + scaled[:, :, None] * step[:, None]
    return found
