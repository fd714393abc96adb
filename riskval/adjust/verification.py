"""How outcomes were verified, and the kinds of model for who gets verified."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskval.errors import InputError
from riskval.models.stepwise import Stepwise

TARGETS = ("detected", "verified", "disease")


@dataclass(frozen=True)
class Known:
    """Verification probabilities that are known by design, such as sampling fractions.

    Parameters
    ----------
    probability
        A column, or one value per row. Under ``"detected"`` and ``"verified"``, the training cohort's
        probabilities are read on the validation rows: they say what its practice would have done there.
    """

    probability: Any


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

    model: str | Stepwise
    time: str


@dataclass(frozen=True, eq=False)
class PerVisit:
    """A logistic model of verification at each visit, which suits repeated screening.

    A person's weight is the product, over their visits before the horizon, of P₁/P₀ where they were verified
    and (1 − P₁)/(1 − P₀) where they were not. It takes the place of both v and v̄. One weight from "ever
    verified" does not isolate practice when people are screened again and again; this does. The bootstrap
    resamples people, each with all their visits.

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

    model: str | Stepwise
    training: pd.DataFrame = field(repr=False)
    validation: pd.DataFrame = field(repr=False)
    id: str = "id"
    verified: str | None = None
    time: str = "time"


Model = str | Stepwise | Known | TimeToVerification | PerVisit


@dataclass(frozen=True, eq=False)
class Verification:
    """Only some people had the test that shows the outcome, such as a biopsy.

    Parameters
    ----------
    column
        Whether the outcome was verified; with ``follow_up``, by the horizon. The outcome of the unverified may
        be empty.
    target
        What the risk model predicts. ``"detected"``: being verified and found diseased. ``"verified"``: disease
        among the verified. Under these two, ``model`` moves the validation cohort to the training cohort's
        practice. ``"disease"``: disease, found or not. There ``model`` gives inverse probability weights,
        ``disease`` gives imputation, and both give the doubly robust estimate.
    model
        Who gets verified: the right-hand side of a logistic model, fitted in each cohort; or ``Known``,
        ``TimeToVerification`` or ``PerVisit``; or ``{"training": ..., "validation": ...}``. One logistic model
        suits a single decision to verify. For repeated screening use ``PerVisit``.
    disease
        The right-hand side of a logistic model of disease among the verified. It always gains logit r and the
        selection terms, since an imputation that does not know the risk pulls the AUC towards ½. For subgroups
        it gains their column too.
    """

    column: str
    target: Literal["detected", "verified", "disease"] | None = None
    model: Any = None
    disease: str | Stepwise | None = None

    def __post_init__(self) -> None:
        if self.target not in TARGETS:
            raise InputError(
                'Verification needs a target, which says what the model predicts: "detected" (being verified '
                'and found diseased), "verified" (disease among the verified) or "disease" (found or not).'
            )
        if self.disease is not None and self.target != "disease":
            raise InputError(f'A disease model serves target="disease" only, not {self.target!r}.')
        if isinstance(self.model, Mapping):
            if set(self.model) != {"training", "validation"}:
                raise InputError('A verification model by cohort has the keys "training" and "validation".')
            if any(isinstance(model, PerVisit) for model in self.model.values()):
                raise InputError("PerVisit holds both cohorts' visits: pass it as the model itself.")
        if isinstance(self.model, PerVisit) and self.target == "disease":
            raise InputError('PerVisit compares two practices, under target="detected" or "verified".')
        known = [self.model_of(cohort) for cohort in ("training", "validation")]
        if self.target != "disease" and isinstance(known[0], Known) and not isinstance(self.model, Mapping):
            raise InputError(
                f"Under {self.target!r}, known probabilities are needed for both practices: "
                'model={"training": Known(...), "validation": Known(...)}.'
            )

    def model_of(self, cohort: str) -> Model | None:
        """The model of the ``"training"`` or the ``"validation"`` cohort."""
        model = self.model[cohort] if isinstance(self.model, Mapping) else self.model
        if model is None or isinstance(model, Model):
            return model
        if np.ndim(model) != 1 or np.asarray(model).dtype.kind not in "fiu":
            raise InputError(f'The verification model is a formula such as "psa + dre", not {model!r}.')
        return Known(model)
