"""Validate a risk model in a new cohort, adjusted for case mix, verification and censoring."""

# ruff: noqa: F401

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from riskval.adjust.follow_up import IPCW, FollowUp, Kernel, Truncate
    from riskval.adjust.selection import Selection
    from riskval.adjust.summary import Summary
    from riskval.adjust.verification import Known, PerVisit, TimeToVerification, Verification
    from riskval.errors import InputError
    from riskval.inference.bootstrap import Bootstrap
    from riskval.inputs.files import read_table
    from riskval.models.absolute_risk import AbsoluteRisk, attributable_risk
    from riskval.models.cross_validation import cross_validate, stratified_folds
    from riskval.models.risk_models import fit_cox, fit_logistic
    from riskval.models.stepwise import Stepwise
    from riskval.result import Result
    from riskval.screen import screening
    from riskval.validation import validate

__version__ = "0.1.0"

# Each name is imported on first use, so that `riskval --help` does not wait for pandas.
_HOMES = {
    "validation": ["validate"],
    "screen": ["screening"],
    "result": ["Result"],
    "errors": ["InputError"],
    "inputs.files": ["read_table"],
    "adjust.selection": ["Selection"],
    "adjust.summary": ["Summary"],
    "adjust.verification": ["Verification", "Known", "PerVisit", "TimeToVerification"],
    "adjust.follow_up": ["FollowUp", "IPCW", "Kernel", "Truncate"],
    "inference.bootstrap": ["Bootstrap"],
    "models.stepwise": ["Stepwise"],
    "models.risk_models": ["fit_cox", "fit_logistic"],
    "models.cross_validation": ["cross_validate", "stratified_folds"],
    "models.absolute_risk": ["AbsoluteRisk", "attributable_risk"],
}
__all__ = [name for names in _HOMES.values() for name in names]


def __getattr__(name: str) -> Any:
    if name in ("metrics", "simulate"):
        return import_module(f"riskval.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"riskval.{module}"), name)
    raise AttributeError(f"module 'riskval' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
