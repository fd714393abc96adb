"""Newton's method for a few rows of a logistic model, while a quadratic stands for all the other rows."""

import numpy as np

from riskval.core.compiled import compiled

_compiled = compiled("reassoc", "contract", "nsz")


@_compiled
def exact_step(
    x: np.ndarray,
    offset: np.ndarray,
    mass: np.ndarray,
    successes: np.ndarray,
    move: np.ndarray,
    score: np.ndarray,
    information: np.ndarray,
    finite: bool,
) -> np.ndarray:
    """The step from ``move`` to the maximum, given the other rows' ``score`` and ``information`` there.

    ``x`` has a row for each term. Separated rows run on until they add nothing to the likelihood.
    The step is NaN if there is no convergence or, under ``finite``, no finite maximum.
    """
    terms, rows = x.shape
    step, linear = np.zeros(terms), _combined(move, x)
    for i in range(rows):
        linear[i] += offset[i]
    residual, weight, scaled = np.zeros(rows), np.zeros(rows), np.zeros(rows)
    for _ in range(100):
        for i in range(rows):
            if mass[i] or successes[i]:
                odds = np.exp(min(linear[i], 500.0))
                q = 1 / (1 + odds)
                residual[i], weight[i] = (successes[i] - (mass[i] - successes[i]) * odds) * q, mass[i] * odds * q * q
        pull, slope, curvature = np.empty(terms), np.empty(terms), np.empty((terms, terms))
        for j in range(terms):
            pull[j] = score[j] - dot(information[j], step)
            slope[j] = pull[j] + dot(x[j], residual)
            for i in range(rows):
                scaled[i] = weight[i] * x[j, i]
            for k in range(j + 1):
                curvature[j, k] = curvature[k, j] = information[j, k] + dot(scaled, x[k])
        newton, smallest = _solve(curvature, slope)
        gain, reach = dot(newton, slope), 0.0
        if not gain >= 0 or (finite and smallest < 1e-3):
            break
        change = _combined(newton, x)
        for i in range(rows):
            reach = max(reach, abs(change[i]) * (mass[i] != 0))
        # A step that moves no linear predictor by more than 1 always raises the likelihood.
        done, share = gain < 1e-11 or reach < 1e-4, 1.0
        if reach > 1:
            share, bend = min(1.0, (1.0 if done else 20.0) / reach), 0.0
            for j in range(terms):
                bend += newton[j] * dot(information[j], newton)
            while share * reach > 1 and (
                _rise(linear, change, share, mass, successes) + share * (dot(pull, newton) - share * bend / 2) < 0
            ):
                share /= 2
        for j in range(terms):
            step[j] += share * newton[j]
        if done:
            return step
        for i in range(rows):
            linear[i] += share * change[i]
    step[0] = np.nan
    return step


@_compiled
def _combined(coefficients: np.ndarray, x: np.ndarray) -> np.ndarray:
    result = np.zeros(x.shape[1])
    for j in range(len(coefficients)):
        for i in range(len(result)):
            result[i] += coefficients[j] * x[j, i]
    return result


@_compiled
def _rise(linear: np.ndarray, change: np.ndarray, share: float, mass: np.ndarray, successes: np.ndarray) -> float:
    """That of the rows' log likelihood."""
    rise = 0.0
    for i in range(len(linear)):
        old, new = linear[i], linear[i] + share * change[i]
        if successes[i]:
            rise += successes[i] * (np.logaddexp(0, -old) - np.logaddexp(0, -new))
        if mass[i] != successes[i]:
            rise += (mass[i] - successes[i]) * (np.logaddexp(0, old) - np.logaddexp(0, new))
    return rise


@_compiled
def _solve(matrix: np.ndarray, vector: np.ndarray) -> tuple[np.ndarray, float]:
    """By elimination, which overwrites the matrix; and the smallest pivot. A direction without information stays."""
    terms, solution, smallest = len(vector), vector.copy(), np.inf
    for j in range(terms):
        matrix[j, j] += 1e-13
    for j in range(terms):
        smallest = min(smallest, matrix[j, j])
        for k in range(j + 1, terms):
            factor = matrix[k, j] / matrix[j, j]
            solution[k] -= factor * solution[j]
            for column in range(terms):
                matrix[k, column] -= factor * matrix[j, column]
    for j in range(terms - 1, -1, -1):
        solution[j] = (solution[j] - dot(matrix[j, j + 1 :], solution[j + 1 :])) / matrix[j, j]
    return solution, smallest


@_compiled
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """The inner product."""
    result = 0.0
    for j in range(len(first)):
        result += first[j] * second[j]
    return result
