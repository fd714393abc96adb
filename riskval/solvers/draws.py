"""How often each person is drawn in a resample."""

from collections.abc import Sequence

import numpy as np

from riskval.core.compiled import compiled


def fill(rows: Sequence[np.ndarray], sizes: Sequence[int], units: Sequence[np.ndarray], bits: np.random.PCG64) -> None:
    """Draw each cohort's ``sizes`` units with replacement, and give each place in its row the count of its unit.

    They are the draws of ``Generator.integers``, which are tallied here without being stored.
    """
    words, used = bits.random_raw(int(0.51 * sum(sizes)) + 50).view(np.uint32), 0  # under 1% are rejected
    for row, size, unit in zip(rows, sizes, units, strict=True):
        used = _tally(words, used, size, unit, row)


@compiled()
def _tally(words: np.ndarray, used: int, size: int, units: np.ndarray, out: np.ndarray) -> int:
    """Lemire's method: the upper half of a random word times the size, unless the lower half would bias it."""
    counts, left = np.zeros(size, np.uint8), size
    limit = np.uint32((2**32 - size) % size)
    while left:
        stretch, used, left = words[used : used + left], used + left, 0
        for word in stretch:
            product = np.uint64(word) * np.uint64(size)
            if np.uint32(product) < limit:
                left += 1
            else:
                counts[product >> np.uint64(32)] += 1
    for place in range(len(out)):
        out[place] = counts[units[place]]
    return used
