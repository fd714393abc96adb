"""The analysis that the caller's settings come to, on their data."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riskval.adjust.correction import Corrector, needs_training
from riskval.adjust.imputation import Terms
from riskval.adjust.overlap import Gap, find_gaps
from riskval.adjust.sample import Columns, Sample, sampling_weights
from riskval.adjust.selection import MembershipWeights, Selection
from riskval.adjust.summary import STAND_INS, BalancingWeights
from riskval.adjust.verification import Known, Verification
from riskval.analysis import Analysis
from riskval.errors import InputError, listed
from riskval.inputs.cohort import Cohort
from riskval.inputs.formulas import Formula
from riskval.inputs.outcomes import refuse_different_codings
from riskval.inputs.risks import is_computed
from riskval.models.logistic import Logistic
from riskval.models.stepwise import Stepwise, design_of
from riskval.settings import Settings


class Plan:
    """The cohorts as checked and cut, and the analysis of them.

    Attributes
    ----------
    cohorts
        The ``"validation"`` and the ``"training"`` rows, before any cut for overlap.
    unweighted
        By cohort, the number of rows left out because their sampling weight is 0.
    gaps, outside
        The gaps in overlap, and which training rows are in one.
    terms
        The selection terms of each cohort, in the order of its sample.
    no_reference
        Why the training cohort gives no values of its own, if it does not.
    """

    def __init__(self, settings: Settings, cohorts: dict[str, Cohort]) -> None:
        self.settings, verification = settings, settings.verification
        weights = None if settings.weights is None else cohorts["validation"].attach("weights", settings.weights)
        self.cohorts = cohorts = dict(cohorts)
        self.unweighted: dict[str, int] = {}
        for role, cohort in cohorts.items():
            if weights is not None and (role == "validation" or np.ndim(settings.weights) == 0):
                if role == "training":
                    _require(cohort, weights, "If it needs no weights, give it a column of 1s.")
                cohorts[role] = cohort.take(sampling_weights(cohort, weights) > 0)
                self.unweighted[cohort.name] = len(cohort) - len(cohorts[role])
        self.gaps: list[Gap] = []
        self.outside = np.zeros(len(cohorts.get("training", ())), bool)
        self.no_reference, validation = "", cohorts["validation"]
        columns = Columns(
            settings.risks,
            settings.outcome,
            settings.event,
            verification.column if verification else None,
            settings.follow_up,
            weights,
            settings.by,
            settings.prevalence,
        )
        samples = {"validation": Sample(validation, columns)}
        if "training" in cohorts:
            columns = self._training_columns(cohorts["training"], columns)
            if columns.outcome is not None and columns.event is not None:
                refuse_different_codings(columns.outcome, columns.event, list(cohorts.values()))
            samples["training"] = Sample(self._common_part(columns), columns)
        sizes = (len(validation), STAND_INS) if settings.summary else tuple(map(len, samples.values()))
        self.analysis = Analysis(samples, sizes, settings.metrics, verification.target if verification else None)
        self.terms: dict[str, Terms] = {role: (np.empty((len(x), 0)), []) for role, x in samples.items()}
        if settings.selection:
            self._add_selection(settings.selection, samples)
        if verification:
            self._add_verification(verification, samples)

    def _training_columns(self, training: Cohort, columns: Columns) -> Columns:
        """Training data without risks or outcomes still gives weights."""
        settings, follow_up = self.settings, columns.follow_up
        sources = settings.risks | settings.out_of_fold
        risks = {
            name: source
            for name, source in sources.items()
            if name in settings.out_of_fold or is_computed(source) or (np.ndim(source) == 0 and training.has(source))
        }
        lacks = [name for name in (columns.outcome, follow_up and follow_up.time) if name and not training.has(name)]
        if lacks:
            self.no_reference = f"it has no column {listed(lacks)}"
        elif len(risks) < len(sources):
            self.no_reference = f"it has no risks for {listed(name for name in sources if name not in risks)}"
        columns = replace(
            columns,
            risks={} if lacks else risks,
            weights=settings.weights if np.ndim(settings.weights) == 0 else None,
            by=[column for column in columns.by if column in training],
        )
        if not columns.risks and not (settings.verification and needs_training(settings.verification)):
            return Columns({}, weights=columns.weights)
        if columns.verified:
            _require(training, columns.verified, "If everyone in it was verified, give it a column of 1s.")
        if columns.risks:
            return columns
        for column in (columns.outcome, follow_up.time) if follow_up else ():
            _require(training, column, "Its verification model needs that column, to know who was censored.")
        return replace(columns, outcome=columns.outcome if follow_up else None, by=())

    def _common_part(self, columns: Columns) -> Cohort:
        selection, (validation, training) = self.settings.selection, self.cohorts.values()
        if selection is None:
            return training
        values = self.selection_formula.values(validation, training)
        weight = np.ones(len(training)) if columns.weights is None else sampling_weights(training, columns.weights)
        self.gaps = find_gaps(values, len(validation), weight)
        for gap in self.gaps:
            self.outside |= gap.rows
        if selection.overlap == "ignore":
            return training
        if self.outside.all():
            raise InputError(
                f"Nobody in the training cohort is left without {listed(gap.description for gap in self.gaps)}, "
                "which the validation cohort lacks. No weighting can bridge that."
            )
        return training.take(~self.outside)

    def incomplete(self, cohort: Cohort) -> int:
        """How many rows one of the ``cohorts`` lost to missing values."""
        return len(cohort.frame) - len(cohort) - self.unweighted.get(cohort.name, 0)

    @property
    def selection_formula(self) -> Formula:
        """The selection model's formula, or a search's main effects."""
        model = self.settings.selection.model if self.settings.selection else None
        text = model.model if isinstance(model, Stepwise) else model
        return Formula(text or "1", self.cohorts["validation"].frame.columns)

    def _add_selection(self, selection: Selection, samples: dict[str, Sample]) -> None:
        validation, summary = samples["validation"], self.settings.summary
        self.analysis.cap = selection.cap
        if summary:
            values, published = summary.moments(validation.cohort)
            mass = validation.mass(np.ones(len(validation)))
            self.analysis.selection = BalancingWeights(values, published, summary.n, mass)
            self.terms["validation"] = values.to_numpy(), list(values)
            return
        assert selection.model is not None
        design = design_of(selection.model, validation.cohort, samples["training"].cohort)
        self.analysis.selection = MembershipWeights(Logistic.of(selection.model, design), len(validation))
        if self.settings.verification and self.settings.verification.disease:
            searched = isinstance(selection.model, Stepwise)
            used = [at for term, own in design.terms.items() if len(term) == 1 or not searched for at in own]
            for role, part in zip(samples, np.split(design.matrix[:, used], [len(validation)]), strict=True):
                self.terms[role] = part, [design.names[at] for at in used]

    def _add_verification(self, verification: Verification, samples: dict[str, Sample]) -> None:
        if needs_training(verification) and "training" not in samples:
            raise InputError(
                f"Under {verification.target!r}, the verification model compares two cohorts' practice: give "
                'training= as a data frame. To correct one cohort for its unverified, use target="disease".'
            )
        for role, sample in samples.items():
            model = verification.model_of(role)
            if role == "training":
                if verification.target != "disease" or not sample.everyone.rankings:
                    continue
                given_once = isinstance(model, Known) and np.ndim(model.probability) > 0
                if given_once and not isinstance(verification.model, dict):
                    raise InputError('With a training cohort, give known probabilities as a column: Known("name").')
            if model is not None or verification.disease is not None:
                terms, training = self.terms[role], samples.get("training")
                self.analysis.correctors[role] = Corrector(verification, role, sample, terms, training)

    def fitted_models(self) -> dict[str, Any]:
        """The weight and imputation models, by a name for each."""
        selection = self.analysis.selection
        models = {"selection": selection.model} if isinstance(selection, MembershipWeights) else {}
        for corrector in self.analysis.correctors.values():
            models |= corrector.models()
        return models


def _require(cohort: Cohort, column: Hashable, remedy: str) -> None:
    try:
        cohort.column(column)
    except InputError as error:
        raise InputError(f"{error} {remedy}") from None


def cohorts_of(**frames: pd.DataFrame | None) -> dict[str, Cohort]:
    """The frames that were given, as cohorts by role."""
    return {role: Cohort(x, f"{role} cohort", can_drop=True) for role, x in frames.items() if x is not None}
