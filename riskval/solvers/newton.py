"""Logistic regression by Newton's method, on masses that may be fractions."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

_TOLERANCE = 1e-13
"""On the Newton decrement per unit of mass. The step that meets it is still taken."""

_MOST_HELD, _FEW_TERMS = 1 << 20, 12
"""A larger design of few terms is made orthonormal again in each pass, which costs less than the memory to hold it."""

_Piece = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Some people's orthonormal terms, above their linear predictor at the start; their masses; and their successes."""


@dataclass(frozen=True)
class Solution:
    """A maximum of the likelihood, or its limit where some rows are separated.

    Attributes
    ----------
    coefficients
        One for each row of the design. Those that the data do not determine stay where they started.
    root
        The covariance is ``root @ root.T``, without the directions that run off to infinity.
    separated
        Those directions, as columns. There are some if a stratum has only one outcome.
    aliased
        Combinations of the terms that are zero for everyone, as columns.
    """

    coefficients: np.ndarray
    root: np.ndarray
    separated: np.ndarray
    aliased: np.ndarray
    converged: bool

    @property
    def rank(self) -> int:
        """The number of coefficients that the data determine."""
        return len(self.coefficients) - self.aliased.shape[1]

    def estimate(self, finite: bool = False) -> np.ndarray:
        """The coefficients, or NaN if the fit failed or, under ``finite``, has no unique, finite maximum."""
        failed = not self.converged or (finite and self.root.shape[1] < len(self.coefficients))
        return self.coefficients + (np.nan if failed else 0.0)


