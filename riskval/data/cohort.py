"""Checked, read-only access to the columns of a data frame."""

from __future__ import annotations

import difflib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray
from pandas.arrays import NumpyExtensionArray

from riskval.core.errors import InputError, Option, listed, row_count
from riskval.data.limits import MAX_ROWS
from riskval.data.value_labels import labels_of

_PLAIN = np.typecodes["AllInteger"] + "?d"
"""NumPy's codes for whole numbers, booleans and double precision."""


class MissingValues(InputError):
    """Values are missing where they are needed. ``missing="drop"`` catches this, and drops ``rows``."""

    def __init__(self, message: str, cohort: str = "", column: Hashable = "", rows: Any = None) -> None:
        super().__init__(message)
        self.cohort, self.column, self.rows = cohort, column, rows


def plain_types(values: pd.Series) -> pd.Series:
    """Text as objects, and numbers as the decimals that they were meant to be."""
    if values.dtype.kind == "f" and values.dtype.itemsize == 4:
        import pyarrow as pa

        # 0.7 in single precision is below 0.7 in double, and would fall on the wrong side of that threshold.
        return pd.Series(pa.array(values).cast(pa.string()).cast(pa.float64()).to_numpy(False), values.index)
    if values.dtype.kind in "OU" and values.dtype != "category":
        values = values.astype(object).infer_objects()
        kinds = {"decimal": float, "date": "datetime64[s]"}
        return values.astype(kinds.get(pd.api.types.infer_dtype(values), values.dtype))
    return values


def _in_memory(values: pd.Series) -> pd.Series:
    """Sparse and Arrow columns, and half-precision numbers, in the types that the rest of riskval knows."""
    if isinstance(values.dtype, pd.SparseDtype):
        return values.sparse.to_dense()
    if isinstance(values.dtype, pd.ArrowDtype):
        return values.array.__arrow_array__().to_pandas()
    return values.astype(str).astype(float) if values.dtype == np.float16 else values


class _Given(str):
    """The name of values that came beside the frame. It never equals one of the frame's own names."""

    __eq__, __hash__ = object.__eq__, object.__hash__


