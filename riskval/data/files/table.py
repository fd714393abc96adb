"""From a grid of cells to a typed table."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa

from riskval.core.errors import InputError
from riskval.data.files.cells import Cells
from riskval.data.files.layout import Grid
from riskval.data.files.spelling import key, log


@dataclass(frozen=True)
class Typing:
    """The arguments of ``read_table`` that bear on types. ``usual`` is the decimal mark that the separator suggests."""

    source: str
    wanted: list[str]
    codes: list[str]
    decimal: str | None
    usual: str | None

    def table(self, grid: Grid, chosen: list[int]) -> pd.DataFrame:
        """The chosen columns with numbers as numbers, and without blank rows, totals, and blank, nameless columns.

        The other columns still tell a blank row from a person, show the decimal mark, and mark a row of totals. They
        are read only if the chosen ones leave such a question open.
        """
        cells, others = _named(grid, chosen), [at for at in range(len(grid.names)) if at not in chosen]
        return self._typed(cells, cache(lambda: _named(grid, others) if others else cells.iloc[:, :0]))

    def _typed(self, cells: pd.DataFrame, others: Callable[[], pd.DataFrame]) -> pd.DataFrame:
        columns, other_columns = _columns(cells), cache(lambda: _columns(others()))
        blank = _blank(columns, len(cells))  # A row of NA is a person, and must be counted.
        if blank.any():
            blank[blank] = _blank(_columns(others()[blank]), blank.sum())

        def shown() -> set[str]:
            return {x.marks[0] for x in [*columns, *other_columns()] if x.is_numeric and len(x.marks) == 1}

        def frame_of(columns: list[Cells]) -> pd.DataFrame:
            values = [x.by_row(self._values(x, shown), ~blank) for x in columns]
            frame = pd.DataFrame(dict(enumerate(values)), cells.index[~blank], copy=False)
            frame.columns = [x.column.name for x in columns]
            return frame

        frame = frame_of(columns)
        if len(frame) > 2 and all(_sums(frame)) and _ends_in_totals(frame, frame_of(other_columns())):
            last = frame.index[-1]
            log.warning(f"{self.source}: left out row {last}, which holds the totals of the rows above it.")
            return self._typed(cells.drop(last), lambda: others().drop(last))
        return frame

    def _values(self, cells: Cells, shown: Callable[[], set[str]]) -> pa.Array:
        try:
            mark = cells.decimal_mark(self.decimal, shown, self.usual, self.source)
        except InputError:
            if cells.column.name in self.wanted or not self.wanted:
                raise
            mark = None
        return cells.values(mark, cells.column.name in self.codes)


def _named(grid: Grid, columns: list[int]) -> pd.DataFrame:
    return grid.cells(columns).set_axis([grid.names[at] for at in columns], axis=1)


def _columns(cells: pd.DataFrame) -> list[Cells]:
    return [x for x in (Cells(column) for _, column in cells.items()) if x.column.name or not x.blank.all()]


def _blank(columns: list[Cells], rows: int) -> np.ndarray:
    return np.all([np.ones(rows, bool), *(x.blank for x in columns)], axis=0)


def _ends_in_totals(*parts: pd.DataFrame) -> bool:
    """Whether the last row says so, and holds sums. The word "total" alone may be someone's kind of mastectomy."""
    says_so = any(key(x).startswith(("total", "sum")) for part in parts for x in part.iloc[-1])
    return says_so and set(chain(*map(_sums, parts))) == {True}


def _sums(frame: pd.DataFrame) -> Iterator[bool]:
    """For each column that ends in a positive number, whether that is the sum of those above it."""
    for x in (column.to_numpy() for _, column in frame.items() if column.dtype.kind in "if"):
        if x[-1] > 0:
            yield bool(np.isclose(np.nansum(x[:-1], dtype=float), x[-1], rtol=1e-3))
