"""Selection weights, which give the validation cohort the training cohort's case mix."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import Literal

import numpy as np

from riskval.chain import Values, exp, join, plain
from riskval.errors import InputError
from riskval.models.logistic import Logistic
from riskval.models.stepwise import Stepwise


@dataclass(frozen=True)
class Selection:
    """How to weight the validation cohort for case mix.

    Parameters
    ----------
    model
        The right-hand side of the logistic model for being in the training cohort. With a ``Summary`` as the
        training cohort, it may be left out, or name the moments to balance.
    overlap
        Weights cannot stand in for people that the validation cohort lacks. A variable has a gap where over
        2% of the training cohort is in a category that the validation cohort lacks, or beyond one end of its
        range, and chance does not explain it (p < 0.001). ``"restrict"`` cuts the training cohort to the
        common part, and says so. ``"ignore"`` extrapolates, as Chen (2022) does.
    cap
        Limit the weights at this quantile of them, such as 0.99. The limit is held fixed in inference.
    """

    model: str | Stepwise | None = None
    overlap: Literal["restrict", "ignore"] = "restrict"
    cap: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.model, str | Stepwise | None):
            raise InputError(f'The selection model is a formula such as "age + sex", not {self.model!r}.')
        if self.overlap not in ("restrict", "ignore"):
            raise InputError(f'overlap is "restrict" or "ignore", not {self.overlap!r}.')
        if self.cap is not None and not (isinstance(self.cap, Real) and 0.5 <= self.cap <= 1):
            raise InputError(f"cap is an upper quantile of the weights, from 0.5 to 1, such as 0.99, not {self.cap!r}.")


class MembershipWeights:
    """w = P(training | x) / P(validation | x) × N₀/N₁. Chen (2022), eq. 4.26.

    ``model`` is on both cohorts, with the ``n_validation`` validation rows first.
    """

    def __init__(self, model: Logistic, n_validation: int) -> None:
        self.model, self.n_validation = model, n_validation
        self.in_training = (np.arange(model.x.shape[1]) >= n_validation).astype(float)
        self.rows = model.x[:, :n_validation]
        self.shift = np.zeros(len(model.x))
        self.shift[0] = np.log(n_validation / self.in_training.sum())

    def __call__(self, validation_mass: Values, training_mass: Values) -> Values:
        """The weight of each validation row, given each person's mass in the two cohorts."""
        mass = join(validation_mass, training_mass)
        weight = exp((self.model.fit(mass, mass * self.in_training) + self.shift) @ self.rows)
        if plain(weight).ndim == 1 and not plain(weight).mean() > 1e-6:
            raise InputError(
                f"Together, the selection terms ({', '.join(self.model.names)}) separate the cohorts "
                "completely. No weighting can bridge that. Use fewer terms."
            )
        return weight
