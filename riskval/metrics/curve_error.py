"""How far the smooth calibration curve lies from the predicted risks."""

import numpy as np

from riskval.core.chain import Traced, Values, derived, exp, plain, take, total
from riskval.core.masses import Masses, Ranking
from riskval.metrics.calibration import curve_coefficients, curve_rows


def ici(masses: Masses) -> Values:
    """The integrated calibration index, Σe·abs(c(r) − r) / Σe, where c is the smooth calibration curve.

    The curve is a logistic model of the masses, on a restricted cubic spline of logit r with knots at the 5th, 35th,
    65th and 95th percentiles. In R that is ``glm`` on ``rms::rcs(qlogis(r), 4)``. ``rms::val.prob`` smooths by lowess,
    and for survival times a Cox model on a spline is usual, so their values differ. The knots are those of the whole
    data in every resample. Risks of exactly 0 or 1 are left out.

    Noise alone makes the estimate positive. So the interval's lower limit is 0 unless the curve departs from the
    diagonal by more than chance. The interval of a difference between two such errors has no such guard.
    """
    error, mass = masses.own(_errors)
    return total(error * mass) / total(mass)


def e50(masses: Masses) -> Values:
    """The median of abs(c(r) − r) under the masses e, with the curve and the interval of ``ici``.

    It is the smallest error that half the mass does not exceed: type 1 of R's ``quantile``, whose default interpolates.
    """
    return _quantile(masses, 0.5)


def e90(masses: Masses) -> Values:
    """The 90th percentile of abs(c(r) − r), defined as for ``e50``."""
    return _quantile(masses, 0.9)


def _errors(masses: Masses) -> tuple[Values, Values]:
    """The absolute error and the mass e of each person whose risk has a logit."""
    coefficients = masses.own(curve_coefficients)
    if np.isnan(plain(coefficients)).all():
        return masses.expected + np.nan, masses.expected
    people, rows = masses.ranking.once(_on_the_curve)
    log_odds = coefficients @ rows + take(masses.ranking.logit, people)
    error = 1 / (1 + exp(0 - log_odds)) - take(masses.risk, people)
    return error * np.sign(plain(error)), take(masses.expected, people)


def _on_the_curve(ranking: Ranking) -> tuple[np.ndarray | None, np.ndarray]:
    finite = np.isfinite(ranking.logit)
    people = None if finite.all() else np.flatnonzero(finite)
    return people, curve_rows(ranking, take(ranking.risk, people))


def _in_order(masses: Masses) -> tuple[np.ndarray, np.ndarray]:
    """The order of the errors, and the share of the mass that is reached at each.

    In the order of the risks, the errors rise and fall only a few times, which a merge sort makes use of.
    """
    error, mass = map(plain, masses.own(_errors))
    order = np.argsort(error, axis=-1, kind="stable")
    reached = np.take_along_axis(mass, order, -1).cumsum(axis=-1)
    reached /= mass.sum(axis=-1, keepdims=True)
    return order, reached


def _quantile(masses: Masses, share: float) -> Values:
    """A weighted quantile. Its exact derivative rests on one person, so it takes that of the mean of its neighbours."""
    (error, mass), (order, reached) = masses.own(_errors), masses.own(_in_order)

    def at(share: float) -> np.ndarray:
        person = np.take_along_axis(order, np.argmax(reached >= share - 1e-12, axis=-1, keepdims=True), -1)
        return np.take_along_axis(plain(error), person, -1)[..., 0]

    if not isinstance(mass, Traced):
        return at(share)
    half, whole = min(share, 1 - share) * len(order) ** -0.2, plain(mass).sum()
    near = np.empty(len(order))
    near[order] = np.diff(np.clip(reached, share - half, share + half), prepend=share - half) / (2 * half)
    limited = np.clip(plain(error), at(share - half), at(share + half))
    shift = (limited - limited @ plain(mass) / whole) / (2 * half * whole)
    return derived(at(share)[()], (error, lambda g: g * near), (mass, lambda g: g * shift))
