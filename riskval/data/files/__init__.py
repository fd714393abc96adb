"""Read a cohort from a file, as people save them."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from riskval.core.errors import InputError, Option
from riskval.data.files.layout import read_text, read_workbook
from riskval.data.files.spelling import unify_labels
from riskval.data.files.stored import R_FILES, STORED, read_stored
from riskval.data.files.table import Typing

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(
    path: str | os.PathLike[str],
    columns: str | Iterable[str] = (),
    *,
    like: pd.DataFrame | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    exact_labels: bool = False,
    codes: Iterable[str] = (),
    others: bool | Callable[[str], bool] = True,
) -> pd.DataFrame:
    """Read a CSV or TSV file (gzipped too), a workbook, or a Parquet, Stata, SAS, SPSS or R file.

    In text files and workbooks, a title, empty rows, semicolons, decimal commas, percent signs and stray spaces make
    no difference. An empty cell, ``NA``, ``N/A``, ``NaN``, ``NULL``, ``.``, ``.a`` to ``.z`` and errors such as
    ``#N/A`` are missing. The other files keep their own types and missing values. There, a column of numbers becomes
    categories only if every value has a label, and ``attrs["value_labels"]`` lets an event be named by code or by
    label. The index is the row's number in the file, so that a later message points to the right place.

    Parameters
    ----------
    path
        The file. Its ending gives its kind, and an unknown ending means text.
    columns
        The columns that matter. They show which row is the header, what the separator is, and which sheet to
        read, and they take these spellings whatever their capitals in the file.
    like
        The other cohort, whose spelling of the labels, and whose choice of labels or codes, this one should take.
    sheet
        The sheet of a workbook, or the data frame in an R file, if several have those columns.
    encoding
        Such as ``"cp1250"``, for text that is not UTF-8, UTF-16 or Western European Windows.
    decimal
        ``"."`` or ``","``, if the file does not show whether 1,234 is about one or about a thousand.
    exact_labels
        In the named columns, ``Male`` and ``MALE`` are one label, and a logged note says so. Genotypes such as
        ``AA``, ``Aa`` and ``aa`` stay apart. With True, all labels that differ in capitals stay apart.
    codes
        Those of ``columns`` that name things, such as centres. They stay text if they hold both 1.1 and 1.10.
    others
        Whether to read the other columns of a text file or a workbook too, or a function that says so of each name.
        Leaving them out saves time and memory. If one of ``columns`` is not there, all are read, so that a later
        message can give the nearest names.

    Examples
    --------
    >>> import pathlib, tempfile, riskval
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "export.csv")
    ...     _ = path.write_text("Registry export\\n\\nRisk; Cancer\\n0,25;yes\\n0,5;NA\\n")
    ...     riskval.read_table(path, ["risk", "cancer"]).reset_index()
       row  risk cancer
    0    4  0.25    yes
    1    5  0.50    NaN
    """
    path, wanted = Path(path).expanduser(), list(dict.fromkeys([columns] if isinstance(columns, str) else columns))
    kind, codes = path.suffix.lower(), [codes] if isinstance(codes, str) else list(codes)
    if decimal not in (None, ".", ","):
        raise InputError(f'decimal is "." or ",", not {decimal!r}.')
    if sheet is not None and kind not in WORKBOOKS + R_FILES:
        raise InputError(f"{path} is not a workbook or an R file, so it has no sheet {sheet!r}.")
    try:
        path.stat()  # Each reader would word a wrong path in its own way.
        if kind in STORED:
            frame = read_stored(path, wanted, sheet, encoding, like)
        else:
            if kind in WORKBOOKS:
                grid, separator = read_workbook(path, wanted, sheet), None
            else:
                grid, separator = read_text(path, wanted, encoding)
            typing = Typing(str(path), wanted, codes, decimal, usual="." if separator == "," else None)
            frame = typing.table(grid, _chosen(grid.names, wanted, others))
            del grid
            pa.default_memory_pool().release_unused()  # NumPy cannot use what Arrow keeps from the file's text.
        if frame.empty:
            raise InputError("It has no rows of data.")
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # A damaged file can fail anywhere in the libraries.
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        hint = f" If it is sound, try {Option('encoding', 'cp1252')}." if kind in (".sas7bdat", ".xpt") else ""
        raise InputError(f"Cannot read {path}: {cause}.{hint}") from error
    for column in wanted:
        if not exact_labels and list(frame).count(column) == 1 and frame[column].dtype.kind == "O":
            other = like[column] if like is not None and list(like).count(column) == 1 else None
            frame[column] = unify_labels(frame[column], other, str(path))
    frame.index.name = "row"
    return frame


def _chosen(names: list[str], wanted: list[str], others: bool | Callable[[str], bool]) -> list[int]:
    if not wanted or not set(wanted) <= set(names):
        others = True
    return [at for at, name in enumerate(names) if name in wanted or (others(name) if callable(others) else others)]
