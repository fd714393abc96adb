"""A cohort's verification practice: who gets verified, fitted on that cohort and read on anyone."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from riskval.adjust.censoring import censoring_of
from riskval.adjust.step import Cohorts, Counts
from riskval.core.chain import Values, derived, plain, take
from riskval.core.errors import InputError
from riskval.core.notes import Coefficients, Note
from riskval.data.cohort import Cohort
from riskval.data.design import Design, Model
from riskval.data.stepwise import Stepwise
from riskval.data.wording import in_words
from riskval.solvers.cox_refit import RefittedCox
from riskval.solvers.logistic import Centred, Logistic


class Decisions:
    """The decisions to verify or not that were taken in a cohort. Here there is one for each person."""

    unit = "people"
    notes: Sequence[Note] = ()
    labels: Mapping[str, np.ndarray] = MappingProxyType({})
    people: np.ndarray | None = None  # whom each decision is about, unless it is each person in turn

    def __init__(self, cohorts: Cohorts) -> None:
        self.sample, self.cohort, self.censoring = cohorts.sample, cohorts.sample.cohort, censoring_of(cohorts)
        self.verified = np.ones(len(self.sample)) if self.sample.verified is None else self.sample.verified
        self._layouts: list[Centred] = []

    def laid_out(self, design: np.ndarray) -> Centred:
        """A design of these decisions. Both cohorts' models share one copy of it, if they have the same terms."""
        new = Centred(design)
        for old in self._layouts:
            if np.array_equal(old.centre, new.centre) and np.array_equal(old.x, new.x):
                return old
        self._layouts.append(new)
        return new

    def mass(self, counts: Counts) -> Values:
        """That of the person behind each decision."""
        return take(counts.mass(self.sample), self.people)

    def fitting_mass(self, counts: Counts) -> Values:
        """What a logistic model of the decisions is fitted to."""
        return take(self.censoring.known_mass(counts), self.people)

    def product(self, by_decision: Values) -> Values:
        """Multiply over each person's decisions."""
        return by_decision

    def share(self, mass: np.ndarray, which: np.ndarray) -> np.ndarray:
        """The share of the people's mass that is in some of the decisions."""
        return (mass * which).sum(axis=-1, keepdims=True) / mass.sum(axis=-1, keepdims=True)

    def left_behind(self, shares: Values, ratios: Values) -> Values:
        """The share of each person that stops at some decision, if ``ratios`` weight the decisions before it."""
        return shares

    @property
    def of_verified(self) -> np.ndarray:
        """Which decisions are about people who were verified in the end."""
        return take(np.asarray(self.sample.verified), self.people) > 0


class Practice(ABC):
    """A fitted model of some ``decisions``. Its ``wording`` ends the sentence "The chances of verification ..."."""

    decisions: Decisions
    wording: str

    @abstractmethod
    def rows(self, decisions: Decisions) -> Any:
        """Lay out its own or another cohort's decisions, and refuse those that it cannot predict."""

    @abstractmethod
    def log_odds(self, counts: Counts, rows: Any) -> Values:
        """Those of verification."""

    def of_verified(self) -> np.ndarray:
        """What the chances depend on, with a row for each term and a column for each verified person."""
        return np.atleast_2d(self.rows(self.decisions))[:, self.decisions.of_verified]

    def summary(self) -> Coefficients | None:
        """The fitted terms, if there are any."""
        return None


@dataclass(frozen=True)
class OneDecision:
    """A logistic model of who is verified, which is what a plain formula stands for."""

    model: Model

    @property
    def differentiable(self) -> bool:
        """Whether its chances have influence values."""
        return not isinstance(self.model, Stepwise)

    def fit(self, cohorts: Cohorts) -> Practice:
        """The practice."""
        return self.of(Decisions(cohorts), cohorts.whole)

    def of(self, decisions: Decisions, whole: Counts) -> Practice:
        """That of some decisions."""
        return LogisticPractice(self.model, decisions, whole, "came from a logistic model")


class LogisticPractice(Practice):
    """Chen (2022), eq. 4.53."""

    def __init__(self, model: Model, decisions: Decisions, whole: Counts, kind: str) -> None:
        self.decisions, self.design = decisions, Design(model, decisions.cohort)
        self.wording = f"{kind} on {in_words(model, decisions.cohort.names)}"
        mass = plain(decisions.fitting_mass(whole))
        self.model = Logistic.of_outcome(
            decisions.laid_out(self.design.release()), mass, decisions.verified, self.design.search
        )

    def rows(self, decisions: Decisions) -> Centred:
        own = decisions is self.decisions
        rows = self.model.design if own else decisions.laid_out(self.design.apply(decisions.cohort))
        name = f"The verification model of the {self.decisions.cohort.name}"
        left_open = self.model.solution.aliased.size
        unseen = self.model.undetermined(self.model.design.moved_to(rows) @ rows.x) if left_open else {}
        refuse_unusable(name, self.model.solution.converged, unseen, self.design.names, decisions.cohort)
        return rows

    def log_odds(self, counts: Counts, rows: Centred) -> Values:
        return counts.once(self._coefficients) @ self.model.design.moved_to(rows) @ rows.x

    def of_verified(self) -> np.ndarray:
        return self.model.x[:, self.decisions.of_verified]

    def _coefficients(self, counts: Counts) -> Values:
        return self.model.refit(self.decisions.fitting_mass(counts))

    def summary(self) -> Coefficients:
        return self.model.summary(self.design.names)


