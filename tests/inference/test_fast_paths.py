"""The compiled shortcuts against the plain sums and fits that they stand for."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import riskval
from riskval.core.chain import Tails, take
from riskval.solvers import newton
from riskval.solvers.cox import Cox
from riskval.solvers.cox_refit import RefittedCox
from riskval.solvers.logistic import Centred, Logistic
from riskval.solvers.product_limit import product_limit
from riskval.solvers.refit import Refit
from tests.cohorts import HORIZON, arguments, draw, pair
from tests.inference.test_influence import assert_derivatives


@pytest.mark.parametrize("causes", [2, 3, 5, 8])
def test_the_product_limit_is_right_to_its_bound(causes):
    random = np.random.default_rng(causes)
    jumps = random.exponential(2e-4, (6000, causes)) * (random.random((6000, causes)) < 0.5)
    relative, (first, stop) = (
        np.exp(random.normal(0, 3, (300, causes))),
        np.sort(random.integers(6001, size=(2, 300)), 0),
    )
    expected = []
    for ratios, rows in zip(relative, map(slice, first, stop), strict=True):
        total = jumps[rows] @ ratios
        free = np.cumprod(np.append(1, 1 - np.minimum(total, 1)))[:-1]
        expected.append(free @ (jumps[rows, 0] * ratios[0] / np.maximum(total, 1)))
    np.testing.assert_allclose(product_limit(jumps, relative, first, stop), expected, atol=1e-8, rtol=0)


# Only with the larger cohorts are any runs of times light enough for the series.
@pytest.mark.parametrize(
    ("rows", "loss", "bandwidth"), [(8000, 0.02, 1), (8000, 0.05, 0.1), (80_000, 0.02, 1), (80_000, 0.6, 0.3)]
)
def test_the_kernel_outcome_is_right_to_its_bound_with_continuous_times(rows, loss, bandwidth):
    people = draw(rows, np.random.default_rng(0), loss=loss, death=0.03).assign(days=lambda x: x.time)
    follow_up = riskval.FollowUp("days", HORIZON, [2], riskval.Kernel(bandwidth))
    result = riskval.validate(people, risk="risk", outcome="status", follow_up=follow_up, weights="sampling", ci=None)
    found = result.masses().eval("case / (case + control)")
    for man in people.query("status == 0 and days < @HORIZON").head(40).itertuples():
        near = people[(people.risk - man.risk).abs() <= bandwidth].sort_values("days")
        at_risk, later = near.sampling[::-1].cumsum()[::-1], near.query("@man.days < days <= @HORIZON and status > 0")
        hazard = later.sampling / at_risk[later.index]
        free = np.cumprod(np.append(1, 1 - hazard))[:-1]
        assert found[man.Index] == pytest.approx(free @ (hazard * (later.status == 1)), abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_sparse_cells_and_heavy_weights_refit_as_newton_does_without_falling_back(seed):
    random, n = np.random.default_rng(seed), 4000
    x, cell = random.normal(size=n), random.choice(4, n, p=[0.9, 0.07, 0.02, 0.01])
    design = np.column_stack([x, np.maximum(x - 2, 0) ** 3, cell[:, None] == [1, 2, 3], x * (cell == 1)])
    case = random.random(n) < expit(x + np.array([-2, 0, 3.5, -3])[cell])
    weight = random.lognormal(0, seed % 3 / 2, n)
    model = Logistic(Centred(design), weight, weight * case)
    masses = riskval.Bootstrap().counts([n], range(40))[0] * weight
    fast = Refit(model.x, weight, model.solution, 0.0)(masses, masses * case, False)
    assert np.isnan(fast[:, 0]).sum() <= 1
    binary = Logistic.of_outcome(Centred(design), weight, case, None).refit(masses)
    for coefficients, mass in zip([*model.refit(masses, masses * case), *binary], [*masses, *masses], strict=True):
        exact = newton.solve(model.x, mass, mass * case, np.zeros(len(model.x))).coefficients
        np.testing.assert_allclose(*(expit(b @ model.x)[mass > 0] for b in (coefficients, exact)), atol=1e-6)


@pytest.mark.parametrize("rarest", [0.2, 0.01, 0.002])
@pytest.mark.parametrize("tied", [False, True])
def test_a_block_of_cox_refits_equals_a_plain_fit_of_each(rarest, tied, monkeypatch):
    random, n = np.random.default_rng(3), 3000
    x = np.column_stack([random.normal(size=n), random.lognormal(0, 0.5, n), random.random(n) < rarest])
    time, weight = random.exponential(np.exp(-x @ [0.5, -0.3, 1])), random.lognormal(0, 0.5, n)
    event, time = (time < 1) & (random.random(n) < 0.7), np.minimum(np.ceil(20 * time) / 20 if tied else time, 1)
    model, masses = RefittedCox(x, time, event, weight, None), riskval.Bootstrap().counts([n], range(20))[0] * weight
    if rarest > 0.1:
        monkeypatch.setattr(model.cox, "fit", None)  # nothing may fall back
    found = model.cumulative_hazard(masses, model.sets.so_far(time), model.rows(x))
    for hazard, mass in zip(found, masses, strict=True):
        exact = Cox(x, time, event, ties="breslow").fit(mass).cumulative_hazard(time, x)
        np.testing.assert_allclose(*(np.exp(-h[mass > 0]) for h in (hazard, exact)), atol=1e-6)


@pytest.mark.parametrize("members", [2, 200])
def test_a_cox_refit_that_loses_a_category_predicts_for_it_as_a_plain_fit_does(members):
    random, n = np.random.default_rng(4), 2000
    x = np.column_stack([random.normal(size=n), np.arange(n) < members])
    time, event = random.exponential(np.exp(-x @ [0.5, 1])), np.ones(n, bool)
    model, masses = RefittedCox(x, time, event, np.ones(n), None), riskval.Bootstrap().counts([n], range(8))[0]
    masses[:, :members] = 0
    found = model.cumulative_hazard(masses, model.sets.so_far(np.array([0.5])), model.rows(x))
    exact = [Cox(x, time, event, ties="breslow").fit(mass).cumulative_hazard(0.5, x) for mass in masses]
    np.testing.assert_allclose(found, exact, rtol=1e-6)


@pytest.mark.parametrize("length", [0, 1, 4, 7, 5002])
def test_a_blocks_tails_and_rows_are_numpys(length):
    random = np.random.default_rng(length)
    block, positions = random.normal(size=(3, length)), random.integers(length + 1, size=40)
    expected = np.transpose([block[:, at:].sum(axis=1) for at in positions])
    np.testing.assert_allclose(Tails(positions, length)(block), expected, atol=1e-11)
    np.testing.assert_allclose(Tails(positions, length)(block[0]), expected[0], atol=1e-11)
    np.testing.assert_array_equal(take(block, rows := positions[positions < length]), block[:, rows])


def test_influence_values_in_single_precision_give_the_same_errors(monkeypatch):
    validation, training = pair((6000, 6000), loss=0.05)
    call = {"risk": "risk", "training": training, "selection": "x + z", **arguments("detected", riskval.IPCW())}
    double = riskval.validate(validation, **call).table.se
    monkeypatch.setattr("riskval.inference.covariance.MOST_IN_DOUBLE", 0)
    single = riskval.validate(validation, **call).table.se
    np.testing.assert_allclose(single, double, rtol=1e-7)
    assert (single != double).any()


@pytest.mark.parametrize("target", ["detected", "verified", "disease"])
def test_time_to_verification_has_influence_values(target):
    validation, training = pair(loss=0.08)
    verification = riskval.Verification("seen", target, riskval.TimeToVerification("x + z", "test_time"))
    call = arguments("detected", riskval.IPCW()) | {"verification": verification, "training": training}
    result = riskval.validate(validation, risk="risk", **call)
    assert not result.estimates.resampled
    assert_derivatives(result)


def test_per_visit_weights_have_influence_values():
    random, cohorts, visits = np.random.default_rng(5), pair((300, 300)), []
    for cohort, intercept in zip(cohorts, (-1.0, -1.6), strict=True):
        table = pd.DataFrame({"id": np.repeat(cohort.id, random.integers(0, 4, len(cohort)))})
        table = table.assign(psa=random.normal(size=len(table)))
        visits.append(table.assign(verified=random.random(len(table)) < expit(intercept + table.psa)))
        cohort["verified"] = cohort.id.isin(table.id[visits[-1].verified.to_numpy()])
        cohort["cancer"] = cohort.disease * cohort.verified
    verification = riskval.Verification("verified", "detected", riskval.PerVisit("psa", visits[1], visits[0]))
    call = {"training": cohorts[1], "selection": "x", "verification": verification}
    result = riskval.validate(cohorts[0], risk="risk", outcome="cancer", **call)
    assert not result.estimates.resampled
    assert_derivatives(result)


def test_the_draws_are_numpys():
    sizes, random = [70_001, 3, 900_000], np.random.default_rng(np.random.SeedSequence(5, spawn_key=(2,)))
    for counts, size in zip(riskval.Bootstrap(seed=5).counts(sizes, [2]), sizes, strict=True):
        np.testing.assert_array_equal(counts[0], np.bincount(random.integers(size, size=size), minlength=size))
