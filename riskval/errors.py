"""The error that bad input raises, and the wording that messages share."""

from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """Bad input. The message names the column, the first rows at fault and the remedy."""


def listed(values: Iterable[Any], most: int = 5) -> str:
    """The first few values, for a message."""
    shown = [repr(str(value)) if isinstance(value, str) else str(value) for value in values]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def row_count(count: int) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return "1 row" if count == 1 else f"{count:,} rows"
