"""What a validation gives back."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from riskval import curves, display, notes
from riskval.analysis import ADJUSTMENTS
from riskval.diagnostics import Diagnostics
from riskval.errors import InputError, listed
from riskval.inference.bootstrap import Resampled
from riskval.inference.estimates import Cell, Estimates, Interval, Key
from riskval.inputs.cohort import MissingValues
from riskval.inputs.groups import EVERYONE
from riskval.metrics import Metric
from riskval.plan import Plan
from riskval.verdict import Verdict

KEYS = ["model", "group", "adjustment", "metric", "at"]


class Result:
    """The estimates of a validation, and all that is needed to judge them. Print it for a summary.

    Attributes
    ----------
    models, groups, adjustments
        The names in the table. The whole cohort is the group ``"all"``, and a subgroup is like ``"stage=2"``.
    """

    def __init__(self, plan: Plan, estimates: Estimates, dropped: Sequence[MissingValues] = ()) -> None:
        self.plan, self.estimates, self._dropped = plan, estimates, dropped
        self.models = list(plan.settings.risks)
        self.groups = list(plan.analysis.samples["validation"].groups)
        self.adjustments = [x for x in ADJUSTMENTS if (self.models[0], EVERYONE, x) in plan.analysis.whole]

    def __repr__(self) -> str:
        return display.text(self)

    def _repr_html_(self) -> str:
        return display.html(self)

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

    @cached_property
    def left_out(self) -> list[str]:
        """Who is not in the analysis, for lack of overlap, for a weight of 0 or for missing values."""
        return list(notes.left_out(self.plan, self._dropped))

    @cached_property
    def notes(self) -> list[str]:
        """All that a reader of the estimates must be told, starting with who was left out."""
        flags = [flag.message for flag in self.diagnostics.flags]
        return [*self.left_out, *flags, *notes.on_methods(self.plan), *notes.on_estimates(self.estimates)]

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """The checks on the weights: balance, overlap, effective sizes, tails and chances of verification."""
        return Diagnostics(self)

    def verdict(self, oe: tuple[float, float] = (0.8, 1.25), auc: float = 0.05, group: str = EVERYONE) -> Verdict:
        """Reproducible, transportable, not transportable or inconclusive, for each model, with the reasons.

        ``oe`` is the margin for the ratio of the validation to the training O/E, and ``auc`` that for the
        difference of the AUCs. Choose them before looking, from what would change a clinical decision.
        """
        return Verdict(self, oe, auc, group)

    def curve(
        self,
        kind: str,
        model: str | Sequence[str] | None = None,
        group: str = EVERYONE,
        adjustments: str | Sequence[str] | None = None,
        *,
        at: Any = None,
        bins: int | None = None,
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
        """
        return curves.curve(self, kind, model, group, adjustments, at, bins)

    def plot(self, kind: str = "estimates", ax: Any = None, **options: Any) -> Any:
        """Draw a plot, and return its matplotlib ``Axes``, or its ``Figure`` if it has several panels.

        Parameters
        ----------
        kind
            ``"estimates"``, a forest plot against the training value. A curve: ``"roc"``, ``"threshold"``,
            ``"decision"``, ``"calibration"``, ``"risks"``, ``"pcf"``, ``"pnf"``, ``"lorenz"`` or ``"pcf_roc"``.
            Or a diagnostic: ``"balance"``, ``"weights"``, ``"overlap"`` or ``"verification"``.
        ax
            An ``Axes``, one for each panel, or a ``Figure`` to draw in. By default a new figure is made.
        options
            Estimates and curves take ``model``, ``group`` and ``adjustments``, as in ``curve``. Curves under
            several adjustments show the first model unless told otherwise. Estimates also take ``metrics`` and a
            list of groups; the other curves take ``at``, except that risks takes ``bins`` and calibration
            ``bins``, ``grouped`` and ``smooth``. Balance takes ``columns``, and overlap ``variable``.
        """
        from riskval import plots

        return plots.plot(self, kind, ax, **options)

    def report(
        self,
        path: str | os.PathLike[str],
        oe: tuple[float, float] = (0.8, 1.25),
        auc: float = 0.05,
        title: str | None = None,
    ) -> Path:
        """Write one self-contained HTML file: verdict, estimates, plots, diagnostics, methods and settings.

        It holds no participant's row and makes no network request. An earlier file is replaced only once the new
        one is whole. ``oe`` and ``auc`` are the margins of ``verdict``.
        """
        from riskval import report

        return report.write(self, path, self.verdict(oe, auc), title)

    def get(
        self, metric: str, adjustment: str | None = None, model: str | None = None, group: str = EVERYONE
    ) -> Interval:
        """One estimate with its interval: by default the fullest adjustment, of the first model.

        ``adjustment`` may also be ``"training"``.
        """
        key = Key(*self.cell(adjustment, model, group), Metric.parse(metric))
        if key not in self.estimates.values:
            raise InputError(f"{metric!r} was not estimated. Add it to metrics=.")
        return self.estimates.of(key)

    def differences(self, between: Literal["adjustments", "models", "training"] = "adjustments") -> pd.DataFrame:
        """Paired differences, with intervals and Wald p-values, which allow for the people that they share.

        Each row is the estimate that it names minus that of ``versus``: an earlier adjustment, an earlier model,
        or the training cohort.
        """
        if between not in ("adjustments", "models", "training"):
            raise InputError(f'between is "adjustments", "models" or "training", not {between!r}.')
        field, names = ("model", self.models) if between == "models" else ("adjustment", self.adjustments)
        pairs = [("training", name) for name in names] if between == "training" else list(combinations(names, 2))
        rows = []
        for key in self._keys(self.adjustments):
            for versus, name in pairs:
                other = key._replace(**{field: versus})  # type: ignore[arg-type]
                if getattr(key, field) == name and other in self.estimates.values:
                    found = self.estimates.interval([key, other], operator.sub)
                    rows.append((*_names(key), versus, *found, found.p))
        return pd.DataFrame(rows, columns=[*KEYS, "versus", *Interval._fields, "p"])

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each validation row's sampling, selection, verification and censoring weight, where there is one.

        The verification weight is v for the verified and v̄ for the rest, or V/π under ``"disease"``.
        """
        return self._by_person(self.plan.analysis.weights)

    @cached_property
    def verification_probabilities(self) -> pd.DataFrame:
        """Each validation row's chance of verification, under each cohort's practice; by visit for ``PerVisit``."""
        corrector = self.plan.analysis.correctors.get("validation")
        if corrector and corrector.visits:
            return corrector.visits["validation"].cohort.in_order(corrector.chances)
        return self._by_person(corrector.chances if corrector else {})

    @cached_property
    def odds_ratios(self) -> pd.DataFrame:
        """The weight and imputation models' terms, with model-based intervals. A Cox model has hazard ratios."""
        tables = {name: x.table(self.estimates.level) for name, x in self.plan.fitted_models().items()}
        if not tables:
            return pd.DataFrame(columns=["model", "term", "coefficient", "se", "odds_ratio", "lower", "upper", "p"])
        return pd.concat(tables, names=["model"]).reset_index()

    @cached_property
    def resamples(self) -> pd.DataFrame:
        """Each bootstrap resample's estimates, for both cohorts. They are empty where it failed."""
        if not isinstance(self.estimates, Resampled):
            raise InputError("This result has no resamples. Ask for them with ci=riskval.Bootstrap().")
        draws, n = self.estimates.draws, self.estimates.bootstrap.n
        names = pd.DataFrame(map(_names, draws), columns=KEYS).take(np.repeat(np.arange(len(draws)), n))
        columns = {
            "resample": np.tile(np.arange(n), len(draws)),
            "estimate": np.concatenate(list(draws.values())),
        }
        return names.reset_index(drop=True).assign(**columns)

    def masses(self, adjustment: str | None = None, model: str | None = None, group: str = EVERYONE) -> pd.DataFrame:
        """Each person's risk r and masses a, b and e, as ``risk``, ``case``, ``control`` and ``expected``."""
        cell = self.cell(adjustment, model, group)
        sample = self.plan.analysis.samples["training" if cell[2] == "training" else "validation"]
        rows, masses = sample.groups[group].rows, self.plan.analysis.whole[cell]
        columns = {name: getattr(masses, name) for name in ("risk", "case", "control", "expected")}
        return (sample.cohort if rows is None else sample.cohort.take(rows)).in_order(columns)

    def cell(self, adjustment: str | None, model: str | None, group: str) -> Cell:
        """The model, group and adjustment that some arguments name, with the defaults filled in."""
        cell = model or self.models[0], group, adjustment or self.adjustments[-1]
        if cell not in self.plan.analysis.whole:
            known = map(dict.fromkeys, zip(*self.plan.analysis.whole, strict=True))
            models, groups, adjustments = (listed(names, 12) for names in known)
            raise InputError(
                f"This result has no {listed(cell)}. Its models are {models}, its groups {groups}, and its "
                f"adjustments {adjustments}."
            )
        return cell

    def _by_person(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        return self.plan.analysis.samples["validation"].cohort.in_order(columns)

    def _keys(self, adjustments: Sequence[str]) -> Iterable[Key]:
        cells = [(model, group, x) for model in self.models for group in self.groups for x in adjustments]
        keys = (Key(*cell, metric) for cell in cells for metric in self.plan.settings.metrics)
        return (key for key in keys if key in self.estimates.values)

    def _table(self, adjustments: Sequence[str]) -> pd.DataFrame:
        rows = [(*_names(key), *self.estimates.of(key)) for key in self._keys(adjustments)]
        return pd.DataFrame(rows, columns=[*KEYS, *Interval._fields])


def _names(key: Key) -> tuple[str, str, str, str, float]:
    return (
        key.model,
        key.group,
        key.adjustment,
        key.metric.name,
        np.nan if key.metric.at is None else key.metric.at,
    )
