"""The figures that have a design of their own. Each takes its size as an argument."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

import riskval
from benchmarks import jobs, peers, studies, timing
from benchmarks.loops import Loop
from benchmarks.studies import HORIZON, Study, study
from benchmarks.timing import RESAMPLES, figure, loop, once, peak_gib, seconds

ONE_THREAD = riskval.Bootstrap(RESAMPLES, n_jobs=1)
COMPARED = 5
"""The resamples of each design that are checked against the loop."""


def trial() -> Iterator[str]:
    """A sentence on the synthetic trials."""
    data = studies.trial()
    ours, analytic = seconds(partial(data.validate, ci=ONE_THREAD), 2), seconds(data.validate)
    peer = loop(Loop(data).turn, patience=2).whole
    yield (
        f"{RESAMPLES} resamples that refit every model take {figure(ours)} s on one thread,\n"
        f"  {figure(peer / ours)} times as fast as a scikit-learn loop. Analytic intervals take {figure(analytic)} s."
    )


def drawn(designs: int = 20, rows: int = 30_000) -> Iterator[str]:
    """The bootstrap on designs drawn at random."""
    studies.drawn(0, rows).validate(ci=replace(ONE_THREAD, n=50))  # loads the compiled loops
    ours, peer, difference = np.transpose([_beside_the_loop(studies.drawn(seed, rows)) for seed in range(designs)])
    yield f"| Over {designs} designs of {rows:,} rows per cohort | Median | Worst |\n|---|---:|---:|"
    yield f"| The loop's time over riskval's | {np.median(peer / ours):.1f}× | {min(peer / ours):.1f}× |"
    yield f"| riskval's time | {figure(np.median(ours))} s | {figure(max(ours))} s |"
    yield f"| The largest difference in a resample's estimate | {np.median(difference):.1e} | {difference.max():.1e} |"


def _beside_the_loop(data: Study) -> tuple[float, float, float]:
    results: list[riskval.Result] = []
    ours = once(lambda: results.append(data.validate(ci=ONE_THREAD))).whole
    peer = loop(Loop(data).turn, patience=0.8).whole
    found = results[0].resamples.set_index(["resample", "adjustment", "metric"]).estimate.to_dict()
    differences = []
    for resample in range(COMPARED):
        counts = ONE_THREAD.counts([len(data.validation), len(data.training)], [resample])
        estimates = [found[resample, name, metric] for name in results[0].adjustments for metric in ("oe", "auc")]
        exact = Loop(data, tolerance=1e-12)  # afresh: from a separated fit, the solver can stop short
        differences.append(np.subtract(estimates, exact.estimates(*(x[0] for x in counts))))
    return ours, peer, np.abs(differences).max()


def _ratio(what: str, top: float, bottom: float) -> str:
    return f"| {what} | {figure(top / bottom, 3)}× | {figure(top)} s and {figure(bottom)} s |"


def costs(rows: int = 200_000, groups: int = 400, predicted: int = 300_000) -> Iterator[str]:
    """What an option adds to a job."""
    yield "| Time of | Ratio | From |\n|---|---:|---|"
    data = study(rows)
    data = replace(data, **{x: getattr(data, x).eval(f"part = id % {groups}") for x in ("validation", "training")})
    timed = partial(seconds, patience=1.5)
    shared = partial(data.validate, selection=riskval.Selection(data.selection, "ignore", subgroups="shared"))
    for name, job in [
        ("no weights", partial(data.alone)),
        ("the plain job, with the whole cohort's weights", shared),
        ("the plain job, with a selection model for each", partial(data.validate)),
    ]:
        yield _ratio(
            f"{groups} subgroups of {rows:,} rows, over none: {name}", timed(partial(job, by="part")), timed(job)
        )
    cox = timed(partial(data.validate, follow_up=jobs.COX))
    yield _ratio(f"Cox censoring weights on {rows:,} rows, over the plain job", cox, timed(data.validate))
    data = study(predicted)
    predict = timed(partial(jobs.competing_fit(data).predict_risk, data.validation, HORIZON))
    fit = timed(partial(jobs.competing_fit, data))
    yield _ratio(f"Predicting competing risks for {predicted:,} people, over the fit", predict, fit)


def search(rows: int = 10_000, variables: int = 24) -> Iterator[str]:
    """A search for the selection model in every resample."""
    data, workers = study(rows, variables), min(len(timing.CORES), 2)
    job = partial(data.alone, training=data.training, selection=riskval.Stepwise(data.selection))
    job(ci=riskval.Bootstrap(2, n_jobs=1))  # loads the compiled loops
    with timing.cores(workers):
        taken = once(partial(job, ci=riskval.Bootstrap(RESAMPLES, n_jobs=workers))).whole
    yield (
        f"With {variables} variables and {rows:,} rows per cohort, {RESAMPLES} resamples take "
        f"{figure(taken)} s on {workers} cores."
    )


def cohorts(centres: tuple[int, int] = (200, 1000), copies: tuple[int, int] = (20, 30_000)) -> Iterator[str]:
    """Many centres, and many imputed copies. Each is given as their number, and the rows of one."""
    yield "| The peer's time over riskval's | Ratio | From |\n|---|---:|---|"
    designs = ("centres", "sites", *centres, 10 * centres[1]), ("imputed copies", "imputation", *copies, copies[1])
    for name, option, parts, rows, training in designs:
        data, what = study(parts * rows), f"{parts} {name} of {rows:,}"
        people = data.validation.assign(part=data.validation.id // rows + 1, id=data.validation.id % rows)
        data = replace(data, validation=people, training=data.training.head(training))
        peer = parts * loop(Loop(replace(data, validation=people.head(rows))).turn).whole
        ours = seconds(partial(data.validate, **{option: "part"}))
        yield _ratio(f"{what}, the plain job: the scikit-learn loop", peer, ours)
        ours = seconds(partial(data.alone, metrics=jobs.THREE, **{option: "part"}))
        yield _ratio(f"{what}, no weights: statsmodels", seconds(partial(peers.in_each, people, "part")), ours)


def memory(rows: int = 1_000_000) -> Iterator[str]:
    """Of whole processes, which hold the columns that the job reads too."""
    yield "| Job | Peak memory |\n|---|---:|"
    start = "import riskval; from benchmarks.studies import *\n"
    peak = peak_gib(f"{start}trial().validate(ci=riskval.Bootstrap(n_jobs=1))")
    yield f"| {RESAMPLES} resamples of the synthetic trials | {peak:.2f} GiB |"
    peak = peak_gib(f"{start}lean({rows}).report()")
    yield f"| {rows:,} rows per cohort, with six metrics, censoring, the verdict and the report | {peak:.2f} GiB |"
