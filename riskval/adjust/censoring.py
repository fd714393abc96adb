"""Follow-up that ends before the horizon."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from riskval.chain import Tails, Values, running_product, take
from riskval.errors import InputError
from riskval.inputs.cohort import Cohort
from riskval.inputs.limits import MAX_KERNEL_STEPS
from riskval.metrics import Ranking
from riskval.models.repeated_cox import RepeatedCox
from riskval.models.stepwise import Stepwise


@dataclass(frozen=True)
class IPCW:
    """Inverse probability of censoring weights: people whose status at the horizon is known stand for the rest.

    Parameters
    ----------
    model
        By default, censoring is estimated by Kaplan–Meier. If it depends on who people are, give the right-hand
        side of a Cox model for it.
    """

    model: str | Stepwise | None = None


@dataclass(frozen=True)
class Kernel:
    """Replace a censored outcome by its chance among people of similar risk. Chen (2022), eq. 4.78 and 4.79.

    Parameters
    ----------
    bandwidth
        People are similar if their risks differ by this much at most.
    """

    bandwidth: float

    def __post_init__(self) -> None:
        if not isinstance(self.bandwidth, Real) or not 0 < self.bandwidth <= 1:
            raise InputError(f"The bandwidth is a difference in risk, such as 0.05, not {self.bandwidth!r}.")


@dataclass(frozen=True)
class Truncate:
    """Count a censored person as a non-case, with the risk up to their censoring time, as Chen (2022) does.

    It needs a model that predicts at any time, or risks that are truncated already. It inflates the AUC.
    """


@dataclass(frozen=True)
class FollowUp:
    """The outcome is an event by a horizon.

    An event at the horizon is a case. Someone followed to the horizon without one is a control, as is someone
    with a competing event. Where an event and a censoring tie, the event comes first.

    Parameters
    ----------
    time
        The column with the time from baseline to the event, or to the end of follow-up.
    horizon
        The time that the risks refer to, in the same unit.
    competing
        The values of the outcome that are competing events.
    censoring
        ``IPCW()``, ``Kernel(bandwidth)`` or ``Truncate()``.
    """

    time: str
    horizon: float
    competing: Sequence[Any] = ()
    censoring: IPCW | Kernel | Truncate = IPCW()

    def __post_init__(self) -> None:
        if not isinstance(self.horizon, Real) or not 0 < self.horizon < np.inf:
            raise InputError(f"The horizon is a positive time, not {self.horizon!r}.")
        if not isinstance(self.censoring, IPCW | Kernel | Truncate):
            raise InputError(f"censoring is IPCW(), Kernel(bandwidth) or Truncate(), not {self.censoring!r}.")
        object.__setattr__(
            self, "competing", tuple(self.competing if is_list_like(self.competing) else [self.competing])
        )
        if self.competing and isinstance(self.censoring, Truncate):
            raise InputError("Truncation cannot handle competing events. Use IPCW() or Kernel(bandwidth).")


@dataclass(frozen=True)
class Outcomes:
    """What happened by the horizon.

    Attributes
    ----------
    cause
        0 for no event by then, 1 for the event, and more for a competing event.
    time, horizon
        The whole follow-up time, and the horizon. None and infinity for a binary outcome.
    """

    cause: np.ndarray
    time: np.ndarray | None = None
    horizon: float = np.inf

    def take(self, rows: np.ndarray | None) -> Outcomes:
        """The same for some of the people."""
        return Outcomes(take(self.cause, rows), take(self.time, rows), self.horizon)

    @property
    def censored(self) -> np.ndarray:
        """Whose status at the horizon is unknown."""
        return (self.cause == 0) & (False if self.time is None else self.time < self.horizon)

    @property
    def reaches_horizon(self) -> bool:
        """Whether anyone is followed to the horizon, to stand for those censored."""
        return self.time is None or not self.censored.any() or self.time.max() >= self.horizon


class Observed:
    """Outcomes as recorded, which serves a binary outcome and truncation."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.case = (outcomes.cause == 1).astype(float)

    def weights(self, mass: Values) -> Values:
        """The censoring weights, or None if there are none."""
        return None

    def cases(self, mass: Values, ranking: Ranking) -> np.ndarray:
        """Each person's outcome at the horizon."""
        return self.case


