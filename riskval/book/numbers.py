"""Formatted numbers, and the way they get from a chapter's code into its prose."""

from numbers import Integral
from types import SimpleNamespace
from typing import Any

from riskval.book.notes import note

n = SimpleNamespace()
"""Everything glued so far. The prose says {eval}`book.n.NAME`, which JupyterLab and the build fill in."""


def number(value: Any, digits: int | str = 2) -> str:
    """Format a number with thousands separators and a true minus sign. Text stays as it is.

    `digits` is a number of decimals, which integers ignore, or a format such as ``".1%"``.
    """
    if isinstance(value, str):
        return value
    if isinstance(digits, int):
        digits = ",d" if isinstance(value, Integral) else f"z,.{digits}f"
    return format(value, digits).replace("-", "−").replace("inf", "∞")


def interval(estimate: float, lower: float, upper: float, digits: int | str = 2) -> str:
    """Format an estimate with its interval, as in "0.88 (0.79 to 0.99)"."""
    return f"{number(estimate, digits)} ({number(lower, digits)} to {number(upper, digits)})"


def glue(name: str, value: Any, digits: int | str = 2) -> None:
    """Make a value, formatted by `number`, available to the prose below as {eval}`book.n.NAME`."""
    if not name.isidentifier():
        raise ValueError(f"Cannot glue {name!r}: use letters, digits and underscores.")
    if value != value:
        raise ValueError(f"Cannot glue {name!r}: it is not a number.")
    text = number(value, digits)
    setattr(n, name, text)
    note("number", name=name, text=text)
