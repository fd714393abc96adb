"""People who belong together, such as one patient's rows or one hospital's patients."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from riskval.core.errors import InputError
from riskval.core.notes import Description, Note
from riskval.data.cohort import Cohort
from riskval.data.groups import numbered
from riskval.data.sample import Group, Sample

FEW = 10
"""With fewer degrees of freedom, a note says that the clusters are few."""


@dataclass(frozen=True, eq=False)
class Clustering:
    """One cohort's clusters.

    ``codes`` numbers them from 0, for each of its sets of counts, in the order of the samples.
    """

    sample: Sample
    codes: Mapping[str, np.ndarray]
    number: int
    _shares: dict[Group, np.ndarray] = field(default_factory=dict)
    _freedom: dict[str, float] = field(default_factory=dict)

    def shares(self, name: str) -> np.ndarray:
        """Each cluster's share of a group, or of everyone if this cohort lacks that group."""
        group = self.sample.groups.get(name, self.sample.everyone)
        if group not in self._shares:
            rows = slice(None) if group.rows is None else group.rows
            mass = None if self.sample.sampling is None else self.sample.sampling[rows]
            sizes = np.bincount(self.codes[self.sample.role][rows], mass, self.number)
            self._shares[group] = sizes / sizes.sum()
        return self._shares[group]

    def inflation(self, group: str) -> np.ndarray:
        """1/√(1 − share). An estimate leans towards a large cluster, whose influence so looks smaller than it is.

        It is the bias-reduced (CR2) correction of Bell and McCaffrey, as it is for a mean.
        """
        rest = 1 - self.shares(group)
        return 1 / np.sqrt(np.where(rest > 1e-9, rest, np.nan))

    def freedom(self, group: str) -> float:
        """The degrees of freedom of that variance."""
        if group not in self._freedom:
            self._freedom[group] = _satterthwaite(self.shares(group))
        return self._freedom[group]


def _satterthwaite(share: np.ndarray) -> float:
    """The degrees of freedom of clusters with these shares: their number less 1 if they are equal, and else fewer.

    A cluster's variance grows as its size where clusters are alike, and as the square where they differ greatly.
    These take the power 1.5, between the two.
    """
    if not share.max() < 1 - 1e-9:
        return math.nan
    # Cluster g's residual is its error less its share of all the errors, which gives this closed form.
    scale, variance = 1 / (1 - share), share * np.sqrt(share)
    columns, middle = np.array([share, variance]), np.array([[variance.sum(), -1], [-1, 0]])
    low_rank = middle @ (columns * scale) @ columns.T
    own = (middle @ columns * columns).sum(axis=0) * scale
    squares = (scale * variance) @ (scale * variance + 2 * own) + np.trace(low_rank @ low_rank)
    return float((scale @ variance + own.sum()) ** 2 / squares)


def labels(cohort: Cohort, column: Hashable) -> np.ndarray | pd.Series:
    """Each person's cluster. Blanks would otherwise become one large cluster."""
    values = cohort.values(column)
    if isinstance(values, pd.Series) and values.dtype.kind == "O":
        blank = values.isin([x for x in values.unique() if isinstance(x, str) and not x.strip()]).to_numpy()
        cohort.refuse(blank, column, "is blank", "Fill those in, or make them missing values.")
    return values


class Clusters(dict[str, Clustering]):
    """The clusters of each cohort that has any, by its role."""

    def __init__(self, column: Hashable = None, *samples: Sample | None, outside: Cohort | None = None) -> None:
        """``outside`` holds the people of the training cohort who were cut for lack of overlap."""
        self.column, self.independent = column, []
        for sample in filter(None, samples) if column is not None else ():
            parts = {sample.role: sample.cohort} | (
                {"outside": outside} if outside and sample.role == "training" else {}
            )
            if sample.role == "training" and not sample.cohort.has(column):
                self.independent.append(f"has no column {column!r}")
                continue
            given = [labels(x, column) for x in parts.values()]
            codes, values = numbered(pd.concat(map(pd.Series, given)) if len(given) > 1 else given[0])
            if len(values) > 1:
                each = dict(zip(parts, (codes[: len(sample)], codes[len(sample) :]), strict=False))
                self[sample.role] = Clustering(sample, each, len(values))
            elif sample.role == "training":
                self.independent.append(f"has one value of {column!r}")
            else:
                raise InputError(
                    f"Column {column!r} of the {sample.cohort.name} has one value, and one cluster gives no interval. "
                    "Validate without naming it, and read the result as being about that cluster alone."
                )

    def freedom(self, role: str, group: str) -> float:
        """The degrees of freedom of one cohort's part in the variance of a group's estimate."""
        return self[role].freedom(group) if role in self else math.inf

    def describe(self) -> Description:
        """Their numbers, and the correction."""
        if not self:
            return Description()
        counts = " and ".join(f"{x.number:,} in the {role} cohort" for role, x in self.items())
        methods = (
            f"The intervals allow for clusters by “{self.column}” ({counts}), with a correction for few clusters and "
            "Student's t distribution."
        )
        wording = "The training cohort {why}, so its rows count as independent people."
        notes = [Note("independent training", wording, why=why) for why in self.independent]
        for role, x in self.items():
            if (freedom := x.freedom("")) < FEW:
                wording = (
                    "The {number} clusters of the {role} cohort give about {freedom:.0f} degrees of freedom. So few "
                    "say little about how clusters differ, and the intervals are wide for that reason."
                )
                notes.append(Note("few clusters", wording, number=x.number, role=role, freedom=freedom))
        own = self["validation"]
        if single := [name for name in own.sample.groups if math.isnan(own.freedom(name))]:
            wording = "{count:,} of the subgroups lie within one cluster each, and so have no intervals."
            notes.append(Note("one cluster", wording, count=len(single)))
        return Description([f"Clusters by {self.column}: {counts}."], [methods], {"Clusters": str(self.column)}, notes)
