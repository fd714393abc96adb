"""The variance that estimates will have in a study not yet done, if the model's risks are right."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from riskval.core.chain import Traced, Values, gradients
from riskval.core.masses import Masses, Resample

Measure = Callable[[Masses], Values]


@dataclass(frozen=True)
class PlannedCohort:
    """The kinds of people who will be enrolled. Time runs from 0 to the horizon, 1, and every hazard is constant.

    Attributes
    ----------
    risk, share, weight
        Each kind's risk, its share of those enrolled, and its weight in the analysis.
    censored
        The share of those enrolled who are lost before both their event and the horizon.
    design_effect
        A further factor on every variance.
    """

    risk: np.ndarray
    share: np.ndarray
    weight: np.ndarray
    censored: float = 0.0
    design_effect: float = 1.0

    @classmethod
    def binormal(cls, prevalence: float, auc: float) -> Self:
        """Right risks whose logit is normal in cases and in non-cases, with the common variance 2Φ⁻¹(AUC)²."""
        sd = np.sqrt(2) * special.ndtri(auc)
        z = np.linspace(-6 - sd / 2, 6 + sd / 2, 20_000)
        density = prevalence * np.exp(-((z - sd / 2) ** 2) / 2) + (1 - prevalence) * np.exp(-((z + sd / 2) ** 2) / 2)
        return cls(special.expit(special.logit(prevalence) + sd * z), density / density.sum(), np.ones(len(z)))

    def simple(self) -> Self:
        """A simple random sample of the population that the weights stand for, with nobody censored."""
        if not self.censored and self.design_effect == 1 and (self.weight == 1).all():
            return self
        mass = self.share * self.weight
        return type(self)(self.risk, mass / mass.sum(), np.ones(len(mass)))

    @cached_property
    def masses(self) -> Masses:
        """The masses to expect of as many people as there are kinds."""
        expected = len(self.risk) * self.share * self.weight
        return Masses(self.risk, expected * self.risk, expected * (1 - self.risk), expected)

    @cached_property
    def hazard(self) -> np.ndarray:
        """Each kind's rate of the event."""
        return -np.log1p(-np.minimum(self.risk, 1 - 1e-15))

    @cached_property
    def loss_rate(self) -> float:
        """The rate of censoring, λ, that loses the share ``censored``."""
        if not self.censored:
            return 0.0
        from scipy.optimize import brentq

        return brentq(lambda rate: rate * (self.share @ self._time_followed(rate)) - self.censored, 0, 1e9)

    def _time_followed(self, loss_rate: float) -> np.ndarray:
        return special.exprel(-self.hazard - loss_rate)

    @cached_property
    def events(self) -> float:
        """The events that will be seen, per person enrolled."""
        return float(self.share @ (self.hazard * self._time_followed(self.loss_rate)))

    @cached_property
    def non_events(self) -> float:
        """The share who will reach the horizon without the event."""
        return float(self.share @ (1 - self.risk) * np.exp(-self.loss_rate))

    @cached_property
    def effective_events(self) -> float:
        """Kish's effective number of cases per person enrolled, under both their own and the censoring weights."""
        squares = self.weight**2 * self.hazard * special.exprel(self.loss_rate - self.hazard)
        return float((self.share @ (self.weight * self.risk)) ** 2 / (self.share @ squares) / self.design_effect)

    def covariance(self, measures: Sequence[Measure]) -> np.ndarray:
        """n times the covariance of some estimates from n people.

        With everyone followed it is E[w²ψψ'], where ψ is a person's influence as a case or as a control. Kaplan–Meier
        weights add ∫ λe^{λt} E[w²·1(T > t)·(g − ḡₜ)(g − ḡₜ)'] dt. Here g is the part of ψ that comes from the masses a
        and b, and ḡₜ is its mean among those still free of the event: what takes the place of someone lost at t.
        """
        as_case, as_control, as_expected = self._derivatives(measures)

        def squares(influence: np.ndarray, chance: np.ndarray) -> np.ndarray:
            return (influence * (self.share * self.weight**2 * chance)) @ influence.T

        never, mass = 1 - self.risk, self.share * self.weight
        found = squares(as_case + as_expected, self.risk) + squares(as_control + as_expected, never)
        if self.censored:
            nodes, widths = np.polynomial.legendre.leggauss(16)
            for time, width in zip((nodes + 1) / 2, widths / 2, strict=True):
                later = never**time - never
                mean = (as_case @ (mass * later) + as_control @ (mass * never))[:, None] / (mass @ (later + never))
                lost = squares(as_case - mean, later) + squares(as_control - mean, never)
                found += width * self.loss_rate * np.exp(self.loss_rate * time) * lost
        return self.design_effect * found

    def _derivatives(self, measures: Sequence[Measure]) -> np.ndarray:
        """By a, b and e; each with a row per measure and a column per kind of person."""
        whole, kinds = self.masses, len(self.risk)
        a, b, e = (Traced(x) for x in (whole.case, whole.control, whole.expected))
        traced = Resample(whole, a, b, e)
        rows = [[np.zeros(kinds) if x is None else x for x in gradients(of(traced), [a, b, e])] for of in measures]
        return kinds * np.array(rows).swapaxes(0, 1)
