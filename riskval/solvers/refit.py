"""Refit a logistic model to each of a block of resamples, starting from the fit to the whole data.

With the design whitened by the whole fit's information, a resample's information is close to the identity,
and a few quasi-Newton steps converge. Each step needs only the change in the fitted probabilities,

    p(η + t) − p(η) = 2p(1 − p)·h / (1 + (2p − 1)h),  h = tanh(t/2),

whose rounding error is relative to that small change, so single precision is enough.

That fails for a sparse cell, whose few events may all be absent from a resample. So the *loose* rows, whose linear
predictor has a large standard error, are set apart and fitted exactly at each step, by Newton's method on a
quadratic model of the rest. A resample that still does not converge is left to the plain solver.
"""

import math
from collections.abc import Iterator

import numpy as np

from riskval.core.compiled import compiled
from riskval.solvers.loose_rows import dot, exact_step
from riskval.solvers.newton import Solution, probabilities

_PIECE = 1024
"""Rows taken at a time, so that a piece of the design stays in a fast cache."""

_LOOSE = 0.25
"""The standard error of a linear predictor that rests on about 16 events."""

_TOLERANCE, _IN_ONE_ROW = 1e-7, 2e-7
"""On the root mean square error that is left in the linear predictor, and on the error in any one probability."""

_compiled = compiled("reassoc", "contract", "nsz")
_f = np.float32


class Refit:
    """A model's refits near one solution. If many rows are loose, they are set apart only where that is needed.

    With ``outcome``, a row's successes are its mass times that, and none are given.
    """

    def __init__(
        self,
        x: np.ndarray,
        mass: np.ndarray,
        solution: Solution,
        offset: np.ndarray | float,
        outcome: np.ndarray | None = None,
    ) -> None:
        self.x, self.mass, self.solution, self.offset = x, mass, solution, np.broadcast_to(offset, len(mass))
        self.outcome = np.empty(0, bool) if outcome is None else outcome.astype(bool)
        self.rarer, is_loose, spread = np.empty(len(mass), _f), np.empty(len(mass), bool), 1e-9
        for rows in _stretches(len(mass)):
            p, q = probabilities(self.linear(rows))
            error = np.sqrt(np.square(solution.root.T @ x[:, rows]).sum(axis=0)) * (mass[rows] != 0)
            self.rarer[rows], is_loose[rows] = np.where(p <= q, p, -np.maximum(q, 1e-30)), error > _LOOSE
            spread = max(spread, (p * q * error).max())
        loose, self.tolerance = np.flatnonzero(is_loose), _IN_ONE_ROW / spread
        self.attempts = [loose] if len(loose) <= len(mass) / 200 else [loose[:0], loose]
        self.layouts: dict[int, _Layout] = {}

    def linear(self, rows: np.ndarray | slice) -> np.ndarray:
        """The linear predictor of some rows in the whole data's fit."""
        return self.offset[rows] + self.solution.coefficients @ self.x[:, rows]

    def __call__(self, mass: np.ndarray, successes: np.ndarray | None, finite: bool) -> np.ndarray:
        """The coefficients of each resample, or NaN where these steps do not converge or, if ``finite``, run far."""
        found, left = np.full((len(mass), len(self.x)), np.nan), np.arange(len(mass))
        successes = mass if successes is None else successes  # the compiled loop needs an array, read or not
        for attempt, loose in enumerate(self.attempts):
            if attempt not in self.layouts:
                self.layouts[attempt] = _Layout(self, loose)
            given = [np.ascontiguousarray(x[left] if attempt else x) for x in (mass, successes)]
            found[left] = self.layouts[attempt].refit(
                self, given[0], given[1], finite, 25 if loose is self.attempts[-1] else 12
            )
            if not len(left := np.flatnonzero(np.isnan(found[:, 0]))):
                break
        return found


def _stretches(rows: int) -> Iterator[slice]:
    return (slice(start, start + 8 * _PIECE) for start in range(0, rows, 8 * _PIECE))


def _aligned(*shape: int) -> np.ndarray:
    """Single precision, starting on a cache line, so that no load of a vector straddles two."""
    room = np.empty(math.prod(shape) + 16, _f)
    return room[-room.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)


