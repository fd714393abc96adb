"""The heavy-tail flag, against known shapes and the thesis's simulation."""

import numpy as np
import pytest
from scipy.stats import genpareto

import riskval
from riskval.diagnostics import effective_size, is_heavy, tail_shape
from riskval.simulate import SCENARIOS, WEIGHT_MODELS, quadratic


@pytest.mark.parametrize("shape", [-0.3, 0.0, 0.4, 0.9])
def test_a_known_shape_is_recovered(shape):
    samples = genpareto.rvs(shape, size=(40, 20_000), random_state=1)
    assert np.mean([tail_shape(x) for x in samples]) == pytest.approx(shape, abs=0.04)


def test_it_is_close_to_scipys_maximum_likelihood():
    weights = np.sort(np.random.default_rng(0).lognormal(0, 1.5, 40_000))
    assert tail_shape(weights) == pytest.approx(genpareto.fit(weights[-600:] - weights[-601], floc=0)[0], abs=0.01)


def test_scale_order_and_zeros_change_nothing():
    weights = np.random.default_rng(1).lognormal(size=2000)
    assert tail_shape(np.append(weights[::-1] * 1e6, np.zeros(500))) == pytest.approx(tail_shape(weights))


def test_both_conditions_are_needed():
    random = np.random.default_rng(2)
    tail = random.pareto(1.5, 5000)
    assert is_heavy(tail)
    assert not is_heavy(1000 + tail)
    bounded = random.random(5000) ** 8
    assert effective_size(bounded) < 2500
    assert not is_heavy(bounded)


@pytest.mark.parametrize("weights", [[], [1, 2, 3], np.ones(1000), np.repeat([1, 50, 400], [900, 90, 10])])
def test_a_few_values_have_no_tail(weights):
    assert np.isnan(tail_shape(weights))
    assert not is_heavy(weights)


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [[1, 2]], ["a"]])
def test_bad_weights(weights):
    with pytest.raises(riskval.InputError, match="one finite number"):
        tail_shape(weights)


@pytest.mark.parametrize("scenario", ["S1", "S2", "S3"])
@pytest.mark.parametrize("model", ["1", "2"])
def test_the_simulation_is_flagged_in_s3_alone(scenario, model):
    result = riskval.validate(
        SCENARIOS[f"{scenario},V1"].draw(20_000, 1).assign(risk=0.1),
        risk="risk",
        outcome="detected",
        training=SCENARIOS["S1,V1"].draw(30_000, 2),
        selection=quadratic(WEIGHT_MODELS[model]),
        metrics="oe",
        ci=None,
    )
    assert ("Heavy weights" in repr(result)) == (scenario == "S3")
