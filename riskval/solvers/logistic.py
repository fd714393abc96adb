"""A logistic model that is fitted once, and then gives its coefficients under any other masses."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property

import numpy as np

from riskval.core.chain import Traced, Values, derived, plain
from riskval.core.notes import Coefficients
from riskval.solvers import newton
from riskval.solvers.logistic_search import LogisticSearch
from riskval.solvers.search import Move, Search


class Centred:
    """A design with a row per person and no intercept, laid out as ``x`` for the solvers."""

    def __init__(self, design: np.ndarray) -> None:
        self.centre = design.mean(axis=0)
        self.x = self.rows(design)

    def rows(self, design: np.ndarray) -> np.ndarray:
        """Lay out any people so that ``coefficients @ rows`` is their linear predictor."""
        x = np.empty((design.shape[1] + 1, len(design)))
        x[0] = 1
        np.subtract(design.T, self.centre[:, None], out=x[1:])
        return x

    def without_columns(self) -> "Centred":
        """The intercept alone, with no copy."""
        alone = copy(self)
        alone.centre, alone.x = self.centre[:0], self.x[:1]
        return alone

    def moved_to(self, other: "Centred") -> np.ndarray:
        """The matrix that turns coefficients for this layout into those for another of the same columns."""
        move = np.eye(len(self.x))
        move[1:, 0] = other.centre - self.centre
        return move


class Logistic:
    """Logistic regression with an intercept, fitted to each person's ``mass`` and the part that is ``successes``.

    Where a stratum has only one outcome, its fitted probability is the limit, 0 or 1. ``offset`` is a fixed part of
    the linear predictor. Columns that are in no term of a ``search`` always stay in.

    Attributes
    ----------
    coefficients
        For ``design.rows``; NaN if the fit failed.
    used, path
        The coefficients that a search kept, and its moves.
    """

    def __init__(
        self,
        design: Centred,
        mass: np.ndarray,
        successes: np.ndarray,
        search: Search | None = None,
        offset: np.ndarray | float = 0.0,
    ) -> None:
        self.design, self.x, self.search, self.offset = design, design.x, search, offset
        self._mass, self._successes = mass, successes
        self.outcome: np.ndarray | None = None
        self.solution, self.used, self.path = self._solve(mass, successes)
        self.coefficients = self._placed(self.solution.estimate(), self.used)

    @classmethod
    def of_outcome(cls, design: Centred, mass: np.ndarray, outcome: np.ndarray, search: Search | None) -> "Logistic":
        """That of an outcome of 0 or 1, which is then refitted from the masses alone."""
        model = cls(design, mass, mass * outcome, search)
        model.outcome = outcome
        del model._successes  # they follow from the masses
        return model

    def refit(self, mass: Values, successes: Values | None = None, finite: bool = False) -> Values:
        """The coefficients under other masses: NaN where a fit fails, and a row per resample for a block.

        With ``finite``, a fit also fails if a coefficient is infinite, or left open by the data.
        """
        given = plain(mass), None if successes is None else plain(successes)
        if given[0].ndim > 1:
            return self._refit_block(*given, finite)
        same = np.array_equal(given[0], self._mass) and (given[1] is None or np.array_equal(given[1], self._successes))
        fit, used = (self.solution, self.used) if same else self._solve_again(*given)
        coefficients, x = self._placed(fit.estimate(finite), used), self.x
        if not isinstance(mass, Traced):
            return coefficients
        # The score equations hold at every mass, so the coefficients move by H⁻¹X' times the residuals.
        root = self._placed(fit.root, used)
        fitted = newton.probabilities(self.offset + coefficients @ x)[0]
        residual = mass * (self.outcome - fitted) if successes is None else successes - mass * fitted
        return derived(coefficients, (residual, lambda g: root @ (g @ root) @ x))

    def _placed(self, values: np.ndarray, used: np.ndarray) -> np.ndarray:
        """With 0 for the coefficients that a search left out."""
        placed = np.zeros((len(self.x), *values.shape[1:]))
        placed[used] = values
        return placed

    def _solve(
        self, mass: np.ndarray, successes: np.ndarray, start: np.ndarray | None = None
    ) -> tuple[newton.Solution, np.ndarray, list[Move]]:
        """The fit, the rows of ``x`` that it uses, and the search that chose them."""
        if start is None or self.search:
            start, share = np.zeros(len(self.x)), np.clip(successes.sum() / mass.sum(), 1e-6, 1 - 1e-6)
            start[0] = np.log(share / (1 - share)) - np.mean(self.offset)
            start = start if self.search else newton.rough_start(self.x, mass, successes, start, self.offset)
        if not self.search:
            return newton.solve(self.x, mass, successes, start, self.offset), np.arange(len(self.x)), []
        finder = LogisticSearch(self.x, mass, successes, start, self.search)
        path, start = finder.run()
        used = np.array(finder.rows(path[-1].columns))
        return newton.solve(finder.x[used], finder.mass, finder.successes, start[used]), used, path

    def _solve_again(
        self, mass: np.ndarray, successes: np.ndarray | None, start: np.ndarray | None = None
    ) -> tuple[newton.Solution, np.ndarray]:
        return self._solve(mass, mass * self.outcome if successes is None else successes, start)[:2]

    @cached_property
    def _fast_refit(self) -> Callable[[np.ndarray, np.ndarray | None, bool], np.ndarray]:
        from riskval.solvers.refit import Refit  # only resampling pays for the compiler's import

        return Refit(self.x, self._mass, self.solution, self.offset, self.outcome)

    def _refit_block(self, mass: np.ndarray, successes: np.ndarray | None, finite: bool) -> np.ndarray:
        coefficients, start = np.full((len(mass), len(self.x)), np.nan), self.solution.estimate(finite)
        if np.isnan(start[0]):
            return coefficients
        if not self.search and self.solution.root.size:
            coefficients = self._fast_refit(mass, successes, finite)
        for row in np.flatnonzero(np.isnan(coefficients[:, 0])):
            if 0 < mass[row].sum() < np.inf:
                fit, used = self._solve_again(mass[row], None if successes is None else successes[row], start)
                coefficients[row] = self._placed(fit.estimate(finite), used)
        return coefficients

    def undetermined(self, rows: np.ndarray) -> dict[int, np.ndarray]:
        """By design column, the people whose prediction needs a coefficient that the fit left open."""
        found = {}
        for alias in self.solution.aliased.T:
            column = self.used[np.flatnonzero(alias == 1)[-1]]
            scale = np.abs(rows[column]).max() + 1e-9 * abs(self.design.centre[column - 1])
            if (off := np.abs(alias @ rows[self.used]) > 1e-3 * scale).any():
                found[int(column) - 1] = off
        return found

    def summary(self, names: Sequence[str]) -> Coefficients:
        """The terms used. One that separates has no standard error, and a collinear one no coefficient either."""
        fit = self.solution
        uncentre = np.eye(len(self.used))
        uncentre[0, 1:] = -self.design.centre[self.used[1:] - 1]
        coefficients, se = uncentre @ fit.coefficients, np.linalg.norm(uncentre @ fit.root, axis=1)
        se[np.abs(uncentre @ fit.separated).sum(axis=1) > 1e-4 * se] = np.nan
        for alias in fit.aliased.T:
            column = np.flatnonzero(alias == 1)[-1]
            coefficients[column] = se[column] = np.nan
        return Coefficients([["Intercept", *names][at] for at in self.used], coefficients, se, "odds_ratio")
