"""Discrimination: do cases get higher risks than controls?"""

from __future__ import annotations

import numpy as np

from riskval.chain import Tails, Values, plain, take, total
from riskval.metrics.masses import Masses


def auc(masses: Masses) -> Values:
    """ΣΣ aᵢbⱼ[1(rᵢ > rⱼ) + ½·1(rᵢ = rⱼ)] / (Σa·Σb), with i = j included. Chen (2022), eq. 4.10 and 4.30."""

    def prepare() -> tuple[np.ndarray, Tails]:
        case, edges = plain(masses.sorted_case), masses.ranking.edges
        cases = np.flatnonzero(case if case.ndim == 1 else case.any(axis=0))
        run = np.searchsorted(edges, cases, side="right")
        return cases, Tails(np.concatenate([edges[run - 1], edges[run]]), len(masses.risk))

    cases, tails = masses.once("auc", prepare)
    above = tails(masses.sorted_control)
    tied_or_higher, higher = take(above, slice(len(cases))), take(above, slice(len(cases), None))
    misranked = total(take(masses.sorted_case, cases) * (tied_or_higher + higher)) / 2
    return 1 - misranked / (masses.cases * masses.controls)
