"""Follow-up to a horizon, and the kinds of method for those who are censored before it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from riskval.chain import take
from riskval.errors import InputError
from riskval.models.stepwise import Stepwise


@dataclass(frozen=True)
class IPCW:
    """Inverse probability of censoring weights: people whose status at the horizon is known stand for the rest.

    Parameters
    ----------
    model
        By default, censoring is estimated by Kaplan–Meier. If it depends on who people are, give the right-hand
        side of a Cox model for it.
    """

    model: str | Stepwise | None = None


@dataclass(frozen=True)
class Kernel:
    """Replace a censored outcome by its chance among people of similar risk. Chen (2022), eq. 4.78 and 4.79.

    Parameters
    ----------
    bandwidth
        People are similar if their risks differ by this much at most.
    """

    bandwidth: float

    def __post_init__(self) -> None:
        if not isinstance(self.bandwidth, Real) or not 0 < self.bandwidth <= 1:
            raise InputError(f"The bandwidth is a difference in risk, such as 0.05, not {self.bandwidth!r}.")


@dataclass(frozen=True)
class Truncate:
    """Count a censored person as a non-case, with the risk up to their censoring time, as Chen (2022) does.

    It needs a model that predicts at any time, or risks that are truncated already. It inflates the AUC.
    """


@dataclass(frozen=True)
class FollowUp:
    """The outcome is an event by a horizon.

    An event at the horizon is a case. Someone followed to the horizon without one is a control, as is someone
    with a competing event. Where an event and a censoring tie, the event comes first.

    Parameters
    ----------
    time
        The column with the time from baseline to the event, or to the end of follow-up.
    horizon
        The time that the risks refer to, in the same unit.
    competing
        The values of the outcome that are competing events.
    censoring
        ``IPCW()``, ``Kernel(bandwidth)`` or ``Truncate()``.
    """

    time: str
    horizon: float
    competing: Sequence[Any] = ()
    censoring: IPCW | Kernel | Truncate = IPCW()

    def __post_init__(self) -> None:
        if not isinstance(self.horizon, Real) or not 0 < self.horizon < np.inf:
            raise InputError(f"The horizon is a positive time, not {self.horizon!r}.")
        if not isinstance(self.censoring, IPCW | Kernel | Truncate):
            raise InputError(f"censoring is IPCW(), Kernel(bandwidth) or Truncate(), not {self.censoring!r}.")
        object.__setattr__(
            self, "competing", tuple(self.competing if is_list_like(self.competing) else [self.competing])
        )
        if self.competing and isinstance(self.censoring, Truncate):
            raise InputError("Truncation cannot handle competing events. Use IPCW() or Kernel(bandwidth).")


@dataclass(frozen=True)
class Outcomes:
    """What happened by the horizon.

    Attributes
    ----------
    cause
        0 for no event by then, 1 for the event, and more for a competing event.
    time, horizon
        The whole follow-up time, and the horizon. None and infinity for a binary outcome.
    """

    cause: np.ndarray
    time: np.ndarray | None = None
    horizon: float = np.inf

    def take(self, rows: np.ndarray | None) -> Outcomes:
        """The same for some of the people."""
        return Outcomes(take(self.cause, rows), take(self.time, rows), self.horizon)

    @property
    def case(self) -> np.ndarray:
        """Who has had the event."""
        return self.cause == 1

    @property
    def censored(self) -> np.ndarray:
        """Whose status at the horizon is unknown."""
        return (self.cause == 0) & (False if self.time is None else self.time < self.horizon)

    @property
    def reaches_horizon(self) -> bool:
        """Whether anyone is followed to the horizon, to stand for those censored."""
        return self.time is None or not self.censored.any() or self.time.max() >= self.horizon
