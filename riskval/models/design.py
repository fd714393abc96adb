"""Design matrices, from formulas."""

from __future__ import annotations

import math
import warnings
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from riskval.errors import InputError, listed
from riskval.inputs.cohort import Cohort
from riskval.inputs.formulas import Formula
from riskval.inputs.limits import MAX_TERMS

_HINT = "A condition is written I(x > 0), a category C(x), and a spline cr(x, df=3) or bs(x, df=4)."


class Design:
    """The columns that a formula makes of some stacked cohorts, without an intercept.

    Attributes
    ----------
    matrix
        A row for each person, in the order of the cohorts.
    names
        The name of each column.
    terms
        The positions of each term's columns, by the term's factors: ``("age",)``, ``("age", "C(stage)")``.
    """

    def __init__(self, formula: str, *cohorts: Cohort, interactions: bool = False) -> None:
        self.formula = Formula(formula, cohorts[0].frame.columns)
        values = self.formula.values(*cohorts)
        self._levels = {name: values[name].cat.categories for name in values.select_dtypes("category")}
        self._spec: Any = None
        if self.formula.is_sum and not self._levels:  # the commonest formula, at a fraction of formulaic's cost
            sizes = (1, 2) if interactions else (1,)
            self.terms = {x: [i] for i, x in enumerate(x for size in sizes for x in combinations(values, size))}
            self.names = [":".join(term) for term in self.terms]
            self._refuse_size(len(self.names))
            self.matrix = self._finite(self._build(values), *cohorts)
            return
        self._spec = f"({self.formula.safe})**2" if interactions else self.formula.safe
        built = self._build(values)
        self._spec = built.model_spec
        kept = [i for i, name in enumerate(self._spec.column_names) if name != "Intercept"]
        self.names = [self.formula.restore(self._spec.column_names[i]) for i in kept]
        self._refuse_size(len(kept))
        self.terms = {
            tuple(self.formula.restore(factor.expr) for factor in term.factors): [kept.index(i) for i in at]
            for term, at in self._spec.term_indices.items()
            if term.degree
        }
        self.matrix = self._finite(built, *cohorts)

    def apply(self, cohort: Cohort) -> np.ndarray:
        """The same columns for other people, with the levels and knots of the first ones."""
        values = {}
        for name in self.formula.variables:
            if name not in self._levels:
                values[name] = cohort.numbers(name)
                continue
            column, levels = cohort.complete(name), self._levels[name]
            codes = levels.get_indexer(column)
            cause = f"has a category that the model was not fitted on ({listed(column[codes < 0].unique())})"
            cohort.refuse(codes < 0, name, cause, f"Merge it with one of {listed(levels)}.")
            values[name] = pd.Categorical.from_codes(codes, levels)
        return self._finite(self._build(pd.DataFrame(values, index=range(len(cohort)))), cohort)

    def _build(self, values: pd.DataFrame) -> Any:
        if self._spec is None:
            columns = {name: values[name].to_numpy() for name in values}
            return np.array([math.prod(columns[name] for name in term) for term in self.terms]).T
        # Imported here, as it takes as long as pandas does.
        import formulaic
        from formulaic.errors import DataMismatchWarning, FormulaicError
        from formulaic.transforms import TRANSFORMS, stateful_transform

        @stateful_transform
        def bs(x: Any, *args: Any, extrapolation: str = "extend", _state: Any = None, **options: Any) -> Any:
            return TRANSFORMS["bs"](x, *args, extrapolation=extrapolation, _state=_state, **options)

        context = {"bs": bs, "factor": TRANSFORMS["C"], "sqrt": np.sqrt, "abs": np.abs}
        values.columns = list(self.formula.variables.values())
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", DataMismatchWarning)
                if not isinstance(self._spec, str):
                    return self._spec.get_model_matrix(values, context=context)
                terms = formulaic.Formula(self._spec)
                if not isinstance(terms, formulaic.SimpleFormula):
                    raise SyntaxError("join its terms with +, * or :.")
                self._refuse_size(sum(self._width(term) for term in terms if term.degree))
                return terms.get_model_matrix(values, context=context, na_action="ignore")
        except InputError:
            raise
        except (FormulaicError, DataMismatchWarning, SyntaxError, TypeError, ValueError) as error:
            cause = self.formula.restore(str(error)).splitlines()[0]
            raise InputError(f"Cannot use the formula {self.formula.text!r}: {cause} {_HINT}") from error

    def _width(self, term: Any) -> int:
        """The least number of columns that a term takes, known before any is built."""
        plain = self.formula.variables
        return math.prod(len(at) - 1 for name, at in self._levels.items() if plain[name] in str(term))

    def _refuse_size(self, columns: int) -> None:
        if columns > MAX_TERMS:
            raise InputError(
                f"The formula {self.formula.text!r} needs {columns:,} coefficients, and the limit is "
                f"{MAX_TERMS}. Use fewer categories or interactions."
            )

    def _finite(self, built: Any, *cohorts: Cohort) -> np.ndarray:
        matrix = np.asarray(built, dtype=float)[:, built.shape[1] - len(self.names) :]  # without the intercept
        if matrix.size == 0:
            return np.empty((sum(map(len, cohorts)), 0))
        for column in np.flatnonzero(~np.isfinite(matrix.sum(axis=0))):
            parts = np.split(matrix[:, column], np.cumsum([len(cohort) for cohort in cohorts])[:-1])
            for cohort, part in zip(cohorts, parts, strict=True):
                remedy = "If it is the logarithm of 0, set a floor first."
                cohort.refuse(~np.isfinite(part), self.names[column], "is not a finite number", remedy)
        return matrix


def independent_columns(products: np.ndarray) -> list[int]:
    """From X'X, the columns of X that the ones before them do not determine."""
    left = products.copy()
    kept = []
    for column in range(len(left)):
        if left[column, column] > 1e-11 * products[column, column]:
            kept.append(column)
            left -= np.outer(left[column], left[column] / left[column, column])
    return kept
