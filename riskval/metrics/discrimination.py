"""Discrimination: do cases get higher risks than controls?"""

import numpy as np

from riskval.core.chain import Tails, Values, inner, plain, take
from riskval.core.masses import Masses, Ranking, Resample


def auc(masses: Masses) -> Values:
    """ΣΣ aᵢbⱼ[1(rᵢ > rⱼ) + ½·1(rᵢ = rⱼ)] / (Σa·Σb), with i = j included. Chen (2022), eq. 4.10 and 4.30."""
    cases, tails, runs = masses.once(_places_of_cases)
    above = tails(masses.sorted_control)
    twice_above = take(above, slice(-1)) + take(above, slice(1, None))  # those tied count once
    misranked = inner(take(masses.sorted_case, cases), take(twice_above, runs)) / 2
    return 1 - misranked / (masses.cases * masses.controls)


def expected_auc(masses: Masses) -> Values:
    """The AUC that these people would give if the risks were right: that of the masses a = er and b = e(1 − r).

    It is the model-based concordance of van Klaveren and others (2016), as cited by Chen (2022), section 5.
    """
    everyone = masses.ranking.once(_everyone_a_case)
    case = masses.expected * masses.risk
    return auc(Resample(everyone, case, masses.expected - case))


def _everyone_a_case(ranking: Ranking) -> Masses:
    return Masses(ranking, ranking.risk, ranking.risk)


def _places_of_cases(masses: Masses) -> tuple[np.ndarray | None, Tails, np.ndarray]:
    """Who has case mass; the sums from both ends of their runs of ties; and which of those starts each one's run."""
    has_mass, edges = plain(masses.sorted_case) != 0, masses.ranking.edges
    cases = (has_mass if has_mass.ndim == 1 else has_mass.any(axis=0)).nonzero()[0]
    run = cases if len(edges) > len(masses.risk) else edges.searchsorted(cases, "right") - 1
    if len(cases) == len(masses.risk):
        return None, Tails(edges, len(cases)), run
    used = np.zeros(len(edges), bool)
    used[run] = used[run + 1] = True
    ends = used.nonzero()[0]
    return cases, Tails(edges[ends], len(masses.risk)), ends.searchsorted(run)
