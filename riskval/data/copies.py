"""Imputed copies of a cohort that are stacked in one data frame, as mice, Stata, SAS and SPSS write them."""

from collections.abc import Collection, Hashable

import numpy as np
import pandas as pd

from riskval.core.errors import InputError, Option, listed
from riskval.data.cohort import Cohort
from riskval.data.groups import rows_of_each
from riskval.data.limits import MAX_COPIES
from riskval.data.outcomes import Coding

NUMBERS = ".imp", "_mi_m", "_mj", "_imputation_", "imputation_", "x.imp", "x_imputation_"
"""What those programs call the number of the copy. The original rows have 0."""

PERHAPS_NUMBERS = "imp", "imputation"
"""What people call it, and other things too."""

PEOPLE = "_mi_id", ".id", "_mi"
"""What they call the number of the person."""


def unstack(cohort: Cohort, column: Hashable) -> list[Cohort]:
    """Each copy, without the original rows. Stata's ``mlong`` copies get the complete rows that they leave out."""
    codes, names = _numbers(cohort, column)
    rows = rows_of_each(codes)
    unimputed = rows.pop(0) if names[0] == 0 else np.empty(0, np.intp)
    original = cohort.take(unimputed)
    if not 2 <= len(rows) <= MAX_COPIES:
        raise InputError(
            f"Column {column!r} of the {cohort.name} numbers {len(rows):,} imputed copies, and pooling takes 2 to "
            f"{MAX_COPIES}. It must hold the number of the copy: 1, 2, 3, ..., and 0 for any original rows."
        )
    person = next((name for name in PEOPLE if name in cohort), None)
    if person and len(rows[0]) < len(original):
        ids = cohort.complete(person)
        rows = [np.union1d(x, unimputed[~ids.iloc[unimputed].isin(ids.iloc[x]).to_numpy()]) for x in rows]
    if person == "_mi_id" and not len(original) and cohort.numbers(person).max() > len(rows[0]):
        raise InputError(
            f"The copies of the {cohort.name} skip some of Stata's _mi_id, as in the style mlong, whose complete rows "
            "are only among the original ones. Keep the rows numbered 0. If nobody is lacking, drop that column."
        )
    if len(sizes := {*map(len, rows), len(original) or len(rows[0])}) > 1:
        raise InputError(
            f"The copies that column {column!r} numbers in the {cohort.name} differ in size ({listed(sorted(sizes))} "
            "rows). Each must hold the same people. Leave people out of every copy alike, and keep Stata's _mi_id."
        )
    copies = [cohort.part(x) for x in rows]
    gaps = cohort.frame.take(original.rows).isna().sum() if len(original) else dict.fromkeys(cohort.names, np.nan)
    for copy in copies:
        copy.imputed = dict(gaps.items())
    return copies


def _numbers(cohort: Cohort, column: Hashable) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the copies' numbers, and those in order.

    SPSS labels its 0 as the original data, so labels stand for their codes.
    """
    rows, values = pd.factorize(cohort.values(column))
    codes = Coding(cohort, column, values).codes
    codes = [0.0 if isinstance(code, str) and code.startswith("original") else code for code in codes]
    if wrong := [code for code in codes if isinstance(code, str) or code < 0 or code % 1]:
        raise InputError(
            f"Column {column!r} of the {cohort.name} holds {listed(wrong)}. It must hold the number of the imputed "
            "copy: 1, 2, 3, ..., and 0 for any original rows."
        )
    names, place = np.unique(codes, return_inverse=True)
    return place.take(rows), names


def refuse_stacked(cohort: Cohort, outcome: Hashable, explained: Collection[Hashable], clustered: bool) -> None:
    """Stacked copies would count as so many times the people. ``explained`` columns were named for another purpose."""
    if not isinstance(outcome, Hashable):
        return  # reading the outcome says what is wrong
    names = cohort.names if cohort.names.is_unique else cohort.names[~cohort.names.duplicated(keep=False)]
    repeats = [] if clustered or outcome not in names else _repeats(cohort.frame[outcome])
    repeats = [blocks for blocks in repeats if any(_same_people(cohort.frame[name], blocks) for name in names)]
    for name in (name for name in names.tolist() if name not in explained):
        known = _is_named_for_copies(cohort.frame, name)
        if known or any(_numbers_blocks(cohort.frame[name], blocks) for blocks in repeats):
            other = "" if known else f" If they are repeated rows of the same people, give {Option('cluster')}."
            raise InputError(
                f"The {cohort.name} looks like several imputed copies of the same people, numbered by column {name!r}. "
                f"Taken as one cohort, they would give intervals that are far too narrow. Pool them with "
                f"{Option('imputation', str(name))}.{other}"
            )


def may_be_of_copies(name: str) -> bool:
    """Whether a column of this name may number the copies, or the people in them."""
    return name in PEOPLE or name.strip().casefold() in (*NUMBERS, *PERHAPS_NUMBERS)


def may_be_stacked(frame: pd.DataFrame, outcome: Hashable) -> bool:
    """Whether the outcomes repeat in blocks. Only then does ``refuse_stacked`` look at columns of any other name."""
    return list(frame).count(outcome) == 1 and bool(_repeats(frame[outcome]))


def _is_named_for_copies(frame: pd.DataFrame, name: Hashable) -> bool:
    spelt = str(name).strip().casefold()
    if spelt not in (*NUMBERS, *PERHAPS_NUMBERS):
        return False
    sizes = frame[name].value_counts()
    return len(sizes) > 1 and (spelt in NUMBERS or sizes.min() == sizes.max() >= 20)


def _repeats(outcome: pd.Series) -> list[int]:
    """The numbers of equal blocks of rows whose last two have the very same outcomes, which chance would not give."""
    values, found = outcome.to_numpy(), []
    numbers = np.arange(2, min(MAX_COPIES + 1, len(values) // 50) + 1)
    numbers = numbers[len(values) % numbers == 0]
    starts = len(values) - np.outer([2, 1], len(values) // numbers)
    first, second = pd.factorize(values[starts[..., None] + np.arange(50)].ravel())[0].reshape(2, len(numbers), 50)
    for blocks in numbers[(first == second).all(axis=1)].tolist():  # those that at least start alike
        first, second = pd.factorize(values.reshape(blocks, -1)[-2:].ravel())[0].reshape(2, -1)
        found += [blocks] * bool((first == second).all() and np.count_nonzero(np.diff(first)) >= 10)
    return found


def _same_people(column: pd.Series, blocks: int) -> bool:
    """Whether a column of many values often agrees in the last two blocks. In a table of strata, none does."""
    first, second = pd.factorize(column.astype(str))[0].reshape(blocks, -1)[-2:]
    return len(np.unique(first)) >= 20 and np.mean(first == second) > 0.3


def _numbers_blocks(column: pd.Series, blocks: int) -> bool:
    """Whether it counts so many equal blocks of rows, from 0 or from 1."""
    if column.dtype.kind not in "iuf":
        return False
    numbers = column.to_numpy(float, na_value=np.nan).reshape(blocks, -1)
    return bool(numbers[0, 0] in (0, 1) and (numbers == numbers[0, 0] + np.arange(blocks)[:, None]).all())
