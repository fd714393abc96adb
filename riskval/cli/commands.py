"""From options to the calls of ``validate`` and ``screening``."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import riskval
from riskval.cli.fit import fit_risk_model
from riskval.cli.formulas import formula, variables
from riskval.core.errors import InputError
from riskval.data.copies import may_be_of_copies, may_be_stacked
from riskval.data.files import read_table
from riskval.update import Updated

WITH_FORMULAS = (
    *("selection", "disease_model", "censoring_model", "fit_logistic", "fit_cox", "predictors"),
    *("verification_model", "training_verification_model", "validation_verification_model"),
)


def validate(o: Namespace) -> Any:
    """Run ``riskval validate``."""
    loaded = {Path(path).stem: riskval.load_model(path) for path in o.model or ()}
    summary, follow_up = _summary(o), _follow_up(o)
    models = [o.training_verification_model, o.validation_verification_model, *[o.verification_model] * (not o.visits)]
    columns = [
        *_columns(o),
        *(o.out_of_fold or ()),
        *(o.score or ()),
        *(x for name, text in o.stage or () for x in (name, *variables(text))),
        *(o.sites, *(o.auxiliary or ())),
        *(o.dates or ()),
        *(name for equation in loaded.values() for name in equation.variables),
        *variables(getattr(o, "predictors", None)),
        *(summary.means if summary else ()),
        *(o.verification, o.verification_time, o.time, o.entry, o.visits and (o.id or "id")),
        *(o.known_probability, o.training_known_probability, o.validation_known_probability),
        *variables(o.selection, o.disease_model, o.censoring_model, o.fit_logistic, o.fit_cox, *models),
    ]
    validation = _read(o, o.file, o.sheet, columns)
    training = _read(o, o.training, o.training_sheet, columns, like=validation) if o.training else summary
    weighted = o.selection or (summary and summary.means)
    options: dict[str, Any] = given(o, "overlap", "cap") | {"subgroups": o.subgroup_weights or "own"}
    selection = riskval.Selection(formula(o.selection), **options) if weighted else None
    verification = _verification(o, validation)
    steps = filter(None, [selection, verification, follow_up.censoring if follow_up else None])
    ci = _intervals(o, needs_bootstrap=not all(step.differentiable for step in steps))

    risks: dict[str, Any] = {column: column for column in o.risk or ()}
    out_of_fold: dict[str, Any] = dict(zip(risks, o.out_of_fold or (), strict=False))
    others = loaded | {column: riskval.Score(column) for column in o.score or ()}
    by_horizon = {at: {x: x} | others for at, x in zip(o.horizon or (), risks, strict=False)}
    risks |= others
    if o.fit_logistic or o.fit_cox:
        name = "fitted Cox" if o.fit_cox else "fitted logistic"
        risks[name], held_out = fit_risk_model(o, training)
        out_of_fold |= {} if held_out is None else {name: held_out}
    imputes = o.missing == "impute"
    return riskval.validate(
        validation,
        risk=by_horizon if len(by_horizon) > 1 and len(o.horizon) > 1 else risks,
        training=training,
        out_of_fold=out_of_fold or (None if imputes and not o.apparent else False),
        selection=selection,
        verification=verification,
        follow_up=follow_up,
        ci=ci,
        missing=riskval.Impute(**given(o, "copies", "seed", "auxiliary")) if imputes else o.missing or "refuse",
        **given(o, "outcome", "event", "weights", "by", "metrics", "thresholds", "level"),
        **given(o, "cluster", "sites", "imputation"),
    )


def update(o: Namespace) -> Updated:
    """Run ``riskval update``."""
    return validate(o).update(o.method, predictors=formula(o.predictors))


def screening(o: Namespace) -> riskval.Result:
    """Run ``riskval screening``."""
    ci = _intervals(o, needs_bootstrap=False)
    names = "risk", "outcome", "event", "prevalence", "q", "p", "q_from", "p_from", "weights", "by", "level", "missing"
    return riskval.screening(_read(o, o.file, o.sheet, _columns(o)), ci=ci, **given(o, *names, "cluster", "imputation"))


def given(o: Namespace, *names: str) -> dict[str, Any]:
    """Those of some options that were given. The rest keep the defaults of the functions."""
    return {name: getattr(o, name) for name in names if getattr(o, name) is not None}


def _columns(o: Namespace) -> list[Any]:
    baseline = [
        x for name in o.baseline or () for x in (variables(name) if name.startswith(("C(", "keep(")) else [name])
    ]
    return [*(o.risk or ()), o.outcome, o.weights, o.cluster, o.imputation, *(o.by or ()), *baseline]


def _read(o: Namespace, path: str, sheet: str | None, columns: list[Any], like: Any = None) -> pd.DataFrame:
    """The columns that the command can have a use for."""
    formulas = [vars(o).get(name) for name in WITH_FORMULAS]
    formulas += [*(text for _, text in vars(o).get("stage") or ()), *(o.baseline or ())]

    def may_be_used(name: str) -> bool:
        """A formula may hold a name such as log(psa), which only the file shows to be one."""
        return may_be_of_copies(name) or any(name in text for text in formulas if text)

    settings = given(o, "encoding", "decimal", "exact_labels") | {"like": like}
    read = partial(
        read_table,
        path,
        [x for x in columns if x],
        sheet=sheet,
        codes=[x for x in (o.sites, o.cluster) if x],
        **settings,
    )
    frame = read(others=may_be_used)
    return read() if o.imputation not in frame and may_be_stacked(frame, o.outcome) else frame


def _intervals(o: Namespace, needs_bootstrap: bool) -> Any:
    if o.seed is not None and o.seed < 0:
        raise InputError(f"--seed is a whole number, 0 or more, not {o.seed}.")
    if not o.no_intervals and (needs_bootstrap or o.bootstrap is not None):
        settings = {"n": o.bootstrap, "seed": o.seed, "n_jobs": o.jobs}
        return riskval.Bootstrap(**{name: value for name, value in settings.items() if value is not None})
    draws = o.missing == "impute" or ((o.fit_cox or o.fit_logistic) and not o.apparent)
    if o.jobs is not None or (o.seed is not None and not draws):
        unused = "--seed" if o.jobs is None else "--jobs"
        raise InputError(f"{unused} needs --bootstrap: nothing is resampled here.")
    return None if o.no_intervals else "auto"


def _summary(o: Namespace) -> riskval.Summary | None:
    if o.summary_n is None:
        return None
    means, sds, shares = (_each_once(pairs or []) for pairs in (o.summary_mean, o.summary_sd, o.summary_share))
    categories: dict[str, Any] = {}
    for name, share in shares.items():
        column, _, label = (part.strip() for part in name.partition("="))
        if not label or column in means:
            raise InputError(f"--summary-share takes a column that has no mean, a label and a share, not {name!r}.")
        categories.setdefault(column, {})[label] = share
    return riskval.Summary(o.summary_n, means | categories, sds, o.summary_auc)


def _each_once(pairs: list[tuple[str, float]]) -> dict[str, float]:
    names = [name for name, _ in pairs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"The baseline table gives {twice[0]!r} twice.")
    return dict(pairs)


def _follow_up(o: Namespace) -> riskval.FollowUp | None:
    if not (time := o.time or o.dates):
        return None
    horizon = o.horizon if len(o.horizon) > 1 else o.horizon[0]
    if not (o.censoring or o.censoring_model):
        return riskval.FollowUp(time, horizon, o.competing or (), date_order=o.date_order)
    censoring: Any = riskval.IPCW(formula(o.censoring_model))
    if o.censoring in ("kernel", "truncate"):
        censoring = riskval.Kernel(o.bandwidth) if o.censoring == "kernel" else riskval.Truncate()
    return riskval.FollowUp(time, horizon, o.competing or (), censoring, o.date_order)


def _verification(o: Namespace, validation: pd.DataFrame) -> riskval.Verification | None:
    if not o.verification:
        return None

    def practice(model: str | None, known: str | None) -> Any:
        if model and o.verification_time:
            return riskval.TimeToVerification(formula(model), o.verification_time)
        return riskval.Known(known) if known else formula(model)

    model = practice(o.verification_model, o.known_probability)
    if o.training_verification_model or o.training_known_probability:
        model = {
            "training": practice(o.training_verification_model, o.training_known_probability),
            "validation": practice(o.validation_verification_model, o.validation_known_probability),
        }
    if o.visits:
        names = {"id": o.id or "id", "verified": o.visit_verified or o.verification, "time": o.visit_time or "time"}
        columns = [*names.values(), *variables(o.verification_model)]
        visits = _read(o, o.visits, o.visits_sheet, columns, like=validation)
        training_visits = _read(o, o.training_visits, o.training_visits_sheet, columns, like=visits)
        model = riskval.PerVisit(model, training_visits, visits, **names)
    column = o.verification
    if o.stage:
        column, model = [*(name for name, _ in o.stage), column], [*(formula(text) for _, text in o.stage), model]
    return riskval.Verification(column, o.target, model, formula(o.disease_model), **given(o, "towards"))
