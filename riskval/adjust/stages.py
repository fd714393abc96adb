"""Verification in stages, such as a referral and then a biopsy. Each stage is a decision of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from riskval.adjust.practice import Decisions, Known, OneDecision, Practice
from riskval.adjust.step import Cohorts, Counts
from riskval.core.chain import Values, join, plain, take
from riskval.core.errors import InputError, joined
from riskval.core.notes import Coefficients
from riskval.data.outcomes import stages_passed


@dataclass(frozen=True)
class Staged:
    """A model for each stage, in the order of their ``columns``."""

    columns: tuple[str, ...]
    models: tuple[OneDecision | Known, ...]

    @property
    def differentiable(self) -> bool:
        """Whether all its chances have influence values."""
        return all(model.differentiable for model in self.models)

    def fit(self, cohorts: Cohorts) -> Practice:
        """The practice."""
        return StagedPractice(self, Stages(self.columns, cohorts), cohorts.whole)


class Stage(Decisions):
    """One stage's decisions, about the people who ``reached`` it."""

    def __init__(self, cohorts: Cohorts, reached: np.ndarray, passed: np.ndarray) -> None:
        super().__init__(cohorts)
        self.people = np.flatnonzero(reached)
        self.cohort, self.verified = self.cohort.take(self.people), passed[self.people].astype(float)


class Stages(Decisions):
    """The decisions of the first stage, then those of the second, and so on."""

    unit = "stages"

    def __init__(self, columns: Sequence[str], cohorts: Cohorts) -> None:
        super().__init__(cohorts)
        everyone, passed = len(self.sample), stages_passed(self.cohort, columns)
        self.each = [Stage(cohorts, *x) for x in zip([np.ones(everyone, bool), *passed], passed, strict=False)]
        self.people, self.verified = (
            np.concatenate([getattr(x, name) for x in self.each]) for name in ("people", "verified")
        )
        stage = np.repeat(np.arange(len(columns)), [len(x.verified) for x in self.each])
        self.cohort, self.labels = self.cohort.take(self.people), {"stage": np.array(columns)[stage]}
        self.places = np.full((len(columns), everyone), len(stage))  # beyond the end, for a stage not reached
        self.places[stage, self.people] = np.arange(len(stage))

    def _by_stage(self, by_decision: Values, otherwise: float) -> list[Values]:
        padded = join(by_decision, np.full((*plain(by_decision).shape[:-1], 1), otherwise))
        return [take(padded, places) for places in self.places]

    def product(self, by_decision: Values) -> Values:
        return math.prod(self._by_stage(by_decision, 1.0))  # type: ignore[return-value]

    def share(self, mass: np.ndarray, which: np.ndarray) -> np.ndarray:
        """Each stage loses its own share of those who reach it."""
        ends = np.cumsum([len(x.verified) for x in self.each])[:-1]
        parts = zip(self.each, np.split(mass, ends, -1), np.split(which, ends, -1), strict=True)
        return 1 - np.prod([1 - stage.share(own, among) for stage, own, among in parts], axis=0)

    def left_behind(self, shares: Values, ratios: Values) -> Values:
        found: Values = np.zeros(())
        for share, ratio in reversed(list(zip(self._by_stage(shares, 0.0), self._by_stage(ratios, 1.0), strict=True))):
            found = share + ratio * found
        return found


class StagedPractice(Practice):
    """Each stage's model, fitted on those who reached it. So it may use what was measured only then."""

    def __init__(self, asked: Staged, decisions: Stages, whole: Counts) -> None:
        self.decisions, self.columns = decisions, asked.columns
        self.stages = [model.of(stage, whole) for model, stage in zip(asked.models, decisions.each, strict=True)]
        each = (f"those of “{name}” {x.wording}" for name, x in zip(asked.columns, self.stages, strict=True))
        self.wording = f"were multiplied over stages, each among the people who reached it ({joined(each)})"

    def rows(self, decisions: Decisions) -> list[np.ndarray]:
        if not isinstance(decisions, Stages):
            raise InputError("Give both cohorts a model for each stage.")
        return [practice.rows(stage) for practice, stage in zip(self.stages, decisions.each, strict=True)]

    def log_odds(self, counts: Counts, rows: Sequence[np.ndarray]) -> Values:
        block = np.zeros((*plain(counts.mass(self.decisions.sample)).shape[:-1], 1))  # known chances have no resamples
        return reduce(
            join, (practice.log_odds(counts, x) + block for practice, x in zip(self.stages, rows, strict=True))
        )

    def of_verified(self) -> np.ndarray:
        return np.vstack([x.of_verified() for x in self.stages])

    def summary(self) -> Coefficients | None:
        fitted = {name: terms for name, x in zip(self.columns, self.stages, strict=True) if (terms := x.summary())}
        if not fitted:
            return None
        names = [f"{stage}: {name}" for stage, terms in fitted.items() for name in terms.names]
        values, se = (np.concatenate([terms[at] for terms in fitted.values()]) for at in (1, 2))
        return Coefficients(names, values, se, "odds_ratio")
