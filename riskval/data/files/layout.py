"""Where the table is in a text file or a workbook. Cells come back as written, indexed by their row's number."""

import csv
import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from python_calamine import CalamineWorkbook, CellError

from riskval.core.errors import InputError, Option, listed, on_command_line
from riskval.data.files.spelling import SPACES, key, spelt

ENCODINGS = ["UTF-8", "UTF-16", "windows-1252"]
HEAD = 100  # The header is among this many rows.


class Grid(NamedTuple):
    """A table's ``names``, and a function that gives the ``cells`` of the columns at some positions."""

    names: list[str]
    cells: Callable[[Sequence[int]], pd.DataFrame]


class Header(NamedTuple):
    """A row that may be the header. The greatest is the likeliest."""

    named: int
    as_wide_as_next: bool
    words: int
    height: int


def _header(rows: list[list[Any]], wanted: list[str]) -> Header:
    """The row with the most of the named columns; among equals, the first that has the most words."""
    keys = set(map(key, wanted))
    filled = [(at, row) for at, cells in enumerate(rows) if any(row := list(map(key, cells)))]
    found = [
        Header(len(keys & set(row)), len(row) == len(below), sum(x[:1].isalpha() for x in row), -at)
        for (at, row), (_, below) in zip(filled, [*filled[1:], *filled[-1:]], strict=True)
    ]
    return max(found, default=Header(-1, False, 0, 0))


def read_text(path: Path, wanted: list[str], encoding: str | None) -> tuple[Grid, str]:
    """The cells of a delimited file, and its separator."""
    text = _as_utf8(pa.input_stream(path, "gzip" if path.suffix.lower() == ".gz" else None).read_buffer(), encoding)
    head = text[: 1 << 20].to_pybytes().decode(errors="ignore")  # The cut may fall inside a character.
    heads = {separator: _records(head, separator) for separator in ",;\t|"}
    headers = {separator: _header(rows, wanted) for separator, rows in heads.items()}
    separator = max(headers, key=headers.__getitem__)
    if (header := headers[separator]).named < 0:
        raise InputError("It is empty.")
    names, *rows = heads[separator][-header.height :]
    first = next((row for row in rows if any(map(key, row))), names)
    if len(first) == len(names) + 1 and first[-1] and f'"{names[0]}"' in head and f'\n"{first[0]}"' in head:
        names = ["", *names]  # R's write.table has no name for its row names.
    # A separator at the end of the header alone, or of every other row, is harmless.
    width = len(names) if any(map(key, [*names[len(first) :], *first[len(names) :]])) else len(first)
    cells = partial(_cells, text, separator, width, 1 - header.height)
    for _, column in cells(range(len(names), width)).items() if width > len(names) else ():
        if (filled := column.str.strip() != "").any():
            raise _ragged(filled.idxmax(), width, len(names), separator)
    return Grid(spelt(names[:width], wanted), cells), separator


def _as_utf8(raw: pa.Buffer, encoding: str | None) -> pa.Buffer:
    if not encoding and np.frombuffer(raw, np.uint8).max(initial=0) < 128:  # ASCII is UTF-8 already.
        return raw
    from charset_normalizer import from_bytes

    choices: dict[str, Any] = {"cp_isolation": ENCODINGS, "threshold": np.inf, "preemptive_behaviour": False}
    # Nearly any bytes are Windows text, so that reading comes last, however natural it looks.
    readings = [str(raw, encoding)] if encoding else sorted(from_bytes(bytes(raw), **choices), key=_is_windows)
    if not readings:
        raise InputError(f"It is not text in {' or '.join(ENCODINGS)}. Name its encoding with {Option('encoding')}.")
    return pa.py_buffer(str(readings[0]).removeprefix("\ufeff").encode())


def _is_windows(reading: Any) -> bool:
    return reading.encoding == "cp1252"


def _records(head: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # Under the wrong separator, a whole row may be one overlong cell.
        rows.extend(islice(csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True), HEAD))
    return rows


