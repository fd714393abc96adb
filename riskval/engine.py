"""The engine. An analysis is fitted once, and is then a pure function from each person's count to every estimate."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from riskval.adjust.censoring import censoring_of
from riskval.adjust.step import Cohorts, Contributions, Counts, FittedStep, Step
from riskval.core.chain import Values, plain, take
from riskval.core.keys import Cell, Key, Metric
from riskval.core.masses import Masses, Resample
from riskval.data.clusters import Clusters
from riskval.data.sample import Sample
from riskval.metrics import parse_metric

SMALL_FAMILY = 20_000
"""Estimates times people. Up to this, a family's fixed costs outweigh its arithmetic."""


class Arm(NamedTuple):
    """Some people, and the fitted steps that are applied to them in turn."""

    sample: Sample
    steps: tuple[FittedStep, ...]


@dataclass(frozen=True, eq=False)
class Analysis:
    """Named arms, each of which gives masses for every risk model and group of its sample.

    Attributes
    ----------
    counts, orders
        By cohort, the counts of the whole data, and where each person of its sample stands among the caller's rows.
    whole
        The masses of the whole data.
    reserve
        The arms that are estimated only when a key names them.
    clusters
        Who belongs together, for the intervals.
    """

    arms: Mapping[str, Arm]
    metrics: Sequence[Metric]
    counts: Mapping[str, Values]
    orders: Mapping[str, np.ndarray | None]
    whole: Mapping[Cell, Masses]
    reserve: Collection[str] = ()
    clusters: Clusters = field(default_factory=Clusters)

    @property
    def sizes(self) -> dict[str, int]:
        """The number of each cohort's counts."""
        return {role: len(plain(counts)) for role, counts in self.counts.items()}

    @property
    def keys(self) -> list[Key]:
        """Each metric in each cell."""
        return [Key(*cell, metric) for cell in self.cells for metric in self.metrics]

    @property
    def cells(self) -> list[Cell]:
        """Each model, group and arm that is not in reserve."""
        return [cell for cell in self.whole if cell.adjustment not in self.reserve]

    @property
    def steps(self) -> list[FittedStep]:
        """Each step, once."""
        arms = (arm for name, arm in self.arms.items() if name not in self.reserve)
        return list(dict.fromkeys(step for arm in arms for step in arm.steps))

    @property
    def differentiable(self) -> bool:
        """Whether it takes traced counts."""
        return all(step.differentiable for step in self.steps)

    def with_steps(self, others: Mapping[FittedStep, FittedStep]) -> "Analysis":
        """The same analysis with some steps in the place of others."""
        changed = {
            name: Arm(arm.sample, tuple(others.get(step, step) for step in arm.steps))
            for name, arm in self.arms.items()
            if others.keys() & arm.steps
        }
        cells = [cell for cell in self.whole if cell.adjustment in changed]
        return replace(self, arms={**self.arms, **changed}, whole={**self.whole, **_masses(changed, cells, self.ones)})

    @property
    def ones(self) -> Counts:
        """The counts of the whole data."""
        return Counts(self.counts)

    def evaluate(self, counts: Sequence[Values] | None = None, keys: Iterable[Key] | None = None) -> dict[Key, Values]:
        """The estimates under some counts, or those of the whole data.

        ``counts`` has a vector, a block of resamples or a ``Traced`` vector for each cohort of ``sizes``, in the
        order of the caller's rows. ``keys`` may name any metric, and by default name those that were asked for.
        """
        roles = zip(self.sizes, counts or (), strict=counts is not None)
        given = {role: take(x, self.orders.get(role)) for role, x in roles}
        return self.under(None if counts is None else Counts(given), keys)

    def under(self, counts: Counts | None, keys: Iterable[Key] | None) -> dict[Key, Values]:
        """The same for counts in the samples' order."""
        wanted: dict[Cell, list[Key]] = {}
        for key in self.keys if keys is None else keys:
            wanted.setdefault(key.cell, []).append(key)
        with np.errstate(all="ignore"):
            return {
                key: key.metric(masses) for cell, masses in self._masses_under(counts, wanted) for key in wanted[cell]
            }

    def families(self, counts: Counts | None, keys: Iterable[Key] | None) -> Iterator[dict[Key, Values]]:
        """The same, one group at a time. A large group takes one metric at a time, so as to bound the memory."""
        wanted: dict[str, dict[Metric, list[Key]]] = {}
        for key in self.keys if keys is None else keys:
            wanted.setdefault(key.group, {}).setdefault(key.metric, []).append(key)
        for families in wanted.values():
            cells = dict.fromkeys(key.cell for family in families.values() for key in family)
            masses = dict(self._masses_under(counts, cells))
            together = [key for family in families.values() for key in family]
            small = len(together) * max(len(x.risk) for x in masses.values()) <= SMALL_FAMILY
            for family in [together] if small else families.values():
                yield {key: key.metric(masses[key.cell]) for key in family}

    def _masses_under(self, counts: Counts | None, cells: Iterable[Cell]) -> Iterator[tuple[Cell, Masses]]:
        if counts is None:
            return ((cell, self.whole[cell]) for cell in cells)
        found = _contributions(self.arms, cells, counts)
        return ((cell, Resample(self.whole[cell], *people.masses(), history=people.history)) for cell, people in found)


def fit(
    cohorts: Cohorts,
    arms: Mapping[str, Sequence[Step]],
    metrics: Iterable[str | Metric],
    samples: Mapping[str, Sample] | None = None,
) -> Analysis:
    """Fit each step once, however many arms share it. Every arm starts with the cohorts' censoring method.

    An arm adjusts ``cohorts.sample``, unless ``samples`` gives other people under its name.
    """
    fitted = {}
    whole: dict[Cell, Masses] = {}
    with np.errstate(all="ignore"):
        for name, steps in arms.items():
            own = cohorts.on((samples or {}).get(name, cohorts.sample))
            first = [] if own.censoring is None else [censoring_of(own)]
            fitted[name] = Arm(own.sample, (*first, *map(own.fitted, steps)))
        for group in cohorts.sample.groups:
            having = {name: arm.sample.risks for name, arm in fitted.items() if group in arm.sample.groups}
            cells = [Cell(x, group, name) for x in cohorts.sample.risks for name in having if x in having[name]]
            whole |= _masses(fitted, cells, cohorts.whole)
    orders = {sample.role: sample.order for sample in (cohorts.sample, cohorts.training) if sample}
    return Analysis(fitted, tuple(map(parse_metric, metrics)), cohorts.whole.given, orders, whole)


def _masses(arms: Mapping[str, Arm], cells: Iterable[Cell], whole: Counts) -> dict[Cell, Masses]:
    with np.errstate(all="ignore"):
        found = _contributions(arms, cells, whole)
        return {cell: Masses(people.ranking, *people.masses(), history=people.history) for cell, people in found}


def _contributions(
    arms: Mapping[str, Arm], cells: Iterable[Cell], counts: Counts
) -> Iterator[tuple[Cell, Contributions]]:
    """Each cell's people after its arm's steps. Arms that start alike share the work."""
    done: dict[tuple, Contributions] = {}
    latest = None
    for cell in cells:
        sample, steps = arms[cell.adjustment]
        group = sample.groups[cell.group]
        if cell.group != latest:  # groups share nothing here, and come one after another
            done, latest = {}, cell.group
        path: tuple = group, cell.model
        if path not in done:
            done[path] = Contributions.of(sample, group, cell.model, counts)
        for step in steps:
            before, path = done[path], (*path, step)
            if path not in done:
                done[path] = step.apply(before, counts)
        yield cell, done[path]
