"""From a column of cells in a text file or a workbook to numbers, labels and missing values."""

from collections.abc import Callable
from string import ascii_letters

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from riskval.core.errors import InputError, Option
from riskval.data.files.spelling import SPACES, log

SPECIAL_MISSING = [f".{letter}" for letter in ascii_letters + "_"]  # Stata's .a to .z, and SAS's .A to .Z and ._
MISSING = pa.array(["", ".", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", *SPECIAL_MISSING])
SPREADSHEET_ERROR = r"^#(?:N/[ABD]|NV|GETTING_DATA|[¡¿]?\p{Lu}[\p{Lu}/0]+[!?])$"  # Excel translates them.
GROUPING = " '’\u00a0\u202f"
NUMBER = {  # with each decimal mark, and perhaps with thousands marked, an exponent or a percent sign
    mark: rf"^[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{GROUPING}]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
    r"(?:[eE][-+]?\d+|[ \x{a0}]?%)?$"
    for mark, other in (".,", ",.")
}
EITHER_NUMBER = "|".join(NUMBER.values())


class Cells:
    """A column's distinct values (``text``), the numbers ``written`` among them, and the ``marks`` that fit those."""

    def __init__(self, column: pd.Series) -> None:
        codes, distinct = _distinct(column)
        self.column, self.codes, self.text, self.blank = column, codes, _as_text(distinct), np.zeros(len(column), bool)
        self.doubles = _doubles(self.text)
        if self.doubles is None:  # Otherwise there is nothing to clean.
            text = pc.utf8_trim(self.text, SPACES)
            self.text, self.blank = _cleaned(text), pc.equal(text, "").to_numpy(False)[codes]
            self.doubles = _doubles(self.text)
        is_plain = self.doubles is not None
        numeric = pc.is_finite(self.doubles) if is_plain else pc.match_substring_regex(self.text, EITHER_NUMBER)
        self.is_numeric = pc.all(numeric, min_count=0).as_py()
        # Among many numbers, let a later message point at the one "<1%", and not at every 12% or 0,5.
        self.written = pc.and_(numeric, self.is_numeric or pc.sum(numeric).as_py() > max(10, len(self.text) / 2))
        if column.dtype == object:  # What a workbook stores as a number needs no decimal mark.
            self.written = pc.and_(self.written, np.array([isinstance(x, str) for x in distinct], bool))
        # Digits alone, as in an identifier, fit either mark.
        self.not_digits = self.text.filter(pc.and_not(self.written, pc.ascii_is_decimal(self.text)))
        self.marks = [x for x in NUMBER if (is_plain and x == ".") or _all_match(self.not_digits, NUMBER[x])]

    def first(self, which: pa.Array) -> str:
        """The first of some written numbers and its row, for a message. It is empty if there is none."""
        at = pc.index(pc.and_(self.written, which), True).as_py()
        return "" if at < 0 else f"{self.text[at].as_py()!r} in row {self.column.index[np.argmax(self.codes == at)]}"

    def decimal_mark(self, decimal: str | None, shown: Callable[[], set[str]], usual: str | None, source: str) -> str:
        """The column's decimal mark. ``shown`` gives the marks of the unambiguous columns."""
        column = f"Column {self.column.name!r}"
        if not self.marks:
            point, comma = (self.first(pc.invert(pc.match_substring_regex(self.text, NUMBER[mark]))) for mark in ",.")
            raise InputError(f"{column} mixes decimal points ({point}) and commas ({comma}). Use one throughout.")
        if len(self.marks) == 1 or _all_match(self.not_digits, "^[^.,]*$"):
            return self.marks[0]
        cell = self.first(pc.match_substring_regex(self.text, "[.,]"))
        mark, other = ".," if "." in cell else ",."
        if decimal or shown() == {mark} or (mark == usual and shown() != {other}):
            return decimal or mark
        if shown() == {other}:
            log.warning(f"{source}: {column} has {cell}, read as thousands, as the other columns imply.")
            return other
        remedy = f"Give the decimal mark with {Option('decimal')}."
        raise InputError(f"{column} has {cell}, where {mark!r} could mark decimals or thousands. {remedy}")

    def values(self, mark: str | None, is_code: bool = False) -> pa.Array:
        """The distinct values as numbers, booleans or text. Without a decimal mark, they stay as they are written."""
        text, doubles = self.text, self.doubles
        if mark == "," or (mark and doubles is None):
            text = pc.if_else(self.written, _plain(text, mark), text)
            doubles = text.cast("double") if self.is_numeric else None
        if not (mark and self.is_numeric):
            return pc.utf8_lower(text).cast("bool") if _all_match(text, "(?i)^(true|false)$") else text
        whole = _all_match(text, r"^-?\d{1,18}(\.0{0,15})?$")  # By way of floats, long identifiers would merge.
        numbers: pa.Array = text.cast(pa.decimal128(38)).cast("int64") if whole else doubles
        # A workbook's text cells are codes if numbers would spoil them: 007, or 250.1 beside 250.10.
        if self.column.dtype == object and pc.all(self.written).as_py():
            padded = self.first(pc.match_substring_regex(text, r"^0\d"))
            return self.text if padded or len(numbers.unique()) < len(self.text.unique()) else numbers
        return self.text if is_code and not whole and len(numbers.unique()) < len(self.text.unique()) else numbers

    def by_row(self, values: pa.Array, rows: np.ndarray) -> np.ndarray:
        """Some rows' values, with NaN where they are missing."""
        places = self.codes[rows]
        if values.null_count:
            valid = values.is_valid().to_numpy(False)
            places = np.where(valid, valid.cumsum() - 1, -1)[places]
        return pd.api.extensions.take(values.drop_null().to_numpy(False), places, allow_fill=True)


def _distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series | pd.Index]:
    """Each row's place among the distinct values, and those. With few repeats, hashing does not pay."""
    sample = column.iloc[::20]
    few_repeats = len(sample) > 100 and sample.nunique() > 0.8 * len(sample)
    return (np.arange(len(column)), column) if few_repeats else pd.factorize(column)


def _as_text(cells: pd.Series | pd.Index) -> pa.Array:
    text = pa.array(list(map(str, cells)) if cells.dtype == object else cells.array, pa.string())
    return pa.chunked_array(text).combine_chunks()


def _cleaned(text: pa.Array) -> pa.Array:
    """Null where it is missing. The cheap tests spare most columns the patterns."""
    if pc.any(pc.starts_with(text, '"')).as_py():  # A space before a quotation mark hides it from the parser.
        text = pc.replace_substring_regex(text, r'^"\s*(.*?)\s*"$', r"\1")
    if pc.any(pc.starts_with(text, "#")).as_py():
        text = pc.replace_substring_regex(text, SPREADSHEET_ERROR, "")
    if not pc.all(pc.string_is_ascii(text)).as_py():
        full_width = pc.match_substring_regex(text, r"^[-\d.,%０-９．，－％]+$")
        text = pc.if_else(full_width, pc.utf8_normalize(text, "NFKC"), text)
    return pc.if_else(pc.is_in(text, MISSING), None, text)


def _doubles(text: pa.Array) -> pa.Array | None:
    """The numbers, if all are finite and as a program writes them. That is far quicker to try than any pattern."""
    try:
        text[:100].cast("double")  # A cast goes on to the end after a failure, and failures are slow.
        doubles = text.cast("double")
    except pa.ArrowInvalid:
        return None
    return doubles if pc.all(pc.is_finite(doubles), min_count=0).as_py() else None


def _all_match(text: pa.Array, pattern: str) -> bool:
    """Whether every value fits a pattern. The first few settle most columns."""
    return all(pc.all(pc.match_substring_regex(x, pattern), min_count=0).as_py() for x in (text[:100], text[100:]))


def _plain(numbers: pa.Array, mark: str) -> pa.Array:
    """Numbers as a program writes them."""
    if mark == ",":
        numbers = pc.replace_substring(pc.replace_substring(numbers, ".", ""), ",", ".")
    if _doubles(numbers) is not None:
        return numbers
    numbers = pc.replace_substring_regex(numbers, f"[,{GROUPING}]", "")
    return pc.replace_substring(pc.replace_substring(numbers, "−", "-"), "%", "e-2")
