"""The kernel outcome, by a window that slides over the sorted risks.

Go back in time from the horizon, and let Y be the window's mass at risk, and F the cases expected of it. A case adds
its mass to F. Someone censored fares like those who stay, and so multiplies F by 1 + mass/Y. The outcome is F/Y.

So a run of times with the mass m turns F into A·F + B, where A and B are power series in 1/Y. A binary tree keeps
them for runs of 16, 32, 64, ... times, and a person takes the longest runs with m ≤ Y/32. On the circle |m/Y| = ¾, A
and B/m are at most e³, so by Cauchy's estimate the terms after the eighth power add under 6·10⁻¹⁰·m/Y to the outcome.
The sum of m/Y is about the log of the growth of Y. So the outcome is right to 10⁻⁸ while that is under ten million.

Where no run of 256 times is light enough, their 16 leaves are worked out exactly, side by side.
"""

from typing import NamedTuple

import numpy as np

from riskval.core.compiled import compiled

_LEAF, _TERMS, _RATIO = 16, 9, 32
_STRETCH = _LEAF * _LEAF
_CENSORED, _LEAVING, _CASES, _MEMBERS = range(4)


class Windows(NamedTuple):
    """Who is near each censored person. Everyone is listed by their row, in the order of risk.

    Attributes
    ----------
    survivors, leavers
        Those who outlast every event, and the others.
    slot, cause
        For each leaver, the number of event times at which they are not at risk, and how they left.
    censored, stop
        Those whose outcome is wanted, and their slots.
    bounds
        For each of them, where their window starts and ends among the survivors, and then among the leavers.
    """

    survivors: np.ndarray
    leavers: np.ndarray
    slot: np.ndarray
    cause: np.ndarray
    censored: np.ndarray
    stop: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(
        cls,
        risk: np.ndarray,
        order: np.ndarray,
        slot: np.ndarray,
        cause: np.ndarray,
        censored: np.ndarray,
        bandwidth: float,
    ) -> "Windows":
        """``order`` sorts the risks, and the other arrays have a value for each row."""
        survives, wanted = ((slot == 0) & (cause == 0))[order], order[censored[order]]
        parts = order[survives], order[~survives]
        bounds = np.hstack([_bounds(risk[part], risk[wanted], bandwidth) for part in parts])
        return cls(*parts, slot[parts[1]], cause[parts[1]], wanted, slot[wanted], bounds)


@compiled()
def _bounds(risks: np.ndarray, centres: np.ndarray, bandwidth: float) -> np.ndarray:
    found, low, high = np.empty((len(centres), 2), np.int64), 0, 0
    for at, centre in enumerate(centres):
        while high < len(risks) and (risks[high] - centre) / bandwidth <= 1:
            high += 1
        while low < high and (centre - risks[low]) / bandwidth > 1:
            low += 1
        found[at, 0], found[at, 1] = low, high
    return found