class Predicted(Observed):
    """No outcomes at all: if the model is calibrated, a person's expected case mass is their risk."""

    def cases(self, mass: Values, ranking: Ranking) -> np.ndarray:
        return ranking.risk


class Unknown(Observed):
    """A subgroup whose follow-up ends before the horizon."""

    def weights(self, mass: Values) -> Values:
        return self.case + np.nan


class KaplanMeierWeights(Observed):
    """1/G(T−) for an event at T and 1/G(horizon−) for a survivor, where G is the chance of staying uncensored."""

    def __init__(self, outcomes: Outcomes, time: np.ndarray) -> None:
        super().__init__(outcomes)
        censored = outcomes.censored
        times = np.unique(time[censored])
        # Odd stages are the censoring times. An event at such a time falls in the even stage before it.
        stage = 2 * np.searchsorted(times, time) + censored
        self.order = np.argsort(stage)
        self.tails = Tails(np.searchsorted(stage[self.order], np.arange(-1, 2 * len(times) + 1)), len(time))
        self.slot, self.known = stage // 2, (~censored).astype(float)

    def weights(self, mass: Values) -> Values:
        left = self.tails(take(mass, self.order)) + 1e-100  # a resample may have nobody left
        at_risk, uncensored = take(left, slice(0, None, 2)), take(left, slice(1, None, 2))
        return take(running_product(at_risk / uncensored), self.slot) * self.known


class CoxWeights(Observed):
    """The same weights, with G(t | x) = exp(−H(t | x)) from a Cox model of the time to censoring."""

    def __init__(self, outcomes: Outcomes, time: np.ndarray, model: str | Stepwise, cohort: Cohort) -> None:
        super().__init__(outcomes)
        self.known = ~outcomes.censored
        # Only the order of the times matters, and in this order an event comes before a tied censoring.
        self.stage = 2.0 * np.searchsorted(np.unique(time[~self.known]), time) + ~self.known + 1
        self.model = RepeatedCox(model, cohort, self.stage, ~self.known)

    def weights(self, mass: Values) -> Values:
        return np.exp(np.minimum(self.model.cumulative_hazard(mass, self.stage), 150)) * self.known


class KernelOutcomes(Observed):
    """The outcome's conditional expectation, given the risk and the follow-up so far."""

    def __init__(self, outcomes: Outcomes, time: np.ndarray, bandwidth: float) -> None:
        self.outcomes, self.bandwidth = outcomes, bandwidth
        censored, times = outcomes.censored.sum(), len(np.unique(time[outcomes.cause > 0]))
        if censored * times > MAX_KERNEL_STEPS:
            raise InputError(
                f"The kernel method would follow {censored:,} censored people over {times:,} distinct event times, "
                f"and the limit on their product is {MAX_KERNEL_STEPS:,}. Round the times to days, or use IPCW()."
            )

    def cases(self, mass: Values, ranking: Ranking) -> np.ndarray:
        from riskval.adjust.kernel import kernel_outcome  # only this method pays for the compiler's import

        return kernel_outcome(ranking, self.outcomes, self.bandwidth, mass)


def censoring_of(follow_up: FollowUp | None, outcomes: Outcomes, cohort: Cohort) -> Observed:
    """The estimator for one cohort or subgroup."""
    if follow_up is None or outcomes.time is None or not outcomes.censored.any():
        return Observed(outcomes)
    method = follow_up.censoring
    if isinstance(method, Truncate):
        return Observed(outcomes)
    if not outcomes.reaches_horizon:
        return Unknown(outcomes)
    if isinstance(method, Kernel):
        return KernelOutcomes(outcomes, outcomes.time, method.bandwidth)
    if method.model is None:
        return KaplanMeierWeights(outcomes, outcomes.time)
    return CoxWeights(outcomes, outcomes.time, method.model, cohort)
