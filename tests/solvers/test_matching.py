"""Predictive mean matching, against statsmodels' draws and a search of every donor."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.imputation.mice import MICEData

from riskval.solvers.matching import matched, nearest


class _Cholesky(np.random.Generator):
    """Rounding can flip the sign of a singular vector, and so change a draw. It cannot do that to this factor."""

    def multivariate_normal(self, mean, cov, **_):
        return super().multivariate_normal(mean, cov, method="cholesky")


@pytest.mark.parametrize("people", [40, 12_000])
def test_the_draws_are_those_of_statsmodels(people):
    random = np.random.default_rng(people)
    x = random.normal(size=(3, people))
    y, missing = x[0] - x[1] + random.normal(size=people), random.random(people) < 0.3
    frame = pd.DataFrame(x.T, columns=["a", "b", "c"]).assign(y=np.where(missing, np.nan, y))
    theirs = MICEData(frame, k_pmm=10, rng=_Cholesky(np.random.PCG64(1)))
    theirs.update_all()
    ours = matched([np.ones((1, people)), x], y, missing, 10, _Cholesky(np.random.PCG64(1)))
    assert np.array_equal(ours, theirs.data.y[missing])


def test_collinear_terms_and_a_perfect_fit_still_give_near_donors():
    random = np.random.default_rng(0)
    y, missing = random.random(2000), np.arange(2000) % 5 == 0
    found = matched([np.array([np.ones(2000), y, 2 * y])], y, missing, 10, random)
    assert np.isin(found, y[~missing]).all() and np.abs(found - y[missing]).max() < 0.02


@pytest.mark.parametrize("donors", [10, 11, 500])
def test_the_nearest_are_those_of_a_full_search(donors):
    random = np.random.default_rng(donors)
    rising, wanted, rank = np.sort(random.normal(size=donors)), random.normal(0, 2, 2000), random.integers(0, 10, 2000)
    expected = np.abs(wanted[:, None] - rising).argsort(axis=1)[np.arange(2000), rank]
    assert np.array_equal(nearest(rising, wanted, rank), expected)
