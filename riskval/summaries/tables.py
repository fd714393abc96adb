"""The finished tables and descriptions of a result. The views read nothing else."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskval.core.errors import InputError, Option, listed
from riskval.core.keys import EVERYONE, Cell, Interval, Key, Metric
from riskval.core.notes import Description, Note
from riskval.inference.bootstrap import Resampled
from riskval.inference.estimates import Estimates
from riskval.inference.influence import Analytic
from riskval.inference.rubin import pooled
from riskval.metrics import parse_metric
from riskval.summaries import notes
from riskval.summaries.bands import BANDS
from riskval.summaries.centres import Centres
from riskval.summaries.checks import Checks
from riskval.summaries.curves import points
from riskval.summaries.frames import frame_of, point_of
from riskval.summaries.lines import line
from riskval.summaries.setup import KINDS, Setup

KEYS = ["model", "group", "adjustment", "metric", "at"]


class Tables:
    """All that a result holds, without its printing, plots and report."""

    def __init__(self, estimates: Estimates, setup: Setup) -> None:
        self.estimates, self.analysis, self.setup = estimates, estimates.analysis, setup
        self._sample = self.analysis.arms["none"].sample
        self.models, self.groups, self.adjustments = map(list, (self._sample.risks, self._sample.groups, setup.kinds))
        self.metrics, self.level, self.has_outcomes = (
            self.analysis.metrics,
            estimates.level,
            not self._sample.calibrated,
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """The validation cohort's estimates: model, group, adjustment, metric, at, estimate, se, lower, upper.

        ``se`` is on the estimate's own scale. Analytic intervals are built on the log scale for O/E, and on the
        logit scale for proportions.
        """
        return self._table(self.adjustments)

    @cached_property
    def training(self) -> pd.DataFrame:
        """The training cohort's own values, in the same columns. Under ``"disease"``, its own models correct it."""
        return self._table(["training"])

    @property
    def centres(self) -> pd.DataFrame:
        """With ``sites=``, each centre's own estimates.

        Beside them are its ``people`` and ``cases``, the share of the training cohort that its weights ``covered``,
        and any ``problem`` that left it without some estimates.
        """
        return self.sites().table

    @property
    def pooled(self) -> pd.DataFrame:
        """With ``sites=``, the mean over the centres, by random effects.

        ``lower`` and ``upper`` are Hartung and Knapp's limits for that mean, and ``prediction_lower`` and
        ``prediction_upper`` the limits for a new centre. ``tau2`` is the variance between centres, by REML, on the
        scale of pooling: log for O/E, and logit for proportions such as the AUC. ``i2`` is the share of the variation
        that is not chance, and ``centres`` the number pooled. The centres are taken as independent, which is near
        enough if the training cohort that their weights share is much larger than each. The prediction interval is too
        narrow where the centres differ by little beside their own standard errors, as τ² is then often estimated as 0.
        """
        return self.sites().pooled

    @property
    def heterogeneity(self) -> pd.DataFrame:
        """With ``sites=`` and ``selection=``, how much of the variation between centres case mix explains.

        ``explained`` is 1 − ``tau2_adjusted`` / ``tau2``, in the centres that have both, with limits from resampling
        the centres. It is negative where case mix hid differences, and empty where there may be none to explain.
        """
        return self.sites().explained

    def sites(self) -> Centres:
        """What those three tables come from."""
        if self.setup.centres is None:
            raise InputError(f"This result has no centres. Name their column with {Option('sites')}.")
        return self.setup.centres

    @cached_property
    def analytic(self) -> Estimates:
        """Intervals by influence functions, where there can be any, for what a bootstrap was not asked for."""
        kind = Analytic if self.estimates.has_intervals and self.analysis.differentiable else Estimates
        return pooled([kind(copy.analysis, self.level, keys=()) for copy in self.estimates.copies])

    @property
    def main_metrics(self) -> list[Metric]:
        """What a plot shows by default: O/E and the AUC, or else the first two that there are."""
        return [x for x in self.metrics if x.name in ("oe", "auc")] or list(self.metrics[:2])

    @property
    def horizons_followed(self) -> float:
        """The median follow-up over the horizon, or NaN for a binary outcome."""
        outcomes = self._sample.outcomes
        return np.nan if outcomes.time is None else float(np.median(outcomes.time) / outcomes.horizon)

    @cached_property
    def descriptions(self) -> tuple[Description, Description, Description]:
        """Those of the call, of the adjustments and of the intervals."""
        own = {step: name for name, step in self.setup.steps.items() if name not in (*KINDS, "censoring")}
        steps = dict.fromkeys([*self.setup.steps.values(), *self.analysis.steps])
        adjustments = sum((_named(step.describe(), own.get(step)) for step in steps), Description())
        return self.setup.call, adjustments, self.estimates.describe()

    @cached_property
    def description(self) -> Description:
        """The three together."""
        return sum(self.descriptions, Description())

    @property
    def left_out(self) -> list[str]:
        """Who is not in the analysis, for lack of overlap, for a weight of 0 or for missing values."""
        return [str(note) for note in self.description.notes if note.code == "left out"]

    @cached_property
    def remarks(self) -> list[Note]:
        """The notes on the methods, the samples and the estimates, before they are worded."""
        described = [note for note in self.description.notes if note.code != "left out"]
        return [*described, *notes.on_samples(self.analysis), *notes.on_estimates(self.estimates)]

    @property
    def notes(self) -> list[str]:
        """All that a reader of the estimates must be told, starting with who was left out."""
        flags = [flag.message for flag in self.diagnostics.flags]
        return [*self.left_out, *flags, *dict.fromkeys(map(str, self.remarks))]

    @cached_property
    def diagnostics(self) -> Checks:
        """The checks on the weights."""
        return Checks(self.analysis, self.setup)

    def curve(
        self,
        kind: str,
        model: str | Sequence[str] | None = None,
        group: str = EVERYONE,
        adjustments: str | Sequence[str] | None = None,
        *,
        at: Any = None,
        bins: int | None = None,
        bands: bool = True,
    ) -> pd.DataFrame:
        """A curve as a tidy data frame: by default for every model, in training and under every adjustment.

        After ``model``, ``group`` and ``adjustment``, the columns are:

        - ``"roc"``, ``"threshold"``: threshold, tpr, fpr; at the curve's corners, or on an even grid.
        - ``"decision"``: threshold, net_benefit, treat_all.
        - ``"calibration"``: predicted, observed and share, in ``bins`` groups of equal mass (ten by default).
        - ``"smooth_calibration"``: predicted and observed, from a logistic spline in logit r.
        - ``"risks"``: from, to, and the share of the population, cases and non_cases in ``bins`` such bands.
        - ``"pcf"``: q, pcf. ``"pnf"``: p, pnf. ``"lorenz"``: population, cases.

        ``at`` gives the points at which to read the curve. Otherwise it has about 1,000 at most.

        The ROC, decision and both calibration curves end with ``lower`` and ``upper``, unless ``bands`` is false.
        These are pointwise confidence limits for tpr, net_benefit or observed, which include the estimation of every
        adjustment. The ROC curve's are for the sensitivity at that row's false positive rate, and so allow for the
        threshold being estimated. For the sensitivity at a fixed threshold, ask for a metric such as ``"tpr@0.1"``.
        The smooth curve's take the spline to be flexible enough. On the others, standard errors are exact at up to
        12 points, and interpolated between them.

        The limits come from influence functions, even after a bootstrap. They are NaN with ``ci=None``, under an
        adjustment that needs the bootstrap, and where the data show no variation, as at a sensitivity of 1. They
        are too narrow where only a few people lie beyond a threshold.
        """
        if kind not in ("roc", "pcf", "pnf", "lorenz"):
            self.need_risks(f"A {kind} curve")
        if kind.endswith("calibration") and not self.has_outcomes:
            raise InputError("A calibration curve needs outcomes, and this result is of the risks alone.")
        cells = self.cells(model, group, adjustments)
        at = points((self.analysis.whole[cell] for cell in cells), kind, at, bins)
        source = self.analytic if bands and kind in BANDS else self.estimates
        lines = [line(source, cell, kind, at, bins, bands) for cell in cells]
        parts = [pd.DataFrame(cell._asdict() | dict(x)) for cell, x in zip(cells, lines, strict=True)]
        return pd.concat([x for x in parts if len(x)] or parts[:1], ignore_index=True)

    def need_risks(self, what: str) -> None:
        """Refuse what a score cannot give."""
        if self.setup.ranks_only:
            raise InputError(f"{what} needs risks, and a score or a prognostic index only ranks people.")

    def get(
        self, metric: str | Metric, adjustment: str | None = None, model: str | None = None, group: str = EVERYONE
    ) -> Interval:
        """One estimate with its interval: by default the fullest adjustment, of the first model.

        ``adjustment`` may also be ``"training"``.
        """
        key = Key(*self.cell(adjustment, model, group), parse_metric(metric))
        if key.metric not in self.metrics:
            raise InputError(f"{metric!r} was not estimated. Add it to {Option('metrics')}.")
        return self.estimates.of(key)

    def differences(
        self, between: Literal["adjustments", "models", "groups", "training"] = "adjustments"
    ) -> pd.DataFrame:
        """Paired differences, with intervals and Wald p-values, which allow for the people and fits that they share.

        Each row is the estimate that it names minus that of ``versus``: an earlier adjustment, an earlier model, an
        earlier subgroup of the same column, or the training cohort.
        """
        if between not in ("adjustments", "models", "groups", "training"):
            raise InputError(f'between is "adjustments", "models", "groups" or "training", not {between!r}.')
        field, earlier = self._earlier(between)
        keys, rows = list(self._keys(self.adjustments)), []
        for key in keys:
            if between == "groups" and earlier[key.group]:
                self.estimates.prepare(key._replace(group=name) for name in self.groups)
            for versus in earlier[getattr(key, field)]:
                other = key._replace(**{field: versus})  # type: ignore[arg-type]
                if other.cell in self.analysis.whole:
                    found = self.estimates.interval([key, other], operator.sub)
                    rows.append((*_names(key), versus, *found, found.p))
        return pd.DataFrame(rows, columns=[*KEYS, "versus", *Interval._fields, "p"])

    def _earlier(self, between: str) -> tuple[str, dict[str, list[str]]]:
        """The part of a key that differs, and what each of its values is compared with."""
        if between == "training":
            return "adjustment", {name: ["training"] for name in self.adjustments}
        if between == "groups":
            by = {name: group.by for name, group in self._sample.groups.items()}
            return "group", {name: [x for x in self.groups[:at] if by[x] == by[name]] for at, name in enumerate(by)}
        names = self.models if between == "models" else self.adjustments
        return between[:-1], {name: names[:at] for at, name in enumerate(names)}

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each validation row's sampling, selection, verification and censoring weight, where there is one.

        The verification weight is v for the verified and v̄ for the rest, or V/π under ``"disease"``.
        """
        found = {"sampling": self._sample.sampling} | {name: x.weights for name, x in self.setup.steps.items()}
        return self._sample.cohort.in_order({name: x for name, x in found.items() if x is not None})

    @cached_property
    def verification_probabilities(self) -> pd.DataFrame:
        """Each validation row's chance of verification, under each cohort's practice; by visit or stage, if any."""
        step = self.diagnostics.weighting
        return (
            step.decisions.cohort.in_order({**step.decisions.labels, **step.chances})
            if step
            else self._sample.cohort.in_order({})
        )

    @cached_property
    def odds_ratios(self) -> pd.DataFrame:
        """The weight and imputation models' terms, with model-based intervals. A Cox model has hazard ratios."""
        tables = {name: terms.table(self.level) for name, terms in self.description.models.items()}
        if not tables:
            return pd.DataFrame(columns=["model", "term", "coefficient", "se", "odds_ratio", "lower", "upper", "p"])
        return pd.concat(tables, names=["model"]).reset_index()

    @cached_property
    def resamples(self) -> pd.DataFrame:
        """Each bootstrap resample's estimates, for both cohorts. They are empty where it failed."""
        if len(self.estimates.copies) > 1:
            raise InputError("Each imputed copy has resamples of its own, as in result.copies[0].resamples.")
        if not isinstance(self.estimates, Resampled):
            raise InputError("This result has no resamples. Ask for them with ci=riskval.Bootstrap().")
        keys, n = self.analysis.keys, self.estimates.bootstrap.n
        names = pd.DataFrame(map(_names, keys), columns=KEYS).take(np.repeat(np.arange(len(keys)), n))
        draws = np.concatenate([self.estimates.draws[key] for key in keys])
        return names.reset_index(drop=True).assign(resample=np.tile(np.arange(n), len(keys)), estimate=draws)

    def masses(self, adjustment: str | None = None, model: str | None = None, group: str = EVERYONE) -> pd.DataFrame:
        """Each person's risk r and masses a, b and e, as ``risk``, ``case``, ``control`` and ``expected``."""
        cell = self.cell(adjustment, model, group)
        sample, masses = self.analysis.arms[cell.adjustment].sample, self.analysis.whole[cell]
        columns = {name: getattr(masses, name) for name in ("risk", "case", "control", "expected")}
        return sample.members(sample.groups[group]).in_order(columns)

    def cell(self, adjustment: str | None, model: str | None, group: str) -> Cell:
        """The model, group and adjustment that some arguments name, with the defaults filled in."""
        cell = Cell(model or self.models[0], group, adjustment or self.adjustments[-1])
        if cell not in self.analysis.whole:
            known = map(dict.fromkeys, zip(*self.analysis.cells, strict=True))
            models, groups, adjustments = (listed(names, 12) for names in known)
            raise InputError(
                f"This result has no {listed(cell)}. Its models are {models}, its groups {groups}, and its "
                f"adjustments {adjustments}."
            )
        return cell

    def cells(self, model: Any = None, group: str = EVERYONE, adjustments: Any = None) -> list[Cell]:
        """The cells that some arguments name: by default every model, in training and under every adjustment."""
        found = []
        for name in self.models if model is None else np.atleast_1d(model).tolist():
            every = (
                ["training", *self.adjustments]
                if (name, group, "training") in self.analysis.whole
                else self.adjustments
            )
            found += [
                self.cell(x, name, group) for x in np.atleast_1d(every if adjustments is None else adjustments).tolist()
            ]
        if not found:
            raise InputError("Name at least one model and one adjustment.")
        return found

    def _keys(self, adjustments: Sequence[str]) -> Iterator[Key]:
        for cell in product(self.models, self.groups, adjustments):
            if cell in self.analysis.whole:
                yield from (Key(*cell, metric) for metric in self.metrics)

    def _table(self, adjustments: Sequence[str]) -> pd.DataFrame:
        rows = [(*_names(key), *self.estimates.of(key)) for key in self._keys(adjustments)]
        return frame_of(rows, [*KEYS, *Interval._fields])


def _names(key: Key) -> tuple[str, str, str, str, float]:
    return *key.cell, key.metric.name, point_of(key.metric)


def _named(said: Description, name: str | None) -> Description:
    """What one of several weight models says, under its name."""
    if name is None:
        return said
    settings = {f"{title} “{name}”": text for title, text in said.settings.items()}
    models = {f"{name}: {title}": terms for title, terms in said.models.items()}
    return replace(said, methods=[" ".join([f"Model “{name}”:", *said.methods])], settings=settings, models=models)
