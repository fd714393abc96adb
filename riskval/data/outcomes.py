"""Outcomes and yes/no columns, however they are coded."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from riskval.core.chain import take
from riskval.core.errors import InputError, Option, listed
from riskval.data.cohort import Cohort

_WORDS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}


@dataclass(frozen=True)
class Outcomes:
    """What happened by the horizon.

    Attributes
    ----------
    cause
        0 for no event by then, 1 for the event, and more for a competing event.
    time, horizon
        The whole follow-up time, and the horizon. None and infinity for a binary outcome.
    ends_in_event
        Whose whole follow-up ends in an event of any kind, even after the horizon. None for a binary outcome.
    """

    cause: np.ndarray
    time: np.ndarray | None = None
    horizon: float = np.inf
    ends_in_event: np.ndarray | None = None

    def take(self, rows: np.ndarray | None) -> Outcomes:
        """The same for some of the people."""
        time, ends_in_event = (None if x is None else take(x, rows) for x in (self.time, self.ends_in_event))
        return Outcomes(take(self.cause, rows), time, self.horizon, ends_in_event)

    @cached_property
    def case(self) -> np.ndarray:
        """Who has had the event."""
        return self.cause == 1

    @cached_property
    def censored(self) -> np.ndarray:
        """Whose status at the horizon is unknown."""
        return np.zeros(len(self.cause), bool) if self.time is None else (self.cause == 0) & (self.time < self.horizon)

    @property
    def reaches_horizon(self) -> bool:
        """Whether anyone is followed to the horizon, to stand for those censored."""
        return self.time is None or not self.censored.any() or self.time.max() >= self.horizon


def label(value: Any) -> float | str:
    """One spelling for values that mean the same: 1, 1.0, "1", True and " Yes" are all 1."""
    text = str(value).strip().casefold()
    try:
        return _WORDS[text] if text in _WORDS else float(text)
    except ValueError:
        return text


class Coding:
    """The code and the label of each value of a column. Without value labels, a value is its own code and label."""

    def __init__(self, cohort: Cohort, column: Hashable, values: Iterable[Any]) -> None:
        self.cohort, self.column, self.values = cohort, column, list(values)
        self.labels = {label(code): text for code, text in cohort.value_labels.get(column, {}).items()}
        self._code = {str(text).casefold(): code for code, text in self.labels.items()}
        self.codes = [self._code_of(value) for value in self.values]

    def _code_of(self, value: Any) -> float | str:
        return self._code.get(value.casefold(), label(value)) if isinstance(value, str) else label(value)

    def with_label(self, name: Any) -> list[float | str]:
        """The codes that have a label."""
        return [code for code, text in self.labels.items() if label(text) == label(name)]

    def find(self, name: Any) -> float | str:
        """The code that a caller means by a code or a label."""
        by_label = self.with_label(name)
        is_word = isinstance(name, bool | np.bool_) or str(name).strip().casefold() in _WORDS
        if not is_word and label(name) in self.codes and by_label and label(name) not in by_label:
            raise InputError(
                f"Column {self.column!r} of the {self.cohort.name} holds {self}, so {name} could be a code or a label. "
                "Give a code or a label that names only one value, or recode the column."
            )
        return by_label[0] if by_label else label(name)

    def yes_and_no(self) -> tuple[float | str | None, float | str | None]:
        """Their codes: 1 and 0, unless the labels say otherwise, as with 1 for "No" and 2 for "Yes"."""
        yes, no = self.with_label(1), self.with_label(0)
        if yes in ([], [1.0]) and no in ([], [0.0]):
            return 1.0, 0.0
        return next(iter(yes), None), next(iter(no), None)

    def __str__(self) -> str:
        shown = [
            f"{listed([code]).removesuffix('.0')} ({self.labels[code]!r})" if code in self.labels else listed([value])
            for code, value in zip(self.codes, self.values, strict=True)
        ]
        return ", ".join(shown[:5]) + (", ..." if len(shown) > 5 else "")


def causes(
    cohort: Cohort,
    column: Hashable,
    event: Any = None,
    competing: Sequence[Any] = (),
    needed: np.ndarray | bool = True,
) -> np.ndarray:
    """The outcome as 0 (no event, or not needed and empty), 1 (the event) and 2, 3, ... (competing)."""
    rows, values = pd.factorize(cohort.values(column, needed))
    coding = Coding(cohort, column, values)
    yes, no = coding.yes_and_no()
    named = [yes if event is None else coding.find(event), *map(coding.find, competing)]
    if len(set(named)) < len(named):
        raise InputError(f"The event and the competing events of {column!r} must all be different values.")
    seen = range(len(values)) if np.all(needed) else pd.unique(rows[np.broadcast_to(needed, len(rows))])
    others = {coding.codes[at] for at in seen} - set(named)
    if (event is None and others - {no}) or len(others) > 1:
        raise InputError(
            f"Column {column!r} of the {cohort.name} holds {coding}. One value must be the event and "
            f"one its absence. Name the event with {Option('event')}. With follow-up times, list other events "
            f"in {Option('competing')}; without them, recode the column to two values."
        )
    cause = [named.index(code) + 1 if code in named else 0 for code in coding.codes]
    return np.array([*cause, 0], dtype=np.int8).take(rows)


def refuse_different_codings(column: Hashable, event: Any, cohorts: Sequence[Cohort]) -> None:
    """With 0/1 in one cohort and 1/2 in the other, ``event=1`` would swap one cohort's cases and controls.

    So would a code whose label belongs to another code in the other cohort.
    """
    first, second = codings = [Coding(x, column, pd.unique(x.take(~x.absent(column)).values(column))) for x in cohorts]
    code, other_code = (x.yes_and_no()[0] if event is None else x.find(event) for x in codings)
    swapped = any(
        at in x.labels and y.with_label(x.labels[at]) not in ([], [other_at])
        for x, at, y, other_at in ((first, code, second, other_code), (second, other_code, first, code))
    )
    rest, other_rest = ({x for x in coding.codes if isinstance(x, float)} - {code} for coding in codings)
    by_code = event is not None and code == other_code == label(event) and not all(x.with_label(event) for x in codings)
    if swapped or (by_code and rest and other_rest and not rest & other_rest):
        holds = [f"{coding} in the {coding.cohort.name}" for coding in codings]
        by_label = ", or name the event by its label" if first.labels and second.labels else ""
        raise InputError(f"Column {column!r} holds {' but '.join(holds)}. Code it the same way in both{by_label}.")


def indicator(cohort: Cohort, column: Hashable) -> np.ndarray:
    """A yes/no column as booleans."""
    rows, values = pd.factorize(cohort.values(column))
    coding = Coding(cohort, column, values)
    yes, no = (np.array([code == answer for code in coding.codes]).take(rows) for answer in coding.yes_and_no())
    cause = f"is neither yes nor no (it holds {coding})"
    cohort.refuse(~(yes | no), column, cause, "Code it as 1/0, True/False or yes/no.")
    return yes


def stages_passed(cohort: Cohort, columns: Sequence[Hashable]) -> list[np.ndarray]:
    """Who passed each stage of verification. A stage's column may be empty for those who never reached it."""
    passed = [indicator(cohort, columns[0])]
    for before, column in pairwise(columns):
        reached, now = passed[-1], np.zeros(len(cohort), bool)
        filled = cohort.complete(column, reached).notna().to_numpy()
        now[filled] = indicator(cohort.take(filled), column)
        remedy = f"Give the stages in order, and count everyone who had {column!r} as having passed {before!r}."
        cohort.refuse(now & ~reached, column, f"says yes where {before!r} says no", remedy)
        passed.append(now)
    return passed
