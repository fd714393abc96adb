"""PCF, PNF and their integrals: by hand, in closed form, and by repeated sampling."""

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.special import betainc, betaincinv, expit

import riskval
from riskval.metrics import Masses, auc, ipcf, ipnf, pcf, pnf

CRITERIA = ["pcf@0.1", "pnf@0.9", "ipcf", "ipnf"]
DESIGNS = ["risks only", "cohort", "case-control"]

# A calibrated model with Beta risks: AUC, iPCF(0), PCF(0.1), PNF(0.9), iPNF(0), iPCF(0.2).
BETA = {
    (8.5, 161.5): [0.597819, 0.592928, 0.165780, 0.822802, 0.407072, 0.560671],
    (2.3, 43.7): [0.680793, 0.671753, 0.236023, 0.720558, 0.328247, 0.626591],
    (2.5, 10): [0.689330, 0.651464, 0.210289, 0.744078, 0.348536, 0.610936],
}

FIVE = pd.DataFrame({"risk": [0.4, 0.3, 0.15, 0.1, 0.05], "cancer": [1, 0, 1, 0, 0]})


def four(masses, q=0.1, p=0.9, q_from=0.0, p_from=0.0):
    return np.array([pcf(masses, q), pnf(masses, p), ipcf(masses, q_from), ipnf(masses, p_from)])


def estimates(people, **options):
    return riskval.screening(people, **{"risk": "risk", "ci": None} | options).table["estimate"].to_numpy()


def exact(a, b):
    """The four criteria of Beta(a, b) risks, in the order of CRITERIA."""
    _, area, caught, needed, other_area, _ = BETA[a, b]
    return np.array([caught, needed, area, other_area])


def two_models(cancer, a, b, rng):
    """Two correlated risks, each Beta(a + 1, b) in cases and Beta(a, b + 1) in the rest.

    So at a prevalence of a / (a + b) each is Beta(a, b) and calibrated, and their criteria are equal.
    """
    up, down = (rng.standard_gamma(shape / 2, (3, len(cancer))) for shape in (a + cancer, b + 1 - cancer))
    up, down = up[0] + up[1:], down[0] + down[1:]
    risk, rival = up / (up + down)
    return pd.DataFrame({"risk": risk, "rival": rival, "cancer": cancer})


def studies(n, a, b, rng, designs=DESIGNS):
    """The people and the arguments of each design. The case-control study has three controls a case."""
    prevalence = a / (a + b)
    cohort = two_models((rng.random(n) < prevalence).astype(int), a, b, rng)
    found = {"risks only": (cohort, {}), "cohort": (cohort, {"outcome": "cancer"})}
    if "case-control" in designs:
        sampled = two_models((np.arange(n) < n / 4).astype(int), a, b, rng)
        found["case-control"] = sampled, {"outcome": "cancer", "prevalence": prevalence}
    return {design: found[design] for design in designs}


def tied_people(seed, n=60):
    rng = np.random.default_rng(seed)
    risk = rng.integers(1, 8, n) / 10
    return pd.DataFrame({"risk": risk, "cancer": (rng.random(n) < risk).astype(int), "w": rng.integers(1, 4, n)})


def test_a_cohort_by_hand():
    # The corners are (0, 0), (.2, .5), (.4, .5), (.6, 1) and (1, 1).
    found = estimates(FIVE, outcome="cancer", q=[0.1, 0.2, 0.3, 0.5], p=[0.25, 0.5, 0.75, 1])
    area = 0.05 + 0.1 + 0.15 + 0.4
    assert found == pytest.approx([0.25, 0.5, 0.5, 0.75, 0.1, 0.2, 0.5, 0.6, area, 1 - area])


def test_risks_alone_by_hand():
    # The risks sum to 1, so the curve climbs through .4, .7, .85 and .95.
    area = 0.2 * (0.4 + 0.7 + 0.85 + 0.95 + 0.5)
    assert estimates(FIVE, q=0.3, p=0.9) == pytest.approx([0.55, 0.7, area, 1 - area])


