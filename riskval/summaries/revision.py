"""Updating a model through the masses: nested logistic models with logit r as their offset, and the closed test."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np

from riskval.core.chain import Values, plain, take
from riskval.core.errors import InputError
from riskval.core.keys import Cell, Key, Metric
from riskval.core.masses import Masses
from riskval.inference.estimates import Estimates
from riskval.inference.influence import Analytic
from riskval.metrics import METRICS, parse_metric
from riskval.models.cross_validation import dealt
from riskval.models.predictor import Predictor
from riskval.solvers import newton
from riskval.solvers.logistic import Centred, Logistic

METHODS = "none", "intercept", "slope", "revise"
FOLDS = 10


class Nested:
    """The model logit P(case) = logit r + xγ, fitted to the people of ``rows``, and tests within it.

    The first column of x is 1, and ``columns`` are the others, from logit r on. With ``estimates`` of any keys, the
    variance of γ comes from the engine, and so allows for the weights and their models. Without, the masses count as
    people. ``freedom`` is that of the clusters.
    """

    def __init__(
        self,
        masses: Masses,
        rows: np.ndarray,
        columns: np.ndarray,
        cell: Cell,
        estimates: Callable[[list[Key]], Estimates] | None,
        freedom: float = math.inf,
    ) -> None:
        self.freedom = freedom
        self.rows, self.cell, self.estimates = rows, cell, estimates
        self.known, self.case, self.expected = (
            take(plain(x), rows) for x in (masses.known, masses.case, masses.expected)
        )
        self.width, self.offset = columns.shape[1] + 1, columns[:, 0].copy()
        self.model = Logistic(Centred(columns), self.known, self.case, offset=self.offset)
        self.whole = Fits(self)

    def coefficients(self, size: int) -> np.ndarray:
        """γ, with 0 beyond ``size``. It is NaN if it is not finite."""
        return self.whole.coefficients(size)

    def linear(self, coefficients: np.ndarray) -> np.ndarray:
        """Each person's log odds under some γ."""
        level = coefficients[0] + self.model.design.centre @ coefficients[1:]
        return self.offset + np.append(level, coefficients[1:]) @ self.model.x

    @cached_property
    def covariances(self) -> tuple[np.ndarray, np.ndarray]:
        """Of all the coefficients, with the intercept at the columns' means: the likelihood's, and the real one."""
        model = self.model
        naive = model.solution.root @ model.solution.root.T
        if self.estimates is None:
            return naive, naive

        @lru_cache(maxsize=1)
        def refitted(masses: Masses) -> Values:
            return model.refit(take(masses.known, self.rows), take(masses.case, self.rows), finite=True)

        def coefficient(masses: Masses, at: float) -> Values:
            return take(refitted(masses), int(at))

        keys = [Key(*self.cell, Metric(coefficient, "Update", "plain", at=at)) for at in range(len(naive))]
        return naive, self.estimates(keys).covariance(keys)

    def design_effects(self, size: int) -> np.ndarray:
        """How much the weights inflate the variance of the coefficients beyond ``size``, in each direction."""
        if self.estimates is None:
            return np.ones(self.width - size)
        naive, real = (x[size:, size:] for x in self.covariances)
        return np.linalg.eigvals(np.linalg.solve(naive, real)).real if np.isfinite(real).all() else real[0] * np.nan

    def test(self, size: int) -> tuple[float, float]:
        """A χ² and its degrees of freedom. Under weights, they have Rao and Scott's second-order correction."""
        if size >= self.width or math.isnan(statistic := self.whole.statistic(size)):
            return math.nan, math.nan
        effects = self.design_effects(size)
        uneven = np.mean(effects**2) / effects.mean() ** 2
        return max(statistic, 0) / uneven, len(effects) / uneven


