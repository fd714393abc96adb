"""Clocks and memory gauges."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class Row(NamedTuple):
    """One job, timed beside its peer, in seconds."""

    job: str
    rows: int
    ours: float
    peer: float
    peer_name: str


def seconds(job: Callable[[], Any], patience: float = 1.5, runs: int = 7) -> float:
    """The best wall time of up to ``runs`` runs. It stops repeating once ``patience`` seconds have gone."""
    times: list[float] = []
    while len(times) < runs and sum(times) < patience:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def loop_seconds(resample: Callable[[], Any], resamples: int, patience: float = 1.5) -> float:
    """The time of a loop, from the mean of as many of its turns as fit in ``patience`` seconds, after a first one."""
    resample()
    start, done = time.perf_counter(), 0
    while done < resamples and time.perf_counter() - start < patience:
        resample()
        done += 1
    return (time.perf_counter() - start) / done * resamples


def python(arguments: Sequence[str]) -> None:
    """Run a fresh interpreter."""
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def peak_gib(code: str) -> float:
    """The peak resident memory of a fresh interpreter that runs ``code``, its data included. Linux only."""
    report = "print(next(x.split()[1] for x in open('/proc/self/status') if x.startswith('VmHWM')))"
    done = subprocess.run([sys.executable, "-c", f"{code}\n{report}"], check=True, capture_output=True, env=os.environ)
    return int(done.stdout.split()[-1]) / 2**20
