"""The chain rule, so that an estimator is written once and its influence values follow.

Masses and metrics are plain arithmetic on arrays whose last axis is people. Given a matrix of counts, that
arithmetic is a block of bootstrap resamples. Given ``Traced`` counts, it also remembers each step, and
``gradients`` walks the steps backwards to get the derivative with respect to every person's count.
"""

from __future__ import annotations

import heapq
import itertools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from riskval.core.sparse import Columns, Sparse

Pull: TypeAlias = Callable[[Any], Any]
"""Turns the derivative with respect to a step's result into that with respect to one of its inputs."""

MOST_SHARED = 310
"""A little over the coefficients of the largest model."""

_clock = itertools.count()


class _Step:
    """Kept apart from its value, so that arrays which no derivative needs are freed."""

    __slots__ = ("shape", "sources", "time")

    def __init__(self, shape: tuple[int, ...], sources: Sequence[tuple[_Step, Pull]]) -> None:
        self.shape, self.sources, self.time = shape, sources, next(_clock)


class Traced:
    """A number or a vector that remembers how it was computed."""

    __slots__ = ("step", "value")
    __array_ufunc__ = None  # so that `array * traced` comes here

    def __init__(self, value: Any, sources: Sequence[tuple[_Step, Pull]] = ()) -> None:
        self.value, self.step = value, _Step(getattr(value, "shape", ()), sources)

    def __add__(self, other: Values | float) -> Traced:
        return derived(self.value + plain(other), (self, lambda g: g), (other, lambda g: g))

    def __sub__(self, other: Values | float) -> Traced:
        return derived(self.value - plain(other), (self, lambda g: g), (other, operator.neg))

    def __rsub__(self, other: Values | float) -> Traced:
        return derived(other - self.value, (self, operator.neg))

    def __mul__(self, other: Values | float) -> Traced:
        x, y = self.value, plain(other)
        return derived(x * y, (self, lambda g: g * y), (other, lambda g: g * x))

    def __truediv__(self, other: Values | float) -> Traced:
        y = plain(other)
        ratio = self.value / y
        return derived(ratio, (self, lambda g: g / y), (other, lambda g: -g / y * ratio))

    def __rtruediv__(self, other: Values | float) -> Traced:
        x, ratio = self.value, other / self.value
        return derived(ratio, (self, lambda g: -g / x * ratio))

    def __matmul__(self, fixed: np.ndarray) -> Traced:
        columns = Columns(fixed)
        return derived(
            self.value @ fixed, (self, lambda g: columns.dot(g) if isinstance(g, Sparse) else _times(fixed, g))
        )

    __radd__ = __add__
    __rmul__ = __mul__


def _times(fixed: np.ndarray, g: np.ndarray) -> np.ndarray:
    return fixed @ g if fixed.ndim > 1 else fixed * g


Values: TypeAlias = np.ndarray | Traced
"""One value per person, a matrix of them with a row per resample, or a ``Traced`` vector."""

V = TypeVar("V", bound=Values)


def plain(x: Values | float) -> np.ndarray:
    """The value without its history."""
    return x.value if isinstance(x, Traced) else x  # type: ignore[return-value]


def derived(value: Any, *sources: tuple[Values | float, Pull]) -> Any:
    """The result of a step, with the way back to each of its inputs that is traced."""
    traced = [(x.step, pull) for x, pull in sources if isinstance(x, Traced)]
    return Traced(value, traced) if traced else value


def gradients(result: Values, inputs: Sequence[Traced]) -> list[np.ndarray | None]:
    """The derivative of one number with respect to each input, or None if it does not depend on it."""
    found = pull_back({result.step: np.float64(1)} if isinstance(result, Traced) else {})
    return [np.asarray(found[x.step]) if x.step in found else None for x in inputs]


def pull_back(found: dict[_Step, Any], shared: dict[_Step, Any] | None = None) -> dict[_Step, Any]:
    """From the derivatives with respect to some steps to those with respect to the inputs.

    A subgroup depends on everyone else only through a few numbers, such as a model's coefficients. If ``shared`` is
    given, the way back from a subgroup ends at those steps, and their derivatives are left in it.
    """
    waiting = [(-step.time, step) for step in found]
    while waiting:
        step = heapq.heappop(waiting)[1]
        gradient = found.pop(step) if step.sources else None
        stops = shared is not None and isinstance(gradient, Sparse)
        for source, pull in step.sources:
            share = pull(gradient)
            if getattr(share, "shape", ()) != source.shape:  # a single number was spread over a vector
                share = share.sum().reshape(source.shape)
            few = stops and not isinstance(share, Sparse) and math.prod(source.shape) <= MOST_SHARED
            into = shared if few and shared is not None else found
            if into is found and source not in found:
                heapq.heappush(waiting, (-source.time, source))
            into[source] = into[source] + share if source in into else share
    return found


