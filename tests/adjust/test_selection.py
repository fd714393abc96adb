"""Overlap, capped weights, and weights from a published table."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import hypergeom

import riskval
from riskval.data.overlap import find_gaps
from riskval.simulate import SCENARIOS, quadratic
from tests.cohorts import draw, pair

CALL = {"risk": "risk", "outcome": "disease"}


@pytest.mark.parametrize(("n", "beyond"), [(1000, 20), (1000, 21), (100, 9), (100, 10), (30, 8), (30, 9)])
def test_a_gap_needs_over_two_percent_and_more_than_chance(n, beyond):
    values = {"psa": np.r_[np.linspace(0, 4, n), np.full(n - beyond, 2.0), 5 + np.arange(beyond)]}
    expected = beyond / n > 0.02 and hypergeom.pmf(beyond, 2 * n, n, beyond) < 0.001
    assert [gap.description for gap in find_gaps(values, n, np.ones(n))] == ["psa above 4"] * int(expected)


def test_restricting_is_cutting_the_training_cohort_by_hand():
    validation, training = pair((800, 800))
    for cohort, sites in (validation, "ab"), (training, "abc"):
        cohort["site"] = np.resize(list(sites), len(cohort))
    validation = validation.query("x < 1")
    result = riskval.validate(validation, training=training, selection="x + site", **CALL)
    common = training[(training.site != "c") & (training.x <= validation.x.max())]
    by_hand = riskval.validate(validation, training=common, selection=riskval.Selection("x + site", "ignore"), **CALL)
    pd.testing.assert_frame_equal(result.table, by_hand.table)
    pd.testing.assert_frame_equal(result.training, by_hand.training)
    assert f"Left out {800 - len(common)} of the 800" in result.notes[0]
    assert "site = c" in result.notes[0]


def test_terms_that_separate_the_cohorts_only_together_are_refused():
    validation, training = pair()
    with pytest.raises(riskval.InputError, match="separate the cohorts"):
        riskval.validate(validation.query("x > z"), training=training.query("x < z"), selection="x + z", **CALL)


def test_a_cap_limits_the_weights_at_their_quantile():
    validation, training = pair()
    free, capped = (
        riskval.validate(validation, training=training, selection=riskval.Selection("x + z", cap=cap), **CALL)
        for cap in (None, 0.9)
    )
    weights = free.weights.selection
    np.testing.assert_allclose(capped.weights.selection, weights.clip(upper=weights.quantile(0.9)))


def test_summary_weights_balance_the_moments_and_are_log_linear_in_them():
    people = pair()[0].assign(stage=lambda x: np.resize(["I", "II", "III"], len(x)), year=lambda x: 2000 + 5 * x.z)
    summary = riskval.Summary(
        500, {"year": 2001.0, "g": 0.3, "stage": {"I": 0.5, "II": 0.3, "III": 0.2}}, {"year": 4.0}
    )
    weights = riskval.validate(people, training=summary, **CALL).weights.selection
    moments = np.column_stack(
        [people.year - 2001, (people.year - 2001) ** 2, people.g, people.stage == "I", people.stage == "II"]
    )
    assert np.average(moments, axis=0, weights=weights) == pytest.approx([0, 16, 0.3, 0.5, 0.3], abs=1e-8)
    assert np.linalg.lstsq(np.column_stack([moments, np.ones(len(people))]), np.log(weights))[1] < 1e-16


@pytest.mark.parametrize(
    ("summary", "message"),
    [
        (riskval.Summary(100, {"x": 0.0, "g": 40}), "g is 40 in the table and runs from 0 to 1"),
        (riskval.Summary(100, {"x": 2.5}, {"x": 3.0}), r"x \(variance\) is 9 .* together with 'x'"),
        (riskval.Summary(100, {"g": {0: 0.5, 7: 0.2}}), "g = 7"),
    ],
)
def test_moments_out_of_reach_are_named(summary, message):
    with pytest.raises(riskval.InputError, match=message):
        riskval.validate(pair()[0], training=summary, **CALL)


def test_summary_intervals_include_the_sampling_error_of_the_table():
    """The mean predicted risk depends so much on the table that ignoring its error would halve the spread."""
    found = []
    for random in np.random.default_rng(4).spawn(300):
        training = draw(200, random)[["x", "g"]]
        summary = riskval.Summary(200, training.mean().to_dict(), {"x": training.x.std()})
        result = riskval.validate(draw(1500, random, shift=0.3), training=summary, metrics="predicted", **CALL)
        found.append(result.get("predicted"))
    estimate, se, _, _ = np.transpose(found)
    assert se.mean() == pytest.approx(estimate.std(), rel=0.12)


def test_summary_bootstrap_agrees_with_the_analytic_standard_error():
    call = {"training": riskval.Summary(200, {"x": 0.0, "g": 0.4}, {"x": 1.0}), "metrics": ["predicted", "oe"], **CALL}
    analytic, resampled = (
        riskval.validate(pair()[0], ci=ci, **call).table.se for ci in ("auto", riskval.Bootstrap(800))
    )
    assert resampled.tolist() == pytest.approx(analytic.tolist(), rel=0.1)


def test_a_summary_comes_within_a_standard_error_of_individual_data_in_s2():
    training, validation = SCENARIOS["S1,V1"].draw(30_000, 1), SCENARIOS["S2,V1"].draw(20_000, 2)
    model, names = riskval.fit_cox(training, "x", time="time", outcome="detected"), ["x", "z1", "z2"]
    call = {"risk": model, "outcome": "detected", "follow_up": riskval.FollowUp("time", 50), "metrics": ["oe", "auc"]}
    summary = riskval.Summary(len(training), training[names].mean(), training[names].std())
    published = riskval.validate(validation, training=summary, **call)
    individual = riskval.validate(validation, training=training, selection=quadratic(names), **call)
    for metric in "oe", "auc":
        assert abs(published.get(metric).estimate - individual.get(metric).estimate) < individual.get(metric).se
