"""The BIC search for a logistic model, which rules out most candidates without fitting them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from riskval.models import newton
from riskval.models.design import independent_columns
from riskval.models.stepwise import Step, Term, search


class _Score(NamedTuple):
    deviance: float
    rank: int


class LogisticSearch:
    """One search, on a design ``x`` with a row per coefficient and the intercept first."""

    def __init__(
        self,
        x: np.ndarray,
        mass: np.ndarray,
        successes: np.ndarray,
        start: np.ndarray,
        terms: dict[Term, list[int]],
        direction: str,
    ) -> None:
        present = np.flatnonzero(mass)
        self.x, self.mass, self.successes = x.take(present, 1), mass[present], successes[present]
        self.start, self.terms, self.direction = start, terms, direction
        free = {column + 1 for columns in terms.values() for column in columns}
        self.fixed = [row for row in range(1, len(x)) if row not in free]
        self.fits: dict[tuple[int, ...], tuple[np.ndarray, _Score]] = {}

    def run(self) -> tuple[list[Step], np.ndarray]:
        """The path, and the chosen model's coefficients, with 0 for the terms left out."""
        path = search(self.terms, self.direction, self._fit, self.mass.sum(), self._bounds)
        return path, self.fits[tuple(path[-1].columns)][0]

    def _fit(self, columns: list[int]) -> _Score:
        rows = self.rows(columns)
        # Dropping a term can throw the others far off, so only a larger model starts from the current one.
        warm = not np.delete(self.start, rows).any()
        start = self.start[rows] if warm else np.zeros(len(rows))
        fit = newton.solve(self.x[rows], self.mass, self.successes, start)
        coefficients = np.zeros(len(self.x))
        coefficients[rows] = fit.estimate()
        score = _Score(newton.deviance(fit.linear, self.mass, self.successes), fit.rank)
        self.fits[tuple(columns)] = coefficients, score
        return score

    def _bounds(self, columns: list[int], candidates: list[list[int]]) -> list[_Score]:
        """For each candidate, a deviance that it cannot get below.

        Any probabilities that solve a model's score equations bound its deviance from below by their entropy
        (convex duality). One Newton step t on the linear predictor gives such probabilities, p + p(1 − p)t,
        if they stay within [0, 1]. So adding terms gains at most the score statistic over max(½, 1 − max|t|),
        and dropping terms loses at least 2s(1 − s) times the Wald statistic, where s = min(½, 1/max|t|).
        """
        self.start, now = self.fits[tuple(columns)]
        p, q = newton.probabilities(self.start @ self.x)
        information = newton.products(self.x, self.mass * p * q)
        score = self.x @ (self.successes - self.mass * p)
        steps = np.array([self._step(information, score, columns, other) for other in candidates])
        bounds = []
        for other, step, change in zip(candidates, steps, steps @ self.x, strict=True):
            statistic, reach = step @ information @ step, max(change.max(), -change.min(), 1e-9)
            if np.isnan(statistic):
                gain = np.inf
            elif len(other) < len(columns):
                share = min(0.5, 1 / reach)
                gain = -2 * share * (1 - share) * statistic
            elif reach <= 1 or ((change * q).min() >= -1 and (change * p).max() <= 1):
                gain = statistic / max(0.5, 1 - reach)
            else:
                gain = np.inf
            bounds.append(_Score(now.deviance - gain - 1e-4, len(self.rows(other))))
        return bounds

    def _step(self, information: np.ndarray, score: np.ndarray, now: list[int], other: list[int]) -> np.ndarray:
        """The Newton step from the current fit to another model; NaN if their terms are collinear."""
        rows = np.array(self.rows(max(now, other, key=len)))
        block, step = information[np.ix_(rows, rows)], np.zeros(len(score))
        if len(independent_columns(block, 1e-8)) < len(rows):
            return step + np.nan
        covariance, dropped = np.linalg.inv(block), ~np.isin(rows, self.rows(other))
        if dropped.any():
            pull = np.linalg.solve(covariance[np.ix_(dropped, dropped)], self.start[rows[dropped]])
            step[rows] = -covariance[:, dropped] @ pull
        else:
            step[rows] = covariance @ score[rows]
        return step

    def rows(self, columns: list[int]) -> list[int]:
        """The rows of ``x`` in a model: the intercept, the chosen columns, and those that are in no term."""
        return [0, *(column + 1 for column in columns), *self.fixed]
