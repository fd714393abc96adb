"""Subgroups."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from riskval.core.errors import InputError
from riskval.data.cohort import Cohort
from riskval.data.limits import MAX_SUBGROUPS


def numbered(values: np.ndarray | pd.Series) -> tuple[np.ndarray, Any]:
    """Each value's place among the distinct values, and those in order."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "i":
        low = int(values.min())
        if (span := int(values.max()) - low + 1) <= 2 * len(values):  # a table of them all is faster than hashing
            above, present = np.subtract(values, low, dtype=np.intp), np.zeros(span, bool)
            present[above] = True
            return (present.cumsum() - 1).take(above), np.flatnonzero(present) + low
    return pd.factorize(values, sort=True)


def rows_of_each(codes: np.ndarray) -> list[np.ndarray]:
    """The rows that have each code, from 0 up."""
    sizes = np.bincount(codes)
    order = codes.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")  # a radix sort
    return [order[start:stop] for start, stop in pairwise([0, *sizes.cumsum().tolist()])]


def subgroups(
    cohort: Cohort, columns: Sequence[Hashable], most: int = MAX_SUBGROUPS
) -> dict[str, tuple[Hashable, np.ndarray]]:
    """The column and the rows of each subgroup, under names such as ``"stage=2"``. Columns are not crossed."""
    groups: dict[str, tuple[Hashable, np.ndarray]] = {}
    for column in columns:
        codes, levels = numbered(cohort.values(column))
        if len(groups) + len(levels) > most:
            raise InputError(
                f"Column {column!r} of the {cohort.name} has {len(levels):,} values, and the limit is "
                f"{most:,} subgroups in all. If it is a measurement or an identifier, band it first."
            )
        for level, rows in zip(levels, rows_of_each(codes), strict=True):
            # One cohort's 1.0, or True, is the other's 1.
            whole = isinstance(level, bool | np.bool_ | float) and float(level).is_integer()
            name = f"{column}={int(level) if whole else level}"
            groups[name] = column, np.union1d(groups[name][1], rows) if name in groups else rows
    return groups
