"""The logistic solver against statsmodels, on designs of one piece, of many, and too large to hold."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from riskval.solvers import newton


def study(terms, people):
    random = np.random.default_rng(terms)
    x, offset = np.vstack([np.ones(people), random.normal(size=(terms - 1, people))]), random.normal(size=people)
    return x, 1.0 * (random.random(people) < expit(offset + x.sum(axis=0) / terms)), offset


@pytest.mark.parametrize(("terms", "people"), [(1, 50), (4, 20_000), (14, 4000), (6, 180_000)])
@pytest.mark.parametrize("start", [0.0, 4.0])
def test_the_fit_is_that_of_statsmodels_from_near_or_far(terms, people, start):
    x, y, offset = study(terms, people)
    fit = newton.solve(x, np.ones(people), y, np.full(terms, start), offset)
    expected = sm.Logit(y, x.T, offset=offset).fit(disp=0, tol=1e-12)
    np.testing.assert_allclose(fit.estimate(finite=True), expected.params, atol=1e-10)
    np.testing.assert_allclose(fit.root @ fit.root.T, expected.cov_params(), rtol=1e-7, atol=1e-12)
    assert newton.deviance(offset + fit.coefficients @ x, np.ones(people), y) == pytest.approx(-2 * expected.llf)


def test_a_collinear_term_is_named_by_what_it_is_made_of():
    x, y, _ = study(4, 200)
    x[2] = 3 - 2 * x[1]
    fit = newton.solve(x, np.ones(200), y, np.zeros(4))
    assert fit.rank == 3 and fit.coefficients[2] == 0
    np.testing.assert_allclose(fit.aliased.T, [[-3, 2, 1, 0]], atol=1e-12)
