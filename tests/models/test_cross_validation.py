import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.formula.api import logit

from riskval.core.errors import InputError
from riskval.data.cohort import Cohort
from riskval.models.cross_validation import cross_validate, stratified_folds
from riskval.models.risk_models import fit_cox, fit_logistic


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    x = random.normal(size=203)
    event = (random.random(203) < 1 / (1 + np.exp(1 - x))).astype(int)
    columns = {"x": x, "event": event, "time": random.uniform(0, 8, 203)}
    return pd.DataFrame(columns, index=random.integers(0, 50, 203))


def test_folds_are_even_in_size_and_in_cases_and_seeded(data):
    folds = stratified_folds(data, "event", 7, seed=1)
    counts = pd.crosstab(folds.to_numpy(), data["event"].to_numpy(), margins=True).drop("All")
    assert list(counts.index) == list(range(1, 8)) and (counts.max() - counts.min() <= 1).all()
    assert folds.equals(stratified_folds(data.replace({"event": {0: "no", 1: "Yes"}}), "event", 7, seed=1))
    assert not folds.equals(stratified_folds(data, "event", 7, seed=2))


def test_logistic_risks_are_those_of_statsmodels(data):
    ours = cross_validate(fit_logistic, data, "x", outcome="event", seed=3)
    theirs = cross_validate(lambda part: logit("event ~ x", part).fit(disp=0).predict, data, outcome="event", seed=3)
    assert ours.index.equals(data.index)
    assert_allclose(ours, theirs, atol=1e-9)


def test_the_folds_deal_out_a_seeded_shuffle_of_each_outcome():
    event = np.append(0, np.random.default_rng(0).integers(0, 2, 4000))
    order = np.lexsort([np.random.default_rng(4).permutation(len(event)), event])
    assert np.array_equal(stratified_folds(pd.DataFrame({"event": event}), "event", seed=4), order.argsort() % 5 + 1)


def test_a_function_of_ones_own_gets_every_column_in_every_fold(data):
    ours = cross_validate(lambda part: fit_logistic(part[part.time >= 0], "x", outcome="event"), data, outcome="event")
    assert_allclose(ours, cross_validate(fit_logistic, data, "x", outcome="event"))


def test_a_model_knows_its_rows_in_any_order_and_no_others(data):
    data = data.reset_index(drop=True).assign(a=lambda x: 1.0 * (x.time > 4), b=lambda x: 1.0 * (x.time % 2 > 1))
    origin = fit_logistic(data, "x + a + b", outcome="event").origin
    shuffled = data.sample(frac=1, random_state=0)
    assert list(shuffled.index[origin.rows_in(Cohort(shuffled))]) == list(origin.rows_in(Cohort(data)))
    changes = {"a": data.b, "b": data.a}, {"a": data.a.to_numpy()[::-1]}, {"x": -data.x, "a": -data.a}
    assert all(origin.rows_in(Cohort(data.assign(**change))) is None for change in changes)


def test_leaving_one_out_by_hand():
    data = pd.DataFrame({"event": [1, 0, 0, 1, 0]})
    risks = cross_validate(lambda part: lambda _: [part["event"].mean()], data, outcome="event", folds=5)
    assert list(risks) == [0.25, 0.5, 0.5, 0.25, 0.5]


def test_cox_with_a_horizon_for_each_row(data):
    data["years"] = data["time"].clip(upper=5)
    settings = {"time": "time", "outcome": "event", "ties": "breslow"}
    held_out = stratified_folds(data, "event").to_numpy() == 2
    model = fit_cox(data[~held_out], "x", **settings)
    for given, meant in [(3, 3), ("years", "years"), (data["years"], "years")]:
        risks = cross_validate(fit_cox, data, "x", **settings, horizon=given)
        assert_allclose(risks[held_out], model.predict_risk(data[held_out], meant))
    with pytest.raises(InputError, match=r"fold 1 of 5.*horizon of 20"):
        cross_validate(fit_cox, data, "x", **settings, horizon=20)
    assert (cross_validate(fit_cox, data, "x", **settings, horizon=20, extrapolate=True) > risks).all()


@pytest.mark.parametrize(
    ("fit", "options", "message"),
    [
        (fit_logistic, {"folds": 1}, "from 2 to the 203 rows"),
        (fit_logistic, {"folds": 2.5}, "whole number"),
        (fit_logistic, {"horizon": 5}, "only a time-to-event model"),
        ("x", {}, "first argument"),
        (lambda *_: None, {}, "must have predict_risk"),
        (lambda *_: lambda frame: frame["time"], {}, "above 1"),
    ],
)
def test_bad_calls_are_refused(data, fit, options, message):
    with pytest.raises(InputError, match=message):
        cross_validate(fit, data, "x", outcome="event", **options)
