"""Two moves that NumPy makes slowly, compiled for a block of resamples."""

import numpy as np

from riskval.core.compiled import compiled


@compiled()
def gather(block: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """``block[:, columns]``, for columns that are known to exist."""
    found = np.empty((len(block), len(columns)), block.dtype)
    for row in range(len(block)):
        _pick(block[row], columns, found[row])
    return found


@compiled()
def tails(block: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The sums of each row from some positions to its end."""
    found, sums = np.empty((len(block), len(positions))), np.empty(block.shape[1] + 1)
    for row in range(len(block)):
        _from_the_end(block[row], sums)
        _pick(sums, positions, found[row])
    return found


@compiled()
def _pick(x: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
    for at in range(len(places)):
        out[at] = x[np.uint64(places[at])]  # unsigned, which spares a test for a negative index


@compiled()
def _from_the_end(x: np.ndarray, sums: np.ndarray) -> None:
    """Four at a time, so that only one addition in four waits for the one before."""
    sums[-1] = total = 0.0
    fours = len(x) // 4
    for odd in range(len(x) - 1, 4 * fours - 1, -1):
        sums[odd] = total = total + x[odd]
    given, out = x[: 4 * fours].reshape(fours, 4), sums[: 4 * fours].reshape(fours, 4)
    for back in range(fours):
        at = np.uint64(fours - 1 - back)
        one = given[at, 3]
        two = one + given[at, 2]
        three = two + given[at, 1]
        out[at, 3], out[at, 2], out[at, 1] = total + one, total + two, total + three
        out[at, 0] = total = total + (three + given[at, 0])
