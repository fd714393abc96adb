"""The methods and the settings, written from what was run. Values given per person are never written out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from riskval import __version__, notes
from riskval.adjust.follow_up import IPCW, Kernel
from riskval.adjust.verification import Known, PerVisit, TimeToVerification, Verification
from riskval.errors import row_count
from riskval.inference.bootstrap import Resampled
from riskval.inference.influence import Analytic
from riskval.inputs.risks import is_computed
from riskval.models.regression import Regression
from riskval.models.stepwise import Stepwise
from riskval.plan import Plan
from riskval.verdict import FEWEST_CASES, Verdict

if TYPE_CHECKING:
    from riskval.result import Result

TARGETS = {
    "detected": "being verified and found diseased",
    "verified": "disease among the verified",
    "disease": "disease, whether verified or not",
}


def paragraphs(result: Result, verdict: Verdict) -> list[str]:
    """A draft for a paper's methods section: the data, the adjustments, and the inference."""
    plan = result.plan
    parts = [_data(result), [*_selection(plan), *_verification(plan), *_censoring(plan)], _inference(result, verdict)]
    return [text for text in map(" ".join, parts) if text]


def settings(result: Result) -> dict[str, str]:
    """The arguments of the call, in words."""
    given, estimates = result.plan.settings, result.estimates
    found = {f"Model “{name}”": _source(source) for name, source in given.risks.items()}
    found |= {
        "Its out-of-fold risks" if len(given.risks) == 1 else f"“{name}”, out of fold": _source(source)
        for name, source in given.out_of_fold.items()
    }
    if given.outcome is not None:
        found["Outcome"] = _source(given.outcome) + ("" if given.event is None else f", with the event {given.event}")
    if given.summary:
        found["Selection"] = f"published moments of {_joined(given.summary.means)}"
    elif given.selection:
        found["Selection"] = f"{_terms(given.selection.model)}; overlap: {given.selection.overlap}"
    if given.selection and given.selection.cap:
        found["Selection"] += f"; cap: {given.selection.cap:g}"
    if verification := given.verification:
        found["Verification"] = f"{_source(verification.column)}; target: {verification.target}"
    if follow_up := given.follow_up:
        found["Follow-up"] = (
            f"{_source(follow_up.time)}; horizon: {follow_up.horizon:g}; {type(follow_up.censoring).__name__}"
        )
    if given.weights is not None:
        found["Sampling weights"] = _source(given.weights)
    if given.prevalence:
        found["Prevalence"] = f"{given.prevalence:g}"
    if given.by:
        found["Subgroups"] = _joined(given.by)
    kind = "analytic" if isinstance(estimates, Analytic) else ""
    if isinstance(estimates, Resampled):
        kind = f"{estimates.bootstrap.n:,} bootstrap resamples, seed {estimates.bootstrap.seed}"
    return found | {"Intervals": f"{100 * estimates.level:g}%, {kind}" if kind else "none"}


def _data(result: Result) -> Iterator[str]:
    plan, given = result.plan, result.plan.settings
    models = (
        "one risk model" if len(result.models) == 1 else f"{len(result.models)} risk models ({_joined(result.models)})"
    )
    yield f"We evaluated {models} in a validation cohort of {len(plan.analysis.samples['validation']):,} people."
    if given.outcome is None:
        yield "No outcomes were used: each person counted as a case by their predicted risk, which assumes calibration."
    if given.prevalence:
        yield f"Cases and controls were weighted to a prevalence of {given.prevalence:g}."
    if given.weights is not None:
        yield "Sampling weights were applied."
    for cohort in plan.cohorts.values():
        if dropped := plan.incomplete(cohort):
            yield f"We left out {dropped:,} of the {len(cohort.frame):,} rows of the {cohort.name} for missing values."
        if unweighted := plan.unweighted.get(cohort.name):
            yield f"We left out {row_count(unweighted)} of the {cohort.name} with a sampling weight of 0."
    yield f"The measures were: {_joined(_lower(metric.label) for metric in given.metrics)}."
    if given.by:
        yield f"They were also estimated within each value of {_joined(given.by)}."
    if not result.training.empty:
        apparent = notes.apparent_models(plan)
        kind = "taken as apparent, not cross-validated" if apparent else "from out-of-fold risks"
        if apparent and given.out_of_fold:
            kind = f"from out-of-fold risks, except those of {_joined(apparent)}, which were apparent"
        people = len(plan.analysis.samples["training"])
        yield f"The reference values, in {people:,} people of the training cohort, were {kind}."


def _selection(plan: Plan) -> Iterator[str]:
    selection, summary = plan.settings.selection, plan.settings.summary
    if selection is None:
        return
    if summary:
        sds = f", and standard deviations of {_joined(summary.sds)}," * bool(summary.sds)
        yield (
            "To adjust for case mix, we weighted the validation cohort by entropy balancing to the published means or "
            f"proportions of {_joined(summary.means)}{sds} in a training cohort of {summary.n:,} people."
        )
    else:
        yield (
            "To adjust for case mix, we weighted each person in the validation cohort by their odds of being in the "
            f"training cohort (Chen 2022), from a logistic model on {_terms(selection.model)}."
        )
    if plan.gaps:
        who = f"{plan.outside.sum():,} of the {len(plan.outside):,} people in the training cohort"
        where = f"had values of {_joined(dict.fromkeys(gap.variable for gap in plan.gaps), 'or')}"
        fate = "we left them out" if selection.overlap == "restrict" else "we kept them, so the weights extrapolate"
        yield f"In all, {who} {where} that the validation cohort lacked; {fate}."
    if selection.cap is not None:
        yield f"The weights were capped at their {selection.cap:g} quantile."


