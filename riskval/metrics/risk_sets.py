"""Whom each case is compared with, at the time of their event."""

from typing import NamedTuple

import numpy as np

from riskval.core.chain import Values, plain, take
from riskval.core.errors import InputError
from riskval.core.masses import History, Masses
from riskval.core.ordering import order_of


class Timeline:
    """The people of the whole data in the order of their times. An event comes before anything else at its time.

    Attributes
    ----------
    stage
        Each person's place in time, which is shared by the cases with one time and by the others between two.
    order, cases, competing
        The rows of everyone, of the cases and of those with a competing event, each from first to last.
    as_observed
        Whether a + b is just the weight times the censoring weight, so that no verification has changed it.
    """

    def __init__(self, masses: Masses) -> None:
        history, has_mass = history_of(masses), plain(masses.case) != 0
        case = (history.cause == 1) & has_mass
        if (has_mass & ~case & np.isfinite(plain(masses.case))).any():
            raise InputError("An imputed case has no event time, which a C index and the Cox slope need.")
        by_time = order_of(history.time)
        time, stage = history.time[by_time], np.empty(len(case), int)
        stage[by_time] = 2 * np.searchsorted(np.unique(time[case[by_time]]), time, side="right")
        self.stage = stage - case
        self.order = by_time[np.argsort(self.stage[by_time], kind="stable")]
        self.cases, self.competing = (self.order[x[self.order]] for x in (case, history.cause > 1))
        known = plain(history.weight) * (1.0 if history.censoring is None else plain(history.censoring))
        self.as_observed = np.array_equal(plain(masses.known), known)


class RiskSets(NamedTuple):
    """Each person's ``mass`` while at risk; and at each case's time, the share that censoring has left of it."""

    mass: Values
    uncensored: Values | float


def history_of(masses: Masses) -> History:
    """The follow-up that came with the masses."""
    if masses.history is None:
        raise InputError("A C index and the Cox slope need follow-up times, and these masses have none.")
    return masses.history


def uncensored(masses: Masses, rows: np.ndarray) -> Values | float:
    """G(T−), the chance of staying uncensored, for some people who had an event."""
    weights = history_of(masses).censoring
    return 1.0 if weights is None else 1 / take(weights, rows)


def risk_sets(masses: Masses, allow_for_censoring: bool = True) -> RiskSets:
    """Everyone while they are followed, or else the masses a + b, in which the censored have no part.

    The first is more precise. But verification weights belong to the status at the horizon, and a model for
    censoring would give each person another weight at each event.
    """
    history, timeline = history_of(masses), masses.once(Timeline)
    if timeline.as_observed and (history.marginal or not allow_for_censoring):
        return RiskSets(history.weight, uncensored(masses, timeline.cases))
    return RiskSets(masses.known, 1.0)
