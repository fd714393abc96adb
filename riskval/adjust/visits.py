"""Repeated screening, in which each visit is a decision to verify or not."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from riskval.adjust.practice import Decisions, LogisticPractice, Practice
from riskval.adjust.step import Cohorts
from riskval.core.chain import Values, derived, plain
from riskval.core.errors import InputError
from riskval.core.notes import Note
from riskval.core.ordering import order_of
from riskval.data.cohort import Cohort
from riskval.data.design import Model
from riskval.data.outcomes import indicator
from riskval.data.stepwise import Stepwise


@dataclass(frozen=True, eq=False)
class PerVisit:
    """A logistic model of verification at each visit, which suits repeated screening.

    A person's weight is the product, over their visits before the horizon, of P₁/P₀ where they were verified
    and (1 − P₁)/(1 − P₀) where they were not. It takes the place of both v and v̄. One weight from "ever
    verified" does not isolate practice when people are screened again and again; this does. The intervals
    take people, each with all their visits, as independent.

    Parameters
    ----------
    model
        The right-hand side, on the columns of the visit tables.
    training, validation
        Each cohort's visits, one row per person and visit.
    id
        The column that names the person, in the cohorts and in the visit tables.
    verified
        The column that says whether the visit led to verification. By default it has the cohorts' name for it.
    time
        The column with the time of the visit, which is needed with ``follow_up``.
    """

    model: Model
    training: pd.DataFrame = field(repr=False)
    validation: pd.DataFrame = field(repr=False)
    id: str = "id"
    verified: str | None = None
    time: str = "time"

    @property
    def differentiable(self) -> bool:
        """Whether its chances have influence values."""
        return not isinstance(self.model, Stepwise)

    def fit(self, cohorts: Cohorts) -> Practice:
        """The practice."""
        kind = "were multiplied over visits, from a logistic model of each visit"
        return LogisticPractice(self.model, Visits(self, cohorts), cohorts.whole, kind)


class Visits(Decisions):
    """A cohort's visits before the horizon, in the order of its people."""

    unit = "visits"
    people: np.ndarray

    def __init__(self, asked: PerVisit, cohorts: Cohorts) -> None:
        super().__init__(cohorts)
        sample, people = self.sample, self.cohort
        visits = Cohort(getattr(asked, sample.role), f"visit table of the {people.name}")
        ids = pd.Index(people.complete(asked.id))
        people.refuse(ids.duplicated(), asked.id, "repeats an earlier value", "Give each person one row.")
        person = ids.get_indexer(visits.complete(asked.id))
        if strangers := (~visits.column(asked.id).isin(people.frame[asked.id])).sum():
            wording = "{count:,} rows of the {table} are of people outside it, and unused."
            self.notes = [Note("unused visits", wording, count=strangers, table=visits.name)]
        if not (used := person >= 0).any():
            raise InputError(f"No {asked.id!r} of the {visits.name} is in that cohort. Code both the same way.")
        if sample.outcomes.time is not None:
            used &= visits.not_negative(asked.time, needed=used) <= sample.outcomes.horizon
        rows = np.flatnonzero(used)
        rows = rows[order_of(person[rows])]
        ever, self.cohort, self.people = self.verified, visits.take(rows), person[rows]
        self.verified = indicator(self.cohort, asked.verified or sample.verified_column).astype(float)
        unexplained = ever > np.bincount(self.people, self.verified, len(people))
        remedy = f"Add the visit that led to it to the {visits.name}."
        people.refuse(unexplained, sample.verified_column, "says verified, at none of the visits,", remedy)
        self.starts = np.flatnonzero(np.diff(self.people, prepend=-1))
        self.visited = self.people[self.starts]

    fitting_mass = Decisions.mass  # Censoring only ends the visits, so it needs no weights.

    def product(self, by_decision: Values) -> Values:
        factors = plain(by_decision)
        result = np.ones((*factors.shape[:-1], len(self.sample)))
        result[..., self.visited] = np.multiply.reduceat(factors, self.starts, axis=-1)
        return derived(result, (by_decision, lambda g: (g * result)[self.people] / factors))
