"""The report's fixed matter: what the measures mean, the TRIPOD+AI items, and the versions."""

from __future__ import annotations

import platform
from importlib.metadata import version
from typing import TYPE_CHECKING

from riskval import __version__
from riskval.metrics import METRICS

if TYPE_CHECKING:
    from riskval.result import Result

MEANINGS = {
    "oe": "Observed over expected cases. 1 is ideal; above 1, the model predicts too few.",
    "cil": "The mean predicted risk minus the observed risk. 0 is ideal.",
    "intercept": "How far all the log odds are off. 0 is ideal; above 0, the risks are too low.",
    "slope": "1 is ideal; below 1, the high risks are too high and the low risks too low.",
    "auc": "The chance that a case has a higher risk than a non-case. 0.5 is a coin toss.",
    "brier": "The mean squared error of the risks. Lower is better.",
    "tpr": "Sensitivity: the share of the cases at or above the threshold.",
    "fpr": "1 − specificity: the share of the non-cases at or above the threshold.",
    "ppv": "The share of cases among the people at or above the threshold.",
    "npv": "The share of non-cases among the people below the threshold.",
    "net_benefit": "True positives per person, less the false positives weighted by the threshold's odds.",
    "pcf": "The share of the cases caught by screening that share of the people, from the highest risk down.",
    "pnf": "The share of the people who must be screened to catch that share of the cases.",
    "ipcf": "The area under the curve of cases followed. Higher is better.",
    "ipnf": "The area under the curve of people needed to follow. Lower is better.",
}


def glossary(result: Result) -> dict[str, str]:
    """The meaning of each measure that the result has."""
    names = [metric.name for metric in result.plan.settings.metrics]
    return {METRICS[name].label: MEANINGS[name] for name in names if name in MEANINGS}


def tripod(result: Result) -> list[tuple[str, str, str]]:
    """The items of Collins and others (2024) that this report helps with: number, topic, and where to look."""
    compared = bool(result.diagnostics.baseline["before"].notna().any())
    intervals = bool(result.table["lower"].notna().any())
    dropped = any(map(result.plan.incomplete, result.plan.cohorts.values()))
    items = [
        (dropped, "11", "Missing data", "Methods. The reasons are yours to give."),
        (True, "12e", "Measures and plots of performance", "Methods; Estimates; Curves"),
        (compared, "16", "How the training and evaluation data differ", "Diagnostics, for the variables compared"),
        (True, "20b", "Characteristics of the participants", "Baseline table, for the variables in it"),
        (compared, "20c", "Comparison with the development data", "Baseline table"),
        (True, "21", "People and events in each analysis", "Effective sample size"),
        (
            intervals,
            "23a",
            "Performance with confidence intervals",
            "Estimates" + "; Subgroups" * (len(result.groups) > 1),
        ),
    ]
    return [(number, topic, where) for helps, number, topic, where in items if helps]


def versions() -> str:
    """The software that gave the numbers."""
    others = [f"{name} {version(name)}" for name in ("numpy", "pandas", "scipy", "formulaic", "numba", "matplotlib")]
    return ", ".join([f"riskval {__version__}", f"Python {platform.python_version()}", *others])
