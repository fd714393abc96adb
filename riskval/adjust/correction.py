"""From the verification and disease models to each person's correction."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from riskval.adjust.censoring import KernelOutcomes
from riskval.adjust.imputation import Imputer, Terms
from riskval.adjust.practice import Practice, VisitPractice, Visits, practice_of
from riskval.adjust.sample import Sample
from riskval.adjust.targets import Correction
from riskval.adjust.verification import Known, PerVisit, Verification
from riskval.chain import Values, exp, plain, take
from riskval.errors import InputError
from riskval.models.newton import probabilities

CERTAIN = np.log(1e6)
"""Beyond these log odds, a stratum is always, or never, verified."""

MOST_LOST = 0.05
"""The share of the people to be stood for that may lie in strata where nobody is verified."""


def practice_weights(training: Values, validation: Values, verified: np.ndarray | float) -> Correction:
    """v for the verified and v̄ for the rest, from the log odds of verification under the two practices."""
    against = 1 - 2 * verified
    rarity = 1 + exp(training * against)  # one plus the odds against what happened is one over its chance
    ratio = (1 + exp(validation * against)) / rarity
    if not (plain(validation) > CERTAIN).any():
        return Correction(ratio)
    return Correction(ratio, stranded=(1 - 1 / rarity) * ((plain(validation) > CERTAIN) * verified))


class Corrector:
    """The models that correct one cohort, for the cohort called ``role``.

    ``terms`` are the selection terms, which a disease model gains. ``training`` is the cohort whose practice
    is the goal under ``"detected"`` and ``"verified"``.

    Attributes
    ----------
    chances
        After the whole data's fit: the chance of verification under each practice, by person or by visit.
    lost
        The share of the people to be stood for who are in strata where nobody is verified.
    """

    def __init__(
        self,
        verification: Verification,
        role: str,
        sample: Sample,
        terms: Terms,
        training: Sample | None,
    ) -> None:
        self.target, self.role, self.sample = verification.target, role, sample
        self.practices: dict[str, Practice] = {}
        self.visits: dict[str, Visits] = {}
        self.chances: dict[str, np.ndarray] = {}
        self.lost, self.verified = 0.0, sample.verified
        samples = {role: sample}
        if self.target != "disease":
            samples["training"] = training  # type: ignore[assignment]
        for name, own in samples.items():
            model = verification.model_of(name)
            if isinstance(model, PerVisit):
                self.visits[name] = Visits(model, getattr(model, name), own)
                self.practices[name] = VisitPractice(model.model, self.visits[name], self.visits[role])
                self.verified = self.visits[role].verified
            elif model is not None:
                self.practices[name] = practice_of(model, own, sample)
        self.imputers = {
            (name, by): Imputer(verification.disease, sample, ranking.logit, terms, by)
            for name, ranking in sample.everyone.rankings.items()
            for by in (None, *sample.columns.by)
            if verification.disease is not None
        }

    def __call__(self, masses: dict[str, Values], censoring: dict[str, Values]) -> Correction:
        """What the verification models say, given the masses and the censoring weights of each cohort."""
        if not self.practices:
            return Correction()
        log_odds = {name: fit(masses.get(name), censoring.get(name)) for name, fit in self.practices.items()}
        own, mass = log_odds[self.role], plain(masses[self.role])
        if mass.ndim == 1:
            self.chances = {name: probabilities(plain(x))[0] for name, x in log_odds.items()}
        never = plain(own) < -CERTAIN
        if not self.imputers and never.any():
            own = own + self._check_lost(never, mass, plain(log_odds.get("training")))
        # Where nobody is verified, an imputed case must not be blown up by one over a chance of 0.
        if self.target == "disease":
            return Correction(inverse=(1 + exp(0 - own)) * ~never)
        correction = practice_weights(log_odds["training"], own, self.verified)
        if self.visits:
            return Correction(ratio=self.visits[self.role].product(correction.ratio))
        if isinstance(self.sample.everyone.censoring, KernelOutcomes):
            return replace(correction, case_ratio=practice_weights(log_odds["training"], own, 1.0).ratio * ~never)
        return correction

    def _check_lost(self, never: np.ndarray, mass: np.ndarray, training: np.ndarray) -> np.ndarray:
        """Refuse if too many people have nobody verified to stand for them. Such a resample gets NaN, the rest 0."""
        cohort = self.sample.cohort
        if self.visits:
            cohort, mass = self.visits[self.role].cohort, take(mass, self.visits[self.role].person)
        needed = mass if self.target == "disease" else mass * probabilities(training)[0]
        lost = (needed * never).sum(axis=-1, keepdims=True) / needed.sum(axis=-1, keepdims=True)
        if mass.ndim == 1:
            self.lost = lost.item()
            remedy = (
                f"They are {self.lost:.0%} of the people that the verified must stand for, and no weighting can "
                "bridge that. Use a coarser verification model, leave those people out, or impute their outcomes "
                'with target="disease" and a disease model.'
            )
            cause = "has no chance of being yes, by its model,"
            cohort.refuse(never & (lost > MOST_LOST), self.sample.columns.verified, cause, remedy)
        return np.where(lost > MOST_LOST, np.nan, 0.0)

    def models(self) -> dict[str, Any]:
        """The fitted models, by a name for each."""
        found = {f"verification, {name}": fit.model for name, fit in self.practices.items() if fit.model}
        whole = {name: imputer.model for (name, by), imputer in self.imputers.items() if by is None}
        return found | {f"disease, {self.role}, for {name}": model for name, model in whole.items()}


def needs_training(verification: Verification) -> bool:
    """Whether the validation cohort's correction reads the training cohort's verification."""
    model = verification.model_of("training")
    if verification.target != "disease" and (model is None) != (verification.model_of("validation") is None):
        raise InputError(f"Under {verification.target!r}, both cohorts need a verification model.")
    return verification.target != "disease" and model is not None and not isinstance(model, Known)