def probabilities(linear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """p and 1 − p, each exact in its own tail."""
    odds = np.exp(np.minimum(linear, 500.0))
    complement = 1 / (1 + odds)
    odds *= complement
    return odds, complement


def deviance(linear: np.ndarray, mass: np.ndarray, successes: np.ndarray) -> float:
    """Minus twice the log likelihood."""
    half = 0.0
    for rows in pieces(len(linear)):
        part = linear[rows]
        half += mass[rows] @ (np.maximum(part, 0) + np.log1p(np.exp(-np.abs(part)))) - successes[rows] @ part
    return 2 * float(half)


def products(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """X'WX for a design with a row per term."""
    result = np.zeros((len(x), len(x)))
    for rows in pieces(len(weight), len(x)):
        result += (x[:, rows] * weight[rows]) @ x[:, rows].T
    return result


def pieces(people: int, terms: int = 1) -> list[slice]:
    """The people of a design, in stretches that stay in the cache."""
    size = min(max(40_960 // max(terms, 1), 1024), 8192)
    return [slice(start, start + size) for start in range(0, people, size)]


def rough_start(
    x: np.ndarray, mass: np.ndarray, successes: np.ndarray, start: np.ndarray, offset: np.ndarray | float
) -> np.ndarray:
    """For many rows, the fit to a part of them, which spares half the steps. It must be finite to be of use."""
    every = min(x.shape[1] // (400 * len(x) + 1000), 31)
    if every < 6:
        return start
    some = [np.ascontiguousarray(y[..., ::every]) for y in (x, mass, successes, np.broadcast_to(offset, len(mass)))]
    if not 10 * len(x) * some[1].mean() < min(some[2].sum(), (some[1] - some[2]).sum()):
        return start
    fit = solve(some[0], some[1], some[2], start, some[3])
    return start if np.isnan(fit.estimate(finite=True)[0]) else fit.coefficients


def independent_columns(products: np.ndarray) -> list[int]:
    """From X'X, the columns of X that the ones before them do not determine."""
    return _orthonormal(products)[0]


def _orthonormal(products: np.ndarray) -> tuple[list[int], np.ndarray]:
    """Gram–Schmidt from X'X: the independent columns, and a row for each column, which combines it with earlier ones.

    For an independent column that combination has length 1. For any other it is zero for everyone.
    """
    size, kept = len(products), []
    rows = np.concatenate([products, np.eye(size)], axis=1)
    for column, row in enumerate(rows):
        if row[column] > 1e-11 * products[column, column]:
            kept.append(column)
            row /= math.sqrt(row[column])
            rows[column + 1 :] -= row[column + 1 : size, None] * row
    return kept, rows[:, size:]


class _Likelihood:
    """The likelihood as a function of the distance ``moved`` from a start, along the columns of ``basis``.

    Those make the design orthonormal, so that separation is the only cause of a singular information.
    """

    def __init__(
        self, x: np.ndarray, mass: np.ndarray, successes: np.ndarray, start: np.ndarray, offset: np.ndarray | float
    ) -> None:
        kept, combinations = _orthonormal(products(x, mass))
        self.basis = combinations[kept].T
        self.aliased = combinations[[at for at in range(len(x)) if at not in kept]].T
        self._given, self._turn = (x, mass, successes, offset), np.concatenate([self.basis.T, start[None]])
        self._held = list(self._turned()) if x.size <= _MOST_HELD or len(x) > _FEW_TERMS else None
        self.largest = reduce(np.maximum, (np.abs(x[:-1]).max(axis=1) for x, _, _ in self.pieces), np.zeros(len(kept)))

    @property
    def pieces(self) -> Iterable[_Piece]:
        return self._held or self._turned()

    def _turned(self) -> Iterator[_Piece]:
        x, mass, successes, offset = self._given
        for rows in pieces(len(mass), len(self._turn)):
            piece = self._turn @ x[:, rows] if len(x) > 1 else self._turn * x[:, rows]
            piece[-1] += offset[rows] if isinstance(offset, np.ndarray) else offset
            yield piece, mass[rows], successes[rows]

    def deviance(self, moved: np.ndarray) -> float:
        return sum(deviance(moved @ x[:-1] + x[-1], mass, successes) for x, mass, successes in self.pieces)

    def derivatives(self, moved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score and the information, with a ridge that is lost in rounding unless some rows are separated."""
        coefficients = np.concatenate([moved, [1.0]])
        sums = np.zeros((len(coefficients), len(moved)))
        sums.flat[:: len(moved) + 1] = 1e-16
        for x, mass, successes in self.pieces:
            (p, q), weighted = probabilities(coefficients @ x), np.empty(x.shape)
            np.subtract(successes * q, (mass - successes) * p, out=weighted[-1])
            p *= q
            p *= mass
            np.multiply(x[:-1], p, out=weighted[:-1])
            sums += weighted @ x[:-1].T
        return sums[-1], sums[:-1]

    def reach(self, step: np.ndarray, harmless: float) -> float:
        """The most that a step moves anyone's linear predictor, or else a bound on that which is ``harmless``."""
        if (bound := float(np.abs(step) @ self.largest)) <= harmless:
            return bound
        return max(float((np.abs(np.dot(step, x[:-1])) * (mass > 0)).max()) for x, mass, _ in self.pieces)

    def safe_share(self, moved: np.ndarray, step: np.ndarray) -> float:
        """Halve a Newton step until it raises the likelihood, as it must if it moves no linear predictor by over 1."""
        share, reach = 1.0, self.reach(step, 1.0)
        before = self.deviance(moved) if reach > 1 else math.inf
        while share * reach > 1 and self.deviance(moved + share * step) > before:
            share /= 2
        return share


def solve(
    x: np.ndarray,
    mass: np.ndarray,
    successes: np.ndarray,
    start: np.ndarray,
    offset: np.ndarray | float = 0.0,
) -> Solution:
    """Maximise Σ successes·η − mass·log(1 + exp η), where η = offset + coefficients @ x."""
    likelihood, tolerance = _Likelihood(x, mass, successes, start, offset), _TOLERANCE * mass.sum()
    basis, moved = likelihood.basis, np.zeros(likelihood.basis.shape[1])
    score, information = likelihood.derivatives(moved)
    for _ in range(100):
        step = np.linalg.solve(information, score)
        converged = abs(score @ step) <= tolerance
        reach = likelihood.reach(step, 0.01 if converged else 20.0)
        step *= min(1.0, (1.0 if converged else 20.0) / max(reach, 1e-300))
        if converged and reach <= 1e-9:  # otherwise influence values need the information at the solution itself
            moved += step
            break
        score, information = likelihood.derivatives(moved + step)
        # The likelihood is concave, so it has risen if it is still rising.
        if score @ step < 0 and (share := likelihood.safe_share(moved, step)) < 1:
            step *= share
            score, information = likelihood.derivatives(moved + step)
        moved += step
        if converged:
            break
    spectrum, directions = np.linalg.eigh(information)
    loose = spectrum < (1e-7 if reach > 0.01 else 1e-13)
    directions = basis @ directions
    root = directions[:, ~loose] / np.sqrt(spectrum[~loose])
    return Solution(start + basis @ moved, root, directions[:, loose], likelihood.aliased, bool(converged))
