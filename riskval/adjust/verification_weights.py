"""Weights for verification: towards the training cohort's practice, or towards verifying everyone."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riskval.adjust.censoring import censoring_of
from riskval.adjust.practice import LogisticPractice, Practice
from riskval.adjust.step import Cohorts, Contributions, Counts, FittedStep
from riskval.core.chain import Values, clip, exp, plain
from riskval.core.errors import InputError, Option
from riskval.core.notes import Description, Note
from riskval.solvers.newton import probabilities

CERTAIN = np.log(1e6)
"""Beyond these log odds, a stratum is always, or never, verified."""

MOST_LOST = 0.05
"""The share of the people to be stood for that may lie in strata where nobody is verified."""

ASSUMPTION = "This assumes that, given those variables, verification does not depend on disease."


class VerificationWeights(FittedStep):
    """What both kinds share: each practice in ``practices``, by its cohort's role, read on this sample's decisions.

    Attributes
    ----------
    chances
        The chance of verification under each practice, for each decision.
    lost
        The share of the people to be stood for who are in strata where nobody is verified. It is 0 if their
        outcomes are ``imputed``.
    """

    def __init__(self, practices: Mapping[str, Practice], cohorts: Cohorts, imputed: bool = False) -> None:
        self.practices, self.sample, self.imputed = practices, cohorts.sample, imputed
        self.decisions = practices[self.sample.role].decisions
        self.rows = {role: practice.rows(self.decisions) for role, practice in practices.items()}
        log_odds = {role: plain(x) for role, x in cohorts.whole.once(self._fitted_log_odds).items()}
        self.chances = {role: probabilities(x)[0] for role, x in log_odds.items()}
        never = log_odds[self.sample.role] < -CERTAIN
        self.lost = self._lost(never, cohorts.whole).item()
        remedy = (
            f"They are {self.lost:.0%} of the people that the verified must stand for, and no weighting can "
            "bridge that. Use a coarser verification model, leave those people out, or impute their outcomes "
            f"with {Option('target', 'disease')} and a disease model."
        )
        cause = "has no chance of being yes, by its model,"
        self.decisions.cohort.refuse(never & (self.lost > MOST_LOST), self.sample.verified_column, cause, remedy)

    @abstractmethod
    def of_verified(self, counts: Counts) -> Values:
        """Each person's weight, if they were verified."""

    def _fitted_log_odds(self, counts: Counts) -> dict[str, Values]:
        return {role: practice.log_odds(counts, self.rows[role]) for role, practice in self.practices.items()}

    def _own_log_odds(self, counts: Counts) -> tuple[Values, np.ndarray]:
        """They are NaN in a resample that loses too many people. Also, who has no chance of verification."""
        own = counts.once(self._fitted_log_odds)[self.sample.role]
        never = plain(own) < -CERTAIN
        return own + np.where(self._lost(never, counts) > MOST_LOST, np.nan, 0.0) if never.any() else own, never

    def _lost(self, never: np.ndarray, counts: Counts) -> np.ndarray:
        if self.imputed or not never.any():
            return np.zeros(1)
        needed = plain(self.decisions.mass(counts))
        if len(self.practices) > 1:
            needed = needed * probabilities(plain(counts.once(self._fitted_log_odds)["training"]))[0]
        return self.decisions.share(needed, never)

    def describe(self) -> Description:
        practices, name = self.practices, self.sample.cohort.name
        wordings = [f"{practice.wording} in the {role} cohort" for role, practice in practices.items()]
        if len(practices) > 1 and len({practice.wording for practice in practices.values()}) == 1:
            wordings = [f"{practices['training'].wording} in each cohort"]
        notes = [note for practice in practices.values() for note in practice.decisions.notes]
        if self.lost > 1e-4:
            wording = (
                "In the {cohort}, {share:.1%} of the people that the verified must stand for are in strata where "
                "nobody is verified. Their cases are not counted."
            )
            notes.append(Note("never verified", wording, cohort=name, share=self.lost))
        if any(map(_mistakes_drop_out, practices.values())):
            wording = (
                "Under this censoring method a logistic verification model is fitted on everyone, as in Chen (2022). "
                "It mistakes drop-out for a practice of not verifying, which biases the verification adjustment where "
                "many are censored. IPCW() avoids that, and a TimeToVerification model avoids most of it."
            )
            notes.append(Note("censoring corrected twice", wording))
        models = {f"verification, {role}": terms for role, x in practices.items() if (terms := x.summary())}
        methods = [f"The chances of verification {', and '.join(wordings)}.", ASSUMPTION]
        return Description(methods=methods, notes=notes, models=models)


def _mistakes_drop_out(practice: Practice) -> bool:
    decisions = practice.decisions
    unweighted = decisions.censoring.weights is None and decisions.sample.outcomes.censored.any()
    logistic = decisions.unit == "stages" or (isinstance(practice, LogisticPractice) and decisions.unit == "people")
    return logistic and bool(unweighted)


