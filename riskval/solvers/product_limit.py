"""Aalen and Johansen's product limit for many people, each with their own hazard ratios and window of time.

Over a run of jumps, both the chance of any event and that of the first cause are polynomials in a person's hazard
ratios. They are worked out once for runs of 16, 32, 64, ... jumps, up to the degree d. A person takes the longest runs
whose hazard x is below a limit. By Bonferroni's inequalities, a run then errs by at most xᵈ⁺¹/(d + 1)! in each chance.
That is 10⁻⁹·x at the limit, and it is weighted by the chance of reaching the run, so a risk is right to 10⁻⁸.
"""

import math
from itertools import combinations_with_replacement

import numpy as np

from riskval.core.compiled import compiled

_LEAF = 16


def product_limit(jumps: np.ndarray, relative: np.ndarray, first: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The chance that the first cause strikes at one of the jumps numbered ``first`` to ``stop`` − 1.

    ``jumps`` has a row for each time and a column for each cause, and ``relative`` a row for each person.
    """
    causes = jumps.shape[1]
    degree = 6 if causes <= 3 else 4 if causes <= 6 else 2
    powers = [x for d in range(degree + 1) for x in combinations_with_replacement(range(causes), d)]
    place = {x: at for at, x in enumerate(powers)}
    pairs = ((x, y) for x in powers for y in powers if len(x) + len(y) <= degree)
    products = np.array([(place[x], place[y], place[tuple(sorted(x + y))]) for x, y in pairs])
    factors = np.array([(place[x[:-1]], x[-1] if x else 0) for x in powers])
    jumps, limit = np.array(jumps, float, order="C"), (1e-9 * math.factorial(degree + 1)) ** (1 / degree)
    runs = _runs(jumps, products, len(powers))
    return _risks(jumps, runs, factors, limit, np.ascontiguousarray(np.minimum(relative, 1e40)), first, stop)


@compiled("contract")
def _runs(jumps: np.ndarray, products: np.ndarray, terms: int) -> np.ndarray:
    """A binary tree. Each run has the polynomial of staying free of events, and then that of the first cause."""
    leaves, causes = 1, jumps.shape[1]
    while leaves * _LEAF < len(jumps):
        leaves *= 2
    runs, one, before = np.zeros((2 * leaves, 2, terms)), np.zeros((2, terms)), np.zeros((2, terms))
    runs[:, 0, 0] = one[0, 0] = 1
    linear = products[products[:, 1] <= causes]
    for at in range(len(jumps)):
        run = runs[leaves + at // _LEAF]
        one[1, 1] = jumps[at, 0]
        for cause in range(causes):
            one[0, 1 + cause] = -jumps[at, cause]
        for term in range(terms):
            before[0, term], before[1, term] = run[0, term], run[1, term]
        _chain(before, one, linear, run)
    for node in range(leaves - 1, 0, -1):
        _chain(runs[2 * node], runs[2 * node + 1], products, runs[node])
    return runs


@compiled("contract")
def _chain(early: np.ndarray, late: np.ndarray, products: np.ndarray, out: np.ndarray) -> None:
    for term in range(out.shape[1]):
        out[0, term], out[1, term] = 0, early[1, term]
    for row in range(len(products)):
        i, j, k = products[row, 0], products[row, 1], products[row, 2]
        out[0, k] += early[0, i] * late[0, j]
        out[1, k] += early[0, i] * late[1, j]


@compiled("reassoc", "contract")
def _risks(
    jumps: np.ndarray,
    runs: np.ndarray,
    factors: np.ndarray,
    limit: float,
    relative: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    risks, powers, leaves, causes = np.zeros(len(first)), np.ones(len(factors)), len(runs) // 2, jumps.shape[1]
    for person in range(len(first)):
        for term in range(1, len(factors)):
            powers[term] = powers[factors[term, 0]] * relative[person, factors[term, 1]]
        at, free, risk = first[person], 1.0, 0.0
        while at < stop[person] and free > 1e-12:
            node, length, run, covered = leaves + at // _LEAF, _LEAF, 0, 1
            while at & (length - 1) == 0 and at + length <= stop[person]:
                hazard = 0.0
                for term in range(1, causes + 1):
                    hazard -= runs[node, 0, term] * powers[term]
                if hazard > limit:
                    break
                run, covered, node, length = node, length, node // 2, 2 * length
            stays = strikes = 0.0
            if run:
                for term in range(len(powers)):
                    stays += runs[run, 0, term] * powers[term]
                    strikes += runs[run, 1, term] * powers[term]
            else:
                total = 0.0
                for cause in range(causes):
                    total += jumps[at, cause] * powers[1 + cause]
                stays, strikes = 1 - total, jumps[at, 0] * powers[1]
                if total > 1:  # a jump times a high relative hazard can pass 1, but nobody leaves more than once
                    stays, strikes = 0.0, strikes / total
            at, free, risk = at + covered, free * stays, risk + free * strikes
        risks[person] = min(risk, 1.0)
    return risks
