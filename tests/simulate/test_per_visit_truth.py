"""Per-visit weights against the truth: the same synthetic SELECT men, run again under PLCO's biopsy rule.

The book checks the mean of seeds 1 to 20, to 0.02 in O/E and 0.01 in the AUC. This takes the first few of
them, and the error of a mean grows as one over the square root of their number.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import riskval
from riskval import simulate
from riskval.book import prostate

SEEDS = range(1, 4)
TOLERANCE = pd.Series({"oe": 0.02, "auc": 0.01}) * np.sqrt(20 / len(SEEDS))
RULE = "(np.minimum(log2_psa, 4) + dre) * I(psa > 4) + dre:np.minimum(log2_psa, 2) + family_history + age"


def estimates(seed):
    own = simulate.generate(seed)
    shared = simulate.generate(seed, select=replace(simulate.SELECT, biopsy_rule=simulate.PLCO.biopsy_rule))
    cox = riskval.fit_cox(own["scenario2_plco"], prostate.FIVE_YEAR_RISK, **prostate.AGE_SCALE)
    found = {}
    for rule, tables in ("own", own), ("shared", shared):
        visits = tables["scenario2_visits_plco"], tables["scenario2_visits_select"]
        models = {
            "latest": prostate.VERIFICATION,
            "visits": riskval.PerVisit(RULE, *visits, verified="biopsy_any_time"),
        }
        for name, model in models.items():
            result = riskval.validate(
                tables["scenario2_select"],
                risk=cox,
                outcome="cancer",
                training=tables["scenario2_plco"],
                verification=riskval.Verification("biopsy", target="detected", model=model),
                follow_up=prostate.TRUNCATED,
                metrics=["oe", "auc"],
                ci=None,
            )
            found[rule, name] = [result.get(metric).estimate for metric in TOLERANCE.index]
            found[rule, "none"] = [result.get(metric, "none").estimate for metric in TOLERANCE.index]
    return pd.DataFrame(found, index=TOLERANCE.index)


@pytest.fixture(scope="module")
def errors():
    """Mean distances from the truth, which is the unweighted value of the second run."""
    means = sum(map(estimates, SEEDS)) / len(SEEDS)
    return means.sub(means["shared", "none"], axis=0).abs()


def test_per_visit_weights_find_what_the_other_rule_would_have_given(errors):
    assert (errors["own", "none"] > TOLERANCE).all()
    assert (errors["own", "visits"] < TOLERANCE).all()


def test_per_visit_weights_change_nothing_under_a_shared_rule(errors):
    assert (errors["shared", "visits"] < TOLERANCE).all()


@pytest.mark.parametrize("rule", ["own", "shared"])
def test_weights_on_the_latest_tests_miss_the_truth(errors, rule):
    assert errors.loc["oe", (rule, "latest")] > TOLERANCE["oe"]