def total(x: V) -> V:
    """The sum over people."""
    people = np.shape(plain(x))[-1]
    return derived(plain(x).sum(axis=-1), (x, lambda g: np.broadcast_to(g, people)))


def inner(first: Values, second: Values) -> Values:
    """The sum over people of a product."""
    x, y = plain(first), plain(second)
    return derived(np.vecdot(x, y), (first, lambda g: g * y), (second, lambda g: g * x))


def spread(x: Values) -> Values:
    """One number per resample, shaped to meet a value per person."""
    return derived(np.asarray(plain(x))[..., None], (x, lambda g: g.sum()))


def exp(x: V) -> V:
    """The exponential, kept finite so that a count of 0 always gives a mass of 0."""
    result = np.clip(plain(x), -np.inf, 150.0)
    np.exp(result, out=result)
    return derived(result, (x, lambda g: g * result))


def clip(x: Values, low: float, high: float) -> Values:
    """Limit the values to a fixed range."""
    value = plain(x)
    return derived(np.clip(value, low, high), (x, lambda g: g * ((low < value) & (value < high))))


def running_product(x: Values) -> Values:
    """The cumulative product of positive factors."""
    factors = plain(x)
    result = np.cumprod(factors, axis=-1)
    return derived(result, (x, lambda g: np.cumsum((g * result)[::-1])[::-1] / factors))


def take(x: V, rows: np.ndarray | slice | int | None) -> V:
    """Some people's values, with repeats if need be. None stands for everyone."""
    if rows is None:
        return x
    people = np.shape(plain(x))[-1]

    def pull(g: np.ndarray) -> np.ndarray:
        if isinstance(rows, np.ndarray):
            return np.bincount(rows, g, people)
        whole = np.zeros(people)
        whole[rows] = g
        return whole

    return derived(_gather(plain(x), rows) if isinstance(rows, np.ndarray) else plain(x)[..., rows], (x, pull))


def part(x: V, rows: np.ndarray | None) -> V:
    """``take``, for the distinct rows of a subgroup."""
    if rows is None:
        return x
    people = np.shape(plain(x))[-1]
    return derived(_gather(plain(x), rows), (x, lambda g: Sparse(rows, np.asarray(g), people)))


def _gather(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    if x.ndim != 2:
        return x.take(rows, -1)
    from riskval.core.blocks import gather  # only resampling pays for the compiler's import

    return gather(np.ascontiguousarray(x), np.ascontiguousarray(rows))


def join(first: Values, second: Values) -> Values:
    """Two cohorts' values, stacked."""
    cut = np.shape(plain(first))[-1]
    joined = np.concatenate([plain(first), plain(second)], axis=-1)
    return derived(joined, (first, lambda g: g[:cut]), (second, lambda g: g[cut:]))


class Tails:
    """The sums of a vector from each of some fixed positions to its end."""

    def __init__(self, positions: np.ndarray, length: int) -> None:
        self.positions, self.length = np.ascontiguousarray(positions), length
        # Summing the stretches between a few positions is several times faster than a running sum.
        self.starts, self.slots = None, self.positions
        if length > max(6 * len(positions), 2000):
            begins = np.zeros(length + 1, bool)
            begins[0] = begins[positions] = True
            self.starts = np.flatnonzero(begins[:-1])
            self.slots = np.searchsorted(self.starts, positions)

    def __call__(self, x: V) -> V:
        if plain(x).ndim == 2:
            from riskval.core.blocks import tails

            return tails(np.ascontiguousarray(plain(x)), self.positions)
        parts = plain(x) if self.starts is None else np.add.reduceat(plain(x), self.starts)
        sums = np.zeros(len(parts) + 1)
        parts[::-1].cumsum(out=sums[-2::-1])
        return derived(sums.take(self.slots), (x, self._pull))

    def _pull(self, g: np.ndarray) -> np.ndarray:
        if self.starts is None:
            return np.bincount(self.positions, g, self.length + 1)[:-1].cumsum()
        steps = np.cumsum(np.bincount(self.slots, g, len(self.starts) + 1)[:-1])
        return np.repeat(steps, np.diff(self.starts, append=self.length))
