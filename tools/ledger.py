"""Set the chapters' records against the published values, and write the ledger's page."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from riskval.book import number
from riskval.book.ledger import Row
from riskval.book.tables import to_html
from tools import sources

CHECKED = ["exact", "within Monte Carlo error", "synthetic and tuned"]
STATUSES = [*CHECKED, "synthetic and not tuned", "not reproducible"]
LONGEST_OPEN_TABLE = 6
SECTIONS = {
    "Table": "Chen's tables",
    "Figure": "Chen's figures",
    "Eq": "Chen's formulas",
    "": "Other results in Chen",
    "Slide": "Pfeiffer's slides",
}

Records = dict[tuple[str, str], float | None]
"""Our values, by chapter and row id."""


def anchor(source: str) -> str:
    """The label of a source item: ledger-table-4-9 for "Table 4.9"."""
    return "ledger-" + re.sub(r"[^a-z0-9]+", "-", source.lower()).strip("-")


def faults(rows: list[Row], records: Records, check_tolerances: bool) -> Iterator[str]:
    """Rows that are malformed, were never recorded by their chapter, or left their tolerance."""
    chapters = {Path(page).name for page in sources.contents()}
    copies = Counter(row.id for row in rows)
    for row in rows:
        ours = records.get((row.chapter, row.id))
        if copies[row.id] > 1:
            yield f"{row.id}: the id is used more than once."
        elif row.status not in STATUSES:
            yield f"{row.id}: the status must be one of: {'; '.join(STATUSES)}."
        elif row.chapter not in chapters:
            yield f"{row.id}: the book has no chapter {row.chapter!r}."
        elif not re.fullmatch(r"(-?[\d.]+(e-?\d+)?)?;([\d.]+(e-?\d+)?%?)?", f"{row.published};{row.tolerance}"):
            yield f"{row.id}: the value must be a plain number, and the tolerance a number or a percentage."
        elif row.status in CHECKED and row.published and not row.tolerance:
            yield f"{row.id}: a value that is {row.status} needs a tolerance."
        elif row.status == "not reproducible":
            if not row.note:
                yield f"{row.id}: the note must say why it is not reproducible."
        elif (row.chapter, row.id) not in records or (row.published and ours is None):
            yield f"{row.id}: {row.chapter} never recorded it."
        elif check_tolerances and ours is not None and not _is_within(row, ours):
            yield f"{row.id}: ours is {ours:.6g}, more than {row.tolerance} from {row.published}."


def _is_within(row: Row, ours: float) -> bool:
    if not (row.published and row.tolerance):
        return True
    published, allowed = float(row.published), float(row.tolerance.removesuffix("%"))
    if row.tolerance.endswith("%"):
        allowed *= abs(published) / 100
    # The slack keeps a difference of exactly the tolerance from failing on binary rounding.
    return abs(ours - published) <= allowed + 1e-12


def page(rows: list[Row], records: Records) -> str:
    """The ledger as MyST: a count by status, then one entry for each source item."""
    if not rows:
        return ""
    counts = Counter(row.status for row in rows)
    summary = pd.DataFrame({"Status": STATUSES, "Rows": [counts[status] for status in STATUSES]})
    blocks = [_table(summary)]
    items = defaultdict(list)
    for row in rows:
        items[row.source].append(row)
    for prefix, heading in SECTIONS.items():
        if names := sorted((name for name in items if _section(name) == prefix), key=_natural_order):
            blocks += [f"## {heading}", *(_entry(name, items[name], records) for name in names)]
    return "\n\n".join(blocks) + "\n"


def _section(source: str) -> str:
    return next((prefix for prefix in SECTIONS if prefix and source.startswith(prefix)), "")


def _natural_order(source: str) -> list[str]:
    return [part.zfill(4) for part in re.split(r"(\d+)", source)]


def _entry(source: str, rows: list[Row], records: Records) -> str:
    chapters = ", ".join(f"[](#{sources.label(name)})" for name in dict.fromkeys(row.chapter for row in rows))
    blocks = [f"({anchor(source)})=\n### {source}"]
    statuses = Counter(row.status for row in rows)
    notes = list(dict.fromkeys(row.note for row in rows if row.note))
    if len(rows) == 1 and not rows[0].published and records.get((rows[0].chapter, rows[0].id)) is None:
        quantity = rows[0].quantity.removesuffix(".")
        return "\n\n".join([*blocks, f"{quantity}. Status: **{rows[0].status}**. See {chapters}.", *notes])

    status = "; ".join(f"**{name}**" + f" ({n})" * (len(statuses) > 1) for name, n in statuses.items())
    blocks.append(f"Status: {status}. See {chapters}.")
    frame = pd.DataFrame([_cells(row, records.get((row.chapter, row.id))) for row in rows])
    if len(statuses) > 1:
        frame["Status"] = [row.status for row in rows]
    if len({row.note for row in rows}) > 1:
        # A note that many rows share is printed once, under the table.
        frame["Note"] = [str(notes.index(row.note) + 1) if row.note else "" for row in rows]
        details = [_table(frame), "\n".join(f"{i}. {note}" for i, note in enumerate(notes, start=1))]
    else:
        blocks += notes
        details = [_table(frame)]
    if len(rows) > LONGEST_OPEN_TABLE:
        details = [f"````{{dropdown}} All {len(rows)} values", *details, "````"]
    return "\n\n".join(blocks + details)


def _cells(row: Row, ours: float | None) -> dict[str, str | None]:
    decimals = len(row.published.partition(".")[2]) if row.published else 2
    is_count = decimals == 0 and ours is not None and ours.is_integer()
    return {
        "Quantity": row.quantity,
        "Published": number(float(row.published), decimals) if row.published else None,
        "Ours": None if ours is None else number(ours, 0 if is_count else decimals + 1),
        "Tolerance": f"±{row.tolerance}" if row.tolerance else None,
    }


def _table(frame: pd.DataFrame) -> str:
    return f"~~~{{html-table}}\n{to_html(frame.dropna(axis='columns', how='all'))}\n~~~"