class Fits:
    """The fits of a nested model's first columns: to everyone, or to the people whom ``among`` counts."""

    def __init__(self, nested: Nested, among: np.ndarray | None = None) -> None:
        self.nested, self.x, self.of_everyone = nested, nested.model.x, among is None
        self.known, self.case, self.expected = (
            x if among is None else x * among for x in (nested.known, nested.case, nested.expected)
        )
        self._centred = {0: np.zeros(0)}
        self._deviances: dict[int, float] = {}
        if among is None:
            self._centred[nested.width] = nested.model.solution.estimate(finite=True)

    def centred(self, size: int) -> np.ndarray:
        """The first ``size`` coefficients, with the intercept at the columns' means. NaN if they are not finite."""
        if size not in self._centred:
            start = self._from_fullest(size) if self.of_everyone else self.nested.whole.centred(size)
            fit = newton.solve(self.x[:size], self.known, self.case, np.nan_to_num(start), self.nested.offset)
            self._centred[size] = fit.estimate(finite=True)
        return self._centred[size]

    def _from_fullest(self, size: int) -> np.ndarray:
        """Where a smaller fit would be, if the likelihood were quadratic around the fullest."""
        fullest, root = self.centred(self.nested.width), self.nested.model.solution.root
        if np.isnan(fullest[0]):
            return fullest[:size]
        return fullest[:size] - root[:size] @ np.linalg.lstsq(root[size:], fullest[size:])[0]

    def coefficients(self, size: int) -> np.ndarray:
        """γ, with 0 beyond ``size``."""
        found = np.zeros(self.nested.width)
        found[:size] = self.centred(size)
        found[0] -= self.nested.model.design.centre @ found[1:]
        return found

    def deviance(self, size: int) -> float:
        """Minus twice the log likelihood."""
        if size not in self._deviances:
            linear = self.nested.offset + np.dot(self.centred(size), self.x[:size])
            self._deviances[size] = newton.deviance(linear, self.known, self.case)
        return self._deviances[size]

    def statistic(self, size: int) -> float:
        """The likelihood ratio statistic of all the columns against the first ``size``, over the mean design effect."""
        gain = self.deviance(size) - self.deviance(self.nested.width)
        return gain / self.nested.design_effects(size).mean() if math.isfinite(gain) else math.nan


def p_value(copies: Sequence[Nested], size: int) -> float:
    """That of all the columns against the first ``size``. Imputed copies are pooled as by ``mice::D2``."""
    from scipy.special import chdtrc, fdtrc

    statistics, each = np.array([x.test(size) for x in copies]).T
    tested, m = each.mean(), len(copies)
    ratio, freedom = statistics.mean() / tested, copies[0].freedom
    if m > 1 and (more := (1 + 1 / m) * np.sqrt(statistics).var(ddof=1)) > 0:
        ratio = max(ratio - (m + 1) / (m - 1) * more, 0) / (1 + more)
        freedom = min(freedom, tested ** (-3 / m) * (m - 1) * (1 + 1 / more) ** 2)
    return float(chdtrc(tested, ratio * tested) if freedom == math.inf else fdtrc(tested, freedom, ratio))


@dataclass(frozen=True)
class Options:
    """The ways to update one model, from the least change to the most."""

    nested: Nested

    @property
    def sizes(self) -> dict[str, int]:
        """The number of coefficients that each estimates."""
        width = self.nested.width
        return dict(zip(METHODS[: 3 + (width > 2)], (0, 1, 2, width), strict=False))

    def shrinkage(self, fits: Fits | None = None) -> float:
        """The share of the revision that is kept: (χ² − df) / χ², or 0 if that is negative or unknown."""
        statistic, freedom = (fits or self.nested.whole).statistic(2), self.nested.width - 2
        return 1 - freedom / statistic if statistic > freedom else 0.0

    def coefficients(self, method: str, fits: Fits | None = None) -> np.ndarray:
        """A revision is shrunk towards the recalibrated model. The intercept comes last, and makes O/E 1."""
        nested, fits = self.nested, fits or self.nested.whole
        found = fits.coefficients(min(self.sizes[method], 2))
        if method == "revise" and (kept := self.shrinkage(fits)):
            found += kept * (fits.coefficients(self.sizes[method]) - found)
        if method != "none" and np.isfinite(found).all():
            linear = nested.linear(found)
            found[0] += newton.solve(fits.x[:1], fits.expected, fits.case, np.zeros(1), linear).estimate()[0]
        return found

    def out_of_fold(self, method: str) -> np.ndarray:
        """Each person's risk from the update of the other nine tenths. The cases are spread evenly."""
        nested = self.nested
        fold, linear = dealt(nested.case, FOLDS, seed=0), np.empty(len(nested.case))
        for number in range(FOLDS):
            held_out = fold == number
            linear[held_out] = nested.linear(self.coefficients(method, Fits(nested, 1.0 - held_out)))[held_out]
        return newton.probabilities(linear)[0]


