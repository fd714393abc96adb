"""A logistic model that is fitted once, and then again in each resample."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from statistics import NormalDist

import numpy as np
import pandas as pd

from riskval.chain import Traced, Values, derived, plain
from riskval.models import newton
from riskval.models.design import Design
from riskval.models.logistic_search import LogisticSearch
from riskval.models.stepwise import Step, Stepwise, Term, search_of


class Logistic:
    """Logistic regression with an intercept, on masses.

    Call ``fit`` first with the whole data's masses. Later calls with a matrix of masses refit each row.

    Parameters
    ----------
    design
        A row per person, without an intercept.
    names
        The name of each column.
    offset
        A fixed part of the linear predictor.
    search
        The terms to choose among by BIC, and the direction. Columns that are in no term always stay in.
    """

    solution: newton.Solution
    start: np.ndarray | None = None
    """Coefficients to start the whole data's fit from, such as those of a simulation's previous repetition."""

    def __init__(
        self,
        design: np.ndarray,
        names: Sequence[str] = (),
        offset: np.ndarray | float = 0.0,
        search: tuple[dict[Term, list[int]], str] | None = None,
    ) -> None:
        self.centre = design.mean(axis=0)
        self.x, self.names, self.offset, self.search = self.rows(design), list(names), offset, search
        self.path: list[Step] = []
        self.used = np.arange(len(self.x))

    @classmethod
    def of(cls, model: str | Stepwise, design: Design) -> Logistic:
        """The model that a formula or a search stands for."""
        return cls(design.matrix, design.names, search=search_of(model, design))

    def rows(self, design: np.ndarray) -> np.ndarray:
        """Lay out people so that ``coefficients @ rows`` is their linear predictor."""
        x = np.ones((design.shape[1] + 1, len(design)))
        np.subtract(design.T, self.centre[:, None], out=x[1:])
        return x

    def fit(self, mass: Values, successes: Values, finite: bool = False) -> Values:
        """The coefficients for ``rows``: NaN where a fit fails, and a row per resample for a block.

        Where a stratum has only one outcome, its fitted probability is the limit, 0 or 1. That serves a weight
        model. With ``finite``, it fails instead, as does a coefficient that the data leave open.
        """
        if plain(mass).ndim > 1:
            return self._fit_block(mass, successes, finite)
        self.solution, self.used, self.path = self._solve(plain(mass), plain(successes), self.start)
        self.__dict__.pop("_refit", None)
        fit, used, x, coefficients = self.solution, self.used, self.x, np.zeros(len(self.x))
        coefficients[used] = fit.estimate(finite)
        if not isinstance(mass, Traced):
            return coefficients
        # The score equations hold at every mass, so the coefficients move by H⁻¹X' times the residuals.
        root = np.zeros((len(x), fit.root.shape[1]))
        root[used] = fit.root
        residual = successes - mass * newton.probabilities(self.offset + coefficients @ x)[0]
        return derived(coefficients, (residual, lambda g: root @ (g @ root) @ x))

    def _solve(
        self, mass: np.ndarray, successes: np.ndarray, start: np.ndarray | None = None
    ) -> tuple[newton.Solution, np.ndarray, list[Step]]:
        """The fit, the rows of ``x`` that it uses, and the search that chose them."""
        if start is None or self.search:
            start, share = np.zeros(len(self.x)), np.clip(successes.sum() / mass.sum(), 1e-6, 1 - 1e-6)
            start[0] = np.log(share / (1 - share)) - np.mean(self.offset)
        if not self.search:
            return newton.solve(self.x, mass, successes, start, self.offset), np.arange(len(self.x)), []
        finder = LogisticSearch(self.x, mass, successes, start, *self.search)
        path, start = finder.run()
        used = np.array(finder.rows(path[-1].columns))
        return newton.solve(finder.x[used], finder.mass, finder.successes, start[used]), used, path

    @cached_property
    def _refit(self) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        from riskval.models.refit import Refit  # only resampling pays for the compiler's import

        return Refit(self.x, self.solution)

    def _fit_block(self, mass: np.ndarray, successes: np.ndarray, finite: bool) -> np.ndarray:
        coefficients, start = np.full((len(mass), len(self.x)), np.nan), self.solution.estimate(finite)
        if np.isnan(start[0]):
            return coefficients
        if not self.search:
            coefficients = self._refit(mass, successes)
        for row in np.flatnonzero(np.isnan(coefficients[:, 0])):
            if 0 < mass[row].sum() < np.inf:
                fit, used, _ = self._solve(mass[row], successes[row], start)
                coefficients[row] = 0
                coefficients[row, used] = fit.estimate(finite)
        return coefficients

    def undetermined(self, rows: np.ndarray) -> dict[int, np.ndarray]:
        """By design column, the people whose prediction needs a coefficient that the fit left open."""
        found = {}
        for alias in self.solution.aliased.T:
            column = self.used[np.flatnonzero(alias == 1)[-1]]
            scale = np.abs(rows[column]).max() + 1e-9 * abs(self.centre[column - 1])
            if (off := np.abs(alias @ rows[self.used]) > 1e-3 * scale).any():
                found[int(column) - 1] = off
        return found

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """Odds ratios with model-based intervals, which are empty for a term that separates or is collinear."""
        fit = self.solution
        uncentre = np.eye(len(self.used))
        uncentre[0, 1:] = -self.centre[self.used[1:] - 1]
        coefficients, se = uncentre @ fit.coefficients, np.linalg.norm(uncentre @ fit.root, axis=1)
        runaway = np.abs(uncentre @ fit.runaway).sum(axis=1)
        se[runaway > 1e-4 * se] = np.nan
        for alias in fit.aliased.T:
            column = np.flatnonzero(alias == 1)[-1]
            coefficients[column] = se[column] = np.nan
        names = np.array(["Intercept", *self.names])[self.used]
        return ratio_table(names, coefficients, se, "odds_ratio", level)


def ratio_table(
    names: Sequence[str] | np.ndarray,
    coefficients: np.ndarray,
    se: np.ndarray,
    ratio: str,
    level: float = 0.95,
) -> pd.DataFrame:
    """Coefficients as odds or hazard ratios, with Wald intervals and p-values, by term."""
    normal = NormalDist()
    half = normal.inv_cdf((1 + level) / 2) * se
    with np.errstate(all="ignore"):
        columns = {
            "coefficient": coefficients,
            "se": se,
            ratio: np.exp(coefficients),
            "lower": np.exp(coefficients - half),
            "upper": np.exp(coefficients + half),
            "p": [2 * normal.cdf(-z) for z in np.abs(coefficients / se)],
        }
    return pd.DataFrame(columns, index=pd.Index(list(map(str, names)), name="term"))
