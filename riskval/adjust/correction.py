"""From the verification and disease models to each person's correction."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from riskval.adjust.censoring import KernelOutcomes
from riskval.adjust.practice import Practice, VisitPractice, Visits, practice_of, refuse_undetermined
from riskval.adjust.sample import Sample
from riskval.adjust.targets import Correction
from riskval.adjust.verification import Known, PerVisit, Verification
from riskval.chain import Values, exp, plain, take
from riskval.errors import InputError
from riskval.models.logistic import Logistic
from riskval.models.newton import probabilities
from riskval.models.stepwise import Stepwise, design_of

CERTAIN = np.log(1e6)
"""Beyond these log odds, a stratum is always, or never, verified."""

MOST_LOST = 0.05
"""The share of the people to be stood for that may lie in strata where nobody is verified."""

Terms = tuple[np.ndarray, list[str]]
"""Some columns of a design, and their names."""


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
        training: Sample | None = None,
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
            name: Imputer(verification.disease, sample, ranking.logit, terms)
            for name, ranking in sample.everyone.rankings.items()
            if verification.disease is not None
        }

    def __call__(self, masses: dict[str, Values], censoring: dict[str, Values]) -> Correction:
        """What the verification models say, given the masses and the censoring weights of each cohort."""
        if not self.practices:
            return Correction()
        log_odds = {name: fit(masses[name], censoring[name]) for name, fit in self.practices.items()}
        own = log_odds[self.role]
        if plain(masses[self.role]).ndim == 1:
            self.chances = {name: probabilities(plain(x))[0] for name, x in log_odds.items()}
            self._refuse_never_verified(plain(own) < -CERTAIN, plain(masses[self.role]))
        if self.target == "disease":
            return Correction(inverse=1 + exp(0 - own))
        correction = practice_weights(log_odds["training"], own, self.verified)
        if self.visits:
            return Correction(ratio=self.visits[self.role].product(correction.ratio))
        if isinstance(self.sample.everyone.censoring, KernelOutcomes):
            return replace(correction, case_ratio=practice_weights(log_odds["training"], own, 1.0).ratio)
        return correction

    def _refuse_never_verified(self, never: np.ndarray, mass: np.ndarray) -> None:
        if self.imputers or not never.any():
            return
        cohort = self.sample.cohort
        if self.visits:
            cohort, mass = self.visits[self.role].cohort, mass[self.visits[self.role].person]
        needed = mass if self.target == "disease" else mass * self.chances["training"]
        self.lost = needed[never].sum() / needed.sum()
        if self.lost > MOST_LOST:
            remedy = (
                f"They are {self.lost:.0%} of the people that the verified must stand for, and no weighting can "
                "bridge that. Use a coarser verification model, leave those people out, or impute their outcomes "
                'with target="disease" and a disease model.'
            )
            cohort.refuse(never, self.sample.columns.verified, "has no chance of being yes, by its model,", remedy)

    def models(self) -> dict[str, Any]:
        """The fitted models, by a name for each."""
        found = {f"verification, {name}": fit.model for name, fit in self.practices.items() if fit.model}
        return found | {f"disease, {self.role}, for {name}": x.model for name, x in self.imputers.items()}


class Imputer:
    """ρ = P(D = 1 | x), fitted on the verified, with logit r and the selection terms added. Chen (2022), eq. 3.8."""

    def __init__(self, model: str | Stepwise, sample: Sample, logit_risk: np.ndarray, terms: Terms) -> None:
        self.cohort, design = sample.cohort, design_of(model, sample.cohort)
        self.verified = np.flatnonzero(sample.verified)
        # Risks of 0 and 1 take the logit of the nearest other risk.
        finite = logit_risk[np.isfinite(logit_risk)]
        limits = (finite.min(), finite.max()) if len(np.unique(finite)) > 1 else (-30, 30)
        matrix = np.column_stack([design.matrix, np.clip(logit_risk, *limits), terms[0]])
        search = (design.terms, model.direction) if isinstance(model, Stepwise) else None
        self.model = Logistic(matrix[self.verified], [*design.names, "logit(risk)", *terms[1]], search=search)
        self.rows, self.needed = self.model.rows(matrix), len(design.names) + 1

    def __call__(self, mass: Values, case: np.ndarray) -> Values:
        mass = take(mass, self.verified)
        coefficients = self.model.fit(mass, mass * take(case, self.verified))
        if plain(mass).ndim == 1:
            name = f"The disease model of the {self.cohort.name}"
            refuse_undetermined(self.model, self.rows, self.cohort, name, self.needed)
        return 1 - 1 / (1 + exp(coefficients @ self.rows))


def needs_training(verification: Verification) -> bool:
    """Whether the validation cohort's correction reads the training cohort's verification."""
    model = verification.model_of("training")
    if verification.target != "disease" and (model is None) != (verification.model_of("validation") is None):
        raise InputError(f"Under {verification.target!r}, both cohorts need a verification model.")
    return verification.target != "disease" and model is not None and not isinstance(model, Known)
