"""Who in the training cohort has no counterpart in the validation cohort."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import exp, floor, lgamma, log10
from typing import Any

import numpy as np
import pandas as pd

from riskval.core.errors import InputError, joined, listed
from riskval.core.notes import Description, Note
from riskval.data.cohort import Cohort
from riskval.data.covariates import Covariate

SHARE = 0.02
"""A gap holds more than this share of the training cohort."""

P_VALUE = 0.001
"""And chance explains it less often than this."""

FEWEST = 5
"""A limit that fewer people share could point to one of them."""


@dataclass(frozen=True)
class Gap:
    """Training rows in a category that the validation cohort lacks, or beyond one end of its range.

    Attributes
    ----------
    variable
        The column.
    relation, limit
        Such as ``"above"`` and 4, or ``"="`` and a category.
    rows
        Which training rows are in it.
    share
        Their share of the training cohort, under its sampling weights.
    bracket
        Round numbers on either side of the limit, if it is the value of very few people.
    """

    variable: str
    relation: str
    limit: Any
    rows: np.ndarray
    share: float
    bracket: tuple[float, float] | None = None

    @property
    def description(self) -> str:
        """Such as ``"psa above 4"``."""
        limit = (
            format(self.limit, ".12g" if self.limit % 1 == 0 else "g") if isinstance(self.limit, float) else self.limit
        )
        return f"{self.variable} {self.relation} {limit}"

    @property
    def shareable(self) -> str:
        """The description for a file that is shared. A rounded limit would be false, so a rare one is bracketed."""
        if self.bracket:
            relation = "at one value" if self.relation == "=" else f"{self.relation} a limit that lies"
            return f"{self.variable} {relation} between {self.bracket[0]:.12g} and {self.bracket[1]:.12g}"
        return f"{self.variable} {self.relation} {format(self.limit, '.12g' if isinstance(self.limit, float) else '')}"


class Gaps(list[Gap]):
    """Several gaps, as a note words them."""

    @property
    def shareable(self) -> str:
        """The same words, without any one person's value."""
        return "; ".join(f"{gap.shareable} ({gap.rows.sum():,} people)" for gap in self)

    def __str__(self) -> str:
        return "; ".join(f"{gap.description} ({gap.rows.sum():,} people)" for gap in self)


class Overlap:
    """A training cohort with the sampling ``weight`` of each row, its ``gaps``, and which rows are ``outside`` in one.

    With ``restrict``, the analysis leaves those rows out. Each of the ``columns`` has the validation rows first.
    """

    def __init__(
        self, columns: Iterable[tuple[str, Covariate]], training: Cohort, weight: np.ndarray, restrict: bool
    ) -> None:
        self.training, self.weight, self.restrict = training, weight, restrict
        self.gaps = Gaps(gap for name, x in columns for gap in _gaps_of(name, x, len(x) - len(training), weight))
        self.outside = np.any([np.zeros(len(training), bool), *(gap.rows for gap in self.gaps)], axis=0)
        if restrict and self.outside.all():
            raise InputError(
                f"Nobody in the training cohort is left without {listed(gap.description for gap in self.gaps)}, "
                "which the validation cohort lacks. No weighting can bridge that."
            )

    @property
    def common_part(self) -> Cohort:
        """The rows that the weights refer to."""
        return self.training.take(~self.outside) if self.restrict else self.training

    def describe(self) -> Description:
        """Who has no counterpart, and what became of them."""
        if not self.gaps:
            return Description()
        who = f"{self.outside.sum():,} of the {len(self.outside):,} people in the training cohort"
        if self.restrict:
            fate = "we left them out"
            wording = (
                "Left out {who} ({share:.1%}), because the validation cohort has nobody with {gaps}. The weights and "
                "the training values refer to the rest."
            )
        else:
            fate = "we kept them, so the weights extrapolate"
            wording = (
                "Overlap is ignored: no weight can stand for {who} ({share:.1%}), as the validation cohort has nobody "
                "with {gaps}."
            )
        variables = joined(dict.fromkeys(gap.variable for gap in self.gaps), "or")
        methods = f"In all, {who} had values of {variables} that the validation cohort lacked; {fate}."
        note = Note("left out", wording, who=who, share=self.outside.mean(), gaps=self.gaps)
        return Description(methods=[methods], notes=[note])


def find_gaps(values: Mapping[str, Covariate], n_validation: int, training_weight: np.ndarray) -> Gaps:
    """The gaps of each variable. ``values`` has the validation rows first, and then the training rows."""
    return Gaps(gap for name, x in values.items() for gap in _gaps_of(name, x, n_validation, training_weight))


def _gaps_of(variable: str, column: Covariate, n_validation: int, training_weight: np.ndarray) -> list[Gap]:
    validation, training = column[:n_validation], column[n_validation:]
    regions = [
        Gap(variable, relation, limit, rows, training_weight[rows].sum() / training_weight.sum(), bracket)
        for relation, limit, rows, bracket in _beyond(validation, training)
    ]
    if sum(np.count_nonzero(region.rows) for region in regions) == len(training):
        raise InputError(
            f"{variable!r} separates the cohorts completely: everyone in the training cohort has "
            f"{listed((region.description for region in regions), 3)}, and nobody in the validation "
            "cohort does. No weighting can bridge that. Take it out of the selection model."
        )
    return [x for x in regions if x.share > SHARE and _by_chance(x.rows.sum(), len(training), len(column)) < P_VALUE]


def _beyond(validation: Covariate, training: Covariate) -> Iterator[tuple[str, Any, np.ndarray, Any]]:
    if isinstance(validation, pd.Categorical) and isinstance(training, pd.Categorical):
        for code in np.setdiff1d(pd.unique(training.codes), pd.unique(validation.codes)):
            yield "=", str(training.categories[code]), training.codes == code, None
        return
    values, low, high = training, validation.min(), validation.max()
    slack = 1e-6 * max(high - low, 1e-3 * abs(high))  # a limit stored in single precision is the same limit
    for relation, limit, rows in ("below", low, values < low - slack), ("above", high, values > high + slack):
        if rows.any() and np.ptp(values[rows]) == 0:
            yield "=", values[rows][0], rows, _bracket(values[rows][0], values)
        elif rows.any():
            yield relation, limit, rows, _bracket(limit, validation)


def _bracket(limit: float, values: np.ndarray) -> tuple[float, float] | None:
    """Round numbers around one of some values, about a tenth of their range apart; or None if enough people have it."""
    if (values == limit).sum() >= FEWEST:
        return None
    tenth = (np.ptp(values) or abs(limit) or 1) / 10
    if (values == values.round()).all():
        tenth = max(tenth, 5)  # closer whole numbers would give the value away
    power = 10.0 ** floor(log10(tenth))
    step = power * max(x for x in (1, 2, 5) if x == 1 or x * power <= tenth)
    return floor(limit / step) * step, (floor(limit / step) + 1) * step


def _by_chance(inside: int, n_training: int, n_all: int) -> float:
    """The hypergeometric chance that so many people, drawn from both cohorts, all come from training."""
    return exp(
        lgamma(n_training + 1) - lgamma(n_training - inside + 1) - lgamma(n_all + 1) + lgamma(n_all - inside + 1)
    )