@compiled("contract")
def fill_outcomes(windows: Windows, masses: np.ndarray, outcomes: np.ndarray) -> None:
    """1 − S(horizon | r)/S(Y | r) for each person who is censored at Y, with a row for each resample.

    S is the Kaplan–Meier curve of the people whose risks are within the bandwidth of r (Chen 2022, eq. 4.78
    and 4.79), and stays flat after their last observation. With competing events the Aalen–Johansen estimate
    takes its place.
    """
    survivors, leavers, slot, cause, censored, stop, bounds = windows
    leaves = _LEAF
    while len(slot) and leaves * _LEAF <= slot.max():
        leaves *= 2
    series, work, stack = np.zeros((2 * leaves, _TERMS, 2)), np.zeros((_TERMS, 2)), np.zeros(130, np.int64)
    surviving, leaving, lanes = np.zeros(len(survivors) + 1), np.empty(len(leavers)), np.zeros(3 * _LEAF)
    for resample, mass in enumerate(masses):
        total = 0.0
        for at, row in enumerate(survivors):
            surviving[at + 1] = total = total + mass[row]
        for at, row in enumerate(leavers):
            leaving[at] = mass[row]
        slots = np.zeros(4 * leaves * _LEAF)
        totals, stale = np.zeros(2 * leaves), np.ones(2 * leaves, np.bool_)
        low = high = 0
        for person, row in enumerate(censored):
            if mass[row] == 0:
                continue
            for sign, first, last in (1, high, bounds[person, 3]), (-1, low, bounds[person, 2]):
                for j in range(first, last):
                    if leaving[j]:
                        _count(slots, totals, stale, slot[j], cause[j], sign * leaving[j], sign)
            low, high = bounds[person, 2], bounds[person, 3]
            at, at_risk, cases = 0, surviving[bounds[person, 1]] - surviving[bounds[person, 0]], 0.0
            while at < stop[person]:
                node, length, run, covered = (leaves + at // _LEAF) // _LEAF, _STRETCH, 0, _STRETCH
                while at & (length - 1) == 0 and at + length <= stop[person] and _RATIO * abs(totals[node]) < at_risk:
                    run, covered, node, length = node, length, node // 2, 2 * length
                if run:
                    if stale[run]:
                        _refresh(run, series, slots, totals, stale, work, stack)
                    a = b = 0.0
                    inverse = 1 / at_risk
                    for term in range(_TERMS - 1, -1, -1):
                        a, b = a * inverse + series[run, term, 0], b * inverse + series[run, term, 1]
                    at_risk, cases = at_risk + totals[run], a * cases + b
                else:
                    at_risk, cases = _exactly(slots, totals, at, stop[person], at_risk, cases, lanes)
                at += covered
            outcomes[resample, row] = min(max(cases / at_risk, 0.0), 1.0) if at_risk > 0 else 0.0


@compiled(inline=True)
def _place(at: int, field: int) -> np.uint64:
    """Within a stretch, the same time of each leaf lies side by side."""
    return np.uint64((at >> 8 << 10) + (field << 8) + ((at & 15) << 4) + (at >> 4 & 15))


@compiled("contract", inline=True)
def _count(
    slots: np.ndarray, totals: np.ndarray, stale: np.ndarray, at: int, cause: int, change: float, sign: int
) -> None:
    """Someone enters the window, or leaves it."""
    slots[_place(at, _MEMBERS)] = members = slots[_place(at, _MEMBERS)] + sign
    for field, counted in (_CENSORED, cause == 0), (_LEAVING, True), (_CASES, cause == 1):
        # Exactly 0 in an empty slot, so that rounding leaves no trace there.
        slots[_place(at, field)] = (slots[_place(at, field)] + change * counted) * (members != 0)
    node = np.uint64(len(totals) // 2 + at // _LEAF)
    while node:
        totals[node] += change
        stale[node], node = True, node >> np.uint64(1)


@compiled("contract")
def _exactly(
    slots: np.ndarray, totals: np.ndarray, start: int, stop: int, at_risk: float, cases: float, lanes: np.ndarray
) -> tuple[float, float]:
    """Y and F after one stretch, or after its times before ``stop``. ``lanes`` is room for each leaf's Y, A and B."""
    first, times, base = len(totals) // 2 + start // _LEAF, min(stop - start, _STRETCH), np.uint64(4 * start)
    for leaf in range(_LEAF):
        lanes[leaf], at_risk = at_risk, at_risk + totals[np.uint64(first + leaf)]
    for leaf in range(_LEAF):
        y, a, b = lanes[leaf], 1.0, 0.0
        for step in range(_LEAF):
            place, counts = base + np.uint64(step * _LEAF + leaf), 1.0 * (leaf * _LEAF + step < times)
            factor = 1 + counts * slots[place] / (y + 1e-100)
            a, b = a * factor, b * factor + counts * slots[place + np.uint64(_CASES * _STRETCH)]
            y += counts * slots[place + np.uint64(_LEAVING * _STRETCH)]
        lanes[leaf], lanes[_LEAF + leaf], lanes[2 * _LEAF + leaf] = y, a, b
    for leaf in range(_LEAF):
        cases = lanes[_LEAF + leaf] * cases + lanes[2 * _LEAF + leaf]
    return lanes[(times - 1) // _LEAF], cases


@compiled("contract")
def _refresh(
    top: int,
    series: np.ndarray,
    slots: np.ndarray,
    totals: np.ndarray,
    stale: np.ndarray,
    work: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Work out a run's series again, after those of any stale runs within it."""
    leaves, depth = len(series) // 2, 0
    stack[0] = top
    while depth >= 0:
        node = stack[depth]
        if node < leaves and (stale[2 * node] or stale[2 * node + 1]):
            depth += 1
            stack[depth] = 2 * node + (not stale[2 * node])
            continue
        if node < leaves:
            _join(series, node, totals[2 * node], work)
        else:
            _of_leaf(series, node, slots, (node - leaves) * _LEAF)
        stale[node], depth = False, depth - 1


@compiled("contract", inline=True)
def _of_leaf(series: np.ndarray, node: int, slots: np.ndarray, start: int) -> None:
    for term in range(_TERMS):
        series[node, term, 0], series[node, term, 1] = term == 0, 0
    passed = 0.0
    for at in range(start, start + _LEAF):
        censored = slots[_place(at, _CENSORED)]
        if censored:  # times 1 + censored/(Y + passed)
            a = b = 0.0
            for term in range(_TERMS):
                old_a, old_b = series[node, term, 0], series[node, term, 1]
                series[node, term, 0], series[node, term, 1] = old_a + censored * a, old_b + censored * b
                a, b = old_a - passed * a, old_b - passed * b
        series[node, 0, 1] += slots[_place(at, _CASES)]
        passed += slots[_place(at, _LEAVING)]


@compiled("contract", inline=True)
def _join(series: np.ndarray, node: int, passed: float, second: np.ndarray) -> None:
    """One run after the other. The second meets Y + ``passed``, so its series are first rewritten in 1/Y."""
    for term in range(_TERMS):
        second[term, 0], second[term, 1] = series[2 * node + 1, term, 0], series[2 * node + 1, term, 1]
    for lowest in range(_TERMS - 1, 1, -1):
        for term in range(lowest, _TERMS):
            second[term, 0] -= passed * second[term - 1, 0]
            second[term, 1] -= passed * second[term - 1, 1]
    for term in range(_TERMS):
        a, b = 0.0, second[term, 1]
        for part in range(term + 1):
            a += series[2 * node, part, 0] * second[term - part, 0]
            b += series[2 * node, part, 1] * second[term - part, 0]
        series[node, term, 0], series[node, term, 1] = a, b
