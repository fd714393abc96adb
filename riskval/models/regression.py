"""What the logistic and the Cox risk model share: a table of terms, its checks, and a search's result."""

import os
import warnings
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from riskval.core.errors import InputError, listed
from riskval.core.notes import Coefficients
from riskval.data.design import Design
from riskval.data.flexible import Flexible
from riskval.models.equations import Equation
from riskval.models.origin import Origin
from riskval.solvers.search import Move

_HEADINGS = {"odds_ratio": "odds ratio", "hazard_ratio": "hazard ratio", "lower": "95% from", "upper": "to"}


@dataclass(frozen=True, repr=False, eq=False)
class Regression:
    """A fitted risk model.

    Attributes
    ----------
    origin
        How it was fitted, and a checksum of the rows, by which ``validate`` knows its training cohort.
    n, events
        The rows and the events that it was fitted on.
    """

    _design: Design
    origin: Origin
    _terms: Coefficients
    _path: list[Move]
    n: int
    events: int
    only_reads = True  # so it needs no copy of a frame to predict from

    @cached_property
    def table(self) -> pd.DataFrame:
        """By term: the coefficient, its standard error, the ratio with its 95% Wald interval, and the p-value.

        After a search, these take no account of the search.
        """
        return self._terms.table()

    @cached_property
    def search_path(self) -> pd.DataFrame:
        """The ``move``, ``deviance`` and ``bic`` of each step of a ``Stepwise`` search; empty without one."""
        rows = [(step.name, step.deviance, step.bic) for step in self._path]
        return pd.DataFrame(rows, columns=["move", "deviance", "bic"]).rename_axis("step")

    def _coefficients(self) -> dict[str, float]:
        """With 0 for those that the data leave open."""
        values = self._terms.values
        return dict(zip(self._terms.names, np.where(np.isnan(values), 0, values).tolist(), strict=True))

    @property
    def formula(self) -> str | Flexible:
        """The terms, as given or as chosen by the search."""
        return self._design.flexible or self._design.formula.text

    @property
    def predictor_columns(self) -> list[str]:
        """The columns that it needs to predict."""
        return list(self._design.formula.variables)

    @property
    def params(self) -> pd.Series:
        """The log odds ratios or log hazard ratios, by term."""
        return self.table["coefficient"].copy()

    @property
    def equation(self) -> Equation:
        """All that it needs to predict."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write its equation to a model file, which :func:`riskval.load_model` reads.

        It holds no participant's row. But knots are values that people had, and a Cox model's baseline hazard lists
        the time or the age of every event. Round those before the fit, if the file is to be public.
        """
        return self.equation.save(path)

    def _describe(self, title: str) -> str:
        lines = [f"{title}: {self.events:,} events in {self.n:,} rows"]
        if len(self.search_path):
            lines.append(f"Search by BIC: {', '.join(self.search_path['move'][1:]) or 'no term moved'}")
        if len(self.table):
            shown = self.table.rename(columns=_HEADINGS).rename_axis(None)
            p_value = {"p": lambda p: "<0.001" if p < 0.001 else f"{p:.3f}"}
            lines.append(shown.to_string(float_format="{:#.3g}".format, formatters=p_value, na_rep="-"))
        return "\n".join(lines)


def check_terms(terms: Coefficients, converged: bool, searched: bool) -> None:
    """Refuse a fit that failed or has collinear terms, and warn of infinite coefficients.

    A collinear term has no coefficient, and an infinite one has no standard error.
    """
    if not converged:
        raise InputError(
            "The model did not converge. Its terms may predict the outcome perfectly: use fewer, and check "
            "that none is measured after the outcome."
        )
    collinear = np.isnan(terms.values)
    # A search may choose an interaction that has an empty cell, which is no slip of the caller's.
    refused = [term for term in compress(terms.names, collinear) if not (searched and ":" in term)]
    if refused:
        raise InputError(
            f"The data do not determine the coefficient of {listed(refused)}: it is constant, or collinear "
            "with the terms before it. Take it out of the formula, or merge categories."
        )
    if infinite := list(compress(terms.names, np.isnan(terms.se) & ~collinear)):
        warnings.warn(
            f"The coefficient of {listed(infinite)} is infinite, so some risks will be 0 or 1. A category "
            "may have no events, or only events: merge it with another.",
            stacklevel=3,
        )