class InverseWeights(VerificationWeights):
    """The verified stand for everyone: a = wVD/π and b = wV(1 − D)/π, where π is the chance of verification."""

    stands_for_unverified = True

    def __init__(self, practice: Practice, cohorts: Cohorts, imputed: bool = False) -> None:
        super().__init__({cohorts.sample.role: practice}, cohorts, imputed)
        self.weights = plain(cohorts.whole.once(self.of_verified)) * np.asarray(self.sample.verified)

    def of_verified(self, counts: Counts) -> Values:
        """1/π. It is 0 where nobody is verified, so that an imputed case there is not blown up."""
        log_odds, never = self._own_log_odds(counts)
        return self.decisions.product((1 + exp(0 - log_odds)) * ~never)

    def apply(self, people: Contributions, counts: Counts) -> Contributions:
        inverse = people.own(counts.once(self.of_verified))
        return replace(people, case=people.case * inverse, control=people.control * inverse)

    def describe(self) -> Description:
        how = "a doubly robust estimator" if self.imputed else "inverse probability weights"
        return Description(methods=[f"We corrected for the unverified by {how}."]) + super().describe()


class _Ratios(NamedTuple):
    """``own`` is v for the verified and v̄ for the rest, and ``as_case`` is v wherever there is case mass.

    ``stranded`` is the chance of going unverified under training's practice, in a stratum that validation verifies
    completely, where nobody is left to carry it.
    """

    own: Values
    as_case: Values
    stranded: Values | None


class PracticeWeights(VerificationWeights):
    """The chance of each person's verification status under training's practice, over that under their own.

    Chen (2022), eq. 4.33. Among the verified it gives eq. 4.49 to 4.52, and for detected disease 4.55 to 4.72.
    Towards ``both`` practices, the ratio is limited to 1.
    """

    def __init__(self, practices: Mapping[str, Practice], cohorts: Cohorts, both: bool = False) -> None:
        super().__init__(practices, cohorts)
        self.both, self.sign = both, 1.0 - 2 * self.decisions.verified
        before = censoring_of(cohorts).everyone(cohorts.whole, next(iter(self.sample.risks)))
        self.imputes_cases = bool((plain(before.case) * (1 - np.asarray(self.sample.verified))).any())
        if self.imputes_cases and self.decisions.unit == "stages":
            raise InputError(
                "The kernel method imputes cases to people who never reached the later stages, where their chances are "
                "unknown. Use inverse probability weights for censoring, the default."
            )
        self.weights = plain(cohorts.whole.once(self._ratios).own)
        self.carriers = 1.0 if before.group.complete is None else before.group.complete
        after, known = self.apply(before, cohorts.whole), self.decisions.censoring.known_mass(cohorts.whole)
        self.average = plain(known) @ plain(after.case + after.control) / plain(known).sum()

    def _ratios(self, counts: Counts) -> _Ratios:
        (ours, never), theirs = self._own_log_odds(counts), counts.once(self._fitted_log_odds)["training"]
        verified, always = self.decisions.verified, plain(ours) > CERTAIN
        rarity = _rarity(theirs, self.sign)
        ratio = _rarity(ours, self.sign) / rarity
        own = self.decisions.product(clip(ratio, 0, 1) if self.both else ratio)
        if self.decisions.unit == "visits":
            return _Ratios(own, own, None)
        as_case = own
        if self.imputes_cases and self.decisions.unit == "people":
            as_case = clip(_rarity(ours, -1.0) / _rarity(theirs, -1.0) * ~never, -1, 1 if self.both else np.inf)
        strands = always.any() and not self.sample.complete_cases
        stranded = self.decisions.left_behind((1 - 1 / rarity) * (always * verified), ratio) if strands else None
        return _Ratios(own, as_case, stranded)

    def of_verified(self, counts: Counts) -> Values:
        return counts.once(self._ratios).own

    def apply(self, people: Contributions, counts: Counts) -> Contributions:
        ratios = counts.once(self._ratios)
        control = people.control * people.own(ratios.own)
        if ratios.stranded is not None:
            control = control + people.own(ratios.stranded)
        return replace(people, case=people.case * people.own(ratios.as_case), control=control)

    def describe(self) -> Description:
        methods = (
            "To adjust for verification, we weighted each person by the chance of their verification status under the "
            "training cohort's practice, over that under the validation cohort's (Chen 2022)."
        )
        wording = (
            "The verification weights average {average:.2f}, where right ones average about 1. The model may be "
            "wrong, or this cohort may lack people who were treated as in the training cohort."
        )
        plausible = self.sample.complete_cases or 0.9 < self.average < 1.1
        notes = [] if plausible else [Note("average weight", wording, average=self.average)]
        if self.both:
            methods = (
                "We weighted the verified to the people whom both cohorts' practices would verify, by the smaller of "
                "the two chances of verification over their own. This takes the people whom one practice verifies less "
                "often to be among those whom the other verifies, at each stage."
            )
            wording = "The adjusted values are of those whom both practices would verify, and training's are not."
            notes.append(Note("both practices", wording))
        return Description(methods=[methods], notes=notes) + super().describe()


def _rarity(log_odds: Values, sign: np.ndarray | float) -> Values:
    """One over the chance of what happened, which is one plus the odds against it. ``sign`` is −1 for a yes."""
    return 1 + exp(log_odds * sign)
