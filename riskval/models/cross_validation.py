"""Internal validation by stratified k-fold cross-validation (Chen 2022, Algorithms 2 and 3)."""

import inspect
from collections.abc import Callable, Hashable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from riskval.core.errors import InputError
from riskval.core.ordering import order_of
from riskval.data.cohort import Cohort
from riskval.data.outcomes import label
from riskval.models.incidence import horizons


def stratified_folds(
    data: pd.DataFrame, outcome: str, folds: int = 5, seed: int = 0, cluster: Hashable = None
) -> pd.Series:
    """The fold, from 1, in which :func:`cross_validate` holds each row out, given the same arguments.

    The rows are shuffled within each value of the outcome and dealt out in turn, so that the folds differ by
    at most one in size, and in their number of cases. With a ``cluster`` column, whole clusters are dealt out instead.
    """
    cohort = Cohort(data)
    return pd.Series(_folds(cohort, outcome, folds, seed, cluster), index=cohort.index, name="fold")


def _folds(cohort: Cohort, outcome: str, folds: int, seed: int, cluster: Hashable) -> np.ndarray:
    if not (isinstance(folds, Integral) and 2 <= folds <= len(cohort)):
        raise InputError(f"folds must be a whole number from 2 to the {len(cohort):,} rows, not {folds!r}.")
    codes, values = pd.factorize(cohort.values(outcome, needed=False), use_na_sentinel=False)
    strata = pd.factorize(np.array([str(label(value)) for value in values]))[0][codes]
    unit = np.arange(len(cohort)) if cluster is None else pd.factorize(cohort.column(cluster), use_na_sentinel=False)[0]
    if unit.max() + 1 < folds:
        raise InputError(f"Column {cluster!r} has {unit.max() + 1} clusters, which are too few for {folds} folds.")
    return dealt(np.bincount(unit, strata) / np.bincount(unit), folds, seed).take(unit) + 1


def dealt(strata: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each unit's fold, from 0, when they are shuffled within their strata and dealt out in turn."""
    turns, shuffled, fold = np.arange(len(strata)), np.empty(len(strata), np.intp), np.empty(len(strata), np.intp)
    shuffled[np.random.default_rng(seed).permutation(len(strata))] = turns
    fold[shuffled.take(order_of(strata.take(shuffled)))] = turns % folds
    return fold


def cross_validate(
    fit: Callable[..., Any],
    data: pd.DataFrame,
    *arguments: Any,
    outcome: str,
    folds: int = 5,
    seed: int = 0,
    horizon: ArrayLike | str | None = None,
    extrapolate: bool = False,
    cluster: Hashable = None,
    **options: Any,
) -> pd.Series:
    """Each row's risk from a model that was fitted without it, to be the training cohort's risk column.

    Write the call that fits the model, with the function as the first argument::

        plco["risk"] = cross_validate(fit_cox, plco, "psa + dre", time="time", outcome="cancer", horizon=5)

    ``validate`` does this itself for a riskval model that was fitted on its training cohort.
    A ``Stepwise`` search is repeated in each fold. Bootstrapping these risks in ``validate`` is Algorithm 3.
    Algorithm 2 averages a metric over the folds, which :func:`stratified_folds` gives.

    Parameters
    ----------
    fit
        ``fit_cox``, ``fit_logistic``, or any function of a data frame that returns either a model with
        ``predict_risk`` or a function from a data frame to risks. It also gets ``arguments`` and ``options``,
        and ``outcome`` if it has a parameter of that name.
    outcome
        The column whose values are spread evenly over the folds.
    horizon, extrapolate
        Passed to the model's prediction, if given. ``horizon`` is a number, a column, or one value per row.
    cluster
        A column whose rows are held out together, such as a patient's.
    """
    if not callable(fit):
        raise InputError("The first argument is the function that fits the model, such as riskval.fit_cox.")
    data = Cohort(data).frame
    fold = _folds(Cohort(data), outcome, folds, seed, cluster)
    lengths = None if horizon is None else horizons(Cohort(data), horizon)
    if "outcome" in inspect.signature(fit).parameters:
        options["outcome"] = outcome

    risks = np.empty(len(data))
    for number in range(1, folds + 1):
        held_out, others = np.flatnonzero(fold == number), np.flatnonzero(fold != number)
        window: dict[str, Any] = {"extrapolate": True} if extrapolate else {}
        if lengths is not None:
            one_for_all = isinstance(horizon, Real)
            window["horizon"] = horizon if one_for_all else lengths[held_out]
        try:
            model = fit(data.take(others), *arguments, **options)
            if number == 1 and getattr(getattr(model, "origin", None), "fit", None) is fit:
                data = data[model.origin.columns]  # riskval's own fits say what they read, so only that is copied
            predict = getattr(model, "predict_risk", model)
            _refuse_unusable(predict, window)
            cohort = Cohort(data.take(held_out), "held-out data")
            risks[held_out] = cohort.probabilities(cohort.attach("risk", predict(cohort.frame, **window)))
        except InputError as error:
            raise InputError(f"With fold {number} of {folds} held out: {error}") from error
    return pd.Series(risks, index=data.index, name="risk")


def _refuse_unusable(predict: Any, window: dict[str, Any]) -> None:
    try:
        inspect.signature(predict).bind("frame", **window)
    except TypeError as error:
        raise InputError(
            f"Cannot predict from the fitted model ({error}). It must have predict_risk, or be a function "
            "from a data frame to risks; only a time-to-event model takes horizon= and extrapolate=."
        ) from error
