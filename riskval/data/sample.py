"""One cohort as arrays: its risks, outcomes, verification, sampling weights and subgroups."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from riskval.core.chain import Values, spread, take, total
from riskval.core.keys import EVERYONE
from riskval.core.masses import Ranking
from riskval.data.cohort import Cohort
from riskval.data.groups import subgroups
from riskval.data.outcomes import Outcomes


@dataclass(frozen=True, eq=False)
class Group:
    """A subgroup: its column and its rows of the sample (None for everyone), and their outcomes and risks.

    ``complete`` is 1 for those who count as observed, where the unverified do not. It is None if everyone does.
    """

    by: Hashable
    rows: np.ndarray | None
    outcomes: Outcomes
    complete: np.ndarray | None
    rankings: dict[str, Ranking]

    @cached_property
    def fewest(self) -> int:
        """The number of cases or of controls, whichever is smaller."""
        controls = ~self.outcomes.case & ~self.outcomes.censored
        known = controls if self.complete is None else self.complete[controls]
        return int(min(np.count_nonzero(self.outcomes.case), np.count_nonzero(known)))


@dataclass(frozen=True, eq=False)
class Sample:
    """Some people, with a value for each in every array.

    Attributes
    ----------
    cohort
        Their other columns, for the models of the adjustments.
    risks
        By model.
    verified, verified_column
        1 for the verified and 0 for the rest, or None if nobody asks; and the column that says so.
    complete_cases
        Whether only the verified count as observed.
    calibrated
        There are no outcomes, and each person is taken to be a case by their risk.
    sampling, prevalence
        Sampling weights with mean 1; and the population's share of cases, in a case-control study.
    by
        The subgroup columns.
    role
        Which cohort's counts these people have.
    among
        Where each person stands among that cohort's counts and then the ``"outside"`` ones, if they belong to
        another sample.
    order
        Where each person stands among the caller's rows, if the sample is in another order.
    """

    cohort: Cohort
    risks: Mapping[str, np.ndarray]
    outcomes: Outcomes
    verified: np.ndarray | None = None
    verified_column: str | None = None
    complete_cases: bool = False
    calibrated: bool = False
    sampling: np.ndarray | None = None
    prevalence: float | None = None
    by: Sequence[Hashable] = ()
    role: str = "validation"
    order: np.ndarray | None = None
    among: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.cohort)

    @cached_property
    def groups(self) -> dict[str, Group]:
        """Everyone, and then each subgroup."""
        groups = {}
        for name, (by, rows) in {EVERYONE: (None, None), **subgroups(self.cohort, self.by)}.items():
            complete = take(self.verified, rows) if self.complete_cases and self.verified is not None else None
            rankings = {model: Ranking(take(risk, rows)) for model, risk in self.risks.items()}
            groups[name] = Group(by, rows, self.outcomes.take(rows), complete, rankings)
        return groups

    @property
    def everyone(self) -> Group:
        """The group that is the whole sample."""
        return self.groups[EVERYONE]

    def part(self, rows: np.ndarray | None) -> "Sample":
        """Some of the people, without their risks, for a weight model of their own."""
        if rows is None:
            return self
        sampling = None if self.sampling is None else self.sampling[rows]
        return Sample(
            self.cohort.take(rows), {}, self.outcomes.take(rows), sampling=sampling, role=self.role, among=rows
        )

    def counterpart(self, column: Hashable, name: str) -> "Sample":
        """The people of another cohort's subgroup, or everyone if there are none."""
        if column not in self._subgroups:
            self._subgroups[column] = subgroups(self.cohort, [column]) if self.cohort.has(column) else {}
        return self.part(self._subgroups[column].get(name, (None, None))[1])

    @cached_property
    def _subgroups(self) -> dict[Hashable, dict[str, tuple[Hashable, np.ndarray]]]:
        return {}

    def members(self, group: Group) -> Cohort:
        """The other columns of one group."""
        return self.cohort if group.rows is None else self.cohort.take(group.rows)

    def mass(self, counts: Values) -> Values:
        """Counts times sampling weights, rescaled to mean 1 so that their scale cannot leak into a model."""
        mass = counts
        if self.sampling is not None:
            mass = counts * self.sampling
            mass = mass * spread(total(counts) / total(mass))
        if (prevalence := self.prevalence) is not None:  # cases and controls get their shares of the population
            case = self.outcomes.case.astype(float)
            share = spread(mass @ case / total(mass))
            mass = mass * (case * (prevalence / share) + (1 - case) * ((1 - prevalence) / (1 - share)))
        return mass
