"""A Cox model that is fitted once, and then again in each resample."""

from __future__ import annotations

import numpy as np
import pandas as pd

from riskval.inputs.cohort import Cohort
from riskval.models.cox import Cox, CoxFit
from riskval.models.logistic import ratio_table
from riskval.models.stepwise import Stepwise, design_of, search_of


class RepeatedCox:
    """A Cox model of a cohort, which predicts for that cohort or for ``other``.

    It takes Breslow's ties, under which a count is the same as repeating the row.
    """

    def __init__(
        self,
        model: str | Stepwise,
        cohort: Cohort,
        time: np.ndarray,
        event: np.ndarray,
        other: Cohort | None = None,
    ) -> None:
        design = design_of(model, cohort)
        self.names, self.cox = design.names, Cox(design.matrix, time, event, ties="breslow")
        self.search = search_of(model, design)
        self.rows = design.matrix if other is None else design.apply(other)
        self.whole: CoxFit
        # By column that is constant here, the people whose value of it differs.
        constant = np.flatnonzero(np.ptp(design.matrix, axis=0) == 0)
        self.unseen = {} if self.search else {at: self.rows[:, at] != design.matrix[0, at] for at in constant}

    def cumulative_hazard(self, mass: np.ndarray, times: np.ndarray | float) -> np.ndarray:
        """Λ(t | x) of each person, with a row per resample for a block. NaN where a fit fails."""
        if mass.ndim == 1:
            self.whole = self._fit(mass, None)
        fits = [self.whole] if mass.ndim == 1 else [self._fit(row, self.whole.coefficients) for row in mass]
        hazards = [fit.cumulative_hazard(times, self.rows) * (1 if fit.converged else np.nan) for fit in fits]
        return np.reshape(hazards, (*mass.shape[:-1], -1))

    def _fit(self, mass: np.ndarray, start: np.ndarray | None) -> CoxFit:
        return self.cox.search(*self.search, mass)[0] if self.search else self.cox.fit(mass, start=start)

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """Hazard ratios with model-based intervals, which are empty for a coefficient that heads for infinity."""
        used = self.whole.columns
        se = np.where(np.isin(used, self.whole.unbounded), np.nan, np.sqrt(np.diag(self.whole.covariance))[used])
        return ratio_table(np.array(self.names)[used], self.whole.coefficients[used], se, "hazard_ratio", level)
