"""The bootstrap. A resample is a vector of counts, and a block of resamples is a matrix."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from riskval.chain import Values
from riskval.errors import InputError
from riskval.inference.estimates import Estimates, Interval, Key, Statistic, point_estimates
from riskval.inference.parallel import run_all
from riskval.inputs.limits import MAX_RESAMPLES

BLOCK = 400_000
"""People times resamples in one block. It bounds the memory, and keeps the arrays in the cache."""

MOST_FAILED = 0.2
"""An estimate that fails in a larger share of the resamples gets no interval."""


@dataclass(frozen=True)
class Bootstrap:
    """Percentile intervals that resample both cohorts and refit every model. Chen (2022), Algorithm 1.

    Parameters
    ----------
    n
        The number of resamples.
    seed
        Each resample has its own stream from this seed, so the results do not depend on the workers.
    n_jobs
        The number of workers, or -1 for all. They are threads, unless ``joblib.parallel_config`` names another
        back end, such as a Dask cluster.
    """

    n: int = 600
    seed: int = 0
    n_jobs: int = 1

    def __post_init__(self) -> None:
        if not isinstance(self.n, Integral) or not 2 <= self.n <= MAX_RESAMPLES:
            raise InputError(f"A bootstrap takes 2 to {MAX_RESAMPLES:,} resamples, not {self.n!r}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"The seed is a whole number, 0 or more, not {self.seed!r}.")
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise InputError(f"n_jobs is a number of workers, or -1 for all, not {self.n_jobs!r}.")

    def counts(self, sizes: Sequence[int], resamples: Sequence[int]) -> list[np.ndarray]:
        """For each sample, how often each person is drawn in each of these resamples."""
        counts = [np.empty((len(resamples), size)) for size in sizes]
        for row, resample in enumerate(resamples):
            random = np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(resample,)))
            for matrix, size in zip(counts, sizes, strict=True):
                matrix[row] = np.bincount(random.integers(size, size=size), minlength=size)
        return counts


class Resampled(Estimates):
    """Estimates with their value in each resample, which is NaN where it failed."""

    def __init__(self, statistic: Statistic, level: float, bootstrap: Bootstrap) -> None:
        super().__init__(point_estimates(statistic), level)
        self.bootstrap = bootstrap
        block = min(max(BLOCK // sum(statistic.sizes), 1), 200)
        # A task is several blocks, so that a cluster is sent the data a hundred times at most.
        task = block * -(-bootstrap.n // (block * 100))
        tasks = [range(start, min(start + task, bootstrap.n)) for start in range(0, bootstrap.n, task)]
        parts = run_all(_resample, tasks, (statistic, bootstrap, block), bootstrap.n_jobs, "resample")
        draws = np.concatenate(parts, axis=1)
        self.draws = dict(zip(self.values, np.where(np.isfinite(draws), draws, np.nan), strict=True))

    @property
    def failures(self) -> dict[Key, np.ndarray]:
        """The resamples that failed, for each estimate that exists and has any."""
        failed = {key: np.flatnonzero(np.isnan(draws)) for key, draws in self.draws.items()}
        return {key: which for key, which in failed.items() if len(which) and np.isfinite(self.values[key])}

    def _interval(self, estimate: float, keys: Sequence[Key], function: Callable[..., Values], scale: str) -> Interval:
        draws = function(*(self.draws[key] for key in keys))
        kept = draws[np.isfinite(draws)]
        if len(kept) < (1 - MOST_FAILED) * len(draws):
            return Interval(estimate)
        limits = np.quantile(kept, [(1 - self.level) / 2, (1 + self.level) / 2])
        return Interval(estimate, float(kept.std(ddof=1)), *limits.tolist())


def _resample(resamples: range, statistic: Statistic, bootstrap: Bootstrap, block: int) -> np.ndarray:
    blocks = (resamples[start : start + block] for start in range(0, len(resamples), block))
    found = (point_estimates(statistic, bootstrap.counts(statistic.sizes, part)) for part in blocks)
    return np.concatenate([list(estimates.values()) for estimates in found], axis=1)
