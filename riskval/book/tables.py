"""Rounded, escaped tables with a label and a caption."""

import re
from collections.abc import Hashable, Mapping
from html import escape
from itertools import groupby
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from riskval.book.notes import note, show_caption
from riskval.book.numbers import number

Digits = int | str | Mapping[Hashable, int | str]
MISSING = "–"


def table(
    frame: pd.DataFrame,
    label: str,
    caption: str,
    *,
    columns: Mapping[Hashable, str] | None = None,
    digits: Digits = 2,
) -> None:
    """Show a data frame as a table.

    `columns` picks, orders and renames columns. `digits` is as for `number`, or a dict of such by the
    frame's own column names. An index is shown unless it is unnamed integers. Text is escaped, but for
    ``$maths$`` and code between backticks.
    """
    markup = to_html(frame, columns, digits)
    show_caption(caption)
    note("table", {"text/html": f"<table>{markup}</table>"}, label=label, caption=caption, rows=markup)


def to_html(frame: pd.DataFrame, columns: Mapping[Hashable, str] | None = None, digits: Digits = 2) -> str:
    """The head and the body of an HTML table."""
    if columns:
        frame = frame[list(columns)]
    body = [
        [_text(value, digits.get(name, 2) if isinstance(digits, Mapping) else digits) for value in column]
        for name, column in frame.items()
    ]
    kinds = ["number" if all(map(_looks_numeric, texts)) else "words" for texts in body]
    is_counter = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    stub_names = [] if is_counter else list(frame.index.names)
    names = list(columns.values()) if columns else list(frame.columns)

    rows = []
    previous: tuple = ()
    for i, key in enumerate(map(_levels, frame.index)):
        # An outer level of the index is named once, where it changes.
        stubs = [
            "" if level < len(key) - 1 and key[: level + 1] == previous[: level + 1] else str(key[level])
            for level in range(len(stub_names))
        ]
        cells = [_cell("th", stub, "words") for stub in stubs]
        cells += [_cell("td", texts[i], kind) for texts, kind in zip(body, kinds, strict=True)]
        opening = '<tr class="group">' if len(stubs) > 1 and stubs[0] else "<tr>"
        rows.append(f"{opening}{''.join(cells)}</tr>")
        previous = key
    return f"<thead>{_head(stub_names, names, kinds)}</thead><tbody>{''.join(rows)}</tbody>"


def _head(stub_names: list, names: list, kinds: list[str]) -> str:
    keys = [_levels(name) for name in names]
    rows = []
    for level in range(1, len(keys[0])):
        spans = [(key[-1], len(list(run))) for key, run in groupby(key[:level] for key in keys)]
        rows.append(["<td></td>"] * len(stub_names) + [_cell("th", str(name), "span", size) for name, size in spans])
    rows.append(
        [_cell("th", str(name or ""), "words") for name in stub_names]
        + [_cell("th", str(key[-1]), kind) for key, kind in zip(keys, kinds, strict=True)]
    )
    return "".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)


def _levels(key: Any) -> tuple:
    return key if isinstance(key, tuple) else (key,)


def _text(value: Any, digits: int | str) -> str:
    if pd.isna(value):
        return MISSING
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    return number(value, digits) if isinstance(value, Real) else str(value)


def _looks_numeric(text: str) -> bool:
    return re.fullmatch(r"([\d\s.,%()\[\]+−–<>≤≥±∞/×-]|to)*", text) is not None


def _cell(tag: str, text: str, kind: str, span: int = 1) -> str:
    markup = re.sub(r"\$([^$]+)\$", r'<span class="math">\\(\1\\)</span>', escape(text))
    markup = re.sub(r"`([^`]+)`", r"<code>\1</code>", markup)
    # Inline, because JupyterLab does not load the book's style sheet.
    align = {"words": "left", "number": "right", "span": "center"}[kind]
    colspan = f' colspan="{span}"' if span > 1 else ""
    classes = f"{kind} long" if len(text) > 25 else kind
    return f'<{tag} class="{classes}" style="text-align:{align}"{colspan}>{markup}</{tag}>'
