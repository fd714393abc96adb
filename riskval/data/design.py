"""Design matrices, from formulas."""

import copy
import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from riskval.core.errors import InputError, listed
from riskval.core.splines import bends, knots_of
from riskval.data.cohort import Cohort
from riskval.data.covariates import refuse_many_levels
from riskval.data.expressions import FormulaError, Node
from riskval.data.flexible import FEWEST_VALUES, Flexible
from riskval.data.formulas import Formula, Term
from riskval.data.functions import CONDITIONS, Basis, Category, evaluate
from riskval.data.limits import MAX_TERMS
from riskval.data.stepwise import Stepwise
from riskval.solvers.search import Search

Model = str | Flexible | Stepwise
"""The right-hand side of a model."""

Columns = dict[str, Any]
"""A factor's columns by name. A category's are its codes and the one that each column stands for."""


def formula_of(model: Model, columns: Iterable[object], pairs: bool = False) -> Formula:
    """A model's formula, or the main effects of a search."""
    while isinstance(model, Flexible | Stepwise):
        model = model.model
    return Formula(model, columns, pairs)


class Design:
    """The columns that a model makes of some stacked cohorts, without an intercept.

    Attributes
    ----------
    matrix
        A row for each person, in the order of the cohorts.
    names
        The name of each column.
    terms
        The positions of each term's columns, by the term's factors: ``("age",)``, ``("age", "C(stage)")``.
    search
        The search among those terms, if the model is one.
    learnt
        All that it took from those people: means, knots and the levels of categories.
    numeric
        The variables that it reads as numbers.
    """

    def __init__(self, model: Model, *cohorts: Cohort) -> None:
        searched, inner = (model, model.model) if isinstance(model, Stepwise) else (None, model)
        self.formula = formula_of(model, cohorts[0].names, pairs=bool(searched and searched.direction != "backward"))
        self.flexible = inner if isinstance(inner, Flexible) else None
        terms = self.formula.terms
        if searched and any(len(term) > 2 or any((x,) not in terms for x in term) for term in terms):
            raise InputError(f"Give Stepwise main effects only, joined by +, not {self.formula.text!r}.")
        room = self._room(cohorts)
        values = {
            name: self.formula.read(name, cohorts, row) for name, row in zip(self.formula.variables, room, strict=True)
        }
        self.numeric = {name for name, column in values.items() if column.dtype.kind == "f"}
        self._logical = {name for name in self.numeric if cohorts[0].is_logical(name)}
        self.learnt: dict[str, Any] = {}
        self.matrix, self.names, self.terms = self._build(values, cohorts, room)
        self.search = Search(self.terms, searched.direction) if searched else None

    @classmethod
    def known(cls, model: str | Flexible, numeric: Iterable[str], learnt: dict[str, Any]) -> "Design":
        """A design that was made elsewhere. It can only be applied."""
        design = object.__new__(cls)
        design.formula, design.flexible = formula_of(model, ()), model if isinstance(model, Flexible) else None
        design.numeric, design._logical, design.learnt = set(numeric), set(), learnt
        return design

    def release(self) -> np.ndarray:
        """Hand over the matrix, so that a design that is kept for ``apply`` holds nobody's row."""
        return vars(self).pop("matrix")

    def apply(self, cohort: Cohort) -> np.ndarray:
        """The same columns for other people. Each one's row depends on their own values alone."""
        return self.applied(cohort)[0]

    def applied(self, cohort: Cohort) -> tuple[np.ndarray, list[str], dict[tuple[str, ...], list[int]]]:
        """That matrix, with its ``names`` and ``terms``."""
        values: dict[str, Any] = {}
        room = self._room([cohort])
        for name, row in zip(self.formula.variables, room, strict=True):
            if name in self.numeric:
                row[:], values[name] = cohort.numbers(name), row
                self.formula.refuse_missing_codes(cohort, name, row)
            else:
                values[name] = pd.Categorical(cohort.complete(name))
        trial = copy.copy(self)
        trial.learnt = dict(self.learnt)
        built = trial._build(values, [cohort], room)
        if lacking := [key for key in trial.learnt if key not in self.learnt]:
            raise InputError(
                f"The model would have to take {listed(lacking)} from the people that it predicts for. Write out the "
                "numbers or categories, as in I(age - 62), rcs(age, c(45, 60, 75)) or I(stage == 2)."
            )
        return built

    def chosen(self, terms: Sequence[tuple[str, ...]]) -> str | Flexible:
        """The formula of some of its terms. A model built from it never asks for a column that was dropped."""
        text = self.formula.written(map(dict(zip(self.terms, self.formula.terms, strict=True)).__getitem__, terms))
        return Flexible(text, self.flexible.knots) if self.flexible else text

    def _room(self, cohorts: Sequence[Cohort]) -> np.ndarray:
        """A row to read each variable into. Where the terms are just those numbers, it serves as the matrix too."""
        return np.empty((len(self.formula.variables), sum(map(len, cohorts))))

    def _build(
        self, values: dict[str, Any], cohorts: Sequence[Cohort], room: np.ndarray
    ) -> tuple[np.ndarray, list[str], dict]:
        with self.formula.explained(), np.errstate(all="ignore"):
            nodes = dict.fromkeys(factor for term in self.formula.terms for factor in term)
            factors = {node: self._factor(node, evaluate(node, values, self.learnt), cohorts) for node in nodes}
            coded = {term: [self._coded(term, node, factors[node]) for node in term] for term in self.formula.terms}
            if (width := sum(math.prod(map(len, parts)) for parts in coded.values())) > MAX_TERMS:
                raise InputError(
                    f"The formula {self.formula.text!r} needs {width:,} coefficients, and the limit is {MAX_TERMS}. "
                    "Use fewer categories or interactions."
                )
            as_read = self.formula.is_sum and width == len(room) and self.numeric.issuperset(values)
            matrix, terms = room if as_read else np.empty((width, room.shape[1])), {}
            names: list[str] = []
            for term, parts in coded.items():
                crossed = [x[::-1] for x in product(*(part.items() for part in reversed(parts)))]
                if len(term) > 1 and all(
                    isinstance(factors[x], pd.Categorical) and not self._has_margin(term, x) for x in term
                ):
                    del crossed[0]  # every cell has a column, and the intercept stands for the first
                terms[tuple(node.text() for node in term)] = list(range(len(names), len(names) + len(crossed)))
                for combination in crossed:
                    first, *others = (x[0] == x[1] if isinstance(x, tuple) else x for _, x in combination)
                    column = matrix[len(names)]
                    column[:] = first
                    for other in others:
                        column *= other
                    names.append(":".join(name for name, _ in combination))
                    if not math.isfinite(column.sum()):
                        _refuse_undefined(cohorts, column, names[-1])
        return matrix[: len(names)].T, names, terms

    def _factor(self, node: Node, value: Any, cohorts: Sequence[Cohort]) -> Any:
        """Numbers, a basis, or a categorical with the levels of the fit."""
        value = Category(value) if isinstance(value, pd.Categorical) else value
        inside = value[0] if isinstance(value, Basis | Category) else value
        if not isinstance(inside, np.ndarray | pd.Categorical) or inside.shape[:1] != (sum(map(len, cohorts)),):
            raise FormulaError(f"{node.text()} does not give one value for each person.")
        if not isinstance(value, Category):
            return value
        if isinstance(value.values, np.ndarray):
            _refuse_undefined(cohorts, value.values, node.text())
        values, key = pd.Categorical(value.values), f"levels of {node.text(quoted=True)}"
        if key not in self.learnt:
            refuse_many_levels(repr(node.text()), levels := values.categories)
            if value.reference is not None and not (
                isinstance(value.reference, str | float) and value.reference in levels
            ):
                raise FormulaError(f"{node.text()} has no such reference. Its categories are {listed(levels)}.")
            self.learnt[key] = sorted(levels, key=lambda level: level != value.reference)
        levels = pd.Index(self.learnt[key])
        codes = levels.get_indexer(values.categories)[values.codes]
        if (codes < 0).any():
            cause = f"has a category that the model was not fitted on ({listed(values[codes < 0].unique())})"
            name = next(x.value for x in node.walk() if x.kind == "column")
            cohorts[0].refuse(codes < 0, name, cause, f"Merge it with one of {listed(levels)}.")
        return pd.Categorical.from_codes(codes, levels)

    def _coded(self, term: Term, node: Node, value: Any) -> Columns:
        """A factor's columns within one term."""
        name = "`Intercept`" if node.value == "Intercept" else node.text()
        if isinstance(value, Basis):
            return {f"{name}[{at}]": column for at, column in enumerate(value.columns.T, 1)}
        if isinstance(value, pd.Categorical):
            first = int(self._has_margin(term, node))
            return {
                f"{name}[{'T.' * first}{level}]": (value.codes, at)
                for at, level in enumerate(value.categories)
                if at >= first
            }
        logical = _is_condition(node) or (node.kind == "column" and node.value in self._logical)
        if logical and not self._has_margin(term, node):
            raise FormulaError(
                f"{name} is in an interaction whose other part is not a term. Add that part; or write C(condition) for "
                "an effect on each side, as in R, or I(1 * (condition)) for one only where it holds."
            )
        if not self.flexible or len(term) > 1:
            return {name: value}
        if (key := f"knots of {node.text(quoted=True)}") not in self.learnt:
            continuous = np.isfinite(value).all() and len(pd.unique(value)) >= FEWEST_VALUES
            self.learnt[key] = knots_of(value, self.flexible.knots).tolist() if continuous else []
        curves = bends(value, np.array(self.learnt[key])).T
        return {name + "'" * primes: column for primes, column in enumerate([value, *curves])}

    def _has_margin(self, term: Term, node: Node) -> bool:
        """Whether the term without this factor is in the model. A category then needs no column for its first level."""
        rest, terms = set(term) - {node}, self.formula.terms
        if not rest or rest in map(set, terms):
            return True
        if any(rest < set(other) for other in terms[: terms.index(term)]):
            raise FormulaError(
                f"its interactions share {':'.join(x.text() for x in term if x != node)}, which must then be a term."
            )
        return False


def _is_condition(node: Node) -> bool:
    while node.kind == "brackets" or node[:2] == ("call", "I"):
        node = node.parts[0]
    return node.kind == "operator" and node.value in CONDITIONS


def _refuse_undefined(cohorts: Sequence[Cohort], values: np.ndarray, name: str) -> None:
    for cohort, part in zip(cohorts, np.split(values, np.cumsum(list(map(len, cohorts)))[:-1]), strict=True):
        cohort.refuse(
            ~np.isfinite(part), name, "is not a finite number", "If it is the logarithm of 0, set a floor first."
        )
