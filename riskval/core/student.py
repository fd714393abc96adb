"""Student's t distribution, which is the normal one unless there are few degrees of freedom."""

import math
from functools import lru_cache
from statistics import NormalDist


@lru_cache
def critical(level: float, tests: int = 1, freedom: float = math.inf) -> float:
    """The standard errors that an estimate must lie from 0, with Bonferroni's allowance for several tests."""
    share = 1 - (1 - level) / (2 * tests)
    if freedom == math.inf:
        return NormalDist().inv_cdf(share)
    from scipy.special import stdtrit

    return float(stdtrit(freedom, share))


def two_sided(statistic: float, freedom: float) -> float:
    """The chance of a statistic at least so far from 0."""
    if freedom == math.inf:
        return 2 * NormalDist().cdf(-abs(statistic))
    from scipy.special import stdtr

    return float(2 * stdtr(freedom, -abs(statistic)))
