"""Clocks and memory gauges."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

import riskval

RESAMPLES = 600
LONGEST = 20
"""The seconds that one run in a table may take."""

LONG = 5
"""The seconds beyond which a run is not repeated."""

CORES = sorted(os.sched_getaffinity(0))
ROOT = Path(__file__).parent.parent


class Time(NamedTuple):
    """The seconds that a job takes, and those of the shortest run that can measure it."""

    whole: float
    run: float


@contextmanager
def cores(number: int) -> Iterator[None]:
    """Keep this thread, and the threads and processes that it starts, to so many cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES[:number])
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def best(measure: Callable[[], Time], patience: float = 0.6) -> Time:
    """The best of up to five runs, until ``patience`` seconds have gone; and of three, unless a run is long."""
    times = [measure()]
    while len(times) < (5 if sum(x.run for x in times) < patience else 3 if min(times).run < LONG else 1):
        times.append(measure())
    return min(times)


def once(job: Callable[[], Any]) -> Time:
    """One run's wall time."""
    start = perf_counter()
    job()
    return Time(taken := perf_counter() - start, taken)


def seconds(job: Callable[[], Any], patience: float = 0.6) -> float:
    """The best wall time of a few runs."""
    return best(lambda: once(job), patience).whole


def loop(turn: Callable[[], Any], turns: int = RESAMPLES, patience: float = 0.4) -> Time:
    """A loop's time, from the mean of as many turns as fit in ``patience`` seconds, after a first one."""
    turn()
    start, done = perf_counter(), 0
    while done < turns and perf_counter() - start < patience:
        turn()
        done += 1
    each = (perf_counter() - start) / done
    return Time(each * turns, 2 * each)


@dataclass(frozen=True)
class _Stopwatch(riskval.Bootstrap):
    """Notes the first resample of each block, and the time when it is drawn."""

    laps: list[tuple[int, float]] = field(default_factory=list, compare=False)

    def counts(self, sizes: Sequence[int], resamples: Sequence[int], *others: Any) -> list[np.ndarray]:
        self.laps.append((resamples[0], perf_counter()))
        return super().counts(sizes, resamples, *others)


def few(rows: int) -> int:
    """How many resamples to run, of the 600."""
    return min(max(4_500_000 // rows, 10), RESAMPLES)


def bootstrap(job: Callable[..., Any], resamples: int) -> Time:
    """A whole call with some resamples on one thread, plus the rest of the 600 at the pace after the first block."""
    watch = _Stopwatch(resamples, n_jobs=1)
    run = once(lambda: job(ci=watch)).run
    if len(watch.laps) < 3:
        return Time(run * RESAMPLES / resamples, run)
    drawn, taken = np.subtract(watch.laps[-1], watch.laps[1])
    return Time(run + (RESAMPLES - resamples) * taken / drawn, run)


def python(*arguments: str, folder: Path = ROOT, timeout: float | None = None) -> str:
    """What a fresh interpreter prints."""
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    environment = os.environ | threads | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, cwd=folder, env=environment, timeout=timeout
    )
    if done.returncode:
        raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
    return done.stdout


def peak_gib(code: str) -> float:
    """The peak resident memory of a fresh interpreter that runs ``code``, its data included. Linux only."""
    report = "print(next(x.split()[1] for x in open('/proc/self/status') if x.startswith('VmHWM')))"
    return int(python("-c", f"{code}\n{report}").split()[-1]) / 2**20


def figure(value: float, digits: int = 2) -> str:
    """To so many significant digits, with no exponent."""
    return (
        f"{value:,.0f}"
        if value >= 10 ** (digits - 1)
        else np.format_float_positional(float(f"{value:.{digits}g}"), trim="-")
    )
