"""Centres by themselves and pooled, against metafor's numbers and a known truth."""

import numpy as np
import pandas as pd
import pytest

import riskval
from riskval.cli import main
from riskval.inference.random_effects import random_effects
from tests.cohorts import arguments, draw
from tests.real_cohorts.studies import centres, estimates, people

RANDOM = np.random.default_rng(0)
TRAINING, FRAME = people(1500, RANDOM), centres([300] * 5 + [12, 25], RANDOM)
FRAME.loc[FRAME.site == 5, "y"] = 0


@pytest.mark.parametrize(
    ("y", "variance", "expected"),
    [
        (
            [0.21, -0.35, 0.05, 0.62, -0.12, 0.33, 0.9],
            [0.02, 0.05, 0.011, 0.08, 0.03, 0.015, 0.2],
            [0.154506782, -0.165589027, 0.474602592, -0.502437310, 0.811450874, 0.054968007, 0.666048340],
        ),
        (
            [0.1, 0.12, 0.05, 0.14],
            [0.02, 0.05, 0.01, 0.03],
            [0.083934426, 0.018376937, 0.149491916, 0.018376937, 0.149491916, 0, 0],
        ),
        (
            [-2, 1, 4.5],
            [0.001, 1, 0.3],
            [1.140183722, -7.037507750, 9.317875195, -15.130248639, 17.410616084, 10.687314301, 0.978789899],
        ),
    ],
)
def test_pooling_matches_metafor(y, variance, expected):
    """metafor 4.8-0: m <- rma(y, v, test = "knha", control = list(threshold = 1e-12)), and predict(m)."""
    assert random_effects(np.array(y), np.array(variance)) == pytest.approx(expected, abs=1e-6)


def test_each_centre_is_as_if_validated_alone_and_the_small_ones_are_named():
    call = {"training": TRAINING, "selection": "x + z"}
    result, columns = estimates(FRAME, sites="site", **call), ["estimate", "se", "lower", "upper"]
    alone = estimates(FRAME.query("site == 2"), **call).table
    np.testing.assert_allclose(result.centres.query("centre == '2'")[columns], alone[columns])
    assert result.pooled.query("metric == 'oe'").centres.tolist() == [6, 5]
    notes = " ".join(result.notes)
    assert "('5') have fewer than 2 cases" in notes and "('6') are too small for weights" in notes
    own = result.centres.query("metric == 'oe' and adjustment == 'none'").dropna(subset="se")
    by_hand = random_effects(np.log(own.estimate.to_numpy()), (own.se / own.estimate).to_numpy() ** 2)
    assert result.pooled.prediction_upper[0] == pytest.approx(np.exp(by_hand.prediction_upper))
    assert f"{100 * result.pooled.prediction_upper[0]:.0f} cases for every 100" in result.verdict().headline


@pytest.mark.parametrize("in_training", [False, True])
def test_a_subgroup_is_standardised_as_if_validated_alone(in_training):
    training = TRAINING.assign(site=np.arange(len(TRAINING)) % 7) if in_training else TRAINING
    selection = riskval.Selection("x + z", "ignore")
    result = estimates(FRAME, training=training, selection=selection, by="site")
    target = training.query("site == 2") if in_training else training
    alone = estimates(FRAME.query("site == 2"), training=target, selection=selection)
    assert result.get("oe", group="site=2") == pytest.approx(alone.get("oe"))
    assert np.isnan(result.get("oe", group="site=6").estimate) and "'site=6'" in " ".join(result.notes)


@pytest.mark.parametrize(("cause", "low", "high"), [("case mix", 0.85, 1), ("centre", -0.5, 0.3)])
def test_case_mix_explains_only_what_it_causes(cause, low, high):
    random = np.random.default_rng(1)

    def centre(n, share, effect=0.0):
        frail = (random.random(n) < share).astype(int)
        return people(n, random, effect=1.5 * frail + effect).assign(frail=frail)

    shares, effects = random.uniform(0.1, 0.9, 20), random.normal(0, 0.4, 20)
    parts = [centre(1500, *((x, 0) if cause == "case mix" else (0.5, y))) for x, y in zip(shares, effects, strict=True)]
    frame = pd.concat(parts, keys=range(20), names=["site"]).reset_index("site")
    result = estimates(frame, sites="site", training=centre(5000, 0.5), selection="frail")
    assert low < result.heterogeneity.explained[0] <= high