def _cells(text: pa.Buffer, separator: str, width: int, header_row: int, columns: Sequence[int]) -> pd.DataFrame:
    """Some of the columns. The rows are checked at their full width."""
    uneven: list[pyarrow.csv.InvalidRow] = []

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    names, chosen = list(map(str, range(width))), list(map(str, columns))
    parsing = pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False)
    parsing.invalid_row_handler = set_aside
    reading = pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24)
    as_text = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), include_columns=chosen)
    table = pyarrow.csv.read_csv(pa.BufferReader(text), reading, parsing, as_text)
    for row in uneven:
        if row.number > header_row and row.text.strip(SPACES + separator + "`"):  # Markdown ends in backticks.
            raise _ragged(row.number, row.actual_columns, width, separator)
    numbers = 1 + np.delete(np.arange(len(table) + len(uneven)), [row.number - 1 for row in uneven])
    cells = table.to_pandas(types_mapper=pd.ArrowDtype).set_axis(numbers)[np.sum(numbers <= header_row) :]
    if _count(text[:-1], "\n") + 1 != len(numbers) + len(uneven) and _count(text, '"'):
        if len(columns) < width:  # The quotation mark may be in any column.
            return _cells(text, separator, width, header_row, range(width))[chosen]
        whole_row = rf"[\r\n](?:[^\r\n{separator}]*[{separator}]){{{min(width - 1, 999)}}}"
        for _, column in cells.items():
            if (hides := column.str.contains(whole_row)).any():
                raise InputError(f"A quotation mark in row {hides.idxmax()} is not closed, and hides the next rows.")
    return cells


def _count(text: pa.Buffer, character: str) -> int:
    blocks = np.array_split(np.frombuffer(text, np.uint8), 1 + len(text) // 2**18)  # Each stays in the cache.
    return sum(int(np.count_nonzero(block == ord(character))) for block in blocks)


def _ragged(row: object, cells: int, width: int, separator: str) -> InputError:
    remedy = "Complete the row, or delete it if it is a note."
    if cells > width:
        remedy = f"Put quotation marks around any value that holds {separator!r}."
    return InputError(f"Row {row} has {cells} cell{'s' * (cells != 1)}, but the table has {width} columns. {remedy}")


def read_workbook(path: Path, wanted: list[str], sheet: str | None) -> Grid:
    """The cells of the one sheet that has the named columns."""
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes()))
    sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
    heads = {name: x.to_python(skip_empty_area=False, nrows=HEAD) for name, x in sheets.items()}
    name = choose(heads, wanted, sheet, "sheet")
    above = -_header(heads[name], wanted).height
    rows = sheets[name].to_python(skip_empty_area=False, preserve_errors=True)[above:]
    header, *body = (list(map(_cell, row)) for row in rows)
    cells = pd.DataFrame(body, np.arange(len(body)) + above + 2, range(len(header)), object)
    return Grid(spelt(header, wanted), partial(cells.take, axis=1))


def _cell(cell: object) -> str | float:
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return int(cell) if cell % 1 == 0 else cell
    return "#N/A" if isinstance(cell, CellError) else str(cell)


def choose(heads: dict[str, Any], wanted: list[str], sheet: str | None, what: str) -> str:
    """Which of a file's tables is meant, given the first rows of each."""
    named = {name: _header(rows, wanted).named for name, rows in heads.items() if key(sheet or name) == key(name)}
    if sheet and not named:
        raise InputError(f"It has no {what} {sheet!r}. Its {what}s are {listed(heads, 12)}.")
    if (most := max(named.values(), default=-1)) < 0:
        raise InputError(f"It has no {what} with data.")
    # One name in a row is a data dictionary. Two may be a cohort, even if another table has more.
    name, *others = (name for name, count in named.items() if count >= min(most, 2))
    if others:
        raise InputError(
            f"The {what}s {listed([name, *others], 12)} could each be meant. Choose one with {Option('sheet')}"
            + (", or the like for another file, such as --training-sheet." if on_command_line.get() else ".")
        )
    return name