class Cohort:
    """Some rows of a data frame, in any order.

    It copies each column when it first reads it, so a later change to the frame cannot reach what was read. The
    frame itself is only borrowed: it is never changed, and a pickle leaves it behind.

    Parameters
    ----------
    frame
        The caller's data.
    name
        What messages call it, such as ``"validation cohort"``.
    can_drop
        Whether the caller offers ``missing="drop"``, so that a message may suggest it.
    """

    def __init__(self, frame: pd.DataFrame, name: str = "data", can_drop: bool = False) -> None:
        frame = frame.to_pandas() if hasattr(type(frame), "to_pandas") else frame
        if not isinstance(frame, pd.DataFrame):
            kind = f"{type(frame).__module__.partition('.')[0]}.{type(frame).__name__}"
            raise InputError(f"The {name} must be a pandas or polars data frame, or an Arrow table, not {kind}.")
        if not 0 < len(frame) <= MAX_ROWS:
            raise InputError(f"The {name} has {len(frame):,} rows; riskval takes 1 to {MAX_ROWS:,}.")
        self.frame, self.name, self.can_drop = frame, name, can_drop
        self.names, self.index, self.rows = frame.columns, frame.index, np.arange(len(frame))
        self._read: dict[Hashable, ExtensionArray] = {}
        self.value_labels: dict[Hashable, dict[Any, str]] = {}  # of the columns that were read
        self._missing: dict[Hashable, int] = {}
        self.given = len(frame)  # the rows of this cohort, before any are left out
        self.imputed: dict[Hashable, Any] = {}  # by column, how many values were filled in; NaN if that is unknown
        self.unimputed, self.shared = frame, dict[Hashable, Any]()  # what all its parts and copies have in common

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"frame": pd.DataFrame(), "unimputed": pd.DataFrame(), "names": pd.Index([]), "shared": {}}

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, column: Hashable) -> bool:
        if not isinstance(column, Hashable):
            raise InputError(f"Give the name of one column of the {self.name}, not a {type(column).__name__}.")
        return column in self._read or column in self.names

    def in_order(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """Values for these rows, back in the frame's order and under its index."""
        order = np.argsort(self.rows, kind="stable")
        return pd.DataFrame({name: x[order] for name, x in columns.items()}, self.index[self.rows[order]])

    def with_columns(self, columns: Sequence[Hashable]) -> Cohort:
        """These rows with more columns, which are read late, and so only if the frame still has the same people."""
        later = self.take(slice(None))
        later._read, later.names = dict(self._read), self.frame.columns
        if unread := [name for name in columns if name not in self._read]:
            known = [name for name in self._read if not isinstance(name, _Given)]
            same = self.frame.index.equals(self.index) and all(name in self.frame for name in known)
            if not (same and all(later._copy(name).equals(self._read[name]) for name in known)):
                raise InputError(
                    f"A result keeps only the columns that it used, and the data frame of the {self.name} has changed "
                    f"since, or was left behind by a pickle. To look at {listed(unread)}, validate again."
                )
        return later

    def take(self, which: np.ndarray | slice) -> Cohort:
        """The cohort of the rows that a mask or a list of positions picks."""
        part = object.__new__(Cohort)
        vars(part).update(vars(self), rows=self.rows[which])
        return part

    def part(self, which: np.ndarray) -> Cohort:
        """Some rows as a cohort in their own right, such as one centre or one of several stacked copies."""
        part = self.take(which)
        part.given = len(part)
        return part

    def filled(self, columns: dict[Hashable, ExtensionArray]) -> Cohort:
        """A copy with some of the frame's columns replaced by imputed ones."""
        copy, frame = self.take(slice(None)), self.frame.copy(deep=False)
        for name, values in columns.items():
            frame[name] = values
        copy.frame, copy.imputed = frame, {name: int(self.absent(name).sum()) for name in columns}
        copy._read = {name: x for name, x in self._read.items() if name not in columns}
        return copy

    @property
    def is_frame(self) -> bool:
        """Whether it has all the frame's rows, in their own order."""
        return len(self) == len(self.frame) and np.array_equal(self.rows, np.arange(len(self)))

    def whole(self) -> Cohort:
        """The cohort of all the frame's rows, in their own order."""
        everyone = self.take(slice(None))
        everyone.rows = np.arange(len(self.index))
        return everyone

    def attach(self, column: str, values: Any) -> Hashable:
        """A column's name as it is, or a name under which one value per row of the frame can be read.

        A Series goes by its index.
        """
        if np.ndim(values) == 0:
            return values
        if np.ndim(values) != 1 or len(values) != len(self.frame):
            raise InputError(
                f"{column!r} has shape {np.shape(values)}, but the {self.name} has {len(self.frame):,} "
                "rows. Give one value per row."
            )
        if isinstance(values, pd.Series) and not values.index.equals(index := self.frame.index):
            # A Series numbered 0, 1, 2, ... may be in the order of the rows. With a shuffled index, nobody can tell.
            by_label = index.is_unique and index.isin(values.index).all()
            if by_label == values.index.equals(pd.RangeIndex(len(index))):
                raise InputError(
                    f"The index of {column!r} is not that of the {self.name}. If its values are in the order of the "
                    "rows, pass .to_numpy(). If they go by its index, make it a column of the data frame."
                )
            values = values.reindex(index) if by_label else values
        name = _Given(column)
        self._read[name] = _in_memory(
            pd.Series(values if isinstance(values, pd.Series) else np.asarray(values))
        ).array.copy()
        return name

    def column(self, column: Hashable) -> pd.Series:
        """The values as they are, missing ones too, numbered from 0."""
        return plain_types(pd.Series(self._array(column).take(self.rows), copy=False))

    def is_numeric(self, column: Hashable) -> bool:
        """Whether the column is stored as numbers or as booleans."""
        return self._array(column).dtype.kind in "biuf"

    def is_logical(self, column: Hashable) -> bool:
        """Whether the column holds True and False."""
        values = self._array(column) if self.is_numeric(column) else self.column(column)
        return values.dtype.kind == "b"

    def keep(self, column: Hashable) -> None:
        """Read a column now, for use later."""
        self._array(column)

    def _plain(self, column: Hashable) -> np.ndarray | None:
        """The values of the commonest kinds of column, without pandas's cost: NumPy's numbers, all of them finite."""
        stored = self._array(column)
        if type(stored) is not NumpyExtensionArray or (values := np.asarray(stored)).dtype.char not in _PLAIN:
            return None
        values = values.take(self.rows)
        return values if values.dtype.kind != "f" or np.isfinite(values).all() else None

    def _array(self, column: Hashable) -> ExtensionArray:
        if column not in self or column not in self._read:
            self._read[column] = self._copy(column)
            self.value_labels[column] = labels_of(self.frame, column) if self.frame.attrs else {}
        return self._read[column]

    def _copy(self, column: Hashable) -> ExtensionArray:
        if column not in self.names:
            names = {str(name).strip().casefold(): name for name in self.names}
            near = difflib.get_close_matches(str(column).casefold(), names, n=3, cutoff=0.5)
            hint = "The nearest names are" if near else "Its columns are"
            shown = listed([names[name] for name in near or names], most=12)
            raise InputError(f"The {self.name} has no column {column!r}. {hint} {shown}.")
        if (values := self.frame[column]).ndim > 1:
            raise InputError(f"The {self.name} has several columns named {column!r}. Rename all but one.")
        return _in_memory(values).array.copy()

    def has(self, column: Hashable) -> bool:
        """Whether the column is there, and not wholly empty."""
        return column in self and not self.absent(column).all()

    def absent(self, column: Hashable) -> np.ndarray:
        """Who lacks a value."""
        return np.asarray(self._array(column).take(self.rows).isna())

    def count_missing(self, columns: Sequence[Hashable]) -> None:
        """Add columns to ``missing_counts``, without keeping a copy of them."""
        self._missing.update({name: int(self.frame[name].array.isna().sum()) for name in columns})

    def missing_counts(self) -> dict[str, int]:
        """For each column that was read, how many of all the frame's rows lack a value.

        Values that came beside the frame are no column of it, and appear only if some are missing.
        """
        counts = self._missing | {name: int(values.isna().sum()) for name, values in self._read.items()}
        if self.given < len(self.index):  # of stacked copies, only this one counts
            counts = {name: int(self.absent(name).sum()) if name in self._read else 0 for name in counts}
        counts = {name: self.imputed.get(name, count) for name, count in counts.items()}
        return {str(name): count for name, count in counts.items() if count or not isinstance(name, _Given)}

    def complete(self, column: Hashable, needed: np.ndarray | bool = True) -> pd.Series:
        """The values, none of them missing where it is needed."""
        values = self.column(column)
        absent = values.isna().to_numpy() & needed
        if absent.any():
            drop = f", or leave them out and count them with {Option('missing', 'drop')}"
            remedy = "Fill them in" + (drop if self.can_drop else " or remove those rows")
            message = f"{self.locate(absent, column, 'is missing')} {remedy}."
            raise MissingValues(message, self.name, column, self.rows[absent])
        return values

    def values(self, column: Hashable, needed: np.ndarray | bool = True) -> np.ndarray | pd.Series:
        """``complete``, but plain numbers come as an array."""
        plain = self._plain(column)
        return self.complete(column, needed) if plain is None else plain

    def numbers(self, column: Hashable, needed: np.ndarray | bool = True) -> np.ndarray:
        """The values as finite numbers."""
        if (plain := self._plain(column)) is not None:
            return plain.astype(float, copy=False)
        values = self.complete(column, needed)
        if values.dtype.kind in "mMc":
            raise InputError(
                f"Column {column!r} of the {self.name} holds {values.dtype} values. Convert it to plain "
                "numbers, such as years since entry."
            )
        numeric = values if values.dtype.kind in "biuf" else values.astype(object)
        numbers = pd.to_numeric(numeric, errors="coerce").to_numpy(float, na_value=np.nan)
        wrong = ~np.isfinite(numbers) & needed
        if wrong.any():
            # One "<1%" keeps a whole column of 12% or 0,5 from being read as numbers, so it takes the blame.
            stray = wrong & ~values.astype(str).str.fullmatch(r"[-+−]?\d[\d.,'’\s]*%?").to_numpy(bool)
            wrong = stray if stray.any() else wrong
            cause = f"is not a finite number ({listed(values[wrong].unique(), 3)})"
            self.refuse(wrong, column, cause, "Correct those values.")
        return numbers

    def not_negative(self, column: Hashable, needed: np.ndarray | bool = True) -> np.ndarray:
        """The values as times or weights."""
        numbers = self.numbers(column, needed)
        self.refuse(numbers < 0, column, "is negative", "Correct those values.")
        return numbers

    def probabilities(self, column: Hashable) -> np.ndarray:
        """The values as numbers from 0 to 1."""
        numbers = self.not_negative(column)
        remedy = "A probability lies between 0 and 1."
        if numbers.max() <= 100:
            remedy += " These look like percentages: if they are, divide the column by 100."
        self.refuse(numbers > 1, column, "is above 1", remedy)
        return numbers

    def locate(self, wrong: np.ndarray, column: Hashable, cause: str) -> str:
        """A sentence that says where something is wrong, with the labels of the first rows."""
        rows = np.sort(self.rows[wrong])
        first = f"{'row' if len(rows) == 1 else 'rows'} {listed(self.index[rows[:6]])}"
        return f"Column {column!r} of the {self.name} {cause} in {row_count(len(rows))} ({first})."

    def refuse(self, wrong: np.ndarray, column: Hashable, cause: str, remedy: str) -> None:
        """Raise an ``InputError`` if any row is wrong."""
        if wrong.any():
            raise InputError(f"{self.locate(wrong, column, cause)} {remedy}")