class InCopy:
    """The options in one copy of the data. ``turn`` leads from the changes that a revision fits to the terms'."""

    def __init__(self, estimates: Estimates, cell: Cell, predictor: Predictor, revises: bool = True) -> None:
        self.estimates, self.cell, self.masses = estimates, cell, estimates.analysis.whole[cell]
        self.rows = np.flatnonzero(np.isfinite(self.masses.ranking.logit))
        self.logit, cohort = (
            self.masses.ranking.logit[self.rows],
            estimates.analysis.arms[cell.adjustment].sample.cohort,
        )
        if len(self.rows) < 2 * FOLDS or not np.ptp(self.logit) > 1e-9:
            raise InputError(f"An update needs {2 * FOLDS} people or more, with risks that differ and are not 0 or 1.")
        people = cohort.with_columns(predictor.design.formula.variables).take(self.rows)
        self.x, beta, self.terms, self.names = predictor.columns(people)
        self.index = self.x @ beta if beta.any() else self.logit
        self.turn = departures(self.x, self.index)[:, : None if revises else 0]
        self.options = Options(self._nest(self.x, self.turn))

    def _nest(self, x: np.ndarray, turn: np.ndarray) -> Nested:
        """The model with logit r and the columns of ``x @ turn``."""
        columns = np.empty((len(x), turn.shape[1] + 1), order="F")
        columns[:, 0] = self.logit
        np.matmul(turn.T, x.T, out=columns.T[1:])
        freedom = self.estimates.freedom([Key(*self.cell, METRICS["oe"])])
        return Nested(self.masses, self.rows, columns, self.cell, self._variances(), freedom)

    def _variances(self) -> Callable[[list[Key]], Estimates] | None:
        """Where they come from. None if each person counts once, as a case or as a control, and by themselves."""
        analysis, level = self.estimates.analysis, self.estimates.level
        masses = plain(self.masses.case), plain(self.masses.control)
        if all(((x == 0) | (x == 1)).all() for x in masses) and not analysis.clusters:
            return None
        if analysis.differentiable:
            return partial(Analytic, analysis, level)
        if not self.estimates.resampled:
            raise InputError(
                "Under these weights, an update's tests need the bootstrap. Validate again with intervals."
            )
        return partial(self.estimates.again, analysis)

    @property
    def infinite(self) -> bool:
        """Whether a revision would have an infinite coefficient."""
        return bool(self.turn.size and np.isnan(self.options.nested.coefficients(self.turn.shape[1] + 2)[0]))

    def changes(self, method: str) -> np.ndarray:
        """Those in the intercept, in the slope and in each term's coefficient."""
        found = self.options.coefficients(method)
        return np.append(found[:2], self.turn @ found[2:])

    def cross_validated(self, method: str, metrics: Sequence[str]) -> list[float]:
        """Some metrics of the risks that an option gives out of fold."""
        masses, risks = self.masses, self.masses.risk.copy()
        if method != "none":
            risks[self.rows] = self.options.out_of_fold(method)
        new = Masses(risks, masses.case, masses.control, masses.expected)
        return [math.nan if np.isnan(risks).any() else float(plain(parse_metric(x)(new))) for x in metrics]

    def with_term(self, columns: list[int]) -> Nested:
        """Recalibration and one term, which gets no credit where a Cox index is not quite logit r."""
        x, index = self.x[:, columns], self.index - self.index.mean()
        return self._nest(x - np.outer(index, index @ x / (index @ index)), np.eye(len(columns)))


def departures(x: np.ndarray, index: np.ndarray) -> np.ndarray:
    """A matrix that turns the columns of ``x`` into independent ones, each uncorrelated with the model's ``index``."""
    from scipy.linalg import qr

    if not x.shape[1]:
        return np.empty((0, 0))
    centre, sums = np.append(x.mean(axis=0), index.mean())[:, None], np.zeros((x.shape[1] + 1,) * 2)
    for rows in newton.pieces(len(x), len(centre)):
        piece = np.vstack([x[rows].T, index[rows]]) - centre
        sums += newton.products(piece, np.ones(piece.shape[1]))
    products, shared, whole = sums[:-1, :-1], sums[-1, :-1], sums[-1, -1]
    size = np.sqrt(products.diagonal())
    size[size < 1e-9] = np.inf
    triangle, order = qr(products / np.outer(size, size), mode="r", pivoting=True)
    varying = np.sort(order[: np.sum(np.abs(triangle.diagonal()) > 1e-11)])
    kept, beta = np.eye(len(size))[:, varying], np.linalg.solve(products[np.ix_(varying, varying)], shared[varying])
    if beta @ shared[varying] < 0.9996 * whole:
        return kept
    # The index is a sum of these columns, but for rounding, so its slope stands for one of them.
    turned = kept - np.outer(kept @ beta, shared[varying] / whole)
    return np.delete(turned, np.argmax(np.abs(beta) * size[varying]), axis=1)
