"""A column as a model reads it: numbers, or categories that are the same in every cohort."""

from collections.abc import Hashable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from riskval.core.errors import InputError, listed
from riskval.data.cohort import Cohort
from riskval.data.limits import MAX_LEVELS

Covariate: TypeAlias = np.ndarray | pd.Categorical
"""Floats, or categories without unused levels."""


def covariate(cohorts: Sequence[Cohort], column: Hashable, categorical: bool = False) -> pd.Series:
    """``stacked``, as a Series."""
    return pd.Series(stacked(cohorts, column, categorical), copy=False)


def stacked(
    cohorts: Sequence[Cohort], column: Hashable, categorical: bool = False, out: np.ndarray | None = None
) -> Covariate:
    """One column over the stacked cohorts. Numbers go into ``out``, if it is given."""
    if not categorical and all(x.is_numeric(column) or x.column(column).dtype.kind != "O" for x in cohorts):
        return np.concatenate([cohort.numbers(column) for cohort in cohorts], out=out)
    parts = [cohort.complete(column) for cohort in cohorts]
    if len({part.dtype.kind == "b" for part in parts}) > 1:  # one cohort's True is the other's 1
        parts = [part.astype(int) if part.dtype.kind == "b" else part for part in parts]
    levels = [pd.Categorical(part).remove_unused_categories() for part in parts]
    for cohort, part, level in zip(cohorts, parts, levels, strict=True):
        if part.dtype.kind == "O" and not categorical and part.dtype != "category":
            _refuse_numbers_as_text(cohort, column, level)
    if len({level.categories.dtype.kind == "O" for level in levels}) > 1:
        holds = [f"{listed(x.categories, 3)} in the {c.name}" for c, x in zip(cohorts, levels, strict=True)]
        raise InputError(f"Column {column!r} holds {' but '.join(holds)}. Code it the same way in both.")
    union = levels[0].categories.append([level.categories for level in levels[1:]]).unique()
    refuse_many_levels(f"Column {column!r}", union)
    if isinstance(union, pd.IntervalIndex) and union.is_overlapping:
        raise InputError(
            f"The bands of column {column!r} overlap ({listed(union.sort_values())}). Use the same bands in both."
        )
    codes = np.concatenate([union.get_indexer(level.categories)[level.codes] for level in levels])
    return pd.Categorical.from_codes(codes, union)


def refuse_many_levels(name: str, levels: pd.Index) -> None:
    """An identifier, or a measurement, is no category."""
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"{name} has {len(levels):,} categories ({listed(levels, 3)}), and the limit is {MAX_LEVELS}. If it is "
            "an identifier, take it out of the formula; otherwise group its values."
        )


def _refuse_numbers_as_text(cohort: Cohort, column: Hashable, values: pd.Categorical) -> None:
    """One "unknown" among the ages must not turn age into fifty categories."""
    numeric = pd.to_numeric(pd.Series(values.categories), errors="coerce").notna().to_numpy()
    if numeric.sum() > 10 and numeric.mean() > 0.5:
        cohort.numbers(column)
        raise InputError(
            f"Column {column!r} of the {cohort.name} holds numbers as text. Convert it to numbers, or write "
            f"C({column}) if they are categories."
        )
