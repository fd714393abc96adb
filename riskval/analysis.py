"""The engine: from each person's count to every estimate, through the fitted models and the masses."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from riskval.adjust.correction import Corrector
from riskval.adjust.sample import Group, Sample
from riskval.adjust.targets import Correction, shares
from riskval.chain import Values, clip, plain, take
from riskval.inference.estimates import Cell, Key
from riskval.metrics import Masses, Metric

ADJUSTMENTS: tuple[str, ...] = ("none", "selection", "verification", "both")


@dataclass
class _State:
    """One cohort under one set of counts."""

    sample: Sample
    mass: Values
    censoring: Values
    cases: dict[str, np.ndarray]
    correction: Correction | None = None
    disease: dict[tuple[str, Hashable], Values] = field(default_factory=dict)


@dataclass
class Analysis:
    """Every metric, for each model, subgroup and adjustment, as a function of the counts.

    The first call must be for the whole data. It leaves what the resamples start from.

    Attributes
    ----------
    samples
        The ``"validation"`` cohort, and the ``"training"`` cohort if there are rows for it.
    sizes
        The number of counts in each. A ``Summary`` has stand-in rows.
    selection, cap
        Gives the selection weights from the two cohorts' masses; and the quantile that limits them.
    correctors
        The verification and disease models of the cohorts that have them.
    whole
        The whole data's masses, by model, group and adjustment.
    weights
        The whole data's per-person weights in the validation cohort.
    """

    samples: dict[str, Sample]
    sizes: tuple[int, ...]
    metrics: Sequence[Metric]
    target: str | None = None
    selection: Callable[[Values, Values], Values] | None = None
    cap: float | None = None
    correctors: dict[str, Corrector] = field(default_factory=dict)
    whole: dict[Cell, Masses] = field(default_factory=dict)
    weights: dict[str, np.ndarray] = field(default_factory=dict)
    _memos: dict[Cell, dict] = field(default_factory=lambda: defaultdict(dict))
    _limit: float = np.inf

    def __call__(self, counts: Sequence[Values]) -> Iterator[dict[Key, Values]]:
        is_whole = plain(counts[0]).ndim == 1
        states = {role: self._start(self.samples[role], n) for role, n in zip(self.samples, counts, strict=False)}
        validation, weight = states["validation"], None
        if self.selection:
            weight = self.selection(validation.mass, states["training"].mass if len(states) > 1 else counts[1])
            if self.cap is not None:
                if is_whole and self._limit == np.inf:
                    self._limit = np.quantile(plain(weight), self.cap)
                weight = clip(weight, -np.inf, self._limit)
        for role, corrector in self.correctors.items():
            self._correct(states[role], corrector, states)
        if is_whole:
            self._keep_weights(validation, weight)
        weighted = None if weight is None else validation.mass * weight
        for group in validation.sample.groups:
            cells = dict(self._masses(validation, group, weighted))
            if "training" in states and group in states["training"].sample.groups:
                cells |= self._masses(states["training"], group, None)
            if is_whole:
                for cell, x in cells.items():
                    self.whole[cell] = Masses(x.ranking, plain(x.case), plain(x.control), plain(x.expected))
            for metric in self.metrics:
                yield {Key(*cell, metric): metric(masses) for cell, masses in cells.items()}

    def _start(self, sample: Sample, counts: Values) -> _State:
        mass = sample.mass(counts)
        return _State(sample, mass, *_follow(sample.everyone, mass))

    def _correct(self, state: _State, corrector: Corrector, states: dict[str, _State]) -> None:
        masses = {role: x.mass for role, x in states.items()}
        state.correction = corrector(masses, {role: x.censoring for role, x in states.items()})
        for (model, by), imputer in corrector.imputers.items():
            mass = state.mass if state.censoring is None else state.mass * state.censoring
            state.disease[model, by] = imputer(mass, state.cases[model])

    def _masses(self, state: _State, name: str, weighted: Values) -> Iterator[tuple[Cell, Masses]]:
        group = state.sample.groups[name]
        mass, verified = take(state.mass, group.rows), take(state.sample.verified, group.rows)
        censoring, cases = (state.censoring, state.cases) if group.rows is None else _follow(group, mass)
        weights = [mass] if weighted is None else [mass, take(weighted, group.rows)]
        if weighted is not None and group.rows is not None and self.weightless[group.rows].all():
            weights[1] = mass + np.nan
        for model, ranking in group.rankings.items():
            fixes: list[Correction | None] = [None]
            if state.correction:
                fixes.append(replace(state.correction, disease=state.disease.get((model, group.by))).take(group.rows))
            names = [ADJUSTMENTS[:2], ADJUSTMENTS[2:]]
            if state.sample is not self.samples["validation"]:
                fixes, names = fixes[-1:], [("training",)]
            for fix, row in zip(fixes, names, strict=False):
                share = shares(self.target, cases[model], verified, fix)
                for weight, adjustment in zip(weights, row, strict=False):
                    cell = model, name, adjustment
                    yield cell, share.masses(ranking, weight, censoring, self._memos[cell])

    @cached_property
    def fewest_outcomes(self) -> dict[Cell, int]:
        """The number of cases or of controls behind each estimate, whichever is smaller."""
        fewest = {}
        for role, sample in self.samples.items():
            for name, group in sample.groups.items() if sample.columns.outcome is not None else ():
                case = group.outcomes.case
                seen = self.target == "detected" or take(sample.verified, group.rows) > 0
                fewest[role == "training", name] = min(case.sum(), (~case & seen & ~group.outcomes.censored).sum())
        return {cell: int(fewest[cell[2] == "training", cell[1]]) for cell in self.whole} if fewest else {}

    @cached_property
    def weightless(self) -> np.ndarray:
        """The validation rows whose selection weight is 0 but for rounding, as training has nobody like them."""
        return self.weights.get("selection", np.ones(0)) < 1e-8

    def _keep_weights(self, state: _State, selection: Values) -> None:
        fix = state.correction or Correction()
        inverse = None if fix.inverse is None else plain(fix.inverse) * state.sample.verified
        found = {
            "sampling": state.sample.sampling,
            "selection": selection,
            "verification": inverse if fix.ratio is None else fix.ratio,
            "censoring": state.censoring,
        }
        self.weights = {name: plain(weight) for name, weight in found.items() if weight is not None}


def _follow(group: Group, mass: Values) -> tuple[Values, dict[str, np.ndarray]]:
    """A group's censoring weights, and its outcomes at the horizon for each model."""
    cases = {model: group.censoring.cases(mass, ranking) for model, ranking in group.rankings.items()}
    return group.censoring.weights(mass), cases
