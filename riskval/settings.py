"""What the caller asked for."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from riskval.adjust.follow_up import IPCW, FollowUp, Kernel
from riskval.adjust.selection import Selection
from riskval.adjust.summary import Summary
from riskval.adjust.verification import PerVisit, TimeToVerification, Verification
from riskval.errors import InputError
from riskval.inputs.formulas import Formula
from riskval.metrics import Metric
from riskval.models.stepwise import Stepwise


@dataclass(frozen=True)
class Settings:
    """The arguments of a call, in their full forms."""

    risks: dict[str, Any]
    metrics: Sequence[Metric]
    outcome: Hashable = None
    event: Any = None
    out_of_fold: dict[str, Any] = field(default_factory=dict)
    summary: Summary | None = None
    selection: Selection | None = None
    verification: Verification | None = None
    follow_up: FollowUp | None = None
    weights: Any = None
    by: Sequence[Hashable] = ()
    prevalence: float | None = None

    @property
    def models(self) -> list[Any]:
        """The selection, verification and disease models, with None for those not given."""
        models: list[Any] = [self.selection.model] if self.selection else []
        if self.verification:
            models += [self.verification.disease, *map(self.verification.model_of, ("training", "validation"))]
        return models

    @property
    def needs_bootstrap(self) -> bool:
        """Whether some step has no influence function here."""
        method = self.follow_up.censoring if self.follow_up else None
        return (
            isinstance(method, Kernel)
            or (isinstance(method, IPCW) and method.model is not None)
            or any(isinstance(model, Stepwise | TimeToVerification | PerVisit) for model in self.models)
        )

    def __post_init__(self) -> None:
        used = set(self.summary.means if self.summary else ())
        for model in self.models:
            while isinstance(model, Stepwise | TimeToVerification):
                model = model.model
            used |= set(Formula(model, [str(self.outcome)]).variables if isinstance(model, str) else ())
        if isinstance(self.outcome, str) and self.outcome in used:
            raise InputError(
                f"The outcome {self.outcome!r} is among the variables that adjust for case mix or verification, which "
                "would hide the very differences that validation looks for. Take it out."
            )


def several(values: Any) -> list[Any]:
    """One value, several or none, as a list."""
    return [] if values is None else list(values) if pd.api.types.is_list_like(values) else [values]


def by_columns(by: Any) -> list[Hashable]:
    """The names of the subgroup columns, each once."""
    if isinstance(by, pd.Series) or not all(isinstance(column, Hashable) for column in several(by)):
        raise InputError("by= takes the name of a column, or a list of names.")
    return list(dict.fromkeys(several(by)))


def parse_metrics(names: Sequence[str]) -> list[Metric]:
    """The metrics, each once."""
    names = [name for text in names for name in str(text).split(",")]
    if not names:
        raise InputError("Ask for at least one metric.")
    return list(dict.fromkeys(map(Metric.parse, names)))
