"""Sums over the lower ranks among those who have entered so far, by a Fenwick tree."""

import numpy as np

from riskval.core.compiled import compiled


@compiled()
def sums_below(values: np.ndarray, ranks: np.ndarray, asked: np.ndarray, entered: np.ndarray, size: int) -> np.ndarray:
    """For each rank ``asked``, the sum of the first ``entered`` values with a lower rank, and half of those that tie.

    ``values`` has a row per resample, ``entered`` never falls, and all ranks are below ``size``.
    """
    sums = np.empty((len(values), len(asked)))
    for row in range(len(values)):
        tree, tied, person = np.zeros(size + 1), np.zeros(size), 0
        for query in range(len(asked)):
            while person < entered[query]:
                value, node = values[row, person], ranks[person] + 1
                tied[node - 1] += value
                while value != 0 and node <= size:
                    tree[node] += value
                    node += node & -node
                person += 1
            node = asked[query]
            found = tied[node] / 2
            while node > 0:
                found += tree[node]
                node -= node & -node
            sums[row, query] = found
    return sums
