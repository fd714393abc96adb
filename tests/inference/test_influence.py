"""Influence values equal finite differences in the counts, for every metric, adjustment and target."""

import numpy as np
import pytest

import riskval
from riskval.core.chain import Traced
from riskval.inference.covariance import influence_values
from riskval.metrics import METRICS
from riskval.metrics.registry import NEED_EVENT_TIMES
from tests.cohorts import FIXES, arguments, pair

# PCF, PNF, E50 and E90 smooth their slope on purpose, and are tested by coverage.
EVERY_METRIC = [
    name if definition.point == "never" else f"{name}@0.23"
    for name, definition in METRICS.items()
    if name not in ("pcf", "pnf", "e50", "e90", *NEED_EVENT_TIMES)
] + ["ipcf", "ipnf"]


def assert_derivatives(result):
    """Compare along a random direction, which a fault in any one person's value would upset."""
    analysis, random, step = result.analysis, np.random.default_rng(1), 1e-6
    sizes = list(analysis.sizes.values())
    counts = [Traced(np.ones(size)) for size in sizes]
    estimates = analysis.evaluate(counts)
    for cohort, influence in enumerate(influence_values(list(estimates.values()), counts)):
        direction = random.normal(size=sizes[cohort])
        up, down = (
            analysis.evaluate([1 + h * direction if i == cohort else np.ones(n) for i, n in enumerate(sizes)])
            for h in (step, -step)
        )
        for key, row in zip(estimates, influence, strict=True):
            numerical = (up[key] - down[key]) / (2 * step)
            assert np.isfinite(numerical), key
            np.testing.assert_allclose(row @ direction, numerical, atol=1e-7, err_msg=str(key))


@pytest.mark.parametrize("fix", FIXES)
@pytest.mark.parametrize(
    ("censoring", "competing"),
    [(None, ()), (riskval.IPCW(), ()), (riskval.IPCW(), [2]), (riskval.IPCW("x + g"), [2]), (riskval.Truncate(), ())],
)
def test_influence_is_the_derivative_in_the_counts(fix, censoring, competing):
    validation, training = pair(loss=0.08, death=0.04 * len(competing))
    timed = isinstance(censoring, riskval.IPCW) and "disease" not in (FIXES[fix] or {})
    result = riskval.validate(
        validation,
        training=training,
        risk=["risk", "coarse"],
        selection="x + z + g",
        weights="sampling",
        by="g",
        metrics=[*EVERY_METRIC, *(NEED_EVENT_TIMES if timed else ())],
        ci=None,
        **arguments(fix, censoring, competing),
    )
    assert_derivatives(result)


@pytest.mark.parametrize(
    "options",
    [
        {"selection": riskval.Selection("x + z", cap=0.9)},
        {"training": riskval.Summary(300, {"x": 0.1, "g": 0.4}, {"x": 1.05})},
        {"verification": riskval.Verification("verified", "disease", model=riskval.Known("chance"))},
    ],
)
def test_capped_balancing_and_known_weights(options):
    validation, training = pair()
    call = {"training": training, **arguments("doubly robust"), **options}
    assert_derivatives(riskval.validate(validation, risk="risk", metrics=EVERY_METRIC, ci=None, **call))


@pytest.mark.parametrize("fix", ["detected", "doubly robust"])
def test_a_stratum_that_is_verified_completely(fix):
    validation, training = pair()
    validation.loc[validation.g == 1, "verified"] = 1
    validation["cancer"] = validation.disease.where(validation.verified == 1)
    verification = riskval.Verification("verified", **FIXES[fix] | {"model": "x + g"})
    result = riskval.validate(
        validation, training=training, risk="risk", outcome="cancer", selection="x", verification=verification, ci=None
    )
    assert_derivatives(result)


@pytest.mark.parametrize("design", [{}, {"outcome": "disease", "prevalence": 0.1}])
def test_the_screening_designs(design):
    assert_derivatives(riskval.screening(pair()[0], risk=["risk", "coarse"], q=[], p=[], q_from=0.3, ci=None, **design))


def test_a_mean_has_the_textbook_standard_error():
    cohort = pair()[0]
    found = riskval.validate(cohort, risk="risk", outcome="disease", metrics="cil").get("cil")
    assert found.se == pytest.approx((cohort.risk - cohort.disease).sem(ddof=0))


@pytest.mark.parametrize("weights", [None, "sampling"])
@pytest.mark.parametrize("subgroups", ["own", "shared"])
@pytest.mark.parametrize("fix", FIXES)
def test_many_subgroups_have_the_errors_of_their_influence_values(fix, subgroups, weights):
    validation, training = (x.assign(part=x.id % 14) for x in pair((1500, 1500), loss=0.05))
    selection = riskval.Selection("x + z", subgroups=subgroups)
    call = {"training": training, "selection": selection, "weights": weights, **arguments(fix, riskval.IPCW())}
    result = riskval.validate(validation, risk="risk", by="part", metrics="oe, auc", **call)
    keys = [key for key in result.analysis.keys if key.group == "part=3" and key.metric.name == "oe"]
    counts = [Traced(np.ones(size)) for size in result.analysis.sizes.values()]
    influence = influence_values(list(result.analysis.evaluate(counts, keys).values()), counts)
    expected = sum(np.cov(x, ddof=0) * x.shape[1] for x in influence)
    np.testing.assert_allclose(result.estimates.covariance(keys), expected, atol=1e-12)


def test_an_empty_estimate_leaves_the_other_cohorts_standard_error():
    validation, training = (x.assign(part=x.id % 2) for x in pair((400, 400)))
    validation.loc[validation.part == 1, "disease"] = 0
    call = {"risk": "risk", "outcome": "disease", "metrics": "slope"}
    result = riskval.validate(validation, training=training, by="part", **call)
    assert result.table.query("group == 'part=1'").estimate.isna().all()
    alone = riskval.validate(training.query("part == 1"), **call).table.se.item()
    assert result.training.query("group == 'part=1'").se.item() == pytest.approx(alone)
