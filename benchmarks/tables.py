"""Time the list of jobs: through the function, through the command, and as the rows grow."""

from __future__ import annotations

import compileall
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks import timing
from benchmarks.jobs import MODEL, PATCHY, Job, Peer
from benchmarks.studies import stacked, study, visits
from benchmarks.timing import LONGEST, Time, best, figure, once

TOO_LONG, NO_R = "–", "– (no R package)"


class Tables:
    """A time is kept for whichever tables need it. Files go in ``folder``."""

    def __init__(self, jobs: Sequence[Job], sizes: Sequence[int], folder: Path) -> None:
        self.jobs, self.sizes, self.folder = jobs, sorted(sizes), folder
        self._times: dict[object, dict[int, Time | None]] = {}

    def functions(self) -> Iterator[str]:
        """Each call beside its peer."""
        yield self._heading()
        for job in self.jobs:
            cells = [
                _cell(self._call(job, rows), self._peer(job.peer, rows), _installed(job.peer)) for rows in self.sizes
            ]
            yield f"| {job.name} | {job.peer.name} | {' | '.join(cells)} |"

    def commands(self) -> Iterator[str]:
        """Each command beside a script that imports the peer, reads the same columns and runs it."""
        # pip compiles what it installs, the peers included. A checkout has no bytecode under PYTHONDONTWRITEBYTECODE.
        compileall.compile_dir(timing.ROOT / "riskval", quiet=1)
        yield self._heading()
        for job in (x for x in self.jobs if x.command):
            cells = [_cell(self._command(job, rows), self._script(job, rows)) for rows in self.sizes]
            yield f"| {job.name} | {job.peer.name} | {' | '.join(cells)} |"

    def growth(self) -> Iterator[str]:
        """From a tenth of the largest size to that size. Both are timed afresh, under the machine's same load."""
        sizes = self.sizes[-1] // 10, self.sizes[-1]
        yield f"| Job | {sizes[0]:,} rows | {sizes[1]:,} rows | Growth |\n|---|---:|---:|---:|"
        for job in self.jobs:
            self._times.pop(job, None)
            small, large = (self._call(job, rows) for rows in sizes)
            times = " | ".join(f"{figure(x.whole)}&nbsp;s" if x else TOO_LONG for x in (small, large))
            yield f"| {job.name} | {times} | {f'{large.whole / small.whole:.1f}×' if small and large else TOO_LONG} |"

    def _heading(self) -> str:
        return f"| Job | Peer | {' | '.join(f'{x:,} rows' for x in self.sizes)} |\n|---|---|{'---:|' * len(self.sizes)}"

    def _measured(self, key: object, rows: int, measure: Callable[[], Time], foresee: bool = True) -> Time | None:
        """None where a run takes too long, or would on the line through the two sizes before."""
        known = self._times.setdefault(key, {})
        if rows not in known:
            before = {n: x for n, x in sorted(known.items()) if n < rows}
            runs = [(n, x.run) for n, x in before.items() if x][-2:]
            expected = (
                np.polyval(np.polyfit([n for n, _ in runs], [x for _, x in runs], 1), rows)
                if foresee and len(runs) == 2
                else 0
            )
            try:
                known[rows] = measure() if all(before.values()) and expected < LONGEST else None
            except subprocess.TimeoutExpired:
                known[rows] = None
        return known[rows]

    def _call(self, job: Job, rows: int) -> Time | None:
        def measure() -> Time:
            if not self._times[job]:
                _run(job, 300)()  # loads the compiled loops
            return best(_run(job, rows))

        # A bootstrap runs fewer resamples of more rows, so its runs do not grow in step.
        return self._measured(job, rows, measure, foresee=not job.resampled)

    def _peer(self, peer: Peer, rows: int) -> Time | None:
        def measure() -> Time:
            if peer.prepare is None:
                return _in_r(peer.library, self._file("validation.csv", rows))
            run = peer.prepare(study(rows))
            if peer.turns == "people":
                random = np.random.default_rng(0)
                people = iter(random.integers(rows, size=rows + 1))
                return timing.loop(lambda: run(next(people)), rows)
            return timing.loop(run, int(peer.turns)) if peer.turns else best(partial(once, run))

        return self._measured(peer, rows, measure) if _installed(peer) else None

    def _command(self, job: Job, rows: int) -> Time | None:
        def measure() -> Time:
            arguments, left = shlex.split(job.command or ""), 0.0
            for name in _files(job):
                self._file(name, rows)
            if call:
                arguments, left = (
                    [*arguments, "--bootstrap", str(timing.few(rows)), "--jobs", "1"],
                    call.whole - call.run,
                )
            run = self._python(rows, "-m", "riskval", *arguments).run
            return Time(run + left, run)

        call = self._call(job, rows) if job.resampled else None
        return self._measured((job, "command"), rows, measure, not job.resampled)

    def _script(self, job: Job, rows: int) -> Time | None:
        """The peer's own time, plus that of starting, importing and reading."""
        code, files = f"import pandas, {job.peer.library}", _files(job)
        times = [
            self._peer(job.peer, rows),
            self._measured(code, self.sizes[0], lambda: best(lambda: once(lambda: timing.python("-c", code)), 2)),
            *(self._reading(x, job, rows) for x in files),
        ]
        return Time(sum(x.whole for x in times if x), 0) if all(times) else None

    def _reading(self, name: str, job: Job, rows: int) -> Time | None:
        """The script too reads only the columns that the command or its model file names, and any visits' ids."""
        path, command = self._file(name, rows), job.command or ""
        models = (path.with_name(x).read_text() for x in shlex.split(command) if x in ("model.toml", "patchy.toml"))
        named = {*re.findall(r"(?<![\w-])\w+", " ".join([command, *models])), *["id"] * ("visits" in command)}
        columns = [x for x in pd.read_csv(path, nrows=0) if x in named]
        read = partial(pd.read_csv, path, engine="pyarrow", usecols=columns)
        return self._measured((name, *columns), rows, lambda: best(partial(once, read)))

    def _python(self, rows: int, *arguments: str) -> Time:
        run = partial(once, lambda: timing.python(*arguments, folder=self.folder / str(rows), timeout=LONGEST))
        return min(first := run(), run() if first.run < timing.LONG else first)

    def _file(self, name: str, rows: int) -> Path:
        """Written when it is first needed, with the model files beside it."""
        path, data = self.folder / str(rows) / name, study(rows)
        if not path.parent.exists():
            path.parent.mkdir()
            MODEL.save(path.with_name("model.toml"))
            PATCHY.save(path.with_name("patchy.toml"))
        if not path.exists():
            people = data.training if name.startswith("training") else data.validation
            table = visits(people) if "visits" in name else stacked(people) if "stacked" in name else people
            csv.write_csv(pa.Table.from_pandas(table), path)
        return path


def _run(job: Job, rows: int) -> Callable[[], Time]:
    call = job.prepare(study(rows))
    return partial(timing.bootstrap, call, timing.few(rows)) if job.resampled else partial(once, call)


def _files(job: Job) -> list[str]:
    return [x for x in shlex.split(job.command or "") if x.endswith(".csv")]


@cache
def _installed(peer: Peer) -> bool:
    if peer.prepare:
        return True
    check = f"quit(status = !nzchar(system.file(package = '{peer.library}')))"
    return bool(shutil.which("Rscript")) and not subprocess.run(["Rscript", "-e", check]).returncode


def _in_r(package: str, path: Path) -> Time:
    command = ["Rscript", str(Path(__file__).with_name("peers.R")), package, str(path)]
    done = subprocess.run(command, check=True, capture_output=True, timeout=LONGEST + 5)  # R takes a while to start
    return Time(taken := float(done.stdout.split()[-1]), taken)


def _cell(ours: Time | None, peer: Time | None, installed: bool = True) -> str:
    if ours is None:
        return TOO_LONG
    ratio = f"**{figure(peer.whole / ours.whole)}×**" if peer else TOO_LONG if installed else NO_R
    return f"{ratio}<br>{figure(ours.whole)}&nbsp;s"
