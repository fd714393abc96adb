"""Selection weights, which give the validation cohort the training cohort's case mix."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Literal

import numpy as np

from riskval.adjust.step import Cohorts, Contributions, Counts, FittedStep
from riskval.core.chain import Values, clip, exp, join, plain
from riskval.core.errors import InputError, joined, listed
from riskval.core.notes import Description, Note
from riskval.data.design import Design, Model
from riskval.data.overlap import find_gaps
from riskval.data.sample import Group, Sample
from riskval.data.stepwise import Stepwise
from riskval.data.wording import in_words
from riskval.solvers.logistic import Centred, Logistic

PER_TERM = 10
"""The people that a subgroup or a centre needs for each coefficient of its own selection model."""

MOST_OF_ONE = 0.1
"""The largest share of its weight that one person may have."""


@dataclass(frozen=True)
class Selection:
    """How to weight the validation cohort for case mix.

    Parameters
    ----------
    model
        The right-hand side of the logistic model for being in the training cohort, usually a ``Flexible`` one.
        With a ``Summary`` as the training cohort, it may be left out, or name the moments to balance.
    overlap
        Weights cannot stand in for people that the validation cohort lacks. A variable has a gap where over
        2% of the training cohort is in a category that the validation cohort lacks, or beyond one end of its
        range, and chance does not explain it (p < 0.001). ``"restrict"`` cuts the training cohort to the
        common part, and says so. ``"ignore"`` extrapolates, as Chen (2022) does.
    cap
        Limit the weights at this quantile of them, such as 0.99. The limit is held fixed in inference.
    subgroups
        Weights that balance the whole cohort need not balance a part of it. So under ``"own"``, a subgroup whose
        column is not in the model gets a model of its own. It is weighted to the same subgroup of the training cohort
        or, if there is none, to all of that cohort. ``"shared"`` gives every subgroup the whole cohort's weights, as
        Chen (2022) does. That suits bands of a variable that is in the model.
    """

    model: Model | None = None
    overlap: Literal["restrict", "ignore"] = "restrict"
    cap: float | None = None
    subgroups: Literal["own", "shared"] = "own"

    def __post_init__(self) -> None:
        if not isinstance(self.model, Model | None):
            raise InputError(f'The selection model is a formula such as "age + sex", not {self.model!r}.')
        if self.overlap not in ("restrict", "ignore"):
            raise InputError(f'overlap is "restrict" or "ignore", not {self.overlap!r}.')
        if self.subgroups not in ("own", "shared"):
            raise InputError(f'subgroups is "own" or "shared", not {self.subgroups!r}.')
        if self.cap is not None and not (isinstance(self.cap, Real) and 0.5 <= self.cap <= 1):
            raise InputError(f"cap is an upper quantile of the weights, from 0.5 to 1, such as 0.99, not {self.cap!r}.")

    @property
    def differentiable(self) -> bool:
        """Whether its weights have influence values."""
        return not isinstance(self.model, Stepwise)

    def fit(self, cohorts: Cohorts) -> MembershipWeights:
        """The step."""
        return MembershipWeights(self, cohorts)


class SelectionWeights(FittedStep):
    """A step that multiplies w. A subclass gives the weights, and calls this constructor once it can."""

    weights: np.ndarray
    variables: Collection[Hashable]

    def __init__(self, selection: Selection, cohorts: Cohorts) -> None:
        self.selection, self.sample, self.differentiable = selection, cohorts.sample, selection.differentiable
        weights = plain(cohorts.whole.once(self._uncapped))
        self.limit = None if selection.cap is None else np.quantile(weights, selection.cap)
        self.weights = plain(cohorts.whole.once(self._weights))
        # Their weight is 0 but for rounding, as training has nobody like them.
        self.weightless = self.weights < 1e-8
        self.own: dict[Group, SelectionWeights | None] = {}
        for name, group in self.sample.groups.items() if self.sample.by and selection.subgroups == "own" else ():
            if group.rows is not None and group.by not in self.variables:
                self.own[group] = self._of_subgroup(name, group, cohorts)

    def _of_subgroup(self, name: str, group: Group, cohorts: Cohorts) -> SelectionWeights | None:
        """Weights from a model of its own, if it is large enough and covers the people that it must stand for."""
        if len(np.asarray(group.rows)) < self.fewest:
            return None
        training = cohorts.training and cohorts.training.counterpart(group.by, name)
        try:
            own = self._fitted_again(replace(cohorts, sample=self.sample.part(group.rows), training=training))
        except InputError:
            return None
        return None if own is None or own.rests_on_one else own

    @property
    def rests_on_one(self) -> bool:
        """Whether one person has so much of the weight that the standard error, which cannot see that, is false."""
        return bool(self.weights.max() > MOST_OF_ONE * self.weights.sum())

    @cached_property
    def fewest(self) -> int:
        """The people that a subgroup or a centre needs for weights of its own."""
        return PER_TERM * (len(self.terms(self.sample)) + 1)

    @abstractmethod
    def _fitted_again(self, cohorts: Cohorts) -> SelectionWeights | None:
        """The same kind of weights for other people."""

    @abstractmethod
    def _uncapped(self, counts: Counts) -> Values:
        """The weight of each validation row."""

    @abstractmethod
    def terms(self, sample: Sample) -> dict[str, np.ndarray]:
        """The columns that a sample's disease model gains from this step."""

    def _weights(self, counts: Counts) -> Values:
        weights = counts.once(self._uncapped)
        return weights if self.limit is None else clip(weights, -np.inf, self.limit)

    def apply(self, people: Contributions, counts: Counts) -> Contributions:
        if people.group in self.own:
            own = self.own[people.group]
            return replace(people, weight=people.weight * (np.nan if own is None else counts.once(own._weights)))
        if people.group.rows is not None and self.weightless[people.group.rows].all():
            return replace(people, weight=people.weight + np.nan)
        return replace(people, weight=people.weight * people.own(counts.once(self._weights)))

    def _described(self, how: str, setting: str) -> Description:
        methods, notes = [f"To adjust for case mix, we weighted {how}."], []
        if (cap := self.selection.cap) is not None:
            methods.append(f"The weights were capped at their {cap:g} quantile.")
            setting += f"; cap: {cap:g}"
        if count := self.weightless.sum():
            wording = (
                "The case-mix adjustment gives no weight to {count:,} of the people in the validation cohort, because "
                "the training cohort has nobody like them."
            )
            notes.append(Note("left out", wording, count=count))
        if self.own:
            columns = joined(dict.fromkeys(group.by for group in self.own), "or")
            methods.append(
                f"Each subgroup by {columns} had weights of its own, towards the same subgroup of the training cohort "
                "or, where there was none, towards all of it."
            )
        if lacking := [name for name, group in self.sample.groups.items() if self.own.get(group, self) is None]:
            wording = (
                "There is no adjustment for case mix in {groups}: weights of its own need {fewest} people in a "
                "subgroup, who cover the range of the training cohort, and none with over a tenth of the weight."
            )
            notes.append(Note("no subgroup weights", wording, groups=listed(lacking), fewest=self.fewest))
        return Description(methods=methods, settings={"Selection": setting}, notes=notes)