def test_a_case_control_study_by_hand():
    # Each case is .05 of the population and each control .3: corners (.05, .5), (.35, .5) and (.4, 1).
    area = 0.0125 + 0.15 + 0.0375 + 0.6
    found = estimates(FIVE, outcome="cancer", prevalence=0.1, q=0.375, p=0.9)
    assert found == pytest.approx([0.75, 0.39, area, 1 - area])


def test_integrals_from_a_lower_limit_by_hand():
    found = estimates(FIVE, outcome="cancer", q=[], p=[], q_from=0.5, p_from=0.75)
    assert found == pytest.approx([0.1 * 0.875 + 0.4, 0.25 * 0.55])


def test_the_ends_of_the_curve():
    found = estimates(FIVE, outcome="cancer", q=[0, 1], p=0, q_from=1, p_from=1)
    assert found == pytest.approx([0, 1, 0, 0, 0])


def test_a_share_reached_exactly_needs_nobody_more():
    cancer = np.array([1] * 9 + [0] * 10 + [1])
    masses = Masses(np.linspace(0.9, 0.1, 20), 0.1 * cancer, 0.1 * (1 - cancer))
    assert pnf(masses, 0.9) == pytest.approx(9 / 20)


@pytest.mark.parametrize("tied", [[1, 0, 0], [0, 1, 0], [0, 0, 1]])
def test_ties_are_split_in_proportion(tied):
    people = pd.DataFrame({"risk": [0.5, 0.2, 0.2, 0.2, 0.1], "cancer": [1, *tied, 0]})
    assert estimates(people, outcome="cancer", q=0.4, p=0.75)[:2] == pytest.approx([2 / 3, 0.5])


@pytest.mark.parametrize("design", [{}, {"outcome": "cancer"}, {"outcome": "cancer", "prevalence": 0.01}])
def test_one_risk_for_all_is_a_lottery(design):
    assert estimates(FIVE.assign(risk=0.2), **design) == pytest.approx([0.1, 0.9, 0.5, 0.5])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("design", [{}, {"outcome": "cancer"}, {"outcome": "cancer", "prevalence": 0.05}])
def test_row_order_and_weight_scale_change_nothing(design, seed):
    people = tied_people(seed)
    shuffled = people.sample(frac=1, random_state=seed).eval("w = 7.5 * w")
    first, second = (riskval.screening(x, risk="risk", weights="w", **design).table for x in (people, shuffled))
    pd.testing.assert_frame_equal(first, second, rtol=1e-9)
    repeated = people.loc[people.index.repeat(people["w"])].reset_index(drop=True)
    assert estimates(repeated, **design) == pytest.approx(first["estimate"])


