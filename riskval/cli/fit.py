"""Fitting the risk model on the training file."""

import logging
from argparse import Namespace
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import riskval
from riskval.cli.formulas import formula, variables
from riskval.core.errors import InputError, row_count
from riskval.data.cohort import Cohort
from riskval.data.columns import Columns
from riskval.data.outcomes import causes, stages_passed
from riskval.models.origin import FOLDS, held_out_together

log = logging.getLogger("riskval")


@dataclass(frozen=True)
class Extrapolating:
    """A Cox model that may predict beyond the times that it saw."""

    model: Any

    def predict_risk(self, frame: pd.DataFrame, horizon: Any) -> np.ndarray:
        return self.model.predict_risk(frame, horizon, extrapolate=True)


def fit_risk_model(o: Namespace, training: Any) -> tuple[Any, pd.Series | None]:
    """The model, fitted on the complete rows, and its out-of-fold risks unless they are declined."""
    everyone = training.index
    if o.dates:
        training, o = _with_years(training, o)
    for column in [_stages(o)[0], o.time, o.entry, *variables(o.fit_cox or o.fit_logistic, columns=training.columns)]:
        training = _complete(training, column, o.missing) if column else training
    training = _complete(training, o.outcome, o.missing, _verified(training, o))
    model = _fit(training, o)
    rows = "rows" if o.target in (None, "detected") else "verified rows"
    log.warning(f"Fitted on the training cohort's {rows}: {model!r}")
    held_out = None
    if not o.apparent and o.missing != "impute":  # there, validate gives the incomplete rows their risks
        if o.folds is None and (rows := model.origin.rows_in(Cohort(training))) is not None:
            training = training.take(rows)  # the order, and so the folds, that validate itself would use
        horizon = o.horizon and o.horizon[0]
        if o.censoring == "truncate":
            time = Cohort(training).numbers(o.time)
            horizon = np.where(_causes(training, o) == 0, np.minimum(time, horizon), horizon)
        settings = {
            "folds": FOLDS if o.folds is None else o.folds,
            "seed": o.seed or 0,
            "horizon": horizon,
            "extrapolate": bool(o.extrapolate),
            "cluster": held_out_together(_cohort(training), o.cluster),
        }
        try:
            held_out = riskval.cross_validate(_fit, training, o, outcome=o.outcome, **settings).reindex(everyone)
        except InputError as error:
            if o.folds is not None:
                raise
            log.warning(f"The model cannot be cross-validated. {error}")
    return Extrapolating(model) if o.extrapolate else model, held_out


def _with_years(training: pd.DataFrame, o: Namespace) -> tuple[pd.DataFrame, Namespace]:
    """The rows that have both dates, with a column of follow-up times, and options that name it."""
    dated = training
    for column in o.dates:
        dated = _complete(dated, column, o.missing)
    rows = _cohort(training).take(training.index.isin(dated.index))
    years = Columns({}, time=tuple(o.dates), date_order=o.date_order).follow_up_times(rows)
    name = "years from {} to {}".format(*o.dates)
    return dated.assign(**{name: years}), Namespace(**vars(o) | {"time": name})


def _fit(training: pd.DataFrame, o: Namespace) -> Any:
    """The model predicts the target: the unverified are non-cases under "detected", and otherwise unused."""
    event, competing = o.event, o.competing or ()
    if o.verification:
        rows = _verified(training, o) | (o.target == "detected")
        training = training.assign(**{o.outcome: _causes(training, o)})[rows]
        event, competing = 1, range(2, 2 + len(competing))
    if o.fit_logistic:
        return riskval.fit_logistic(training, formula(o.fit_logistic), outcome=o.outcome, event=event)
    end = o.time
    if o.entry:
        cohort, end = _cohort(training), f"{o.entry} + {o.time}"
        training = training.assign(**{end: cohort.not_negative(o.entry) + cohort.not_negative(o.time)})
    settings = {"entry": o.entry, "event": event, "competing": competing, "ties": o.ties or "efron"}
    return riskval.fit_cox(training, formula(o.fit_cox), time=end, outcome=o.outcome, **settings)


def _cohort(training: pd.DataFrame) -> Cohort:
    return Cohort(training, "training cohort", can_drop=True)


def _verified(training: pd.DataFrame, o: Namespace) -> np.ndarray:
    return stages_passed(_cohort(training), _stages(o))[-1] if o.verification else np.ones(len(training), bool)


def _stages(o: Namespace) -> list[str]:
    return [*(name for name, _ in o.stage or ()), o.verification]


def _causes(training: pd.DataFrame, o: Namespace) -> np.ndarray:
    return causes(_cohort(training), o.outcome, o.event, o.competing or (), _verified(training, o))


def _complete(training: pd.DataFrame, column: str, missing: str | None, needed: Any = True) -> pd.DataFrame:
    absent = _cohort(training).column(column).isna().to_numpy() & needed
    if missing not in ("drop", "impute") or absent.all() or not absent.any():
        _cohort(training).complete(column, needed)
        return training
    rows = row_count(absent.sum())
    log.warning(f"The fit leaves out {rows} of the training cohort in which {column!r} is missing.")
    return training[~absent]
