"""An honest reference: the training cohort's risks, cross-validated wherever that can be done."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from riskval.core.errors import InputError, Option, joined
from riskval.core.notes import Description, Note
from riskval.data.cohort import Cohort
from riskval.data.columns import Columns
from riskval.data.risks import is_computed, read_risk
from riskval.data.sample import Sample
from riskval.models.origin import FOLDS, held_out_together
from riskval.models.regression import Regression
from riskval.settings import Settings


class Reference:
    """The ``columns`` to read from a training cohort, with the risks of its own models cross-validated.

    Attributes
    ----------
    cross_validated, apparent
        The models that were cross-validated here, and those with no out-of-fold risks at all.
    """

    def __init__(self, settings: Settings, columns: Columns, training: Cohort) -> None:
        self.settings, self.training, self.notes, held_out = settings, training, [], {}
        for name, model in columns.risks.items():
            ours = settings.cross_validate and name not in settings.out_of_fold and isinstance(model, Regression)
            if ours and (rows := _once(training, model, model.origin.rows_in, Cohort(training.unimputed))) is not None:
                horizon = columns.follow(training)[2]
                horizons, held_out[name] = np.zeros((2, len(training.index)))
                horizons[training.rows] = 0 if horizon is None else horizon
                # Rows that the fit left out as incomplete keep the model's own risks.
                held_out[name][training.rows] = read_risk(training, name, model, horizon)
                try:
                    fitted_to = Cohort(training.unimputed).take(rows)
                    held_out[name][rows] = _once(training, model, _held_out, model, fitted_to, horizons[rows], settings)
                except InputError as error:
                    del held_out[name]
                    wording = "{model!r} cannot be cross-validated. {error}"
                    self.notes.append(Note("no cross-validation", wording, model=name, error=str(error)))
        self.columns, self.cross_validated = replace(columns, risks={**columns.risks, **held_out}), list(held_out)
        self.apparent = [name for name in columns.risks if name not in held_out | settings.out_of_fold]

    def others(self, common: Sample) -> dict[str, Sample]:
        """The whole cohort, before any cut for overlap: with these risks, and with the apparent ones.

        Each is there only if it differs from ``common``, and can be read. They share the counts of ``common``, and
        the people whom it lacks have the ``"outside"`` counts.
        """
        given = self.settings.risks
        apparent = {
            x: given[x]
            for x in common.risks
            if x not in self.apparent and (is_computed(given[x]) or np.ndim(given[x]) == 0)
        }
        wanted = {
            "whole training": self.columns.risks if len(common) < len(self.training) else {},
            "apparent": apparent,
        }
        samples = {}
        for name, risks in wanted.items():
            with suppress(InputError):
                if risks:
                    samples[name] = replace(self.columns, risks=risks).read(self.training, "training")
        if not samples or (len(common) < len(self.training) and "whole training" not in samples):
            return {}
        outside = self.training.rows[~np.isin(self.training.rows, common.cohort.rows)]
        place = np.zeros(len(self.training.index), int)
        place[np.append(common.cohort.rows, np.sort(outside))] = np.arange(len(self.training))
        return {name: replace(x, among=place[x.cohort.rows]) for name, x in samples.items()}

    def describe(self, people: int) -> Description:
        """What the training values are."""
        kinds = {
            f"from {FOLDS}-fold cross-validation of the whole fit": self.cross_validated,
            "from out-of-fold risks": list(self.settings.out_of_fold),
            "taken as apparent, not cross-validated": self.apparent,
        }
        kinds = {kind: models for kind, models in kinds.items() if models}
        kind = joined(x if len(kinds) == 1 else f"{x} for {joined(models)}" for x, models in kinds.items())
        notes, heading = list(self.notes), ["The training values are cross-validated."] if not self.apparent else []
        if self.apparent:
            wording = (
                "The training values are apparent, not cross-validated, and so may be optimistic{unless}. Pass "
                "cross-validated risks as {option}."
            )
            computed = all(is_computed(self.settings.risks[model]) for model in self.apparent)
            unless = "" if computed else ", unless the column holds out-of-fold risks"
            notes.append(Note("apparent", wording, unless=unless, option=Option("out_of_fold")))
        methods = f"The reference values, in {people:,} people of the training cohort, were {kind}."
        return Description(heading, [methods], notes=notes)


def _once(training: Cohort, model: Regression, function: Callable[..., Any], *arguments: Any) -> Any:
    """The imputed copies of a cohort have the same complete rows, and so the same cross-validation."""
    if (key := (id(model), function.__name__)) not in training.shared:
        training.shared[key] = function(*arguments)
    return training.shared[key]


def _held_out(model: Regression, people: Cohort, horizons: np.ndarray, settings: Settings) -> np.ndarray:
    cluster = held_out_together(people, settings.cluster)
    return model.origin.cross_validate(people.frame.take(people.rows), horizons, cluster)
