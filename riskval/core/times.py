"""Times that differ only by rounding."""

import numpy as np

from riskval.core.ordering import order_of

TOLERANCE = np.sqrt(np.finfo(float).eps)


def merge_ties(*times: np.ndarray) -> list[np.ndarray]:
    """Give times that differ only by floating-point rounding one value, the smallest, across all arrays.

    Age plus follow-up splits true ties in the last bit. Neighbours tie if their gap is within the tolerance of R's
    ``survival::aeqSurv``, either as it is or relative to their own size. R takes the mean time there, which one
    huge time would set.
    """
    merged = np.concatenate(times, dtype=float)
    rising = merged.take(order := order_of(merged))
    starts = np.flatnonzero(np.diff(rising, prepend=-np.inf) > TOLERANCE * np.maximum(1.0, np.abs(rising)))
    merged[order] = np.repeat(rising[starts], np.diff(starts, append=len(rising)))
    return np.split(merged, np.cumsum([len(part) for part in times])[:-1])
