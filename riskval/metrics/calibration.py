"""Calibration: do the predicted risks agree with what happened?"""

import numpy as np

from riskval.core.chain import Values, plain, take, total
from riskval.core.keys import Metric
from riskval.core.masses import Masses, Ranking
from riskval.core.splines import bends, knots_of
from riskval.solvers.logistic import Centred, Logistic


def observed(masses: Masses) -> Values:
    """The observed risk, Σa / Σe."""
    return masses.cases / total(masses.expected)


def predicted(masses: Masses) -> Values:
    """The mean predicted risk, Σer / Σe."""
    return masses.expected @ masses.risk / total(masses.expected)


def oe(masses: Masses) -> Values:
    """Observed over expected cases, Σa / Σer. Chen (2022), eq. 4.4, 4.27 and 4.55."""
    return masses.cases / (masses.expected @ masses.risk)


def cil(masses: Masses) -> Values:
    """Predicted minus observed risk, E − O = (Σer − Σa) / Σe. Chen (2022), eq. 3.2 and 4.3.

    Chen calls it calibration in the large. Most papers give that name to ``intercept``, whose sign is the opposite.
    """
    return predicted(masses) - observed(masses)


def intercept(masses: Masses) -> Values:
    """α such that the risks expit(α + logit r) give an O/E of 1, so that it has the sign of log O/E.

    Where e = a + b, it is the α of logit P(case) = α + logit r. Risks of exactly 0 or 1 are left out.
    """
    return take(_recalibrate(masses, "intercept"), -1)


def slope(masses: Masses) -> Values:
    """β in logit P(case) = α + β·logit r. Risks of exactly 0 or 1 have no logit, and are left out.

    With follow-up, it is the logistic slope of the status at the horizon. Survival papers report ``cox_slope``.
    """
    return take(_recalibrate(masses, "slope"), -1) + 1.0


def curve_coefficients(masses: Masses) -> Values:
    """The coefficients of the smooth calibration curve, which are all 0 for a right model."""
    return _recalibrate(masses, "curve")


def curve_terms(ranking: Ranking) -> list[Metric]:
    """Each of those coefficients as a metric. Risks that take few values have only two, for a straight line."""
    terms = len(curve_rows(ranking, np.array([0.5]))) if np.isfinite(ranking.logit).any() else 0
    return [Metric(curve_term, "Calibration curve", "plain", at=at) for at in range(terms)]


def curve_term(masses: Masses, at: float) -> Values:
    """One coefficient of the smooth calibration curve, in the order of ``curve_rows``."""
    return take(masses.own(curve_coefficients), int(at))


def curve_rows(ranking: Ranking, risks: np.ndarray) -> np.ndarray:
    """What those coefficients multiply to give logit P(case) − logit r at some risks: a spline with four knots."""
    return ranking.once(_design, "curve").rows(_columns(ranking, Ranking(risks).logit, "curve"))


def brier(masses: Masses) -> Values:
    """The mean squared error, Σ[a(1 − r)² + br²] / Σ(a + b)."""
    miss, alarm = masses.ranking.once(_squared_errors)
    return (masses.case @ miss + masses.control @ alarm) / (masses.cases + masses.controls)


def scaled_brier(masses: Masses) -> Values:
    """1 − Brier / [p(1 − p)], where p = Σa / Σ(a + b). It is the index of prediction accuracy of R's riskRegression."""
    known = masses.cases + masses.controls
    return 1 - brier(masses) / (masses.cases / known * (masses.controls / known))


def _squared_errors(ranking: Ranking) -> tuple[np.ndarray, np.ndarray]:
    return (1 - ranking.risk) ** 2, ranking.risk**2


def _recalibrate(masses: Masses, form: str) -> Values:
    """The coefficients of a logistic model with logit r as its offset. NaN unless they are finite."""
    rows, model = masses.once(_fit_recalibration, form)
    if model is None:
        return np.full((*np.shape(plain(masses.cases)), 4), np.nan)
    return model.refit(take(_trials(masses, form), rows), take(masses.case, rows), finite=True)


def _trials(masses: Masses, form: str) -> Values:
    return masses.expected if form == "intercept" else masses.known


def _fit_recalibration(masses: Masses, form: str) -> tuple[np.ndarray | None, Logistic | None]:
    rows, logit = masses.ranking.once(_finite_logits)
    cases, trials = (take(np.atleast_2d(plain(x))[0], rows) for x in (masses.case, _trials(masses, form)))
    tied = form != "intercept" and len(masses.ranking.edges) == 2  # they differ by rounding at most
    if tied or not 0 < cases.sum() < trials.sum():
        return rows, None
    return rows, Logistic(masses.ranking.once(_design, form), trials, cases, offset=logit)


def _finite_logits(ranking: Ranking) -> tuple[np.ndarray | None, np.ndarray]:
    finite = np.isfinite(ranking.logit)
    rows = None if finite.all() else np.flatnonzero(finite)
    return rows, take(ranking.logit, rows)


def _design(ranking: Ranking, form: str) -> Centred:
    if form == "intercept":
        return ranking.once(_design, "slope").without_columns()
    return Centred(_columns(ranking, ranking.once(_finite_logits)[1], form))


def _columns(ranking: Ranking, logit: np.ndarray, form: str) -> np.ndarray:
    if form == "curve":
        return np.column_stack([logit, bends(logit, ranking.once(_knots))])
    return logit[:, None]


def _knots(ranking: Ranking) -> np.ndarray:
    logit = ranking.once(_finite_logits)[1]
    return knots_of(logit, 4) if len(ranking.edges) > 6 else np.empty(0)
