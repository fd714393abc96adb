"""Sorting many numbers, and finding many among sorted ones."""

from typing import Literal

import numpy as np

FEW = 1500
"""Fewer numbers than this are soonest sorted, or looked up, directly."""


def order_of(values: np.ndarray) -> np.ndarray:
    """``np.argsort(values, kind="stable")`` for a vector of floats, several times as fast.

    It is a radix sort of the leading 32 bits in which the values differ. Only values that agree in all of those are
    then out of order, which a merge sort soon mends.
    """
    if len(values) < FEW or np.isnan(values.min()):
        return values.argsort(kind="stable")
    bits = _leading_bits(values, 32)
    order = bits.astype(np.uint16).argsort(kind="stable")  # NumPy's radix sort takes 16 bits at most
    bits >>= 16
    order = order.take(bits.astype(np.uint16).take(order).argsort(kind="stable"))
    nearly = values.take(order)
    return order if (nearly[1:] >= nearly[:-1]).all() else order.take(nearly.argsort(kind="stable"))


def sums_in_order(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """``np.add.reduceat(np.sort(values), starts)``: the sums of the groups that start at some ranks.

    The values are counted into narrow bins. Only the bins in which a group starts need sorting, and in the others the
    bin's mean stands for each value.
    """
    bins = _leading_bits(values, 16).view(np.int64)
    sizes = np.bincount(bins)
    shared = np.zeros(len(sizes), bool)
    shared[sizes.cumsum().searchsorted(starts, "right")] = True
    rising = np.repeat(np.bincount(bins, values) / np.maximum(sizes, 1), sizes)
    some = values.compress(shared.take(bins))
    rising[np.repeat(shared, sizes)] = some.take(order_of(some))
    return np.add.reduceat(rising, starts)


def _leading_bits(values: np.ndarray, count: int) -> np.ndarray:
    """Whole numbers of so many bits, which never fall as the values rise."""
    keys = np.add(values, 0.0, dtype=float).view(np.int64)  # adding 0 turns −0 into 0
    if keys.min() < 0:  # the bits of a negative number rise as it falls
        keys ^= (keys >> 63) & np.iinfo(np.int64).max
    keys -= keys.min()
    bits = keys.view(np.uint64)
    bits >>= max(int(bits.max()).bit_length() - count, 0)
    return bits


def places(rising: np.ndarray, values: np.ndarray, side: Literal["left", "right"] = "left") -> np.ndarray:
    """``np.searchsorted(rising, values, side)``. The values are looked up in order, so as to stay in the cache."""
    if len(values) < FEW:
        return rising.searchsorted(values, side)
    order, found = order_of(values), np.empty(len(values), np.intp)
    found[order] = rising.searchsorted(values.take(order), side)
    return found
