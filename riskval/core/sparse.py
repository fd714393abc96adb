"""A derivative that is 0 outside one subgroup, so that many subgroups cost no more than their people."""

from __future__ import annotations

from typing import Any

import numpy as np


class Sparse:
    """The ``values`` at some distinct ``rows`` of a vector. Arithmetic keeps it so, and anything else fills it in."""

    __array_ufunc__ = None

    def __init__(self, rows: np.ndarray, values: np.ndarray, size: int) -> None:
        self.rows, self.values, self.shape = rows, values, (size,)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        whole = np.zeros(self.shape)
        whole[self.rows] = self.values
        return whole

    def _with(self, values: np.ndarray) -> Sparse:
        return Sparse(self.rows, values, *self.shape)

    def _own(self, other: Any) -> Any:
        return other[self.rows] if getattr(other, "shape", ()) == self.shape else other

    def __mul__(self, other: Any) -> Sparse:
        return self._with(self.values * self._own(other))

    def __truediv__(self, other: Any) -> Sparse:
        return self._with(self.values / self._own(other))

    def __neg__(self) -> Sparse:
        return self._with(-self.values)

    def __add__(self, other: Any) -> Sparse | np.ndarray:
        if isinstance(other, Sparse) and other.rows is self.rows:
            return self._with(self.values + other.values)
        return np.asarray(self) + np.asarray(other)

    __radd__ = __add__

    def __getitem__(self, which: Any) -> np.ndarray:
        return np.asarray(self)[which]

    def sum(self) -> np.ndarray:
        """That of the whole vector."""
        return self.values.sum()


class Columns:
    """A matrix that keeps its columns for the latest subgroup, all of whose estimates will need them."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix
        self.latest: tuple[np.ndarray | None, np.ndarray] = None, matrix

    def dot(self, vector: Sparse) -> np.ndarray:
        """``matrix @ vector``."""
        rows, columns = self.latest
        if rows is not vector.rows:
            self.latest = _, columns = vector.rows, self.matrix[..., vector.rows]
        return columns @ vector.values
