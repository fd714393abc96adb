"""Selection weights from a published baseline table, by entropy balancing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from riskval.chain import Values, derived, exp, plain, spread, total
from riskval.errors import InputError, listed
from riskval.inputs.cohort import Cohort
from riskval.inputs.outcomes import indicator, label
from riskval.models.design import independent_columns
from riskval.models.newton import products

STAND_INS = 1000
"""The rows that stand for the training cohort in inference."""


@dataclass(frozen=True)
class Summary:
    """The training cohort as its published baseline table. Pass it as ``training``.

    The validation cohort gets the weights closest to even, in entropy, that reproduce these moments.
    Intervals include the sampling error of the table itself. A table has no outcomes, so there is no verdict.

    Parameters
    ----------
    n
        The size of the training cohort.
    means
        By column: a mean, the proportion of a yes/no column, or a dict of proportions by category, as in
        ``{"age": 62.5, "family_history": 0.07, "stage": {"I": 0.4, "II": 0.35}}``.
    sds
        Standard deviations, by column, for any of the columns in ``means``.
    """

    n: int
    means: Mapping[str, Any]
    sds: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.n, Real) or not self.n >= 2:
            raise InputError(f"A Summary's n is the size of the training cohort, not {self.n!r}.")
        for name in "means", "sds":  # a Series serves too
            object.__setattr__(self, name, dict(getattr(self, name)))
        if not self.means:
            raise InputError("A Summary needs at least one mean or proportion.")
        for column, mean in self.means.items():
            values = list(mean.values()) if isinstance(mean, Mapping) else [mean]
            if not all(isinstance(value, Real) and np.isfinite(float(value)) for value in values):
                raise InputError(f"The Summary's entry for {column!r} is not a number: {mean!r}.")
            if isinstance(mean, Mapping) and (min(values, default=-1) < 0 or sum(values) > 1.02):
                raise InputError(f"The proportions of {column!r} must lie from 0 to 1, and add up to 1 at most.")
        for column, sd in self.sds.items():
            if not isinstance(self.means.get(column), Real) or not isinstance(sd, Real) or not sd > 0:
                raise InputError(f"The standard deviation of {column!r} must be positive, and have a mean too.")

    def moments(self, cohort: Cohort) -> tuple[pd.DataFrame, pd.Series]:
        """Each person's contribution to each moment, and the published value of its mean."""
        found = list(self._moments(cohort))
        return pd.DataFrame({name: x for name, x, _ in found}), pd.Series({name: m for name, _, m in found})

    def _moments(self, cohort: Cohort) -> Iterator[tuple[str, np.ndarray, float]]:
        for column, mean in self.means.items():
            if isinstance(mean, Mapping):
                codes, levels = pd.factorize(cohort.complete(column))
                members = {
                    x: np.array([y == x if x in list(levels) else label(y) == label(x) for y in levels])[codes]
                    for x in mean
                }
                # Rounded percentages of all the categories may add up to 99 or 101.
                whole = np.sum(list(members.values()), axis=0).all() and abs(sum(mean.values()) - 1) <= 0.02
                for level, share in mean.items():
                    yield (
                        f"{column} = {level}",
                        members[level] * 1.0,
                        share / (sum(mean.values()) if whole else 1),
                    )
                continue
            words = cohort.column(column).dtype.kind == "O"
            values = indicator(cohort, column) * 1.0 if words else cohort.numbers(column)
            yield column, values, mean
            if column in self.sds and len(np.unique(values)) > 2:  # of two values, the mean fixes the spread
                yield f"{column} (variance)", (values - mean) ** 2, self.sds[column] ** 2


class BalancingWeights:
    """w = exp(λ'x), with λ such that the weighted means of x are the published ones.

    The published means have a sampling error of their own. It enters through stand-in training rows, whose
    mean is the table and varies, under resampling, as that of ``n`` people like the weighted cohort would.
    """

    def __init__(self, values: pd.DataFrame, published: pd.Series, n: int, mass: np.ndarray) -> None:
        x = (values - published).to_numpy().T
        x = x / np.maximum(np.abs(x).max(axis=1, keepdims=True), 1e-300)
        self.x = x[independent_columns(products(x, mass))]
        self.tilt = np.zeros(len(self.x))
        self.tilt, weight, covariance = self._solve(mass, self.tilt)
        if np.isnan(self.tilt).any():
            raise InputError(self._out_of_reach(values, published, x, mass))
        waves = np.cos(np.outer(np.arange(STAND_INS) + 0.5, np.arange(1, len(self.x) + 1)) * np.pi / STAND_INS)
        spectrum, directions = np.linalg.eigh(covariance)
        self.stand_ins = waves @ (directions * np.sqrt(np.abs(spectrum) * 2 / (n * STAND_INS))).T
        self.scale = mass.sum() / (mass @ weight)

    def __call__(self, validation_mass: Values, training_mass: Values) -> Values:
        """The weight of each validation row, given each person's mass and each stand-in's."""
        mass, target = plain(validation_mass), training_mass @ self.stand_ins
        if mass.ndim > 1:
            tilt = np.array([self._solve(*resample)[0] for resample in zip(mass, target, strict=True)])
        else:
            tilt, weight, covariance = self._solve(mass, plain(target))
            weighted = validation_mass * weight
            imbalance = target - weighted @ self.x.T / spread(total(weighted))
            tilt = derived(tilt, (imbalance, lambda g: np.linalg.lstsq(covariance, g, rcond=1e-10)[0]))
        return exp(tilt @ self.x) * self.scale

    def _solve(self, mass: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Newton's method on log Σ mass·exp(λ'(x − target)): λ or NaN, the weights, and x's covariance."""
        x, tilt = self.x - target[:, None], self.tilt.copy()
        for _ in range(100):
            linear = tilt @ self.x
            weight = np.exp(np.minimum(linear, 150))
            share = mass * weight / max(mass @ weight, 1e-300)
            gap = x @ share
            covariance = products(x, share) - np.outer(gap, gap)
            if not share.sum() > 0.5:
                break
            if np.abs(gap).max(initial=0) < 1e-14:
                return tilt, weight, covariance
            step = np.linalg.lstsq(covariance, -gap, rcond=1e-15)[0]
            change = step @ x
            change -= change @ share
            # A weight that rises by a factor of e at most cannot overshoot; one that falls never does.
            for size in 0.5 ** np.arange(60):
                moved = np.minimum(change * size, 150)
                if moved.max() <= 1 or np.log(share @ np.exp(moved)) + size * step @ gap < 0:
                    break
            tilt += step * size
        return tilt + np.nan, weight, covariance

    def _out_of_reach(self, values: pd.DataFrame, published: pd.Series, x: np.ndarray, mass: np.ndarray) -> str:
        alone = [name for name in values if not values[name].min() <= published[name] <= values[name].max()]
        for count in range(1, len(x) + 1):  # otherwise, the first moment that conflicts with those before it
            self.x = x[:count][independent_columns(products(x[:count], mass))]
            self.tilt = np.zeros(len(self.x))
            if alone or np.isnan(self._solve(mass, self.tilt)[0]).any():
                break
        spans = [
            f"{name} is {published[name]:g} in the table and runs from {values[name].min():g} to "
            f"{values[name].max():g} in the cohort"
            for name in alone or [values.columns[count - 1]]
        ]
        together = "" if alone else f", but cannot be met together with {listed(values.columns[: count - 1], 20)}"
        return (
            f"No weighting of the validation cohort reaches the Summary: {'; '.join(spans)}{together}. Check the "
            "units (a proportion is 0.07, not 7), or leave that moment out."
        )