def _verification(plan: Plan) -> Iterator[str]:
    verification = plan.settings.verification
    if verification is None:
        return
    yield f"Only some outcomes were verified, and the risks were taken to predict {TARGETS[str(verification.target)]}."
    weighted, imputed = verification.model_of("validation") is not None, verification.disease is not None
    if verification.target != "detected":
        yield "The unadjusted estimates used the verified alone."
    if weighted and verification.target != "disease":
        yield (
            "To adjust for verification, we weighted each person by the chance of their verification status under the "
            "training cohort's practice, over that under the validation cohort's (Chen 2022)."
        )
    elif weighted or imputed:
        how = (
            "inverse probability weights" if not imputed else "a doubly robust estimator" if weighted else "imputation"
        )
        own = " The training cohort was corrected by its own models." * ("training" in plan.analysis.correctors)
        yield f"We corrected for the unverified by {how}.{own}"
    if weighted:
        yield f"The chances of verification {_practices(verification)}."
    if imputed:
        yield (
            f"The disease model was logistic, fitted to the verified, on {_terms(verification.disease)}, with the "
            f"logit of the risk{' and the selection terms' * bool(plan.settings.selection)} added."
        )
    if weighted or imputed:
        yield "This assumes that, given those variables, verification does not depend on disease."


def _practices(verification: Verification) -> str:
    training, validation = (_practice(verification.model_of(role)) for role in ("training", "validation"))
    if training == validation:
        return validation
    return f"{validation} in the validation cohort, and {training} in the training cohort"


def _practice(model: Any) -> str:
    if model is None:
        return "were not modelled"
    if isinstance(model, Known):
        return "were known"
    if isinstance(model, TimeToVerification):
        return f"came from a Cox model of the time to verification on {_terms(model.model)}"
    if isinstance(model, PerVisit):
        return f"were multiplied over visits, from a logistic model of each visit on {_terms(model.model)}"
    return f"came from a logistic model on {_terms(model)}"


def _censoring(plan: Plan) -> Iterator[str]:
    if (follow_up := plan.settings.follow_up) is None:
        return
    yield f"The outcome was an event by time {follow_up.horizon:g}, in the unit of the column “{follow_up.time}”."
    if follow_up.competing:
        yield f"People with a competing event ({_joined(follow_up.competing, 'or')}) counted as non-cases."
    method = follow_up.censoring
    if isinstance(method, IPCW):
        model = "the Kaplan–Meier estimator" if method.model is None else f"a Cox model on {_terms(method.model)}"
        yield f"We allowed for censoring by inverse probability weights, from {model} within each cohort."
    elif isinstance(method, Kernel):
        yield f"A censored outcome was replaced by its chance among people whose risk was within {method.bandwidth:g}."
    else:
        yield "Censored people counted as non-cases, with their risk up to the time of censoring."


def _inference(result: Result, verdict: Verdict) -> Iterator[str]:
    estimates, level = result.estimates, f"{100 * result.estimates.level:g}%"
    fitted = len(result.adjustments) > 1 or result.plan.settings.follow_up is not None
    if isinstance(estimates, Resampled):
        refit = ", in which every adjustment was estimated afresh" * fitted
        yield f"The {level} intervals are percentiles of {estimates.bootstrap.n:,} bootstrap resamples{refit}."
    elif isinstance(estimates, Analytic):
        included = ", and include the estimation of every adjustment" * fitted
        yield f"The {level} intervals come from influence functions{included}."
    else:
        yield "No confidence intervals were computed."
    if isinstance(estimates, Resampled | Analytic):
        yield "They treat the predicted risks as fixed."
    if verdict.contrasts["lower"].notna().any():
        (low, high), (_, auc) = verdict.margins.values()
        yield (
            f"We judged performance to agree with training if the interval lay within {low:g} to {high:g} for the "
            f"ratio of the O/Es and within ±{auc:g} for the difference of the AUCs, and to differ if it lay wholly "
            f"outside. Fewer than {FEWEST_CASES} effective cases, heavy weights or sparse overlap counted as "
            "inconclusive."
        )
    yield f"The analysis used riskval {__version__}."


def _terms(model: Any) -> str:
    if isinstance(model, Stepwise):
        search = "stepwise" if model.direction == "both" else model.direction
        pairs = " and their two-way interactions" * (model.direction != "backward")
        return f"terms that a {search} search by BIC chose from {model.model}{pairs}"
    return str(model)


def _source(source: Any) -> str:
    if isinstance(source, Regression):
        return f"{type(source).__name__}: {source.formula}"
    if is_computed(source):
        return f"computed by {getattr(source, '__name__', type(source).__name__)}"
    return f"column {source}" if np.ndim(source) == 0 else "one value per row"


def _joined(names: Iterable[Any], word: str = "and") -> str:
    *first, last = map(str, names)
    return f"{', '.join(first)} {word} {last}" if first else last


def _lower(label: str) -> str:
    return label if label.startswith(("O/E", "AUC", "Brier")) else label[0].lower() + label[1:]