@dataclass(frozen=True, eq=False)
class Known:
    """Verification probabilities that are known by design, such as sampling fractions.

    Parameters
    ----------
    probability
        A column, or one value per row. Under ``"detected"`` and ``"verified"``, the training cohort's
        probabilities are read on the validation rows: they say what its practice would have done there.
    """

    probability: Any
    differentiable = True

    def fit(self, cohorts: Cohorts) -> Practice:
        """The practice."""
        return self.of(Decisions(cohorts), cohorts.whole)

    def of(self, decisions: Decisions, whole: Counts) -> Practice:
        """That of some decisions."""
        return KnownPractice(self.probability, decisions)


class KnownPractice(Practice):
    """Probabilities that are the same in every resample."""

    wording = "were known"

    def __init__(self, probability: Any, decisions: Decisions) -> None:
        self.probability, self.decisions = probability, decisions

    def rows(self, decisions: Decisions) -> np.ndarray:
        column = decisions.cohort.attach("verification probabilities", self.probability)
        chance = decisions.cohort.probabilities(column)
        if decisions is self.decisions:
            cause = "is 0 for someone verified, or 1 for someone unverified,"
            decisions.cohort.refuse(chance == 1 - decisions.verified, column, cause, "Correct one or the other.")
        return np.log(np.maximum(chance, 1e-30) / np.maximum(1 - chance, 1e-30))

    def log_odds(self, counts: Counts, rows: np.ndarray) -> Values:
        return rows


@dataclass(frozen=True)
class TimeToVerification:
    """P(verified by the horizon) = 1 − S(horizon | x), from a Cox model. Chen (2022), after eq. 4.53.

    Parameters
    ----------
    model
        The right-hand side.
    time
        The column with the time of verification. It may be empty for the unverified, who count as censored at
        the end of their follow-up.
    """

    model: Model
    time: str

    @property
    def differentiable(self) -> bool:
        """Whether its chances have influence values."""
        return not isinstance(self.model, Stepwise)

    def fit(self, cohorts: Cohorts) -> Practice:
        """The practice."""
        return CoxPractice(self, Decisions(cohorts), cohorts.mass())


class CoxPractice(Practice):
    """1 − S(horizon | x). The Cox model handles censoring itself, and needs no censoring weights."""

    def __init__(self, asked: TimeToVerification, decisions: Decisions, mass: np.ndarray) -> None:
        cohort, outcomes, verified = decisions.cohort, decisions.sample.outcomes, decisions.verified > 0
        if outcomes.time is None:
            raise InputError("A model of the time to verification needs follow_up=, for its horizon.")
        self.decisions, self.horizon, self.design = decisions, outcomes.horizon, Design(asked.model, cohort)
        self.wording = f"came from a Cox model of the time to verification on {in_words(asked.model)}"
        time = cohort.not_negative(asked.time, needed=verified)
        remedy = f"Column {decisions.sample.verified_column!r} must say who was verified by the horizon."
        cohort.refuse(verified & (time > self.horizon * (1 + 1e-8)), asked.time, "is past the horizon", remedy)
        # After a competing event nobody can be verified, so such people stay unverified up to the horizon.
        end = np.where(outcomes.censored, outcomes.time, self.horizon)
        time = np.where(verified, np.minimum(time, self.horizon), end)
        self.model = RefittedCox(self.design.matrix, time, verified, mass, self.design.search)
        self.by_horizon = self.model.sets.so_far(np.array([self.horizon]))

    def rows(self, decisions: Decisions) -> np.ndarray:
        own, rows = self.design.matrix, self.design.apply(decisions.cohort)
        constant = () if self.design.search else np.flatnonzero(np.ptp(own, axis=0) == 0).tolist()
        unseen = {at: rows[:, at] != own[0, at] for at in constant}
        name = f"The verification model of the {self.decisions.cohort.name}"
        refuse_unusable(name, self.model.whole.converged, unseen, self.design.names, decisions.cohort)
        return self.model.rows(rows)

    def log_odds(self, counts: Counts, rows: np.ndarray) -> Values:
        hazard = self.model.cumulative_hazard(self.decisions.mass(counts), self.by_horizon, rows)
        chance = -np.expm1(-np.maximum(plain(hazard), 1e-30))
        return derived(plain(hazard) + np.log(chance), (hazard, lambda g: g / chance))

    def summary(self) -> Coefficients:
        (names, values, se, ratio), used = self.model.whole.summary(self.design.names), self.model.whole.columns
        return Coefficients([names[at] for at in used], values[used], se[used], ratio)


def refuse_unusable(
    name: str, converged: bool, unseen: dict[int, np.ndarray], terms: Sequence[str], cohort: Cohort
) -> None:
    """Refuse if a model failed, or if it must predict for people whose value of a term it has not seen."""
    if not converged:
        raise InputError(f"{name} does not converge. Use fewer terms.")
    remedy = (
        f"{name} cannot predict for them: nobody like them is among the rows that it is fitted on. Leave those "
        "people out, or use a model that does not set them apart."
    )
    for at, wrong in unseen.items():
        cohort.refuse(wrong, terms[at], "has a value that the model has not seen", remedy)
