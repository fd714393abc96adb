"""The kernel method, which replaces a censored outcome by its conditional expectation."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from riskval.adjust.censoring import CensoringMethod, Estimator
from riskval.core.chain import Values, plain
from riskval.core.errors import InputError
from riskval.core.masses import Ranking
from riskval.core.notes import Description
from riskval.core.ordering import places
from riskval.data.outcomes import Outcomes
from riskval.data.sample import Group, Sample


@dataclass(frozen=True)
class Kernel(CensoringMethod):
    """Replace a censored outcome by its chance among people of similar risk. Chen (2022), eq. 4.78 and 4.79.

    Parameters
    ----------
    bandwidth
        People are similar if their risks differ by this much at most.
    """

    bandwidth: float
    imputes_cases = True

    def __post_init__(self) -> None:
        if not isinstance(self.bandwidth, Real) or not 0 < self.bandwidth <= 1:
            raise InputError(f"The bandwidth is a difference in risk, such as 0.05, not {self.bandwidth!r}.")

    def estimator(self, sample: Sample, group: Group, mass: np.ndarray) -> Estimator:
        return KernelOutcomes(group.outcomes, float(self.bandwidth))

    def describe(self) -> Description:
        within = f"among people whose risk was within {self.bandwidth:g}"
        return Description(methods=[f"A censored outcome was replaced by its chance {within}."])


class KernelOutcomes(Estimator):
    """The outcome's conditional expectation, given the risk and the follow-up so far."""

    def __init__(self, outcomes: Outcomes, bandwidth: float) -> None:
        assert outcomes.time is not None
        event_times = np.unique(outcomes.time[outcomes.cause > 0])
        missed = len(event_times) - places(event_times, outcomes.time, "right")
        self.follow_up, self.bandwidth = (missed, outcomes.cause.astype(np.int64), outcomes.censored), bandwidth
        self.case = (outcomes.cause == 1).astype(float)

    def cases(self, mass: Values, ranking: Ranking) -> Values:
        from riskval.solvers.kernel import fill_outcomes  # only this method pays for the compiler's import

        masses = np.ascontiguousarray(np.atleast_2d(plain(mass)))
        outcomes = np.tile(self.case, (len(masses), 1))
        fill_outcomes(ranking.own(self._windows), masses, outcomes)
        return outcomes.reshape(plain(mass).shape)

    def _windows(self, ranking: Ranking) -> Any:
        from riskval.solvers.kernel import Windows

        order = np.arange(len(ranking.risk)) if ranking.order is None else ranking.order
        return Windows.of(ranking.risk, order, *self.follow_up, self.bandwidth)
