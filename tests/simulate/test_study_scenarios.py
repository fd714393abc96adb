from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import riskval
from riskval.simulate import SCENARIOS, Scenario


def test_the_nine_scenarios_cross_three_case_mixes_with_three_practices():
    assert list(SCENARIOS) == [f"S{s},V{v}" for s in "123" for v in "123"]
    assert SCENARIOS["S1,V1"] == Scenario()
    assert SCENARIOS["S2,V3"] == Scenario(means=[0, 0.5, 0.5], verification=np.array([1.4, -1.3, 0.1]))


def test_a_cohort_has_the_parameters_it_was_drawn_with():
    scenario = Scenario((0.2, 0.5, -1), (0.6, -0.4, -0.2), (0.3, -1, 0.5), (1.5, 2, 0.8), disease_free=0.7)
    cohort = scenario.draw(40_000, seed=1)
    factors = cohort[["x", "z1", "z2"]]
    np.testing.assert_allclose(factors.mean(), [0.2, 0.5, -1], atol=0.02)
    np.testing.assert_allclose(factors.cov(), [[1, 0.6, -0.4], [0.6, 1, -0.2], [-0.4, -0.2, 1]], atol=0.03)
    practice = smf.logit("verified ~ x + z1 + z2", cohort).fit(disp=False)
    assert (abs(practice.params - [0.3, -1, 0.5, 0]) < 4 * practice.bse).all()
    verified = cohort[cohort.verified == 1]
    hazard = smf.poisson("disease ~ x + z1 + z2", verified, exposure=verified.time).fit(disp=False)
    assert (abs(hazard.params - np.log([-np.log(0.7) / 50, 1.5, 2, 0.8])) < 4 * hazard.bse).all()
    assert cohort.detected.equals(cohort.disease * cohort.verified)


@pytest.mark.parametrize("retained", [0.5, 0.9, 1])
def test_the_share_that_reaches_the_horizon(retained):
    half_verified = Scenario(verification=(0, 0, 0), hazard_ratios=(1, 1, 1), disease_free=0.8, horizon=7)
    cohort = replace(half_verified, retained=retained).draw(50_000, seed=2)
    assert cohort.time.max() == 7
    assert (cohort.time == 7).mean() == pytest.approx((1 - 0.2 / 2) * retained, abs=0.009)


def test_another_practice_verifies_the_same_people_differently():
    first, second = (SCENARIOS[name].draw(500, seed=3) for name in ("S2,V1", "S2,V2"))
    people = ["x", "z1", "z2", "end", "disease"]
    pd.testing.assert_frame_equal(first[people], second[people])
    assert (second.verified >= first.verified).all() and second.verified.sum() > first.verified.sum()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"means": (0, 1)}, "means is three numbers"),
        ({"verification": ("a", "b", "c")}, "verification is three numbers"),
        ({"means": (0, np.nan, 0)}, "means is three numbers"),
        ({"correlations": (0.9, -0.9, 0.9)}, "No three variables"),
        ({"hazard_ratios": (0, 0.69, 0.18)}, "Hazard ratios are positive"),
        ({"disease_free": 98}, "disease_free is a chance"),
        ({"retained": 0}, "retained is a chance"),
        ({"horizon": -1}, "positive time"),
    ],
)
def test_bad_parameters_are_refused(change, message):
    with pytest.raises(riskval.InputError, match=message):
        replace(Scenario(), **change)


@pytest.mark.parametrize("n", [0, 2.5, 10**9])
def test_a_bad_size_is_refused(n):
    with pytest.raises(riskval.InputError, match="A cohort has 1 to"):
        Scenario().draw(n, seed=0)
