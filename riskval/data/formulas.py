"""A formula's terms, as R would expand them, and the columns that they name."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate

import numpy as np
import pandas as pd

from riskval.core.errors import InputError
from riskval.data.codes import refuse_missing_codes
from riskval.data.cohort import Cohort
from riskval.data.covariates import Covariate, stacked
from riskval.data.expressions import COMPARISONS, FormulaError, Node, Parser
from riskval.data.limits import MAX_TERMS

Term = tuple[Node, ...]
"""The factors that a term multiplies. The intercept has none."""

_HINT = "A condition or a sum is written I(x > 0), a category C(x), and a spline rcs(x, 4)."


class Formula:
    """The right-hand side of a model, among a cohort's ``columns``. With ``pairs``, all two-way interactions too.

    Attributes
    ----------
    terms
        From the main effects up, and otherwise as written.
    variables
        The columns that it uses.
    categorical, kept
        Those that it wraps in ``C()`` or ``factor()``, and in ``keep()``.
    """

    def __init__(self, text: str, columns: Iterable[object] = (), pairs: bool = False) -> None:
        if not isinstance(text, str) or not text.strip():
            raise InputError(f'A model is a formula such as "age + sex", not {text!r}.')
        self.text = text
        self.kept: set[str] = set()
        with self.explained():
            terms = _expand(self._unwrapped(Parser(text.strip().removeprefix("~"), columns).whole()))
            self.terms = sorted(filter(None, _crossed(terms, terms) if pairs else terms), key=len)
        nodes = [node for term in self.terms for factor in term for node in factor.walk()]
        self.variables = list(dict.fromkeys(node.value for node in nodes if node.kind == "column"))
        wrapped = (
            node.parts[0] for node in nodes if node.kind == "call" and node.value in ("C", "factor", "as.factor")
        )
        self.categorical = {node.value for node in wrapped if node.kind == "column"}

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn what goes wrong into a message that quotes the formula."""
        try:
            yield
        except (FormulaError, RecursionError) as error:
            cause = "it is too long." if isinstance(error, RecursionError) else error
            hint = "Give only its right-hand side." if "~" in self.text.strip()[1:] else _HINT
            raise InputError(f"Cannot use the formula {self.text!r}: {cause} {hint}") from None

    def _unwrapped(self, node: Node) -> Node:
        if node[:2] == ("call", "keep") and [part.kind for part in node.parts] == ["column"]:
            self.kept.add(node.parts[0].value)
            return node.parts[0]
        return Node(node.kind, node.value, tuple(map(self._unwrapped, node.parts))) if node.parts else node

    @property
    def is_sum(self) -> bool:
        """Whether it only joins columns with +."""
        return all(len(term) == 1 and term[0].kind == "column" for term in self.terms)

    def written(self, terms: Iterable[Term]) -> str:
        """Some of its terms, as a formula."""

        def kept(node: Node) -> Node:
            if node.kind == "column" and node.value in self.kept:
                return Node("call", "keep", (node,))
            return node._replace(parts=tuple(map(kept, node.parts)))

        return " + ".join(":".join(kept(factor).text(quoted=True) for factor in term) for term in terms) or "1"

    def refuse_missing_codes(self, cohort: Cohort, column: str, values: np.ndarray) -> None:
        """Unless the formula vouches for the column."""
        if column not in self.kept:
            keep = Node("call", "keep", (Node("column", column),)).text(quoted=True)
            refuse_missing_codes(cohort, column, values, f"If it is a real value, write {keep} in the formula.")

    def values(self, *cohorts: Cohort) -> dict[str, pd.Series]:
        """The formula's columns over the stacked cohorts."""
        return {name: pd.Series(self.read(name, cohorts), copy=False) for name in self.variables}

    def read(self, name: str, cohorts: Sequence[Cohort], out: np.ndarray | None = None) -> Covariate:
        """One of those columns. Numbers go into ``out``, if it is given."""
        if isinstance(column := stacked(cohorts, name, name in self.categorical, out), np.ndarray):
            for cohort, end in zip(cohorts, accumulate(map(len, cohorts)), strict=True):
                self.refuse_missing_codes(cohort, name, column[end - len(cohort) : end])
        return column


def _expand(node: Node) -> list[Term]:
    """The terms that part of a formula stands for."""
    if node.kind in ("column", "call"):
        return [(node,)]
    if node.kind == "brackets":
        inside = node.parts[0]
        return [(node,)] if inside.kind == "operator" and inside.value in COMPARISONS else _expand(inside)
    if node == Node("constant", "1"):
        return [()]
    if node == Node("constant", "0") or (node.value == "-" and node.parts[-1:] == (Node("constant", "1"),)):
        raise FormulaError("every model here has an intercept or a baseline hazard, so take out the - 1 or the 0.")
    if node.kind != "operator" or len(node.parts) != 2 or node.value not in ("+", "-", "*", ":", "/", "**"):
        raise FormulaError(f"{node.text()!r} is not a term. Join terms with +, * or :.")
    left = _expand(node.parts[0])
    if node.value == "**":
        return _power(left, node)
    right = _expand(node.parts[1])
    if node.value != "+" and () in (right if node.value == "-" else left + right):
        raise FormulaError(f"in {node.text()!r}, 1 stands for the intercept and not for a number.")
    if node.value == "-":
        return [term for term in left if set(term) not in map(set, right)]
    if node.value == "/":  # the right-hand terms within all the left-hand factors
        return _distinct([*left, *_crossed([tuple(factor for term in left for factor in term)], right)])
    return _distinct(
        [*([] if node.value == ":" else left + right), *([] if node.value == "+" else _crossed(left, right))]
    )


def _power(base: list[Term], node: Node) -> list[Term]:
    """The terms and their interactions, up to some order."""
    order = node.parts[1].value
    if len(base) < 2 or node.parts[1].kind != "constant" or not order.isdigit() or not 1 <= float(order) <= 9:
        raise FormulaError(
            f"outside I(), a power crosses terms, as in (a + b)^2. For arithmetic, write I({node.text()})."
        )
    terms = base
    for _ in range(int(order) - 1):
        terms = _crossed(terms, base)
    return terms


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct(tuple(dict.fromkeys(first + second)) for first in left for second in right)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[frozenset, Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
        if len(found) > MAX_TERMS + 1:
            raise FormulaError(f"it has too many terms, and the limit is {MAX_TERMS}.")
    return list(found.values())
