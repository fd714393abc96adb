"""The plots of a result. Importing this imports matplotlib."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from riskval.errors import InputError
from riskval.inputs.cohort import listed
from riskval.plots import checks, forest, lines

if TYPE_CHECKING:
    from riskval.result import Result

PLOTS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in [
        forest.estimates,
        lines.roc,
        lines.threshold,
        lines.decision,
        lines.calibration,
        lines.risks,
        lines.pcf,
        lines.pnf,
        lines.lorenz,
        lines.pcf_roc,
        checks.balance,
        checks.weights,
        checks.overlap,
        checks.verification,
    ]
}


def plot(result: Result, kind: str, ax: Any, **options: Any) -> Any:
    """See ``Result.plot``."""
    if kind not in PLOTS:
        raise InputError(f"There is no plot {kind!r}. Choose from {listed(PLOTS, 20)}.")
    known = list(inspect.signature(PLOTS[kind]).parameters)[2:]
    if unknown := [name for name in options if name not in known]:
        raise InputError(f"The {kind} plot has no option {listed(unknown)}. It takes {listed(known, 9) or 'none'}.")
    return PLOTS[kind](result, ax, **options)
