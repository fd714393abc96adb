"""The default for censoring: Kaplan–Meier weights, unless a test shows that drop-out depends on the risks."""

from dataclasses import dataclass

import numpy as np

from riskval.adjust.censoring import Censoring, CensoringMethod, Estimator
from riskval.adjust.ipcw import CoxWeights, KaplanMeierWeights, stages
from riskval.adjust.step import Cohorts
from riskval.core.errors import listed
from riskval.core.keys import EVERYONE
from riskval.core.notes import Description
from riskval.data.sample import Group, Sample
from riskval.solvers.cox_refit import RiskSets

P_VALUE = 0.01


@dataclass(frozen=True)
class AutoIPCW(CensoringMethod):
    """In each cohort and subgroup, Cox weights on the risks if censoring depends on them at p < 0.01."""

    differentiable = True

    def estimator(self, sample: Sample, group: Group, mass: np.ndarray) -> Estimator:
        if group.rankings and _depends(group, design := _log_hazards(group), mass):
            return CoxWeights(group.outcomes, design, mass)
        return KaplanMeierWeights(group.outcomes)

    def describe(self) -> Description:
        methods = (
            "We allowed for censoring by inverse probability weights within each cohort: from a Cox model on the "
            f"predicted risks where a robust score test showed censoring to depend on them (p < {P_VALUE:g}), and "
            "otherwise from the Kaplan–Meier estimator."
        )
        return Description(methods=[methods])

    def fit(self, cohorts: Cohorts) -> Censoring:
        return _Tested(self, cohorts)


class _Tested(Censoring):
    def describe(self) -> Description:
        groups, cohort = self.sample.groups.items(), f"the {self.sample.cohort.name}"
        if not (modelled := [name for name, group in groups if isinstance(self.estimators[group], CoxWeights)]):
            return super().describe()
        places = [cohort] if EVERYONE in modelled else []
        if subgroups := [name for name in modelled if name != EVERYONE]:
            places.append(f"{listed(subgroups, 3)} of {cohort}")
        found = f"Censoring depends on the risks in {' and in '.join(places)}, so its weights come from a Cox model."
        return super().describe() + Description([found], [found])


def _log_hazards(group: Group) -> np.ndarray:
    """log(−log(1 − r)) for each model, on which a proportional hazard is linear. Risks of 0 and 1 take the nearest."""
    columns = []
    for ranking in group.rankings.values():
        inside = ranking.risk[(ranking.risk > 0) & (ranking.risk < 1)]
        limits = (inside.min(), inside.max()) if len(inside) and np.ptp(inside) else (0.001, 0.999)
        columns.append(np.log(-np.log1p(-np.clip(ranking.risk, *limits))))
    return np.transpose(columns)


def _depends(group: Group, design: np.ndarray, mass: np.ndarray) -> bool:
    """Whether a score test shows censoring to depend on a design. Its variance is robust, for sampling weights."""
    sets = RiskSets(stages(group.outcomes), group.outcomes.censored)
    x, mass = (design - design.mean(axis=0)).T[np.ptp(design, axis=0) > 1e-9].take(sets.order, 1), mass[sets.order]
    influence = sets.score_residuals(x, mass, np.ones(len(mass))) * mass
    score, variance = influence.sum(axis=1), influence @ influence.T
    solved, _, rank, _ = np.linalg.lstsq(variance, score, rcond=1e-10)
    if not rank or score @ solved < 6:  # below every critical value, which spares the import
        return False
    from scipy.special import chdtrc

    return bool(chdtrc(rank, score @ solved) < P_VALUE)
