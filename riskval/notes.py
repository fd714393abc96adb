"""What a reader of the estimates must be told."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from riskval.adjust.censoring import Unknown
from riskval.adjust.follow_up import IPCW, Truncate
from riskval.adjust.practice import LogisticPractice
from riskval.errors import listed, row_count
from riskval.inference.bootstrap import MOST_FAILED, Resampled
from riskval.inference.estimates import Cell, Estimates, Key, on_edge, out_of_range
from riskval.inputs.cohort import MissingValues
from riskval.inputs.groups import EVERYONE
from riskval.inputs.risks import is_computed
from riskval.plan import Plan


def left_out(plan: Plan, dropped: Sequence[MissingValues]) -> Iterator[str]:
    """Who is not in the analysis. These lines come before the estimates."""
    selection, outside = plan.settings.selection, plan.outside
    if selection and plan.gaps:
        who = f"{outside.sum():,} of the {len(outside):,} people in the training cohort ({outside.mean():.1%})"
        gaps = "; ".join(f"{gap.description} ({gap.rows.sum():,} people)" for gap in plan.gaps)
        if selection.overlap == "restrict":
            yield (
                f"Left out {who}, because the validation cohort has nobody with {gaps}. The weights and the "
                "training values refer to the rest."
            )
        else:
            yield f"Overlap is ignored: no weight can stand for {who}, as the validation cohort has nobody with {gaps}."
    for cohort, count in plan.unweighted.items():
        if count:
            yield f"Left out {count:,} of the rows of the {cohort}, whose sampling weight is 0."
    if count := plan.analysis.weightless.sum():
        yield (
            f"The case-mix adjustment gives no weight to {count:,} of the people in the validation cohort, because "
            "the training cohort has nobody like them."
        )
    for error in dropped:
        yield f"Dropped {row_count(len(error.rows))} of the {error.cohort} in which {error.column!r} is missing."


def on_methods(plan: Plan) -> Iterator[str]:
    """What the settings and the data imply."""
    settings, analysis = plan.settings, plan.analysis
    if settings.outcome is None:
        yield "No outcomes were used: these values hold only if the model is calibrated in these people."
    if plan.no_reference:
        yield f"The training cohort lacks values of its own, so there is no verdict: {plan.no_reference}."
    if apparent := apparent_models(plan):
        column = not all(is_computed(settings.risks[model]) for model in apparent)
        yield (
            "The training values are apparent, not cross-validated, and so may be optimistic"
            + (", unless the column holds out-of-fold risks" if column else "")
            + ". Pass cross-validated risks as out_of_fold= (--out-of-fold)."
        )
    if settings.follow_up and isinstance(settings.follow_up.censoring, Truncate):
        given = not all(hasattr(source, "predict_risk") for source in settings.risks.values())
        yield "Truncation inflates the AUC, because early censoring makes a non-case look low-risk." + (
            " The risks given are taken to end at each censored person's last time." if given else ""
        )
    if _corrects_censoring_twice(plan):
        yield (
            "Under this censoring method a logistic verification model is fitted on everyone, as in Chen (2022). It "
            "mistakes drop-out for a practice of not verifying, which biases the verification adjustment where many "
            "are censored. IPCW() avoids that, and a TimeToVerification model avoids most of it."
        )
    if (training := analysis.samples.get("training")) and training.everyone.rankings:
        if lacking := [column for column in settings.by if column not in training.cohort]:
            yield f"The training cohort has no column {listed(lacking)}, and so no values for those subgroups."
        if np.ndim(settings.weights):
            yield "The sampling weights are those of the validation cohort; the training cohort is unweighted."
    yield from _on_few_outcomes(analysis.fewest_outcomes)
    cells = [(next(iter(settings.risks)), EVERYONE, name) for name in ("verification", "none")]
    if analysis.target == "detected" and cells[0] in analysis.whole:
        corrected, observed = (analysis.whole[cell].known.sum() for cell in cells)
        if not 0.9 < corrected / observed < 1.1:
            yield (
                f"The verification weights average {corrected / observed:.2f}, where right ones average about 1. The "
                "model may be wrong, or this cohort may lack people who were treated as in the training cohort."
            )
    for corrector in analysis.correctors.values():
        if corrector.lost > 1e-4:
            yield (
                f"In the {corrector.sample.cohort.name}, {corrector.lost:.1%} of the people that the verified must "
                "stand for are in strata where nobody is verified. Their cases are not counted."
            )
        for visits in corrector.visits.values():
            if visits.strangers:
                yield f"{visits.strangers:,} rows of the {visits.cohort.name} are of people outside it, and unused."
    for sample in analysis.samples.values():
        if short := [name for name, group in sample.groups.items() if isinstance(group.censoring, Unknown)]:
            yield f"Follow-up ends before the horizon in {listed(short)} of the {sample.cohort.name}."
        for model, ranking in sample.everyone.rankings.items():
            certain = np.isin(ranking.risk, (0, 1)).sum()
            if certain and any(metric.name in ("intercept", "slope") for metric in settings.metrics):
                yield (
                    f"{certain:,} risks of {model!r} in the {sample.cohort.name} are exactly 0 or 1. They have no "
                    "logit, so the calibration intercept and slope leave them out; the other metrics keep them."
                )


def _on_few_outcomes(fewest: dict[Cell, int]) -> Iterator[str]:
    for low, high, result in (0, 2, "there are no intervals"), (2, 10, "the intervals may be too narrow"):
        if places := dict.fromkeys(_place(*cell[1:]) for cell, count in fewest.items() if low <= count < high):
            more = f", and {len(places) - 6} more groups" if len(places) > 6 else ""
            yield f"With fewer than {high} cases or controls, {result} in {', '.join(list(places)[:6])}{more}."


def _corrects_censoring_twice(plan: Plan) -> bool:
    follow_up, correctors = plan.settings.follow_up, plan.analysis.correctors.values()
    logistic = any(type(fit) is LogisticPractice for corrector in correctors for fit in corrector.practices.values())
    return logistic and follow_up is not None and not isinstance(follow_up.censoring, IPCW)


def apparent_models(plan: Plan) -> list[str]:
    """The models whose training values do not come from risks that were passed as out-of-fold."""
    training = plan.analysis.samples.get("training")
    return [model for model in training.everyone.rankings if model not in plan.settings.out_of_fold] if training else []


def on_estimates(estimates: Estimates) -> Iterator[str]:
    """Which estimates or intervals are empty or unusual, and why."""
    if empty := [key for key, value in estimates.values.items() if np.isnan(value)]:
        yield (
            f"Undefined, and so empty: {_where(empty)}. The usual causes are no cases, no controls, nobody on one "
            "side of a threshold, or risks that are all equal or separate the outcomes."
        )
    if type(estimates) is Estimates:
        return
    if edge := [key for key, value in estimates.values.items() if on_edge(value, key.metric.scale)]:
        yield f"At the end of its range, and so without an interval: {_where(edge)}."
    if outside := [
        key
        for key, value in estimates.values.items()
        if out_of_range(value, key.metric.scale) and not on_edge(value, key.metric.scale)
    ]:
        yield (
            f"Outside its natural range, as a weighted or doubly robust estimate can be: {_where(outside)}. "
            "Such an interval is on the plain scale."
        )
    if isinstance(estimates, Resampled) and (failures := estimates.failures):
        yield (
            f"{len(np.unique(np.concatenate(list(failures.values())))):,} of {estimates.bootstrap.n:,} resamples "
            f"failed for some estimate: {_where(failures)}. Each interval uses the resamples that worked for it, "
            f"and is empty if over {MOST_FAILED:.0%} failed."
        )


def _where(keys: Iterable[Key]) -> str:
    by_group: dict[str, dict[str, None]] = {}
    for key in keys:
        by_group.setdefault(_place(key.group, key.adjustment), {})[key.metric.label] = None
    parts = [f"{', '.join(metrics)} in {place}" for place, metrics in by_group.items()]
    return "; ".join(parts[:6]) + (f"; and in {len(parts) - 6} more groups" if len(parts) > 6 else "")


def _place(group: str, adjustment: str) -> str:
    cohort = "the training cohort" if adjustment == "training" else "the validation cohort"
    return cohort if group == EVERYONE else f"{group} of {cohort}"
