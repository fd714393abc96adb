"""The samples that the caller's settings read from their data frames, and who is left out of them."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from riskval.core.errors import InputError, Option, joined, listed, row_count
from riskval.core.notes import Description, Note
from riskval.data.cohort import Cohort
from riskval.data.columns import Columns, sampling_weights
from riskval.data.design import formula_of
from riskval.data.outcomes import causes, refuse_different_codings
from riskval.data.overlap import Overlap
from riskval.data.risks import is_computed
from riskval.data.sample import Sample
from riskval.models.equations import Equation, equation_of
from riskval.reference import Reference
from riskval.settings import Settings


class Reading:
    """The checked samples of one call.

    Attributes
    ----------
    overlap, no_reference, apparent
        As in ``Setup``.
    others
        The verdict's further samples of the training cohort, as ``Reference.others`` gives them.
    """

    def __init__(self, settings: Settings, cohorts: dict[str, Cohort]) -> None:
        self.settings, self.no_reference, self._said = settings, "", Description()
        self.training: Sample | None = None
        self.overlap: Overlap | None = None
        self.apparent: list[str] = []
        self.others: dict[str, Sample] = {}
        settings.refuse_outcome_among_adjustments(cohorts["validation"].names)
        columns = columns_of(settings, cohorts["validation"])
        _refuse_absent_causes(columns, cohorts.values())
        validation = self._with_weight(cohorts["validation"], columns.weights)
        self.validation = columns.read(validation, "validation")
        for equation in map(equation_of, settings.risks.values()):  # the result keeps the predictors, for an update
            for name in equation.variables if isinstance(equation, Equation) else ():
                validation.keep(name)
        if "training" in cohorts:
            columns = self._training_columns(cohorts["training"], columns)
            training = self._with_weight(cohorts["training"], columns.weights)
            if columns.outcome is not None:
                refuse_different_codings(columns.outcome, columns.event, [validation, training])
            common = self._common_part(validation, training, columns.weights)
            self.reference = Reference(settings, columns, training)
            self.training = self.reference.columns.read(common, "training")
            self.apparent, self.others = self.reference.apparent, self.reference.others(self.training)

    def _with_weight(self, cohort: Cohort, weights: Hashable) -> Cohort:
        """Without the rows whose sampling weight is 0."""
        kept = cohort if weights is None else cohort.take(sampling_weights(cohort, weights) > 0)
        if count := len(cohort) - len(kept):
            wording = "Left out {count:,} of the rows of the {cohort}, whose sampling weight is 0."
            methods = f"We left out {row_count(count)} of the {cohort.name} with a sampling weight of 0."
            self._said += Description(
                methods=[methods], notes=[Note("left out", wording, count=count, cohort=cohort.name)]
            )
        return kept

    def _training_columns(self, training: Cohort, columns: Columns) -> Columns:
        """Training data without risks or outcomes still gives weights."""
        settings, weights = self.settings, self.settings.weights if np.ndim(self.settings.weights) == 0 else None
        if weights is not None:
            _require(training, weights, "If it needs no weights, give it a column of 1s.")
        sources = settings.risks | settings.out_of_fold
        risks = {
            name: source
            for name, source in sources.items()
            if name in settings.out_of_fold or is_computed(source) or (np.ndim(source) == 0 and training.has(source))
        }
        if lacks := [name for name in (columns.outcome, *columns.time_columns) if name and not training.has(name)]:
            self.no_reference, risks = f"it has no column {listed(lacks)}", {}
        elif len(risks) < len(sources):
            self.no_reference = f"it has no risks for {listed(name for name in sources if name not in risks)}"
        if not settings.needs_reference:
            self.no_reference, risks = "", {}
        if not risks and not any(x.needs_training for x in settings.verifications.values()):
            return Columns({}, weights=weights)
        for stage in (*columns.earlier_stages, columns.verified) if columns.verified else ():
            _require(training, stage, "If everyone in it was verified, give it a column of 1s.")
        if risks:
            return replace(columns, risks=risks, weights=weights, by=[x for x in columns.by if x in training])
        for column in (columns.outcome, *columns.time_columns) if columns.time else ():
            _require(training, column, "Its verification model needs that column, to know who was censored.")
        return replace(columns, risks={}, weights=weights, outcome=columns.outcome if columns.time else None, by=())

    def _common_part(self, validation: Cohort, training: Cohort, weights: Hashable) -> Cohort:
        """Selection models that are compared share one cut, for the gaps of all their variables."""
        if not (selections := list(self.settings.selections.values())):
            return training
        formulas = [formula_of(x.model or "1", validation.names) for x in selections]
        readers = {name: formula for formula in formulas for name in formula.variables}
        columns = ((name, formula.read(name, [validation, training])) for name, formula in readers.items())
        weight = np.ones(len(training)) if weights is None else sampling_weights(training, weights)
        self.overlap = Overlap(columns, training, weight, selections[0].overlap == "restrict")
        return self.overlap.common_part

    def describe(self) -> Description:
        """The people, and what the training values are."""
        models = list(self.validation.risks)
        which = "one risk model" if len(models) == 1 else f"{len(models)} risk models ({joined(models)})"
        methods = [f"We evaluated {which} in a validation cohort of {len(self.validation):,} people."]
        heading = [_counted(sample) for sample in (self.validation, self.training) if sample]
        overlap = self.overlap.describe() if self.overlap else Description()
        return Description(heading, methods) + overlap + self._said + self.settings.describe() + self._on_training()

    def _on_training(self) -> Description:
        settings, training, notes = self.settings, self.training, []
        if self.no_reference:
            wording = "The training cohort lacks values of its own, so there is nothing to compare with: {reason}."
            notes.append(Note("no reference", wording, reason=self.no_reference))
        if not (training and training.risks):
            return Description(notes=notes)
        if lacking := [column for column in settings.by if column not in training.by]:
            wording = "The training cohort has no column {columns}, and so no values for those subgroups."
            notes.append(Note("no training subgroups", wording, columns=listed(lacking)))
        if np.ndim(settings.weights):
            wording = "The sampling weights are those of the validation cohort; the training cohort is unweighted."
            notes.append(Note("training unweighted", wording))
        return self.reference.describe(len(training)) + Description(notes=notes)


def columns_of(settings: Settings, validation: Cohort) -> Columns:
    """What to read from the validation cohort."""
    weights = None if settings.weights is None else validation.attach("weights", settings.weights)
    columns = Columns(settings.risks, settings.outcome, settings.event, weights, settings.by, settings.prevalence)
    if x := settings.verification:
        *earlier, last = x.columns
        columns = replace(columns, verified=last, earlier_stages=earlier, complete_cases=x.target != "detected")
    if y := settings.follow_up:
        truncated = y.censoring.truncates_risks
        columns = replace(columns, time=y.time, horizon=y.horizon, competing=y.competing, truncated=truncated)
        columns = replace(columns, date_order=y.date_order)
    return columns


def _refuse_absent_causes(columns: Columns, cohorts: Iterable[Cohort]) -> None:
    """A misspelt competing event would turn those events into censorings."""
    if not columns.competing or not (cohorts := [x for x in cohorts if x.has(columns.outcome)]):
        return
    seen = {
        cause
        for x in cohorts
        for cause in pd.unique(causes(x, columns.outcome, columns.event, columns.competing, False))
    }
    if absent := [value for cause, value in enumerate(columns.competing, 2) if cause not in seen]:
        holds = listed(cohorts[0].column(columns.outcome).dropna().unique())
        raise InputError(
            f"Nobody has the competing event {listed(absent)}: column {columns.outcome!r} holds {holds}. Correct "
            f"{Option('competing')}, or leave it out if there are no such events."
        )


def _counted(sample: Sample) -> str:
    cases = "" if sample.calibrated else f", {np.count_nonzero(sample.outcomes.case):,} cases"
    verified = "" if sample.verified is None else f", {int(sample.verified.sum()):,} verified"
    return f"{sample.cohort.name.capitalize()}: {len(sample):,} people{verified}{cases}."


def _require(cohort: Cohort, column: Hashable, remedy: str) -> None:
    try:
        cohort.column(column)
    except InputError as error:
        raise InputError(f"{error} {remedy}") from None
