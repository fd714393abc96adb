"""One repetition of the simulation study: each weight model is fitted once, and the fits are crossed."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import combinations_with_replacement, product
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from riskval.adjust.censoring import Observed, censoring_of
from riskval.adjust.correction import practice_weights
from riskval.adjust.follow_up import FollowUp, Outcomes, Truncate
from riskval.adjust.selection import MembershipWeights
from riskval.adjust.targets import shares
from riskval.chain import Values
from riskval.inference.estimates import Key
from riskval.inputs.cohort import Cohort
from riskval.metrics import Metric, Ranking
from riskval.models.logistic import Logistic
from riskval.simulate.study.scenarios import Scenario

if TYPE_CHECKING:
    from riskval.simulate.study import Study

MEASURED = Metric("oe"), Metric("auc")


def quadratic_design(cohort: pd.DataFrame, factors: Sequence[str]) -> np.ndarray:
    """The columns of the formula ``quadratic(factors)``. Parsing it in each repetition would cost more than the fit."""
    main = [cohort[name].to_numpy() for name in factors]
    return np.array([*main, *(a * b for a, b in combinations_with_replacement(main, 2))]).T


def follow(cohort: pd.DataFrame, follow_up: FollowUp) -> Observed:
    """A simulated cohort's outcomes and its censoring weights."""
    outcomes = Outcomes(cohort.detected.to_numpy(), cohort.time.to_numpy(), follow_up.horizon)
    return censoring_of(follow_up, outcomes, Cohort(cohort))


@dataclass(frozen=True)
class Repetition:
    """Every estimate of one repetition as a function of the counts, which is what the inference engine takes.

    All scenarios are drawn from one seed, so those with the same case mix share their people and selection weights.
    ``starts`` passes each model's coefficients on to the next repetition, whose fit starts from them.
    """

    study: Study
    training: pd.DataFrame
    seed: np.random.SeedSequence
    starts: dict[Hashable, np.ndarray] = field(default_factory=dict)

    @property
    def sizes(self) -> tuple[int, int]:
        """N₀ and N₁."""
        return self.study.n_validation, len(self.training)

    def __call__(self, counts: Sequence[Values]) -> Iterator[dict[Key, Values]]:
        study, (count, training_count) = self.study, counts
        theirs = {name: quadratic_design(self.training, factors) for name, factors in study.weight_models.items()}
        their_models = {name: Logistic(design) for name, design in theirs.items()}
        their_censoring = follow(self.training, study.follow_up).weights(training_count)
        their_fits = self._practice(None, their_models, self.training, training_count, their_censoring)
        for cohorts in self._cohorts():
            first, people = next(iter(cohorts.items()))
            weights, models, their_odds = {"": count}, {}, {}
            for name, factors in study.weight_models.items():
                ours = quadratic_design(people, factors)
                with self._warm(("w", first, name), Logistic(np.concatenate([ours, theirs[name]]))) as membership:
                    weights[f"w{name}"] = count * MembershipWeights(membership, len(ours))(count, training_count)
                models[name], their_odds[name] = Logistic(ours), their_fits[name] @ their_models[name].rows(ours)
            risks = {name: self._risks(name, people) for name in study.risk_models}
            for scenario, cohort in cohorts.items():
                outcome, verified = follow(cohort, study.follow_up), cohort.verified.to_numpy(float)
                censoring = outcome.weights(count)
                rows = {"": shares("detected", outcome.case)}
                for name, fit in self._practice(scenario, models, cohort, count, censoring).items():
                    fix = practice_weights(their_odds[name], fit @ models[name].x, verified)
                    rows[f"v{name}"] = shares("detected", outcome.case, verified, fix)
                for model, (whole, so_far) in risks.items():
                    ranking = Ranking(np.where(outcome.case, whole, so_far))
                    memo: dict = {}  # the weightings have the same cases, in the same order
                    for w, v in product(weights, rows):
                        if (weighting := w + v or "none") in study.weightings:
                            masses = rows[v].masses(ranking, weights[w], censoring, memo)
                            for metric in MEASURED:
                                yield {Key(model, scenario, weighting, metric): metric(masses)}

    def _cohorts(self) -> list[dict[str, pd.DataFrame]]:
        """The validation cohorts, grouped by the people in them."""
        groups: dict[Scenario, dict[str, pd.DataFrame]] = {}
        for name, scenario in self.study.scenarios.items():
            people = replace(scenario, verification=(0, 0, 0))
            groups.setdefault(people, {})[name] = scenario.draw(self.study.n_validation, self.seed)
        return list(groups.values())

    def _practice(
        self, scenario: str | None, models: dict[str, Logistic], cohort: pd.DataFrame, count: Values, censoring: Values
    ) -> dict[str, Values]:
        """The coefficients of each verification model in one cohort."""
        mass, fits = count if censoring is None else count * censoring, {}
        for name, model in models.items():
            with self._warm(("v", scenario, name), model):
                fits[name] = model.fit(mass, mass * cohort.verified.to_numpy(float))
        return fits

    @contextmanager
    def _warm(self, key: Hashable, model: Logistic) -> Iterator[Logistic]:
        model.start = self.starts.get(key)
        yield model
        if np.isfinite(model.solution.estimate(finite=True)).all():
            self.starts[key] = model.solution.coefficients

    def _risks(self, name: str, people: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Each person's risk if they are a case, and if they are not."""
        model = self.study.models[name]
        whole = model.predict_risk(people, self.study.training.horizon)
        return whole, model.predict_risk(people, "end") if isinstance(self.study.censoring, Truncate) else whole
