"""A cohort's verification practice: who gets verified, fitted on the cohort and read on anyone."""

from __future__ import annotations

from typing import Any, Protocol

import numpy as np
import pandas as pd

from riskval.adjust.sample import Sample
from riskval.adjust.verification import Known, PerVisit, TimeToVerification
from riskval.chain import Values, plain, take
from riskval.errors import InputError
from riskval.inputs.cohort import Cohort
from riskval.inputs.outcomes import indicator
from riskval.models.logistic import Logistic
from riskval.models.repeated_cox import RepeatedCox
from riskval.models.stepwise import Stepwise, design_of


class Practice(Protocol):
    """Gives the log odds of verification, from each person's mass and censoring weight in its own cohort."""

    model: Logistic | RepeatedCox | None

    def __call__(self, mass: Values, censoring: Values) -> Values: ...


def practice_of(model: Any, own: Sample, read_on: Sample) -> Practice:
    """The practice of ``own``, as it would treat the people of ``read_on``."""
    other = None if read_on is own else read_on.cohort
    if isinstance(model, Known):
        return KnownPractice(model, read_on, is_own=other is None)
    if isinstance(model, TimeToVerification):
        return CoxPractice(model, own, other)
    return LogisticPractice(model, own.cohort, own.verified, other)


class LogisticPractice:
    """Chen (2022), eq. 4.53. Censoring cuts verification short, so censoring weights enter the fit."""

    model: Any

    def __init__(self, model: str | Stepwise, own: Cohort, verified: np.ndarray, other: Cohort | None) -> None:
        design = design_of(model, own)
        self.model, self.verified = Logistic.of(model, design), verified
        self.name, self.read_on = f"The verification model of the {own.name}", other or own
        self.rows = self.model.x if other is None else self.model.rows(design.apply(other))

    def __call__(self, mass: Values, censoring: Values) -> Values:
        mass = mass if censoring is None else mass * censoring
        coefficients = self.model.fit(mass, mass * self.verified)
        if plain(mass).ndim == 1:
            refuse_undetermined(self.model, self.rows, self.read_on, self.name)
        return coefficients @ self.rows


class KnownPractice:
    """Probabilities that are known, and the same in every resample."""

    model: Any = None

    def __init__(self, known: Known, sample: Sample, is_own: bool) -> None:
        column = sample.cohort.attach("verification probabilities", known.probability)
        chance = sample.cohort.probabilities(column)
        if is_own:
            cause = "is 0 for someone verified, or 1 for someone unverified,"
            sample.cohort.refuse(chance == 1 - sample.verified, column, cause, "Correct one or the other.")
        self.log_odds = np.log(np.maximum(chance, 1e-30) / np.maximum(1 - chance, 1e-30))

    def __call__(self, mass: Values, censoring: Values) -> Values:
        return self.log_odds


class CoxPractice:
    """1 − S(horizon | x). The Cox model handles censoring itself, and needs no censoring weights."""

    model: Any

    def __init__(self, model: TimeToVerification, own: Sample, other: Cohort | None) -> None:
        if own.outcomes.time is None:
            raise InputError("A model of the time to verification needs follow_up=, for its horizon.")
        verified, self.horizon = own.verified > 0, own.outcomes.horizon
        time = own.cohort.not_negative(model.time, needed=verified)
        remedy = f"Column {own.columns.verified!r} must say who was verified by the horizon."
        own.cohort.refuse(verified & (time > self.horizon * (1 + 1e-8)), model.time, "is past the horizon", remedy)
        # After a competing event nobody can be verified, so such people stay unverified up to the horizon.
        end = np.where(own.outcomes.censored, own.outcomes.time, self.horizon)
        time = np.where(verified, np.minimum(time, self.horizon), end)
        self.model = RepeatedCox(model.model, own.cohort, time, verified, other)
        self.name, self.read_on = f"The verification model of the {own.cohort.name}", other or own.cohort

    def __call__(self, mass: Values, censoring: Values) -> Values:
        hazard = np.maximum(self.model.cumulative_hazard(mass, self.horizon), 1e-30)
        if mass.ndim == 1:
            _refuse_unusable(self.model.whole.converged, self.model.unseen, self.model.names, self.read_on, self.name)
        return hazard + np.log(-np.expm1(-hazard))


class Visits:
    """A cohort's visits before the horizon, in the order of its people."""

    def __init__(self, model: PerVisit, table: pd.DataFrame, sample: Sample) -> None:
        people = sample.cohort
        visits = Cohort(table, f"visit table of the {people.name}")
        ids = pd.Index(people.complete(model.id))
        people.refuse(ids.duplicated(), model.id, "repeats an earlier value", "Give each person one row.")
        person = ids.get_indexer(visits.complete(model.id))
        self.strangers = int((~visits.column(model.id).isin(people.frame[model.id])).sum())
        if not (used := person >= 0).any():
            raise InputError(f"No {model.id!r} of the {visits.name} is in that cohort. Code both the same way.")
        if sample.outcomes.time is not None:
            used &= visits.not_negative(model.time, needed=used) <= sample.outcomes.horizon
        rows = np.flatnonzero(used)
        rows = rows[np.argsort(person[rows], kind="stable")]
        self.cohort, self.person = visits.take(rows), person[rows]
        self.verified = indicator(self.cohort, model.verified or sample.columns.verified).astype(float)
        unexplained = sample.verified > np.bincount(self.person, self.verified, len(people))
        remedy = f"Add the visit that led to it to the {visits.name}."
        people.refuse(unexplained, sample.columns.verified, "says verified, at none of the visits,", remedy)
        self.people = len(people)
        self.visited, self.starts = np.unique(self.person, return_index=True)

    def product(self, by_visit: np.ndarray) -> np.ndarray:
        """Multiply over each person's visits."""
        result = np.ones((*by_visit.shape[:-1], self.people))
        result[..., self.visited] = np.multiply.reduceat(by_visit, self.starts, axis=-1)
        return result


class VisitPractice(LogisticPractice):
    """The log odds of verification at each visit. Censoring only ends the visits, so it needs no weights."""

    def __init__(self, model: str | Stepwise, own: Visits, read_on: Visits) -> None:
        super().__init__(model, own.cohort, own.verified, None if read_on is own else read_on.cohort)
        self.person = own.person

    def __call__(self, mass: Values, censoring: Values) -> Values:
        return super().__call__(take(mass, self.person), None)


def refuse_undetermined(model: Logistic, rows: np.ndarray, cohort: Cohort, name: str, needed: int = -1) -> None:
    """Refuse if a model failed, or if predicting needs one of its first ``needed`` terms that it left open."""
    unseen = {at: wrong for at, wrong in model.undetermined(rows).items() if needed < 0 or at < needed}
    _refuse_unusable(model.solution.converged, unseen, model.names, cohort, name)


def _refuse_unusable(
    converged: bool, unseen: dict[int, np.ndarray], terms: list[str], cohort: Cohort, name: str
) -> None:
    if not converged:
        raise InputError(f"{name} does not converge. Use fewer terms.")
    remedy = (
        f"{name} cannot predict for them: nobody like them is among the rows that it is fitted on. Leave those "
        "people out, or use a model that does not set them apart."
    )
    for at, wrong in unseen.items():
        cohort.refuse(wrong, terms[at], "has a value that the model has not seen", remedy)
