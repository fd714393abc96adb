"""Metrics, as functions of masses alone. They know nothing of data frames, cohorts or weight models."""

from __future__ import annotations

import difflib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from riskval.chain import Values
from riskval.errors import InputError
from riskval.metrics.calibration import brier, cil, intercept, observed, oe, predicted, slope
from riskval.metrics.discrimination import auc
from riskval.metrics.masses import Masses, Ranking
from riskval.metrics.screening import ipcf, ipnf, pcf, pnf
from riskval.metrics.utility import fpr, net_benefit, npv, ppv, tpr

__all__ = [
    "METRICS",
    "Masses",
    "Metric",
    "Ranking",
    "auc",
    "brier",
    "cil",
    "fpr",
    "intercept",
    "ipcf",
    "ipnf",
    "net_benefit",
    "npv",
    "observed",
    "oe",
    "pcf",
    "pnf",
    "ppv",
    "predicted",
    "slope",
    "tpr",
]


@dataclass(frozen=True)
class Definition:
    """A metric's function, its name in words, the scale of its interval, and whether it needs a point."""

    function: Callable[..., Values]
    label: str
    scale: Literal["plain", "log", "logit"]
    point: Literal["never", "required", "optional"] = "never"


METRICS = {
    definition.function.__name__: definition
    for definition in [
        Definition(oe, "O/E", "log"),
        Definition(cil, "Calibration in the large", "plain"),
        Definition(intercept, "Calibration intercept", "plain"),
        Definition(slope, "Calibration slope", "plain"),
        Definition(auc, "AUC", "logit"),
        Definition(brier, "Brier score", "logit"),
        Definition(observed, "Observed risk", "logit"),
        Definition(predicted, "Mean predicted risk", "logit"),
        Definition(tpr, "True positive rate", "logit", "required"),
        Definition(fpr, "False positive rate", "logit", "required"),
        Definition(ppv, "Positive predictive value", "logit", "required"),
        Definition(npv, "Negative predictive value", "logit", "required"),
        Definition(net_benefit, "Net benefit", "plain", "required"),
        Definition(pcf, "Proportion of cases followed", "logit", "required"),
        Definition(pnf, "Proportion needed to follow", "logit", "required"),
        Definition(ipcf, "Integrated PCF", "logit", "optional"),
        Definition(ipnf, "Integrated PNF", "logit", "optional"),
    ]
}
DEFAULT = ("oe", "cil", "intercept", "slope", "auc", "brier")
AT_THRESHOLD = ("tpr", "fpr", "ppv", "npv", "net_benefit")


@dataclass(frozen=True)
class Metric:
    """A metric by name, at a point if it takes one. Call it on masses."""

    name: str
    at: float | None = None

    @classmethod
    def parse(cls, text: str) -> Metric:
        """Read ``"auc"`` or ``"tpr@0.1"``."""
        name, _, point = (part.strip() for part in str(text).lower().partition("@"))
        if name not in METRICS:
            near = difflib.get_close_matches(name, METRICS) or METRICS
            raise InputError(f"There is no metric {name!r}. Choose from {', '.join(near)}.")
        if METRICS[name].point == "never":
            if point:
                raise InputError(f"{name} is not taken at a point: write {name!r}, not {text!r}.")
            return cls(name)
        try:
            at = float(point or ("0" if METRICS[name].point == "optional" else ""))
        except ValueError:
            at = -1.0
        if not 0 <= at <= 1:
            raise InputError(f"{text!r} needs a point from 0 to 1, such as '{name}@0.1' for 10%.")
        return cls(name, float(f"{at:.12g}"))  # 0.1 + 0.2 is 0.3

    @property
    def label(self) -> str:
        """The name in words."""
        definition = METRICS[self.name]
        word = "from" if definition.point == "optional" else "at"
        return definition.label + ("" if self.at is None else f" {word} {self.at:g}")

    @property
    def scale(self) -> str:
        """Where its analytic interval is symmetric."""
        return METRICS[self.name].scale

    def __call__(self, masses: Masses) -> Values:
        function = METRICS[self.name].function
        return function(masses) if self.at is None else function(masses, self.at)
