"""From a cohort's named columns to a checked sample."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskval.core.errors import InputError, Option, listed
from riskval.core.ordering import order_of
from riskval.core.times import merge_ties
from riskval.data.codes import times
from riskval.data.cohort import Cohort
from riskval.data.dates import years_between
from riskval.data.outcomes import Outcomes, causes, stages_passed
from riskval.data.risks import read_risk
from riskval.data.sample import Sample


@dataclass(frozen=True)
class Columns:
    """What to read from a cohort. What is None or empty is not read.

    With ``truncated``, a censored person's risk runs to their censoring time, and not to the horizon.
    """

    risks: Mapping[str, Any]
    outcome: Hashable = None
    event: Any = None
    weights: Hashable = None
    by: Sequence[Hashable] = ()
    prevalence: float | None = None
    verified: str | None = None
    earlier_stages: Sequence[str] = ()
    complete_cases: bool = False
    time: str | tuple[str, str] | None = None
    horizon: float | None = None
    competing: Sequence[Any] = ()
    truncated: bool = False
    date_order: str | None = None

    @property
    def time_columns(self) -> tuple[str, ...]:
        """The column of times, or the two columns of dates, or none."""
        if self.time is None:
            return ()
        return self.time if isinstance(self.time, tuple) else (self.time,)

    def follow_up_times(self, cohort: Cohort) -> np.ndarray:
        """Each row's checked time of follow-up: as its column has it, or in years between its two dates."""
        if isinstance(self.time, tuple):
            return years_between(cohort, *self.time, self.date_order)
        return times(cohort, self.time)

    def read(self, cohort: Cohort, role: str) -> Sample:
        """The sample, in the order of its first model's risks so that no resample has to be sorted."""
        verified, outcomes, horizon = self.follow(cohort)
        risks = {name: read_risk(cohort, name, source, horizon, self.event) for name, source in self.risks.items()}
        order = order_of(next(iter(risks.values()))) if risks else np.arange(len(cohort))
        if self.outcome is not None and risks:
            self._refuse_one_outcome(cohort, outcomes)
        for column in self.by:
            cohort.complete(column)
        return Sample(
            cohort.take(order),
            {name: risk[order] for name, risk in risks.items()},
            outcomes.take(order),
            verified[order].astype(float) if self.verified else None,
            self.verified,
            self.complete_cases,
            calibrated=self.outcome is None,
            sampling=None if self.weights is None else sampling_weights(cohort, self.weights)[order],
            prevalence=self.prevalence,
            by=self.by,
            role=role,
            order=order,
        )

    def follow(self, cohort: Cohort) -> tuple[np.ndarray, Outcomes, Any]:
        """Who was verified, what happened to them, and the time that the risks run to."""
        verified = np.ones(len(cohort), bool)
        if self.verified:
            verified = stages_passed(cohort, [*self.earlier_stages, self.verified])[-1]
        if not verified.any():
            raise InputError(f"Nobody in the {cohort.name} is verified, by column {self.verified!r}.")
        outcomes = self._outcomes(cohort, verified)
        if self.truncated and outcomes.time is not None and self.horizon:
            return verified, outcomes, np.where(outcomes.censored, outcomes.time, self.horizon)
        return verified, outcomes, self.horizon

    def _outcomes(self, cohort: Cohort, verified: np.ndarray) -> Outcomes:
        outcomes = Outcomes(np.zeros(len(cohort), np.int8))
        if self.outcome is not None:
            outcomes = Outcomes(causes(cohort, self.outcome, self.event, self.competing, needed=verified))
        if self.time is not None:
            time, (horizon,) = merge_ties(self.follow_up_times(cohort), np.array([self.horizon]))
            if time.max() < horizon and isinstance(self.time, tuple):
                raise InputError(
                    f"The horizon {self.horizon:g} is beyond all follow-up: the longest from {self.time[0]!r} to "
                    f"{self.time[1]!r} in the {cohort.name} is {time.max():g} years. With dates, the horizon is in "
                    "years. Choose an earlier one."
                )
            if time.max() < horizon:
                raise InputError(
                    f"The horizon {self.horizon:g} is beyond all follow-up: the longest in column "
                    f"{self.time!r} of the {cohort.name} is {time.max():g}. Check that both have the same "
                    "unit, or choose an earlier horizon."
                )
            outcomes = Outcomes(outcomes.cause * (time <= horizon), time, horizon, outcomes.cause > 0)
        remedy = f"A case is known only through verification: correct {self.verified!r}, or empty the outcome."
        cohort.refuse(outcomes.case & ~verified, self.outcome, "has a case among the unverified", remedy)
        return outcomes

    def _refuse_one_outcome(self, cohort: Cohort, outcomes: Outcomes) -> None:
        if outcomes.case.any() and not outcomes.case.all():
            return
        when = "" if outcomes.time is None else f" by the horizon {outcomes.horizon:g}"
        holds = listed(cohort.column(self.outcome).dropna().iloc[:10_000].unique())
        where = f"Column {self.outcome!r} of the {cohort.name} (which holds {holds})"
        if not outcomes.case.any():
            remedy = f"If the event has another value, name it with {Option('event')}."
            raise InputError(f"{where} has no {'events' + when if when else 'cases'}. {remedy}")
        raise InputError(f"{where} has no controls{when}: everyone is a case. Validation needs both.")


def sampling_weights(cohort: Cohort, column: Hashable) -> np.ndarray:
    """A column of weights, with mean 1."""
    weights = cohort.not_negative(column)
    if not weights.any():
        raise InputError(f"The weights in column {column!r} of the {cohort.name} are all 0.")
    return weights / weights.mean()
