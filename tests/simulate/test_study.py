from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import riskval
from riskval.simulate import SCENARIOS, WEIGHT_MODELS, Scenario, Study, quadratic

# A commoner disease, so that small cohorts have cases.
COMMON = {name: replace(scenario, disease_free=0.7) for name, scenario in SCENARIOS.items()}
SMALL = Study(COMMON, COMMON["S1,V1"], n_training=1_500, n_validation=1_000, repetitions=2)
TINY = replace(SMALL, scenarios={"S2,V3": COMMON["S2,V3"]}, risk_models="x", weight_models={"1": ["x", "z1"]})


def test_the_default_is_the_full_study():
    study = Study()
    sizes = len(study.scenarios), study.repetitions, len(study.weightings), len(study.risk_models)
    assert sizes == (9, 500, 16, 2)
    assert (study.n_training, study.n_validation) == (30_000, 20_000)
    assert study.weightings[:9] == ["none", "w1", "w2", "w3", "v1", "v2", "v3", "w1v1", "w1v2"]


@pytest.mark.parametrize(
    ("censoring", "scenario", "w", "v"), [(riskval.Truncate(), "S2,V3", "3", "2"), (riskval.IPCW(), "S3,V2", "2", "1")]
)
def test_a_repetition_is_what_validate_gives(censoring, scenario, w, v):
    names = {"none": "none", "selection": f"w{w}", "verification": f"v{v}", "both": f"w{w}v{v}"}
    study = replace(SMALL, censoring=censoring, fresh_training=True, only=list(names.values()))
    found = study.run(intervals=True).set_index(["repetition", "scenario", "risk_model", "weights", "metric"])
    assert len(found) == 2 * 9 * 2 * 4 * 2
    validation, training = study.cohorts(scenario, repetition=1)
    result = riskval.validate(
        validation,
        risk=study.models,
        outcome="detected",
        training=training,
        selection=riskval.Selection(quadratic(WEIGHT_MODELS[w]), overlap="ignore"),
        verification=riskval.Verification("verified", target="detected", model=quadratic(WEIGHT_MODELS[v])),
        follow_up=study.follow_up,
        metrics=["oe", "auc"],
    )
    keys = [(1, scenario, row.model, names[row.adjustment], row.metric) for row in result.table.itertuples()]
    np.testing.assert_allclose(found.loc[keys], result.table[found.columns], rtol=1e-6)


def test_one_worker_and_two_give_the_same_numbers():
    study = replace(TINY, repetitions=45)
    one = study.run()
    pd.testing.assert_frame_equal(study.run(n_jobs=2), one, check_exact=True)
    assert one.groupby(["weights", "metric"]).estimate.nunique().eq(45).all()
    shorter = replace(study, repetitions=3).run()
    pd.testing.assert_frame_equal(shorter, one[one.repetition < 3], check_exact=True)


def test_training_is_drawn_again_only_on_request():
    assert TINY.cohorts("S2,V3", 1)[1] is TINY.training_cohort
    fresh = replace(TINY, fresh_training=True)
    assert len({fresh.cohorts("S2,V3", number)[1].x[0] for number in range(3)}) == 3
    pd.testing.assert_series_equal(fresh.models["x"].params, TINY.models["x"].params)
    assert replace(TINY, seed=1).training_cohort.x[0] != TINY.training_cohort.x[0]


@pytest.mark.parametrize(("censoring", "retained"), [(riskval.Truncate(), 0.4), (riskval.IPCW(), 1)])
def test_the_truth_is_that_of_a_huge_cohort(censoring, retained):
    population = Scenario(disease_free=0.7, retained=0.4)
    study = replace(TINY, training=population, censoring=censoring)
    huge = replace(population, retained=retained).draw(300_000, seed=5)
    follow_up = study.follow_up if retained < 1 else None
    result = riskval.validate(
        huge,
        risk=study.models["x"] if follow_up else study.models["x"].predict_risk(huge, 50),
        outcome="detected",
        follow_up=follow_up,
        metrics=["oe", "auc"],
    )
    for metric, truth in study.truth(300_000).loc["x"].items():
        assert abs(truth - result.get(metric).estimate) < 4 * result.get(metric).se


def test_the_weights_recover_the_truth_and_a_wrong_model_does_not():
    scenario = {"S2,V3": COMMON["S2,V3"]}
    study = replace(TINY, scenarios=scenario, weight_models=WEIGHT_MODELS, only=["none", "w2v2", "w3v2"])
    study = replace(study, n_training=100_000, n_validation=100_000, repetitions=1)
    found, truth = study.run(intervals=True), study.truth(200_000).loc["x"]
    found["errors"] = abs(found.estimate - found.metric.map(truth)) / found.se
    errors = found.set_index(["weights", "metric"]).errors
    assert errors["w2v2"].max() < 4 < min(errors["none"].min(), errors["w3v2", "oe"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scenarios": [Scenario()]}, "scenarios is a dict"),
        ({"training": "S1,V1"}, "training is one Scenario"),
        ({"scenarios": {"short": Scenario(horizon=5)}}, "horizon, 50"),
        ({"risk_models": []}, "needs a risk model"),
        ({"weight_models": {"4": ["age"]}}, "weight model '4'"),
        ({"only": ["v2w2"]}, "no weighting 'v2w2'"),
        ({"censoring": riskval.Kernel(0.1)}, "Truncate"),
        ({"repetitions": 0}, "repetitions is a whole number"),
        ({"seed": -1}, "seed is a whole number"),
    ],
)
def test_bad_settings_are_refused(change, message):
    with pytest.raises(riskval.InputError, match=message):
        Study(**change)


def test_an_unknown_scenario_is_refused():
    with pytest.raises(riskval.InputError, match="no scenario 'S4,V1'"):
        SMALL.cohorts("S4,V1")
