"""Predictive mean matching: each gap gets the known value of someone whose prediction is close."""

from collections.abc import Sequence

import numpy as np

from riskval.solvers.newton import pieces
from riskval.solvers.ordering import order_of, places


def matched(
    x: Sequence[np.ndarray], y: np.ndarray, missing: np.ndarray, donors: int, random: np.random.Generator
) -> np.ndarray:
    """A value for each ``missing`` y, given the blocks of a design with a row per term.

    The coefficients of a linear model are drawn from their normal approximation. Each gap then takes one of the
    ``donors`` nearest in prediction, at random. From one generator, statsmodels' ``MICEData`` makes the same draws.
    """
    known = np.flatnonzero(~missing)
    coefficients, predicted = _drawn_coefficients(x, y, known, random), np.empty(len(y))
    for rows in pieces(len(y), len(coefficients)):
        predicted[rows] = coefficients @ np.concatenate([block[:, rows] for block in x])
    known = known.take(order_of(predicted.take(known)))
    wanted = predicted[missing]
    return y.take(known.take(nearest(predicted.take(known), wanted, random.integers(0, donors, len(wanted)))))


def _drawn_coefficients(
    x: Sequence[np.ndarray], y: np.ndarray, known: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    terms = sum(map(len, x))
    products = np.zeros((terms + 1, terms + 1))
    for rows in pieces(len(known), terms):
        piece = np.concatenate([block.take(known[rows], 1) for block in (*x, y[None])])
        products += piece @ piece.copy().T  # with few terms, the general product is faster than the symmetric one
    spectrum, directions = np.linalg.eigh(products[:-1, :-1])
    determined = spectrum > 1e-12 * spectrum[-1]
    root = directions[:, determined] / np.sqrt(spectrum[determined])
    explained = products[-1, :-1] @ root
    squares = max(products[-1, -1] - explained @ explained, 1e-16 * products[-1, -1])
    variance = squares / max(len(known) - len(explained), 1)
    return random.multivariate_normal(root @ explained, variance * root @ root.T, check_valid="ignore")


def nearest(rising: np.ndarray, wanted: np.ndarray, rank: np.ndarray) -> np.ndarray:
    """The position of the value that is nearest to each ``wanted`` one, once the ``rank`` nearer ones are passed over.

    Those values are all neighbours. Bisection finds where their run starts, and the answer is its farther end.
    """
    above = places(rising, wanted)
    low, high = np.maximum(above - rank - 1, 0), np.minimum(above, len(rising) - rank - 1)
    while (unsettled := low < high).any():
        middle = (low + high) // 2
        later = unsettled & (wanted - rising.take(middle) > rising.take(middle + rank + 1, mode="clip") - wanted)
        low, high = np.where(later, middle + 1, low), np.where(later, high, middle)
    return low + rank * (rising.take(low + rank) - wanted > wanted - rising.take(low))
