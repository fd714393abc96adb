"""The diagnostic tables, against hand calculations and other libraries."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.metrics import roc_auc_score

import riskval
from riskval.book import datasets
from tests.cohorts import arguments, pair


def cohort(**counts):
    site = np.repeat(list(counts), list(counts.values()))
    return pd.DataFrame({"site": site, "risk": np.where(site == "a", 0.2, 0.6), "y": np.arange(len(site)) % 2})


def run(validation, training, **options):
    defaults = {"risk": "risk", "outcome": "y", "selection": "site", "metrics": ["oe", "auc"]}
    return riskval.validate(validation, training=training, **defaults | options)


def kinds(result):
    return [flag.kind for flag in result.diagnostics.flags]


@pytest.mark.parametrize("published", [False, True])
def test_two_sites_by_hand(published):
    training = riskval.Summary(100, {"site": {"a": 0.5, "b": 0.5}}) if published else cohort(a=50, b=50)
    found = run(cohort(a=80, b=20), training).diagnostics
    row = found.baseline.set_index("variable").loc["site = a"]
    assert row[["training", "validation", "weighted"]].tolist() == pytest.approx([0.5, 0.8, 0.5])
    assert row[["before", "after"]].tolist() == pytest.approx([0.3 / np.sqrt((0.25 + 0.16) / 2), 0], abs=1e-7)
    assert found.membership_auc == pytest.approx(0.5 * 0.8 + (0.5 * 0.8 + 0.5 * 0.2) / 2)
    sizes = found.effective_sizes.set_index("adjustment").loc["selection"]
    assert sizes[["effective_size", "cases", "effective_cases"]].tolist() == pytest.approx([64, 50, 32])
    assert found.weights.loc[0, ["median", "largest", "effective_size"]].tolist() == pytest.approx([0.625, 2.5, 64])
    assert "80.0%" in repr(found)


def test_a_published_mean_with_and_without_its_spread():
    validation = pair()[0]
    summary = riskval.Summary(400, {"x": 0.0, "z": 0.0}, {"x": 0.9})
    table = run(validation, summary, outcome="disease", selection=None).diagnostics.baseline.set_index("variable")
    x, z = validation["x"], validation["z"]
    expected = [x.mean() / np.sqrt((x.var(ddof=0) + 0.81) / 2), z.mean() / z.std(ddof=0)]
    assert table.loc[["x", "z"], "before"].tolist() == pytest.approx(expected)
    assert table.loc["x", "weighted_sd"] == pytest.approx(0.9)


def test_membership_auc_and_other_columns():
    validation, training = pair()
    result = run(validation, training, outcome="disease", selection="x * g")
    both = pd.concat([validation.assign(s=0), training.assign(s=1)], ignore_index=True)
    chance = smf.logit("s ~ x * g", both).fit(disp=0).predict()
    assert result.diagnostics.membership_auc == pytest.approx(roc_auc_score(both["s"], chance))
    row = result.diagnostics.compare("z").iloc[0]
    assert row["weighted"] == pytest.approx(np.average(validation["z"], weights=result.weights["selection"]))
    shares = np.histogram((1 / (1 + (1 / chance - 1) * 450 / 500))[500:], np.linspace(0, 1, 26))[0] / 450
    np.testing.assert_allclose(result.diagnostics.overlap()["training"], shares)


def test_rotterdam_has_node_negative_women_with_no_counterpart():
    german, dutch = (x.assign(risk=0.5) for x in (datasets.gbsg(), datasets.rotterdam()))
    terms = "age + size_20_50 + size_gt50 + nodes_w + grade3"
    found = run(german, dutch, outcome="event", selection=terms).diagnostics
    assert found.weights["effective_size"][0] == pytest.approx(231.965495)  # from R's glm on node-positive Rotterdam
    for variable, band in ("nodes_w", "0"), (None, "none"):
        table = found.overlap(variable).set_index("band")
        assert table.loc[band].tolist() == pytest.approx([0, 1436 / 2982, 0, 0])
        assert table.sum().tolist() == pytest.approx([1546 / 2982, 1436 / 2982, 1, 1])


@pytest.mark.parametrize(("rows", "people", "flagged"), [(4, 6, True), (5, 6, False), (4, 5, False)])
@pytest.mark.parametrize("selection", ["site", "risk"])
def test_a_sparse_region_has_over_five_percent_and_under_five_rows(rows, people, flagged, selection):
    result = run(cohort(a=100, b=rows), cohort(a=100 - people, b=people), selection=selection)
    assert kinds(result) == ["sparse region"] * flagged
    assert ("Sparse overlap: 6.0% of the training cohort, but 4 of the validation rows" in repr(result)) == flagged


def test_a_sparse_corner_that_no_one_variable_shows():
    def cells(counts):
        a, b = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], counts, axis=1)
        return pd.DataFrame({"a": a, "b": b, "risk": 0.5, "y": np.arange(len(a)) % 2})

    assert kinds(run(cells([60, 60, 60, 3]), cells([50, 50, 50, 50]), selection="a * b")) == ["sparse region"]


def test_imputed_cases_are_not_counted_as_information():
    validation = pair()[0]
    result = riskval.validate(validation, risk="risk", **arguments("imputed"))
    assert result.diagnostics.effective_sizes["effective_cases"].max() == validation["cancer"].sum()


def test_chances_of_verification_near_0_and_1():
    people = cohort(a=400, b=100).assign(seen=1, ours=lambda x: np.where(x["site"] == "a", 0.5, 0.005), theirs=0.5)

    def check(target, model, frame=people):
        verification = riskval.Verification("seen", target, model)
        return riskval.validate(frame, risk="risk", outcome="y", verification=verification, metrics="oe")

    result = check("disease", riskval.Known("ours"))
    assert result.diagnostics.verification.loc[0, ["near_0", "near_1"]].tolist() == [0.2, 0]
    assert "20% have a chance of verification below 1%" in result.diagnostics.flags[0].message
    both = {"training": riskval.Known("theirs"), "validation": riskval.Known("ours")}
    assert "above 99%" in check("detected", both, people.assign(ours=1 - people["ours"])).diagnostics.flags[0].message
    assert not kinds(check("detected", both, people.assign(theirs=people["ours"])))


def test_a_published_spread_of_a_yes_or_no_column_adds_nothing():
    summary = riskval.Summary(400, {"g": 0.5}, {"g": 0.5})
    table = run(pair()[0], summary, outcome="disease", selection=None).diagnostics.baseline.set_index("variable")
    assert table.index.tolist() == ["g", "Predicted risk"]
    assert table.loc["g", ["training", "training_sd", "weighted"]].tolist() == pytest.approx([0.5, 0.5, 0.5])