class _Layout:
    """The whitened design: the ``loose`` rows in double precision, and the others in pieces of single precision."""

    def __init__(self, model: Refit, loose: np.ndarray) -> None:
        own, self.linear = model.solution.root.T @ model.x[:, loose], model.linear(loose)
        curvature = model.mass[loose] * np.multiply(*probabilities(self.linear))
        # Directions that only the loose rows inform are kept from the rest, whose rounding would swamp them.
        spectrum, turn = np.linalg.eigh(np.eye(len(own)) - (own * curvature) @ own.T)
        spectrum, turn = spectrum[::-1], turn[:, ::-1]
        self.loose, self.root, self.information = loose, model.solution.root @ turn, spectrum[spectrum > 1e-7]
        self.own, shared, rows = turn.T @ own, len(self.information), len(model.mass)
        pieces = -(-rows // _PIECE)
        length = -(-rows // (64 * pieces)) * 64
        self.white = _aligned(pieces, max(shared, 1), length)
        self.white[:, shared:] = 0
        for at, piece in enumerate(self.white):
            x = model.x[:, at * length : (at + 1) * length]
            piece[:shared, : x.shape[1]], piece[:, x.shape[1] :] = self.root[:, :shared].T @ x, 0
        self.white[loose // length, :, loose % length] = 0

    def refit(self, model: Refit, mass: np.ndarray, successes: np.ndarray, finite: bool, steps: int) -> np.ndarray:
        loose_mass, (pieces, _, length) = mass.take(self.loose, 1), self.white.shape
        loose_successes = (
            loose_mass * model.outcome[self.loose] if len(model.outcome) else successes.take(self.loose, 1)
        )
        whole, loose = (self.white, model.rarer, model.outcome), (self.own, self.linear, loose_mass, loose_successes)
        room = _aligned(len(mass), length), _aligned(pieces, len(mass), length)
        moves = _refit(*whole, *room, mass, successes, self.information, *loose, finite, steps, model.tolerance)
        return model.solution.coefficients + moves @ self.root.T


@_compiled
def _refit(
    white: np.ndarray,
    rarer: np.ndarray,
    outcome: np.ndarray,
    scratch: np.ndarray,
    curvature: np.ndarray,
    mass: np.ndarray,
    successes: np.ndarray,
    spectrum: np.ndarray,
    loose: np.ndarray,
    loose_linear: np.ndarray,
    loose_mass: np.ndarray,
    loose_successes: np.ndarray,
    finite: bool,
    steps: int,
    most: float,
) -> np.ndarray:
    """Solve the score equations, with BFGS updates of the information of the rows that are not loose.

    All the resamples take each step together, as matrix products with a piece of the design. ``rarer`` is p where
    that is the smaller chance and otherwise p − 1, which keeps both tails exact.
    """
    (pieces, padded, length), shared, terms, block = white.shape, len(spectrum), len(loose), len(mass)
    first, whole, sums = np.zeros((block, padded)), np.zeros(block), np.empty((block, padded), _f)
    for piece in range(pieces):
        rows = slice(piece * length, (piece + 1) * length)
        for at in range(block):
            given = mass[at][rows], successes[at][rows], outcome[rows]
            whole[at] += _at_start(*given, rarer[rows], scratch[at], curvature[piece, at])
        _add_products(scratch, white[piece], sums, first)
    moves, scores, last = np.zeros((block, terms)), np.zeros((block, terms)), np.zeros((block, terms))
    information, going = np.zeros((block, terms, terms)), np.ones(block, np.bool_)
    for at in range(block):
        for j in range(shared):
            information[at, j, j], scores[at, j] = spectrum[j], first[at, j]
    for _ in range(steps):
        for at in range(block):
            if not going[at]:
                continue
            step = exact_step(
                loose, loose_linear, loose_mass[at], loose_successes[at], moves[at], scores[at], information[at], finite
            )
            before, size = dot(last[at, :shared], last[at, :shared]), dot(step[:shared], step[:shared])
            for j in range(terms):
                moves[at, j], last[at, j] = moves[at, j] + step[j], step[j]
            # What is left is about the last step times the rate of convergence.
            left = np.sqrt(size * max(min(size / max(before, 1e-300), 1), 0.05**2))
            going[at] = left > min(_TOLERANCE * np.sqrt(whole[at]), most) and not np.isnan(step[0])
        active = np.flatnonzero(going)
        if not len(active):
            break
        fall, too_far = _fall(white, rarer, curvature, moves, active, scratch[: len(active)], sums[: len(active)])
        for place in range(len(active)):
            if too_far[place]:
                going[active[place]], moves[active[place], 0] = False, np.nan
            else:
                at = active[place]
                _update(information[at], scores[at], last[at], first[at], fall[place], shared)
    for at in range(block):
        if going[at]:
            moves[at, 0] = np.nan
    return moves


@_compiled
def _update(
    information: np.ndarray, score: np.ndarray, step: np.ndarray, first: np.ndarray, fall: np.ndarray, shared: int
) -> None:
    """Take the score to ``first`` − ``fall``, and let the information learn from the change."""
    change, lifted = np.zeros(len(step)), np.zeros(len(step))
    for j in range(shared):
        now = first[j] - fall[j]
        change[j], score[j], lifted[j] = score[j] - now, now, dot(information[j], step)
    along, expected = dot(step, change), dot(step, lifted)
    for j in range(shared if along > 0 else 0):
        for k in range(shared):
            information[j, k] += change[j] * change[k] / along - lifted[j] * lifted[k] / expected


@_compiled
def _at_start(
    mass: np.ndarray,
    successes: np.ndarray,
    outcome: np.ndarray,
    rarer: np.ndarray,
    residual: np.ndarray,
    curvature: np.ndarray,
) -> np.floating:
    """Fill in one piece's residuals and curvature, and give its information."""
    if len(outcome):
        for i in range(len(rarer)):
            surprise = (_f(1) if outcome[i] else _f(0)) - (_f(1) if rarer[i] < 0 else _f(0))
            residual[i] = _f(mass[i]) * (surprise - rarer[i])
    else:
        for i in range(len(rarer)):
            residual[i] = successes[i] - mass[i] * ((1.0 if rarer[i] < 0 else 0.0) + rarer[i])
    information = _f(0)
    for i in range(len(rarer)):
        curvature[i] = _f(2) * _f(mass[i]) * abs(rarer[i]) * (_f(1) - abs(rarer[i]))
        information += curvature[i]
    for i in range(len(rarer), len(residual)):
        residual[i] = curvature[i] = 0
    return information / 2


@_compiled
def _fall(
    white: np.ndarray,
    rarer: np.ndarray,
    curvature: np.ndarray,
    moves: np.ndarray,
    active: np.ndarray,
    t: np.ndarray,
    sums: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """X'·mass·(p(η + t) − p(η)) for the ``active`` resamples, and whether some t is too large for the formula."""
    short, fall, too_far = np.empty(sums.shape, _f), np.zeros(sums.shape), np.zeros(len(active))
    for place, at in enumerate(active):
        for j in range(len(short[place])):
            short[place, j] = moves[at, j]
    tilt = np.zeros(t.shape[1], _f)
    for piece in range(len(white)):
        _set_tilt(rarer[piece * len(tilt) : (piece + 1) * len(tilt)], tilt)
        np.dot(short, white[piece], t)
        for place, at in enumerate(active):
            too_far[place] += _to_change(t[place], tilt, curvature[piece, at])
        _add_products(t, white[piece], sums, fall)
    return fall, too_far


@_compiled
def _set_tilt(rarer: np.ndarray, tilt: np.ndarray) -> None:
    """2p − 1."""
    for i in range(len(rarer)):
        tilt[i] = _f(2) * rarer[i] + (_f(1) if rarer[i] < 0 else _f(-1))


@_compiled
def _to_change(t: np.ndarray, tilt: np.ndarray, curvature: np.ndarray) -> np.floating:
    """Turn each t into mass·(p(η + t) − p(η)). The result is the curvature of the rows whose t is too large."""
    too_far = _f(0)
    for i in range(len(t)):
        # Lambert's continued fraction gives tanh(t/2) = top/bottom, to 2e-8 for |t| ≤ 4.
        s = t[i] * t[i]
        top = t[i] * (_f(8648640) + s * (_f(277200) + s * (_f(1512) + s)))
        bottom = _f(17297280) + s * (_f(1995840) + s * (_f(25200) + s * _f(56)))
        too_far += curvature[i] * _f(s > _f(16))
        t[i] = curvature[i] * top / (bottom + tilt[i] * top)
    return too_far


@_compiled
def _add_products(values: np.ndarray, x: np.ndarray, sums: np.ndarray, out: np.ndarray) -> None:
    """A piece's sums are in single precision, and their total in double."""
    np.dot(values, x.T, sums)
    for at in range(len(out)):
        for j in range(out.shape[1]):
            out[at, j] += sums[at, j]