@pytest.mark.parametrize("size", [30, 100])
def test_many_small_centres_do_not_bias_the_pool(size):
    """With each centre's own variance, a right model's O/E would be pooled at about 1.3 and 1.08."""
    frame = people(150 * size, np.random.default_rng(3), effect=-1.7).assign(site=lambda x: x.index % 150)
    model = riskval.Published({"x": 1.0, "z": 0.6}, intercept=-2.9)
    result = riskval.validate(frame, risk=model, outcome="y", metrics="oe", sites="site")
    assert result.pooled.centres[0] == 150
    assert result.pooled.estimate[0] == pytest.approx(result.get("oe").estimate, rel=0.03)


def test_large_centres_without_cases_widen_what_a_new_one_can_expect():
    frame = centres([600] * 10, np.random.default_rng(4), spread=0)
    pooled = estimates(frame.assign(y=frame.y * (frame.site > 1)), sites="site").pooled
    assert pooled.prediction_lower[0] < 0.2


def test_clusters_within_centres_are_checked():
    with pytest.raises(riskval.InputError, match="'patient' of the validation cohort is missing"):
        estimates(FRAME.assign(patient=FRAME.x.where(FRAME.x > 0)), sites="site", cluster="patient")


def test_it_composes_with_every_adjustment_and_reaches_the_report(tmp_path):
    random = np.random.default_rng(2)
    frame, training = draw(2000, random, 0.3, loss=0.08), draw(1000, random, loss=0.08)
    frame = frame.assign(site="<b>" + (frame.id % 4).astype(str), z=frame.z.mask(frame.id % 9 == 0))
    model = riskval.Published({"x": 0.7, "z": 0.4}, baseline_survival={5: 0.8})
    call = {"training": training, "selection": "x + z", **arguments("detected", riskval.IPCW())}
    result = riskval.validate(frame, risk=model, sites="site", missing=riskval.Impute(2), **call)
    assert (result.pooled.centres == 4).all()
    assert (abs(result.pooled.estimate - result.table.estimate) < 0.05).all()
    page = result.report(tmp_path / "report.html").read_text()
    assert "A new centre like these" in page and "&lt;b&gt;3" in page and "<b>3" not in page


def test_the_command_keeps_centres_apart_whose_codes_are_equal_as_numbers(tmp_path, capsys):
    names, frame = ["1.1", "1.10", "2.1", "3", "4"], FRAME.query("site < 5")
    frame.assign(site=np.take(names, frame.site), risk=0.3).to_csv(tmp_path / "v.csv", index=False)
    line = "--risk risk --outcome y --metrics oe --sites site --show centres --format csv"
    assert main(["validate", str(tmp_path / "v.csv"), *line.split()]) == 0
    assert [row.split(",")[0] for row in capsys.readouterr().out.splitlines()[1:]] == names


def test_imputed_copies_must_agree_in_their_centres():
    copies = [FRAME.assign(copy=1), FRAME.assign(copy=2, site=FRAME.site.replace(6, 7))]
    with pytest.raises(riskval.InputError, match="copies differ in their centres"):
        estimates(pd.concat(copies, ignore_index=True), sites="site", imputation="copy")


@pytest.mark.parametrize("ci", ["auto", riskval.Bootstrap(40, n_jobs=1)])
def test_a_centre_has_the_intervals_of_its_rows_alone(ci):
    frame = FRAME.query("site < 3")
    found = estimates(frame, sites="site", ci=ci).centres.query("centre == '1'")
    alone = estimates(frame.query("site == 1"), ci=ci).table
    np.testing.assert_allclose(found[["estimate", "lower", "upper"]], alone[["estimate", "lower", "upper"]])
