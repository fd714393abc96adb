"""The bootstrap. A resample is a vector of counts, and a block of resamples is a matrix."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from riskval.adjust.step import Counts
from riskval.core.chain import plain
from riskval.core.errors import InputError
from riskval.core.keys import Interval, Key, Scale
from riskval.core.notes import Description
from riskval.core.student import critical
from riskval.data.limits import MAX_RESAMPLES
from riskval.engine import Analysis
from riskval.inference.curve_error import terms_behind
from riskval.inference.estimates import Estimates
from riskval.inference.parallel import run_all
from riskval.inference.scales import back, forth, usable

BLOCK = 750_000
"""People times resamples in one block. It bounds the memory, and keeps the arrays near the cache.

A block has at least two resamples, as fetching a large design costs more than one resample's arithmetic on it.
"""

MOST_FAILED = 0.2
"""An estimate that fails in a larger share of the resamples gets no interval."""


@dataclass(frozen=True)
class Bootstrap:
    """Percentile intervals that resample both cohorts and refit every model. Chen (2022), Algorithm 1.

    With ``cluster=``, it draws whole clusters, and widens the intervals where those are few.

    Parameters
    ----------
    n
        The number of resamples.
    seed
        Each resample has its own stream from this seed, so the results do not depend on the workers. A seed draws
        the same rows under any risk model.
    n_jobs
        The number of workers, or -1 for every core. They are threads, unless ``joblib.parallel_config`` names another
        back end, such as a Dask cluster.
    """

    n: int = 600
    seed: int = 0
    n_jobs: int = -1

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral) or not 2 <= self.n <= MAX_RESAMPLES:
            raise InputError(f"A bootstrap takes 2 to {MAX_RESAMPLES:,} resamples, not {self.n!r}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"The seed is a whole number, 0 or more, not {self.seed!r}.")
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise InputError(f"n_jobs is a number of workers, or -1 for all, not {self.n_jobs!r}.")

    def counts(
        self, sizes: Sequence[int], resamples: Sequence[int], units: Sequence[np.ndarray] | None = None
    ) -> list[np.ndarray]:
        """For each cohort, how often each person is drawn in each of these resamples.

        With ``units``, each of a cohort's columns has the count of the person, or the cluster, of that number.
        """
        from riskval.solvers.draws import fill  # only resampling pays for the compiler's import

        units = [np.arange(size, dtype=np.uint32) for size in sizes] if units is None else units
        counts = [np.empty((len(resamples), len(x))) for x in units]
        for row, resample in enumerate(resamples):
            bits = np.random.PCG64(np.random.SeedSequence(self.seed, spawn_key=(resample,)))
            fill([x[row] for x in counts], sizes, units, bits)
        return counts


class Resampled(Estimates):
    """Estimates with their value in each resample, which is NaN where it failed."""

    has_intervals = True
    resampled = True

    def __init__(
        self, analysis: Analysis, level: float, bootstrap: Bootstrap, keys: Sequence[Key] | None = None
    ) -> None:
        self.bootstrap = bootstrap
        self.draws: dict[Key, np.ndarray] = {}
        super().__init__(analysis, level, keys)

    def again(self, analysis: Analysis, keys: Sequence[Key] | None = None) -> Estimates:
        return Resampled(analysis, self.level, self.bootstrap, keys)

    def _estimate(self, keys: Sequence[Key]) -> None:
        keys = list(dict.fromkeys([*keys, *(term for key in keys for term in terms_behind(self.analysis, key))]))
        values, bootstrap = self.analysis.evaluate(None, keys), self.bootstrap
        block = min(max(BLOCK // sum(self.analysis.sizes.values()), 2), 200)
        # A task is several blocks, so that a cluster is sent the data a hundred times at most.
        task = block * -(-bootstrap.n // (block * 100))
        tasks = [range(start, min(start + task, bootstrap.n)) for start in range(0, bootstrap.n, task)]
        parts = run_all(_resample, tasks, (_Draws(self.analysis), keys, bootstrap, block), bootstrap.n_jobs, "resample")
        draws = np.concatenate(parts, axis=1)
        self.draws |= dict(zip(keys, np.where(np.isfinite(draws), draws, np.nan), strict=True))
        self._keep(values)

    def covariance(self, keys: Sequence[Key]) -> np.ndarray:
        self.prepare(keys)
        return np.ma.cov(np.ma.masked_invalid([self.draws[key] for key in keys])).filled(np.nan).reshape(len(keys), -1)

    def _interval(self, estimate: float, keys: Sequence[Key], function: Callable[..., Any], scale: Scale) -> Interval:
        draws = function(*(self.draws[key] for key in keys))
        kept = draws[np.isfinite(draws)]
        if len(kept) < (1 - MOST_FAILED) * len(draws):
            return Interval(estimate)
        limits = np.quantile(kept, [(1 - self.level) / 2, (1 + self.level) / 2])
        se, freedom = float(kept.std(ddof=1)), self.freedom(keys)
        if freedom < math.inf:  # resamples of few clusters vary too little, and their spread is itself uncertain
            wider, scale = math.sqrt(1 + 1 / freedom), usable(scale, [estimate, *limits])
            centre, ratio = forth(estimate, scale), critical(self.level, 1, freedom) / critical(self.level)
            se, limits = se * wider, back(centre + (forth(limits, scale) - centre) * wider * ratio, scale)
        return Interval(estimate, se, *limits.tolist()).with_freedom(freedom)

    def describe(self) -> Description:
        n, adjusted = f"{self.bootstrap.n:,}", ", in which every adjustment was estimated afresh"
        how, setting = (
            f"are percentiles of {n} bootstrap resamples",
            f"{n} bootstrap resamples, seed {self.bootstrap.seed}",
        )
        return self._described(f"percentile intervals from {n} resamples", how, adjusted, setting)


def _resample(resamples: range, draws: "_Draws", keys: Sequence[Key], bootstrap: Bootstrap, block: int) -> np.ndarray:
    # Once glibc has freed one large array, it keeps smaller ones for reuse. Otherwise it hands each step's arrays
    # back to the system and faults them in again, which costs more than the arithmetic. This one is never touched.
    np.empty(31 << 20, np.uint8)
    found = []
    for start in range(0, len(resamples), block):
        values = draws.analysis.under(draws.counts(bootstrap, resamples[start : start + block]), keys)
        found.append([plain(values[key]) for key in keys])
    return np.concatenate(found, axis=1)


class _Draws:
    """What is drawn in each cohort, rows or clusters, and which of those each person of its samples belongs to."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis, self.sizes, self.units = analysis, list[int](), list[np.ndarray]()
        self.sets: list[list[str]] = []
        for role, size in analysis.sizes.items():
            if cohort := analysis.clusters.get(role):
                names, size, units = list(cohort.codes), cohort.number, np.concatenate(list(cohort.codes.values()))
            elif any(role in names for names in self.sets):
                continue
            else:
                names, units = [role], np.arange(size) if (order := analysis.orders.get(role)) is None else order
            self.sets.append(names)
            self.sizes.append(size)
            self.units.append(units.astype(np.uint32))

    def counts(self, bootstrap: Bootstrap, resamples: range) -> Counts:
        """In the order of the samples."""
        sizes, found = self.analysis.sizes, dict[str, np.ndarray]()
        for names, counts in zip(self.sets, bootstrap.counts(self.sizes, resamples, self.units), strict=True):
            found |= dict(zip(names, np.split(counts, [sizes[names[0]]], axis=1), strict=False))
        return Counts(found)
