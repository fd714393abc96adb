"""Who in the training cohort has no counterpart in the validation cohort."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from math import exp, lgamma

import numpy as np
import pandas as pd

from riskval.errors import InputError, listed

SHARE = 0.02
"""A gap holds more than this share of the training cohort."""

P_VALUE = 0.001
"""And chance explains it less often than this."""


@dataclass(frozen=True)
class Gap:
    """Training rows in a category that the validation cohort lacks, or beyond one end of its range.

    Attributes
    ----------
    variable
        The column.
    description
        Such as ``"psa above 4"``.
    rows
        Which training rows are in it.
    share
        Their share of the training cohort, under its sampling weights.
    """

    variable: str
    description: str
    rows: np.ndarray
    share: float


def find_gaps(values: pd.DataFrame, n_validation: int, training_weight: np.ndarray) -> list[Gap]:
    """The gaps of each variable. ``values`` has the validation rows first, and then the training rows."""
    gaps = []
    for variable in values:
        validation, training = values[variable].iloc[:n_validation], values[variable].iloc[n_validation:]
        regions = list(_beyond(validation, training))
        if sum(rows.sum() for _, rows in regions) == len(training):
            raise InputError(
                f"{variable!r} separates the cohorts completely: everyone in the training cohort has "
                f"{listed((variable + ' ' + where for where, _ in regions), 3)}, and nobody in the validation "
                "cohort does. No weighting can bridge that. Take it out of the selection model."
            )
        for where, rows in regions:
            share = training_weight[rows].sum() / training_weight.sum()
            if share > SHARE and _by_chance(rows.sum(), len(training), len(values)) < P_VALUE:
                gaps.append(Gap(variable, f"{variable} {where}", rows, share))
    return gaps


def _beyond(validation: pd.Series, training: pd.Series) -> Iterator[tuple[str, np.ndarray]]:
    if validation.dtype == "category":
        codes = training.cat.codes.to_numpy()
        for code in np.setdiff1d(training.cat.codes.unique(), validation.cat.codes.unique()):
            yield f"= {training.cat.categories[code]}", codes == code
        return
    values, low, high = training.to_numpy(), validation.min(), validation.max()
    slack = 1e-6 * max(high - low, 1e-3 * abs(high))  # a limit stored in single precision is the same limit
    for where, rows in (f"below {low:g}", values < low - slack), (f"above {high:g}", values > high + slack):
        if rows.any():
            same = np.ptp(values[rows]) == 0
            yield f"= {values[rows][0]:g}" if same else where, rows


def _by_chance(inside: int, n_training: int, n_all: int) -> float:
    """The hypergeometric chance that so many people, drawn from both cohorts, all come from training."""
    return exp(
        lgamma(n_training + 1) - lgamma(n_training - inside + 1) - lgamma(n_all + 1) + lgamma(n_all - inside + 1)
    )
