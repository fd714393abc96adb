"""Inverse probability of censoring weights, by Kaplan–Meier or from a Cox model."""

from dataclasses import dataclass

import numpy as np

from riskval.adjust.censoring import CensoringMethod, Estimator
from riskval.core.chain import Tails, Values, exp, join, plain, running_product, take
from riskval.core.notes import Description
from riskval.core.ordering import order_of, places
from riskval.data.design import Design, Model
from riskval.data.outcomes import Outcomes
from riskval.data.sample import Group, Sample
from riskval.data.stepwise import Stepwise
from riskval.data.wording import in_words
from riskval.solvers.cox_refit import RefittedCox
from riskval.solvers.search import Search


@dataclass(frozen=True)
class IPCW(CensoringMethod):
    """Inverse probability of censoring weights: people whose status at the horizon is known stand for the rest.

    Parameters
    ----------
    model
        Without one, censoring is estimated by Kaplan–Meier, whatever it depends on. If it depends on who people are,
        give the right-hand side of a Cox model for it.
    """

    model: Model | None = None

    @property
    def differentiable(self) -> bool:
        return not isinstance(self.model, Stepwise)

    def estimator(self, sample: Sample, group: Group, mass: np.ndarray) -> Estimator:
        if self.model is None:
            return KaplanMeierWeights(group.outcomes)
        design = Design(self.model, sample.members(group))
        return CoxWeights(group.outcomes, design.matrix, mass, design.search)

    def describe(self) -> Description:
        model = "the Kaplan–Meier estimator" if self.model is None else f"a Cox model on {in_words(self.model)}"
        return Description(
            methods=[f"We allowed for censoring by inverse probability weights, from {model} within each cohort."]
        )


def stages(outcomes: Outcomes) -> np.ndarray:
    """The order of the times. Odd stages are the censoring times; an event at one falls in the even stage before."""
    assert outcomes.time is not None
    return 2 * places(np.unique(outcomes.time[outcomes.censored]), outcomes.time) + outcomes.censored


class KaplanMeierWeights(Estimator):
    """1/G(T−) for an event at T and 1/G(horizon−) for a survivor, where G is the chance of staying uncensored."""

    marginal = True

    def __init__(self, outcomes: Outcomes) -> None:
        stage, censored = stages(outcomes), outcomes.censored
        self.order = order_of(stage)
        self.tails = Tails(np.searchsorted(stage[self.order], np.arange(-1, stage[censored].max() + 2)), len(stage))
        self.slot = np.where(censored, 0, stage // 2 + 1)

    def weights(self, mass: Values) -> Values:
        left = self.tails(take(mass, self.order)) + 1e-100  # a resample may have nobody left
        at_risk, uncensored = take(left, slice(0, None, 2)), take(left, slice(1, None, 2))
        of_censored = np.zeros((*plain(mass).shape[:-1], 1))
        return take(join(of_censored, running_product(at_risk / uncensored)), self.slot)


class CoxWeights(Estimator):
    """The same weights, with G(t | x) = exp(−H(t | x)) from a Cox model of the time to censoring."""

    def __init__(self, outcomes: Outcomes, design: np.ndarray, mass: np.ndarray, search: Search | None = None) -> None:
        self.model = RefittedCox(design, stages(outcomes) + 1.0, outcomes.censored, mass, search)
        self.places, self.known = np.empty(len(mass), int), (~outcomes.censored).astype(float)
        self.places[self.model.sets.order] = np.arange(len(mass))

    def weights(self, mass: Values) -> Values:
        hazard = self.model.cumulative_hazard(mass, self.model.sets.until_exit, self.model.x)
        return exp(take(hazard, self.places)) * self.known
