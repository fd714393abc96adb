"""Where case mix and verification both differ, the joint weights recover the training population's values."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import riskval
from tests.cohorts import HORIZON, draw

REPETITIONS = 1000


@pytest.fixture(scope="module")
def truth():
    """O/E and AUC of detected disease in two million people of the training population, none of them censored."""
    people = draw(2_000_000, np.random.default_rng(0))
    detected = people.disease * people.verified
    return {"oe": detected.mean() / people.risk.mean(), "auc": roc_auc_score(detected, people.risk)}


@pytest.mark.parametrize("censored", [False, True])
def test_joint_weights_recover_the_truth_with_honest_intervals(truth, censored):
    """With censoring, half of the validation cohort would leave before the horizon, and 1% of training."""
    rows = []
    for random in np.random.default_rng(1).spawn(REPETITIONS):
        validation = draw(2000, random, shift=0.3, practice=(1.2, 0.5), loss=np.log(2) / HORIZON)
        result = riskval.validate(
            validation,
            training=draw(2000, random, loss=0.002),
            risk="risk",
            outcome="status" if censored else "cancer",
            follow_up=riskval.FollowUp("time", HORIZON) if censored else None,
            selection="x + z + g",
            verification=riskval.Verification("seen" if censored else "verified", "detected", model="x + z"),
            metrics=list(truth),
        )
        rows.append([[result.get(name, adjustment) for name in truth] for adjustment in ("none", "both")])
    for column, value in enumerate(truth.values()):
        naive, (estimate, _, lower, upper) = np.array(rows)[:, 0, column, 0], np.array(rows)[:, 1, column].T
        print(f"truth {value:.4f}, mean {estimate.mean():.4f}, coverage {np.mean((lower < value) & (value < upper))}")
        assert abs(naive.mean() - value) > estimate.std()
        assert abs(estimate.mean() - value) < 0.2 * estimate.std()
        assert 0.93 <= np.mean((lower < value) & (value < upper)) <= 0.97
