"""One cohort, checked and ready: its risks, outcomes, verification, sampling weights and subgroups."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from riskval.adjust.censoring import Observed, Predicted, censoring_of
from riskval.adjust.follow_up import FollowUp, Outcomes, Truncate
from riskval.chain import Values, spread, take, total
from riskval.errors import InputError, listed
from riskval.inputs.cohort import Cohort
from riskval.inputs.groups import EVERYONE, subgroups
from riskval.inputs.outcomes import causes, indicator
from riskval.inputs.risks import read_risk
from riskval.inputs.times import merge_ties
from riskval.metrics import Ranking


@dataclass(frozen=True)
class Columns:
    """What to read from a cohort. What is None or empty is not read."""

    risks: Mapping[str, Any]
    outcome: Hashable = None
    event: Any = None
    verified: str | None = None
    follow_up: FollowUp | None = None
    weights: Hashable = None
    by: Sequence[Hashable] = ()
    prevalence: float | None = None


@dataclass(frozen=True)
class Group:
    """A subgroup's column and rows (None for everyone), its censoring estimator, and each model's risks in it."""

    by: Hashable
    rows: np.ndarray | None
    outcomes: Outcomes
    censoring: Observed
    rankings: dict[str, Ranking]


class Sample:
    """A cohort, put in the order of its first model's risks so that no resample has to be."""

    def __init__(self, cohort: Cohort, columns: Columns) -> None:
        self.columns, follow_up = columns, columns.follow_up
        verified = indicator(cohort, columns.verified) if columns.verified else np.ones(len(cohort), bool)
        if not verified.any():
            raise InputError(f"Nobody in the {cohort.name} is verified, by column {columns.verified!r}.")
        outcomes = _read_outcomes(cohort, columns, verified)
        horizon: Any = follow_up and follow_up.horizon
        if follow_up and isinstance(follow_up.censoring, Truncate):
            horizon = np.where(outcomes.censored, outcomes.time, horizon)
        risks = {name: read_risk(cohort, name, source, horizon) for name, source in columns.risks.items()}
        order = np.argsort(next(iter(risks.values()))) if risks else np.arange(len(cohort))
        self.cohort, self.outcomes = cohort.take(order), outcomes.take(order)
        self.verified = verified[order].astype(float)
        self.sampling = None if columns.weights is None else sampling_weights(self.cohort, columns.weights)
        if columns.outcome is not None and risks:
            self._refuse_one_outcome()
        self.groups: dict[str, Group] = {}
        for name, (by, rows) in {EVERYONE: (None, None), **subgroups(self.cohort, columns.by)}.items():
            part = self.outcomes.take(rows)
            censoring = censoring_of(follow_up, part, self.cohort if rows is None else self.cohort.take(rows))
            censoring = Predicted(part) if columns.outcome is None else censoring
            rankings = {model: Ranking(risk[take(order, rows)]) for model, risk in risks.items()}
            self.groups[name] = Group(by, rows, part, censoring, rankings)
        self.everyone = self.groups[EVERYONE]

    def __len__(self) -> int:
        return len(self.cohort)

    def mass(self, counts: Values) -> Values:
        """Counts times sampling weights, rescaled to mean 1 so that their scale cannot leak into a model."""
        mass, prevalence = counts, self.columns.prevalence
        if self.sampling is not None:
            mass = counts * self.sampling
            mass = mass * spread(total(counts) / total(mass))
        if prevalence is not None:  # a case-control study: cases and controls get their shares of the population
            case = self.outcomes.case.astype(float)
            share = spread(mass @ case / total(mass))
            mass = mass * (case * (prevalence / share) + (1 - case) * ((1 - prevalence) / (1 - share)))
        return mass

    def _refuse_one_outcome(self) -> None:
        outcomes = self.outcomes
        if outcomes.case.any() and not outcomes.case.all():
            return
        when = "" if outcomes.time is None else f" by the horizon {outcomes.horizon:g}"
        holds = listed(self.cohort.column(self.columns.outcome).dropna().iloc[:10_000].unique())
        where = f"Column {self.columns.outcome!r} of the {self.cohort.name} (which holds {holds})"
        if not outcomes.case.any():
            remedy = "If the event has another value, name it with event= (--event)."
            raise InputError(f"{where} has no {'events' + when if when else 'cases'}. {remedy}")
        raise InputError(f"{where} has no controls{when}: everyone is a case. Validation needs both.")


def sampling_weights(cohort: Cohort, column: Hashable) -> np.ndarray:
    """A column of weights, with mean 1."""
    weights = cohort.not_negative(column)
    if not weights.any():
        raise InputError(f"The weights in column {column!r} of the {cohort.name} are all 0.")
    return weights / weights.mean()


def _read_outcomes(cohort: Cohort, columns: Columns, verified: np.ndarray) -> Outcomes:
    follow_up, cause = columns.follow_up, np.zeros(len(cohort), np.int8)
    if columns.outcome is not None:
        competing = follow_up.competing if follow_up else ()
        cause = causes(cohort, columns.outcome, columns.event, competing, needed=verified)
    outcomes = Outcomes(cause)
    if follow_up:
        time, (horizon,) = merge_ties(cohort.not_negative(follow_up.time), np.array([follow_up.horizon]))
        if time.max() < horizon:
            raise InputError(
                f"The horizon {follow_up.horizon:g} is beyond all follow-up: the longest in column "
                f"{follow_up.time!r} of the {cohort.name} is {time.max():g}. Check that both have the same "
                "unit, or choose an earlier horizon."
            )
        outcomes = Outcomes(cause * (time <= horizon), time, horizon)
    remedy = f"A case is known only through verification: correct {columns.verified!r}, or empty the outcome."
    cohort.refuse(outcomes.case & ~verified, columns.outcome, "has a case among the unverified", remedy)
    return outcomes