class MembershipWeights(SelectionWeights):
    """w = P(training | x) / P(validation | x) × N₀/N₁. Chen (2022), eq. 4.26."""

    def __init__(self, selection: Selection, cohorts: Cohorts) -> None:
        assert selection.model is not None and cohorts.training is not None
        self.training, size = cohorts.training, len(cohorts.sample)
        design = Design(selection.model, cohorts.sample.cohort, self.training.cohort)
        mass = np.append(cohorts.mass(), cohorts.mass(self.training))
        self.in_training = np.arange(len(mass)) >= size
        self.model = Logistic.of_outcome(Centred(design.matrix), mass, self.in_training, design.search)
        self.formula, self.columns, self.flexible = design.formula, design.names, design.flexible
        self.variables, self._places = self.formula.variables, list(design.terms.values())
        self.given = design.search.main_columns if design.search else list(range(len(design.names)))
        self.shift = np.log(size / len(self.training)) * np.eye(len(self.model.x))[0]
        super().__init__(selection, cohorts)
        if not self.weights.mean() > 1e-6:
            raise InputError(
                f"Together, the selection terms ({', '.join(design.names)}) separate the cohorts "
                "completely. No weighting can bridge that. Use fewer terms."
            )

    def columns_of(self, variable: str) -> list[int]:
        """The columns of the design that depend on a variable."""
        uses = (
            any(x[:2] == ("column", variable) for factor in term for x in factor.walk()) for term in self.formula.terms
        )
        return [at for used, places in zip(uses, self._places, strict=True) if used for at in places]

    def _fitted_again(self, cohorts: Cohorts) -> SelectionWeights | None:
        assert cohorts.training is not None
        both = cohorts.sample.cohort, cohorts.training.cohort
        values = {name: self.formula.read(name, both) for name in self.formula.variables}
        gaps = find_gaps(values, len(cohorts.sample), cohorts.mass(cohorts.training))
        return None if gaps and self.selection.overlap == "restrict" else MembershipWeights(self.selection, cohorts)

    def _uncapped(self, counts: Counts) -> Values:
        coefficients = self.model.refit(join(counts.mass(self.sample), counts.mass(self.training)))
        return exp((coefficients + self.shift) @ self.model.x[:, : len(self.sample)])

    def terms(self, sample: Sample) -> dict[str, np.ndarray]:
        rows = slice(len(self.sample), None) if sample is self.training else slice(len(self.sample))
        return {self.columns[at]: self.model.x[at + 1, rows] + self.model.design.centre[at] for at in self.given}

    def describe(self) -> Description:
        model = self.selection.model
        how = (
            "each person in the validation cohort by their odds of being in the training cohort (Chen 2022), from a "
            f"logistic model on {in_words(model or '1', self.formula.variables)}"
        )
        fitted = Description(models={"selection": self.model.summary(self.columns)})
        return self._described(how, f"{model}; overlap: {self.selection.overlap}") + fitted