@pytest.mark.parametrize("seed", range(3))
def test_with_outcomes_only_the_ranks_matter(seed):
    people = tied_people(seed)
    squared = people.eval("risk = risk ** 2")
    assert estimates(squared, outcome="cancer") == pytest.approx(estimates(people, outcome="cancer"))
    assert estimates(people.eval("risk = risk / 3")) == pytest.approx(estimates(people))
    assert estimates(squared)[0] > estimates(people)[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_integrals_against_a_double_sum_and_quadrature(seed):
    rng = np.random.default_rng(seed)
    risk, (case, control) = rng.integers(1, 9, 30) / 10, rng.random((2, 30))
    masses, everyone = Masses(risk, case, control), case + control
    outranks = (1 + np.sign(risk[:, None] - risk)) / 2
    assert ipcf(masses) == pytest.approx(case @ outranks @ everyone / case.sum() / everyone.sum())
    share = case.sum() / everyone.sum()
    assert ipcf(masses) == pytest.approx(share / 2 + (1 - share) * auc(masses))
    grid = 0.3 + 0.7 * (np.arange(400) + 0.5) / 400
    for integral, curve in (ipcf, pcf), (ipnf, pnf):
        assert integral(masses, 0.3) == pytest.approx(0.7 * np.mean([curve(masses, x) for x in grid]), abs=1e-5)
    assert pnf(masses, float(pcf(masses, 0.37))) == pytest.approx(0.37)


def test_a_block_of_resamples_equals_one_at_a_time():
    people = tied_people(0)
    counts = np.random.default_rng(0).poisson(1, (6, len(people)))
    case, control = counts * people["cancer"].to_numpy(), counts * (1 - people["cancer"].to_numpy())
    singly = [four(Masses(people["risk"], a, b), 0.3, 0.8, 0.2, 0.4) for a, b in zip(case, control, strict=True)]
    assert four(Masses(people["risk"], case, control), 0.3, 0.8, 0.2, 0.4) == pytest.approx(np.transpose(singly))


@pytest.mark.parametrize(("a", "b"), BETA)
def test_the_beta_table_from_masses_on_a_grid(a, b):
    risk = (np.arange(100_000) + 0.5) / 100_000
    density = risk ** (a - 1) * (1 - risk) ** (b - 1)
    masses = Masses(risk, density * risk, density * (1 - risk))
    found = [auc(masses), ipcf(masses), pcf(masses, 0.1), pnf(masses, 0.9), ipnf(masses), ipcf(masses, 0.2)]
    assert found == pytest.approx(BETA[a, b], abs=1e-6)


@pytest.mark.parametrize(("a", "b"), BETA)
def test_the_beta_table_in_closed_form(a, b):
    """Risks are Beta(a + 1, b) in cases and Beta(a, b + 1) in the rest. No riskval here."""

    def share_above(of, cut_by):
        return lambda x: 1 - betainc(*of, betaincinv(*cut_by, 1 - x))

    everyone, cases, others = (a, b), (a + 1, b), (a, b + 1)
    roc, caught, needed = share_above(cases, others), share_above(cases, everyone), share_above(everyone, cases)
    areas = [quad(f, lower, 1)[0] for f, lower in [(roc, 0), (caught, 0), (needed, 0), (caught, 0.2)]]
    assert [*areas[:2], caught(0.1), needed(0.9), *areas[2:]] == pytest.approx(BETA[a, b], abs=1e-6)


@pytest.mark.parametrize(("a", "b"), BETA)
def test_every_design_converges_to_the_beta_table(a, b):
    rng = np.random.default_rng(2013)
    small, large = studies(4_000, a, b, rng), studies(400_000, a, b, rng)
    for design in DESIGNS:
        rough, fine = (riskval.screening(x, risk="risk", **how).table for x, how in (small[design], large[design]))
        assert (abs(fine["estimate"] - exact(a, b)) < 4 * fine["se"]).all(), design
        assert fine["se"].max() < 0.004, design
        assert (rough["se"] / fine["se"]).between(5, 20).all(), design  # 100 times the people: about 10


def error_counts(designs, rng, repetitions=1_000):
    """By design: how many 95% intervals miss the truth, and how many 5% tests tell two equal models apart."""
    counts = np.zeros((len(designs), 2 * len(CRITERIA)), dtype=int)
    for _ in range(repetitions):
        for row, (people, how) in zip(counts, studies(20_000, 2.3, 43.7, rng, designs).values(), strict=True):
            result = riskval.screening(people, risk=["risk", "rival"], **how)
            _, _, lower, upper = np.transpose([result.get(name) for name in CRITERIA])
            covers = (lower <= exact(2.3, 43.7)) & (exact(2.3, 43.7) <= upper)
            row += np.append(~covers, ~(result.differences("models")["p"] >= 0.05))
    return pd.DataFrame(counts, designs, pd.MultiIndex.from_product([["misses", "rejections"], CRITERIA]))


def test_coverage_and_the_size_of_the_paired_test():
    """Coverage is 93-97% and size 3-7%: from 30 to 70 errors in 1,000 repetitions."""
    errors = error_counts(DESIGNS, np.random.default_rng(2013))
    print(errors.to_string())
    assert (abs(errors - 50) <= 20).all(axis=None)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_bootstrap_agrees_with_the_influence_functions(design):
    people, how = studies(6_000, 2.5, 10, np.random.default_rng(1))[design]
    analytic, resampled = (
        riskval.screening(people, risk="risk", q_from=0.2, p_from=0.5, ci=ci, **how).table["se"].to_numpy()
        for ci in ("auto", riskval.Bootstrap(400, seed=1))
    )
    # 400 resamples leave 3.5% of noise. At a cut the bootstrap also converges slowly, as for any quantile.
    assert resampled[2:] == pytest.approx(analytic[2:], rel=0.12)
    assert resampled[:2] == pytest.approx(analytic[:2], rel=0.3)


@pytest.mark.parametrize("design", ["cohort", "case-control"])
def test_the_paired_test_finds_the_better_model(design):
    rng = np.random.default_rng(2)
    people, how = studies(20_000, 2.3, 43.7, rng)[design]
    people["rival"] = people["risk"] * rng.random(len(people))
    found = riskval.screening(people, risk=["risk", "rival"], **how).differences("models")
    assert np.sign(found["estimate"]).tolist() == [-1, 1, -1, 1]
    assert (found["p"].iloc[2:] < 0.001).all()


def validated(people, adjustment=None, **options):
    result = riskval.validate(people, risk="risk", outcome="cancer", metrics=CRITERIA, **options)
    return pd.DataFrame([result.get(name, adjustment) for name in CRITERIA])


def assert_recovers(truth, adjusted, naive):
    assert (abs(adjusted["estimate"] - truth) < 4 * adjusted["se"]).all(), adjusted
    assert (abs(naive["estimate"] - truth) > 4 * naive["se"]).all(), naive


def test_validate_and_screening_agree():
    people = tied_people(0, 400)
    expected = riskval.screening(people, risk="risk", outcome="cancer").table
    pd.testing.assert_frame_equal(validated(people), expected[["estimate", "se", "lower", "upper"]], check_like=True)


def test_selection_weights_give_the_training_cohorts_criteria():
    rng = np.random.default_rng(3)

    def cohort(a, b, n=100_000):
        risk = rng.beta(a, b, n)
        return pd.DataFrame({"risk": risk, "cancer": (rng.random(n) < risk).astype(int)})

    # The log ratio of two Beta densities is linear in log r and log(1 − r).
    people = cohort(1.5, 6)
    adjusted = validated(people, training=cohort(2.5, 10), selection="np.log(risk) + np.log(1 - risk)")
    assert_recovers(exact(2.5, 10), adjusted, validated(people))


def partly_verified(intercept, slope, rng, n=100_000):
    risk = rng.beta(2.5, 10, n)
    biopsy = rng.random(n) < expit(intercept + slope * risk)
    return pd.DataFrame({"risk": risk, "biopsy": biopsy, "cancer": np.where(biopsy, rng.random(n) < risk, np.nan)})


@pytest.mark.parametrize("models", [{"model": "risk"}, {"disease": "risk"}, {"model": "risk", "disease": "risk"}])
def test_verification_weights_give_the_criteria_for_disease(models):
    people = partly_verified(-2, 8, np.random.default_rng(4))
    how = {"verification": riskval.Verification("biopsy", target="disease", **models)}
    assert_recovers(exact(2.5, 10), validated(people, **how), validated(people, "none", **how))


def test_verification_weights_give_the_criteria_under_the_training_practice():
    # Training verifies at random, so its detected cases are a random half of all cases.
    rng = np.random.default_rng(5)
    people, training = partly_verified(-2, 8, rng), partly_verified(0, 0, rng)
    how = {"training": training, "verification": riskval.Verification("biopsy", target="detected", model="risk")}
    assert_recovers(exact(2.5, 10), validated(people, **how), validated(people, "none", **how))


def test_censoring_weights_give_the_uncensored_criteria():
    rng = np.random.default_rng(6)
    risk = rng.beta(2.5, 10, 50_000)
    onset = rng.exponential(size=len(risk)) / -np.log1p(-risk)
    loss = rng.exponential(size=len(risk)) / np.where(risk > 0.2, 1.5, 0.1)
    people = pd.DataFrame({"risk": risk, "high": risk > 0.2, "time": np.minimum(onset, loss)})
    people["cancer"] = onset < np.minimum(loss, 1)
    follow_up = riskval.FollowUp("time", horizon=1, censoring=riskval.IPCW("high"))
    adjusted = validated(people, follow_up=follow_up, ci=riskval.Bootstrap(40, seed=6))
    assert_recovers(exact(2.5, 10), adjusted, validated(people))


def test_censoring_weights_by_hand():
    # The second is lost at 2, so the three still followed weigh 4/3: the case masses are 1 and 4/3.
    people = FIVE.assign(time=[1, 2, 3, 6, 6])
    follow_up = riskval.FollowUp("time", horizon=5)
    found = riskval.validate(people, risk="risk", outcome="cancer", follow_up=follow_up, metrics="pcf@0.4", ci=None)
    assert found.get("pcf@0.4").estimate == pytest.approx(3 / 7)


def test_subgroups_are_screened_apart():
    people = tied_people(1, 200)
    table = riskval.screening(people, risk="risk", outcome="cancer", by="w").table
    found = table.loc[table["group"] == "w=2", "estimate"]
    assert found.to_numpy() == pytest.approx(estimates(people[people["w"] == 2], outcome="cancer"))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {"q": 10}, "from 0 to 1"),
        ({}, {"p": [0.9, -0.1]}, "from 0 to 1"),
        ({}, {"q": np.nan}, "from 0 to 1"),
        ({}, {"q_from": 2}, "from 0 to 1"),
        ({}, {"p_from": "half"}, "from 0 to 1"),
        ({}, {"prevalence": 0.1}, "needs outcome="),
        *[({}, {"outcome": "cancer", "prevalence": x}, "between 0 and 1") for x in (0, 1, 5, np.nan, "5%")],
        ({}, {"risk": "score"}, "score"),
        ({}, {"outcome": "death"}, "death"),
        ({}, {"level": 95}, "level"),
        ({"risk": [40, 30, 15, 10, 5]}, {}, "risk"),
        ({"risk": [0.4, np.nan, 0.15, 0.1, 0.05]}, {}, "risk"),
        ({"cancer": 0}, {"outcome": "cancer"}, "cancer"),
        ({"cancer": 1}, {"outcome": "cancer", "prevalence": 0.1}, "cancer"),
        ({"cancer": [1, 0, np.nan, 0, 0]}, {"outcome": "cancer"}, "cancer"),
        ({"w": [1, 1, -1, 1, 1]}, {"weights": "w"}, "'w'"),
    ],
)
def test_bad_input_is_refused(columns, options, message):
    with pytest.raises(riskval.InputError, match=message):
        estimates(FIVE.assign(**columns), **options)


def test_risks_of_zero_alone_give_no_answer_and_say_so():
    result = riskval.screening(FIVE.assign(risk=0.0), risk="risk")
    assert result.table["estimate"].isna().all()
    assert any("Undefined" in note for note in result.notes)


def test_missing_risks_are_dropped_only_on_request_and_counted():
    people = pd.concat([FIVE, pd.DataFrame({"risk": [np.nan], "cancer": [1]})], ignore_index=True)
    before = people.copy()
    result = riskval.screening(people, risk="risk", missing="drop")
    assert result.table["estimate"].to_numpy() == pytest.approx(estimates(FIVE))
    assert result.left_out
    pd.testing.assert_frame_equal(people, before)
