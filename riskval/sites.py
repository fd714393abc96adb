"""A validation in each centre by itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from riskval.core.errors import InputError, Option
from riskval.core.keys import EVERYONE, Interval, Key
from riskval.data.cohort import Cohort
from riskval.data.groups import subgroups
from riskval.data.limits import MAX_CENTRES
from riskval.inference.estimates import Estimates
from riskval.inference.rubin import pooled
from riskval.metrics import METRICS
from riskval.missing import Copy
from riskval.plan import analyse
from riskval.settings import Settings
from riskval.summaries.centres import Centre, Centres
from riskval.summaries.setup import Setup

LEAST_COVERED = 0.5
"""A centre has no adjusted estimates unless it has people like this share of the training cohort."""

FEW_OUTCOMES = "have fewer than 2 cases or non-cases, and so no intervals of their own. They count in the whole cohort."
SHORT = "follow nobody to the horizon, and so are not pooled. They count in the whole cohort."
TOO_SMALL = "are too small for weights of their own, which need {fewest} people, and are pooled only without those."
ONE_PERSON = "would give one person over a tenth of their weight for case mix, and are pooled only without it."
NO_OVERLAP = "have nobody like most of the training cohort, and are pooled only without weights for case mix."


def validate_each(
    settings: Settings, whole: Sequence[tuple[Estimates, Setup]], copies: Sequence[Copy], ci: Any, missing: Any
) -> Centres:
    """The people are those that the ``whole`` analysis of each copy kept."""
    (estimates, setup), column = whole[0], settings.sites
    if not estimates.has_intervals:
        raise InputError(f"{Option('sites')} weighs each centre by its standard error, and so needs intervals.")
    if any(column in x.variables for x in setup.selections):
        raise InputError(f"Each centre has a selection model of its own, so take {column!r} out of that model.")
    samples = [x.analysis.arms["none"].sample for x, _ in whole]
    members = [subgroups(x.cohort, [column], MAX_CENTRES) for x in samples]
    if any(x.keys() != members[0].keys() for x in members):
        raise InputError(f"The imputed copies differ in their centres. Give each person the same {column!r} in all.")
    for_verdict = [] if settings.ranks_only else [METRICS["oe"], METRICS["auc"]]
    metrics = list(dict.fromkeys([*settings.metrics, *for_verdict]))
    own = replace(settings, metrics=metrics, by=(), sites=None, needs_reference=False)
    if settings.cluster == column:
        own = replace(own, cluster=None)
    steps = setup.selections
    fewest, each = max((x.fewest for x in steps), default=0), {}
    keys = [
        Key(x, EVERYONE, name, metric) for x in settings.risks for name in setup.kinds for metric in settings.metrics
    ]
    risks, outcomes = next(iter(samples[0].risks.values())), samples[0].outcomes
    for name, (_, rows) in members[0].items():
        parts = [
            copy | {"validation": _part(x.cohort, found[name][1], estimates.resampled)}
            for copy, x, found in zip(copies, samples, members, strict=True)
        ]
        group = replace(samples[0].everyone, outcomes=outcomes.take(rows), complete=None)
        cases, expected = int(group.outcomes.case.sum()), outcomes.case.sum() * risks[rows].sum() / risks.sum()
        centre = Centre(len(rows), cases, expected, {}, problem=SHORT)
        if group.outcomes.reaches_horizon and cases:
            centre = _validated(centre, own, parts, ci, estimates.level, missing, fewest)
        elif group.outcomes.reaches_horizon:  # no weights can make anything but 0 of no cases
            arms = [x for x, kind in setup.kinds.items() if len(rows) >= fewest or kind in ("none", "verification")]
            none = {Key(x, EVERYONE, arm, METRICS["oe"]): Interval(0.0) for x in settings.risks for arm in arms}
            centre = centre._replace(found=none)
        if group.outcomes.reaches_horizon and group.fewest < 2:
            centre = centre._replace(problem=FEW_OUTCOMES)
        each[name.removeprefix(f"{column}=")] = centre
    pair = ("verification", "both") if setup.target == "disease" and "both" in setup.main else ("none", "selection")
    return Centres(column, each, keys, estimates.level, (setup.main[pair[0]], setup.main[pair[1]]) if steps else None)


def _part(cohort: Cohort, rows: np.ndarray, resampled: bool) -> Cohort:
    """A bootstrap's counts follow the caller's order. Otherwise the rows stay in that of their risks."""
    return cohort.part(rows[np.argsort(cohort.rows[rows])] if resampled else rows)


def _validated(
    centre: Centre, settings: Settings, copies: list[Copy], ci: Any, level: float, missing: Any, fewest: int
) -> Centre:
    """Under the fullest adjustment that can be fitted there."""
    small = centre.people < fewest
    problem = TOO_SMALL.format(fewest=fewest) if small else ""
    for attempt in _simpler(replace(settings, selections={}) if small else settings):
        try:
            fits = [analyse(attempt, copy, ci, level, missing, verdict=False) for copy in copies]
        except InputError as error:
            problem = problem or f"could not be {'weighted' if attempt.selections else 'fully validated'}: {error}"
            continue
        overlap = fits[0][1].overlap
        covered = (
            np.nan if overlap is None else 1 - overlap.restrict * np.average(overlap.outside, None, overlap.weight)
        )
        if covered < LEAST_COVERED:
            problem = NO_OVERLAP
            continue
        if any(x.rests_on_one for x in fits[0][1].selections):
            problem = ONE_PERSON
            continue
        estimates = pooled([x for x, _ in fits])
        found = {key: estimates.of(key) for key in estimates.analysis.keys}
        if not problem and all(math.isnan(x.estimate) for x in found.values()):
            problem = "have no estimates."
        return centre._replace(found=found, covered=float(covered), problem=problem)
    return centre._replace(problem=problem)


def _simpler(settings: Settings) -> Iterator[Settings]:
    """The call itself, then without selection weights, and then without verification models too."""
    yield settings
    if settings.selections:
        yield (settings := replace(settings, selections={}))
    if (x := settings.verification) and x.corrects("validation"):
        yield replace(settings, verifications={"verification": replace(x, model=None, disease=None)})
