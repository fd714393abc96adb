"""The one call that validates a risk model."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskval.adjust.follow_up import FollowUp
from riskval.adjust.selection import Selection
from riskval.adjust.summary import Summary
from riskval.adjust.verification import Verification
from riskval.errors import InputError, listed
from riskval.inference.bootstrap import Bootstrap, Resampled
from riskval.inference.estimates import Estimates, point_estimates
from riskval.inference.influence import Analytic
from riskval.inputs.cohort import Cohort, MissingValues
from riskval.inputs.formulas import Formula
from riskval.inputs.risks import named_risks
from riskval.metrics import AT_THRESHOLD, DEFAULT
from riskval.models.stepwise import Stepwise
from riskval.plan import Plan, cohorts_of
from riskval.result import Result
from riskval.settings import Settings, by_columns, parse_metrics, several


def validate(
    validation: pd.DataFrame,
    *,
    risk: Any,
    outcome: Hashable,
    event: Any = None,
    training: pd.DataFrame | Summary | None = None,
    out_of_fold: Any = None,
    selection: str | Stepwise | Selection | None = None,
    verification: Verification | None = None,
    follow_up: FollowUp | None = None,
    weights: Any = None,
    by: Hashable | Sequence[Hashable] = (),
    metrics: str | Sequence[str] = DEFAULT,
    thresholds: float | Sequence[float] = (),
    ci: Literal["auto"] | Bootstrap | None = "auto",
    level: float = 0.95,
    missing: Literal["refuse", "drop"] = "refuse",
) -> Result:
    """Validate a risk model as observed, after adjusting for case mix, for verification, and for both.

    Parameters
    ----------
    validation
        The validation cohort, one row per person. It is never changed.
    risk
        A column, an array, a riskval model, or a function from a data frame to risks. A list of columns, or a
        dict of any of these by name, compares models.
    outcome, event
        The outcome column, and the value that is the event: 1, True or "yes" if it is not given.
    training
        The training cohort. Named columns are read from both cohorts. Without risks or outcomes it gives
        weights, but no verdict. It may also be a ``Summary``, a published baseline table.
    out_of_fold
        The training cohort's cross-validated risks, as a column or an array, or a dict of them by model. They
        take the place of ``risk`` there, and the result no longer calls the reference apparent.
    selection
        The right-hand side of the model for being in the training cohort, a ``Stepwise`` or a ``Selection``.
    verification
        A ``Verification``, if only some people had the test that shows the outcome.
    follow_up
        A ``FollowUp``, if the outcome is an event by a horizon.
    weights
        Sampling weights: a column of both cohorts, or an array for the validation cohort. Their scale changes
        nothing.
    by
        Subgroup columns, each taken by itself. The weight models are those of the whole cohort, and censoring
        is estimated within each subgroup.
    metrics
        Any of ``oe``, ``cil``, ``intercept``, ``slope``, ``auc``, ``brier``, ``observed``, ``predicted``,
        ``ipcf`` and ``ipnf``; and at a point, as in ``"tpr@0.1"``: ``tpr``, ``fpr``, ``ppv``, ``npv``,
        ``net_benefit``, ``pcf`` and ``pnf``.
    thresholds
        Adds the five threshold metrics at each of these risks. A risk equal to the threshold is positive.
    ci, level
        ``"auto"``, a ``Bootstrap`` or None, and the confidence level. Auto is analytic, and includes the
        estimation of every weight. It is ``Bootstrap()`` under the kernel method, a model search, a Cox model
        for censoring or verification, or a per-visit model.
    missing
        ``"drop"`` leaves out the rows that lack a value where it is needed, and the result counts them.

    Raises
    ------
    InputError
        For bad input. It names the column, the first rows at fault by their index labels, and the remedy.

    Examples
    --------
    >>> import pandas as pd, riskval
    >>> cohort = pd.DataFrame({"risk": [0.2, 0.2, 0.2, 0.6], "cancer": [0, 1, 0, 1]})
    >>> result = riskval.validate(cohort, risk="risk", outcome="cancer", metrics=["oe", "auc"])
    >>> result.table[["metric", "estimate"]].round(3)
      metric  estimate
    0     oe     1.667
    1    auc     0.750
    """
    for name, value, kind in ("verification", verification, Verification), ("follow_up", follow_up, FollowUp):
        if value is not None and not isinstance(value, kind):
            raise InputError(f"{name}= takes a riskval.{kind.__name__}(...), not {value!r}.")
    if outcome is None:
        raise InputError("validate needs an outcome column. For risks alone, use riskval.screening.")
    cohorts = cohorts_of(validation=validation, training=None if isinstance(training, Summary) else training)
    risks = named_risks(risk)
    names = [*several(metrics), *(f"{name}@{at}" for at in several(thresholds) for name in AT_THRESHOLD)]
    settings = Settings(
        risks=risks,
        metrics=parse_metrics(names),
        outcome=outcome,
        event=event,
        out_of_fold=_out_of_fold(out_of_fold, risks, "training" in cohorts),
        **_selection(selection, training),
        verification=verification,
        follow_up=follow_up,
        weights=weights,
        by=by_columns(by),
    )
    return run(settings, cohorts, ci, level, missing)


def run(
    settings: Settings,
    cohorts: dict[str, Cohort],
    ci: Any,
    level: float,
    missing: str,
) -> Result:
    """Check the data, leave out missing values if asked to, and estimate."""
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level is a number between 0 and 1, such as 0.95, not {level!r}.")
    if not (ci is None or isinstance(ci, Bootstrap) or (isinstance(ci, str) and ci == "auto")):
        raise InputError(f'ci is "auto", None or riskval.Bootstrap(...), not {ci!r}.')
    if missing not in ("refuse", "drop"):
        raise InputError(f'missing is "refuse" or "drop", not {missing!r}.')
    dropped: list[MissingValues] = []
    while True:
        try:
            plan = Plan(settings, cohorts)
            break
        except MissingValues as error:
            role = next((role for role, cohort in cohorts.items() if cohort.name == error.cohort), None)
            if missing != "drop" or role is None or len(error.rows) == len(cohorts[role]):
                raise
            cohorts = cohorts | {role: cohorts[role].take(~np.isin(cohorts[role].rows, error.rows))}
            dropped.append(error.with_traceback(None))
    estimates: Estimates
    if ci is None:
        estimates = Estimates(point_estimates(plan.analysis), level)
    elif ci == "auto" and not settings.needs_bootstrap:
        estimates = Analytic(plan.analysis, level)
    else:
        estimates = Resampled(plan.analysis, level, Bootstrap() if ci == "auto" else ci)
    estimates.withheld = {cell for cell, fewest in plan.analysis.fewest_outcomes.items() if fewest < 2}
    return Result(plan, estimates, dropped)


def _out_of_fold(given: Any, risks: dict[str, Any], has_training: bool) -> dict[str, Any]:
    if given is None:
        return {}
    if not has_training:
        raise InputError("out_of_fold= gives the training cohort's risks, so it needs training= as a data frame.")
    named = named_risks(given)
    if not isinstance(given, dict) and len(named) == len(risks) and set(named) != set(risks):
        named = dict(zip(risks, named.values(), strict=True))
    if not set(named) <= set(risks):
        raise InputError(f"Give out_of_fold= as a dict by model. The models are {listed(risks)}.")
    return named


def _selection(selection: Any, training: Any) -> dict[str, Any]:
    """The selection model in its full form, and the moments of a Summary that it names."""
    if selection is None and not isinstance(training, Summary):
        return {}
    selection = selection if isinstance(selection, Selection) else Selection(selection)
    if training is None:
        raise InputError("Selection weights need training=: the training cohort, or a Summary of it.")
    if not isinstance(training, Summary):
        if selection.model is None:
            raise InputError('Selection needs a model, such as Selection("age + sex").')
        return {"selection": selection}
    if selection.model is not None:
        formula = Formula(selection.model if isinstance(selection.model, str) else "?", training.means)
        columns = formula.variables
        if not formula.is_sum or set(columns) - set(training.means):
            raise InputError(
                "With a Summary, leave selection= out, or join some of its columns with +: "
                f"{listed(training.means, 20)}."
            )
        sds = {column: sd for column, sd in training.sds.items() if column in columns}
        training = replace(training, means={column: training.means[column] for column in columns}, sds=sds)
    return {"selection": selection, "summary": training}
