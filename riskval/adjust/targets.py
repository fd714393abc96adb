"""The table of masses: how much of each person counts as a case and as a control, under each target."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from riskval.chain import Values, take
from riskval.metrics import Masses, Ranking


@dataclass(frozen=True)
class Correction:
    """What the verification and disease models say of each person. None means that there is no such model.

    Attributes
    ----------
    ratio
        The chance of the person's own verification status under the training cohort's practice, over that
        under the validation cohort's: v for the verified and v̄ for the rest. Chen (2022), eq. 4.33.
    case_ratio
        v for everyone. It is needed only where an unverified person has imputed case mass.
    stranded
        The chance of going unverified under training's practice, in a stratum that validation verifies
        completely and where nobody is left to carry it.
    inverse
        1/π, where π is the chance of verification.
    disease
        ρ, the chance of disease.
    """

    ratio: Values = None
    case_ratio: Values = None
    stranded: Values = None
    inverse: Values = None
    disease: Values = None

    def take(self, rows: np.ndarray | None) -> Correction:
        """The same for a subgroup."""
        return Correction(*(take(getattr(self, part.name), rows) for part in fields(self)))


class Shares(NamedTuple):
    """A person's case and control mass per unit of weight, and whether everyone counts as expected."""

    case: Values
    control: Values
    everyone: bool

    def masses(self, risk: Ranking | np.ndarray, weight: Values, censoring: Values = None, memo: Any = None) -> Masses:
        """Multiply by w, and a and b by the censoring weights too. Then e is w, or a + b."""
        known = weight if censoring is None else weight * censoring
        return Masses(risk, known * self.case, known * self.control, weight if self.everyone else None, memo)


def shares(
    target: str | None, case: np.ndarray, verified: np.ndarray | None = None, fix: Correction | None = None
) -> Shares:
    """One row of the table of masses.

    Parameters
    ----------
    target
        ``"detected"``, ``"verified"`` or ``"disease"``, or None if every outcome is known.
    case
        VD: 1 for a verified case. It is a fraction where the kernel method imputes it.
    verified
        V, as 1 and 0.
    fix
        The fitted models. Without them, the outcomes count as observed.
    """
    free = 1 - case
    if target in (None, "detected") and fix is None:
        return Shares(case, free, True)
    cleared = free * verified
    if fix is None:  # complete cases; Chen (2022), eq. 3.2 and 3.5
        return Shares(case, cleared, False)
    if target != "disease":
        found = case * (fix.ratio if fix.case_ratio is None else fix.case_ratio)
        if target == "verified":  # eq. 4.49 to 4.52
            return Shares(found, cleared * fix.ratio, False)
        control = free * fix.ratio  # eq. 4.55 to 4.72
        return Shares(found, control if fix.stranded is None else control + fix.stranded, True)
    if fix.disease is None:  # inverse probability weights
        return Shares(case * fix.inverse, cleared * fix.inverse, False)
    if fix.inverse is None:  # imputation; eq. 3.8
        diseased = case + (free - cleared) * fix.disease
    else:  # doubly robust
        diseased = fix.disease + (case - (case + cleared) * fix.disease) * fix.inverse
    return Shares(diseased, 1 - diseased, True)
