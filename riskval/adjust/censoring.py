"""The censoring estimators: each gives weights, or outcomes at the horizon, from the masses."""

from __future__ import annotations

import numpy as np

from riskval.adjust.follow_up import FollowUp, Kernel, Outcomes, Truncate
from riskval.chain import Tails, Values, running_product, take
from riskval.errors import InputError
from riskval.inputs.cohort import Cohort
from riskval.inputs.limits import MAX_KERNEL_STEPS
from riskval.metrics import Ranking
from riskval.models.repeated_cox import RepeatedCox
from riskval.models.stepwise import Stepwise


class Observed:
    """Outcomes as recorded, which serves a binary outcome and truncation."""

    def __init__(self, outcomes: Outcomes) -> None:
        self.case = outcomes.case.astype(float)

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
        event_times = np.unique(time[outcomes.cause > 0])
        self.survived = np.searchsorted(event_times, time, side="right")
        censored, times = outcomes.censored.sum(), len(event_times)
        if censored * times > MAX_KERNEL_STEPS:
            raise InputError(
                f"The kernel method would follow {censored:,} censored people over {times:,} distinct event times, "
                f"and the limit on their product is {MAX_KERNEL_STEPS:,}. Round the times to days, or use IPCW()."
            )

    def cases(self, mass: Values, ranking: Ranking) -> np.ndarray:
        from riskval.adjust.kernel import kernel_outcome  # only this method pays for the compiler's import

        return kernel_outcome(ranking, self.outcomes, self.survived, self.bandwidth, mass)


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
