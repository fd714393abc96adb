"""Risks, from a column, an array, a fitted model or a function."""

import inspect
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from riskval.core.errors import InputError
from riskval.data.cohort import Cohort, MissingValues
from riskval.data.foreign import foreign_risks, is_foreign, is_survival


def named_risks(risk: Any) -> dict[str, Any]:
    """The source of each model's risks, by the model's name."""
    if isinstance(risk, Mapping):
        named = {str(name): source for name, source in risk.items()}
    elif isinstance(risk, list | tuple | pd.Index) and all(isinstance(column, str) for column in risk):
        named = {column: column for column in risk}
    else:
        named = {risk if isinstance(risk, str) else "risk": risk}
    if isinstance(risk, set) or (isinstance(named.get("risk"), list) and any(map(is_computed, risk))):
        raise InputError("Give several models as a list of column names, or as a dict by name.")
    if not named:
        raise InputError("risk= names no model.")
    return named


def is_computed(source: Any) -> bool:
    """Whether the risks come from a model or a function, which serves any cohort."""
    return hasattr(source, "predict_risk") or callable(source) or is_foreign(source)


def takes_horizon(source: Any) -> bool:
    """Whether it is a model that predicts by a horizon."""
    if hasattr(source, "predict_risk"):
        return "horizon" in inspect.signature(source.predict_risk).parameters
    return is_foreign(source) and is_survival(source)


def read_risk(cohort: Cohort, name: str, source: Any, horizon: Any = None, event: Any = None) -> np.ndarray:
    """One risk per person. ``horizon`` is None for a binary outcome, and one per person under truncation."""
    if is_computed(source):
        predictors = getattr(source, "predictor_columns", [])
        # A copy, so that a function cannot change the caller's data. riskval's own models only read them.
        as_it_is = getattr(source, "only_reads", None) is True and cohort.is_frame
        frame = cohort.frame if as_it_is else cohort.frame.take(cohort.rows)
        part = Cohort(frame, cohort.name, cohort.can_drop)
        try:
            source = (
                foreign_risks(source, part, event, horizon) if is_foreign(source) else _predict(source, frame, horizon)
            )
        except MissingValues as error:
            cohort.complete(error.column)  # raises it again, in this cohort's name
            raise
        cohort.count_missing(predictors)
        column = part.attach(name, source)
        try:
            return part.probabilities(column)
        except MissingValues as error:
            error.rows = cohort.rows[error.rows]
            raise
    return cohort.probabilities(cohort.attach(name, source))


def _predict(source: Any, frame: pd.DataFrame, horizon: Any) -> Any:
    if not hasattr(source, "predict_risk"):
        return source(frame)
    if parameter := inspect.signature(source.predict_risk).parameters.get("horizon"):
        if horizon is None and parameter.default is not None:
            raise InputError("This model predicts by a horizon. Give follow_up=FollowUp(time, horizon=...).")
        return source.predict_risk(frame, horizon=horizon)
    if np.ndim(horizon):
        raise InputError("Truncation needs a model that predicts at any time, or a column of truncated risks.")
    return source.predict_risk(frame)


def columns_read(cohort: Cohort, source: Any, horizon: Any, event: Any) -> list[Hashable]:
    """The columns that a function or another library's model needs, found by taking each away from a few rows."""
    frame = cohort.frame.loc[:, ~cohort.names.duplicated(keep=False)]
    known = {name: np.resize(np.flatnonzero(x.notna())[:30], 30) for name, x in frame.items() if x.notna().any()}
    trial = pd.DataFrame({name: frame[name].array.take(rows) for name, rows in known.items()})
    risks, needed = read_risk(Cohort(trial, cohort.name), "risk", source, horizon, event), []
    for name in trial:
        try:
            same = np.array_equal(risks, read_risk(Cohort(trial.drop(columns=[name])), "risk", source, horizon, event))
        except Exception:  # each library has an error of its own for a column that is not there
            same = False
        needed += [] if same else [name]
    return needed
