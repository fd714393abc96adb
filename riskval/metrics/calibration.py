"""Calibration: do the predicted risks agree with what happened?"""

from __future__ import annotations

import copy

import numpy as np

from riskval.chain import Values, plain, take, total
from riskval.metrics.masses import Masses, Ranking
from riskval.models.logistic import Logistic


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
    """Calibration in the large, (Σer − Σa) / Σe. Chen (2022), eq. 3.2 and 4.3."""
    return predicted(masses) - observed(masses)


def intercept(masses: Masses) -> Values:
    """α in logit P(case) = α + logit r. Risks of exactly 0 or 1 have no logit, and are left out."""
    return _recalibrate(masses, with_slope=False)


def slope(masses: Masses) -> Values:
    """β in logit P(case) = α + β·logit r. Risks of exactly 0 or 1 have no logit, and are left out."""
    return _recalibrate(masses, with_slope=True)


def brier(masses: Masses) -> Values:
    """The mean squared error, Σ[a(1 − r)² + br²] / Σ(a + b)."""
    miss, alarm = masses.once("brier", lambda: ((1 - masses.risk) ** 2, masses.risk**2))
    return (masses.case @ miss + masses.control @ alarm) / (masses.cases + masses.controls)


def _recalibrate(masses: Masses, with_slope: bool) -> Values:
    """The last coefficient of a logistic model with logit r as its offset. NaN if it is not finite."""

    def prepare() -> tuple[np.ndarray | None, Logistic | None]:
        rows, model = _unfitted(masses.ranking, with_slope)
        if not min(take(plain(mass), rows).sum() for mass in (masses.case, masses.control)) > 0:
            return rows, None
        return rows, copy.copy(model)

    rows, model = masses.once(("recalibration", with_slope), prepare)
    if model is not None:
        coefficients = model.fit(take(masses.known, rows), take(masses.case, rows), finite=True)
        return take(coefficients, -1) + float(with_slope)
    return np.full(np.shape(plain(masses.cases)), np.nan)


def _unfitted(ranking: Ranking, with_slope: bool) -> tuple[np.ndarray | None, Logistic | None]:
    """The rows with a logit and their design, which all the adjustments share."""
    if with_slope not in ranking.designs:
        finite = np.isfinite(ranking.logit)
        rows = None if finite.all() else np.flatnonzero(finite)
        logit = take(ranking.logit, rows)
        model = Logistic(logit[:, None][:, : int(with_slope)], offset=logit) if len(logit) else None
        ranking.designs[with_slope] = rows, model
    return ranking.designs[with_slope]
