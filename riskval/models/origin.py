"""How a model was fitted, so that it can be cross-validated in the cohort that it was fitted to."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from riskval.data.cohort import Cohort
from riskval.models.cross_validation import cross_validate

FOLDS = 10

_ODD = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by an odd number mixes the bits of a whole number, and loses none."""


def held_out_together(cohort: Cohort, cluster: Hashable) -> Hashable:
    """The ``cluster`` column, if it can fill the folds. A patient's other rows would give a held-out one away."""
    return cluster if cluster is not None and cluster in cohort and cohort.column(cluster).nunique() >= FOLDS else None


class Origin:
    """The call that fitted a model, and a checksum of the ``columns`` that it read, in any order of the rows."""

    def __init__(
        self, cohort: Cohort, columns: Iterable[Hashable], fit: Callable[..., Any], formula: Any, **options: Any
    ) -> None:
        self.columns = sorted(set(columns) - {None}, key=repr)
        self.fit, self.formula, self.options = fit, formula, options
        self.checksum = self._checksum(cohort)

    def _values(self, cohort: Cohort) -> Iterator[np.ndarray]:
        """Each column, as floats or as objects."""
        for name in self.columns:
            if isinstance(values := cohort.values(name, needed=False), np.ndarray):
                yield values.astype(float, copy=False)
            else:
                yield values.to_numpy(float, na_value=np.nan) if cohort.is_numeric(name) else values.to_numpy(object)

    def _checksum(self, cohort: Cohort) -> int:
        """Every fit pays for this, so each column is only stirred into its row, and the row is then hashed once."""
        rows = np.zeros(len(cohort), np.uint64)
        for values in self._values(cohort):
            rows ^= pd.util.hash_array(values) if values.dtype == object else values.view(np.uint64)
            rows ^= rows >> 32
            rows *= _ODD
        return int(pd.util.hash_array(rows).sum())

    def rows_in(self, cohort: Cohort) -> np.ndarray | None:
        """The rows of the cohort's data frame that the model was fitted to, or None if it was fitted to others.

        They are all the rows, or all those that are complete. Their order depends on their values alone.
        """
        everyone = Cohort(cohort.frame)
        if not all(name in everyone for name in self.columns):
            return None
        complete = everyone.take(np.all([~everyone.absent(name) for name in self.columns], axis=0))
        if self._checksum(complete) != self.checksum:
            return None
        hashes = np.zeros(len(complete), np.uint64)
        for values in self._values(complete):
            hashes = pd.util.hash_array(hashes) + pd.util.hash_array(values)
        return complete.rows[np.argsort(pd.util.hash_array(hashes))]

    def cross_validate(self, frame: pd.DataFrame, horizon: Any, cluster: Hashable = None) -> np.ndarray:
        """Each row's risk from the same call, search and all, on the other nine tenths."""
        window = {"horizon": horizon, "extrapolate": True} if "time" in self.options else {}
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The coefficient of")  # infinite in one fold only
            options = {"folds": FOLDS, "cluster": cluster, **window, **self.options}
            return cross_validate(self.fit, frame, self.formula, **options).to_numpy()
