"""Discrimination: do cases get higher risks than controls?"""

import numpy as np

from riskval.core.chain import Tails, Values, inner, plain, take
from riskval.core.masses import Masses, Ranking, Resample


def auc(masses: Masses) -> Values:
    """ΣΣ aᵢbⱼ[1(rᵢ > rⱼ) + ½·1(rᵢ = rⱼ)] / (Σa·Σb), with i = j included. Chen (2022), eq. 4.10 and 4.30."""
    cases, tails = masses.once(_places_of_cases)
    above = tails(masses.sorted_control)
    tied_or_higher, higher = take(above, slice(len(cases))), take(above, slice(len(cases), None))
    misranked = inner(take(masses.sorted_case, cases), tied_or_higher + higher) / 2
    return 1 - misranked / (masses.cases * masses.controls)


def expected_auc(masses: Masses) -> Values:
    """The AUC that these people would give if the risks were right: that of the masses a = er and b = e(1 − r).

    It is the model-based concordance of van Klaveren and others (2016), as cited by Chen (2022), section 5.
    """
    everyone = masses.ranking.once(_everyone_a_case)
    return auc(Resample(everyone, masses.expected * masses.risk, masses.expected * (1 - masses.risk)))


def _everyone_a_case(ranking: Ranking) -> Masses:
    return Masses(ranking, ranking.risk, ranking.risk)


def _places_of_cases(masses: Masses) -> tuple[np.ndarray, Tails]:
    """Who has case mass, and the sums from the start and from the end of each one's run of ties."""
    cases, edges = np.flatnonzero((np.atleast_2d(plain(masses.sorted_case)) != 0).any(axis=0)), masses.ranking.edges
    run = np.searchsorted(edges, cases, side="right")
    return cases, Tails(np.concatenate([edges[run - 1], edges[run]]), len(masses.risk))
