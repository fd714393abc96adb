"""The twelve men's weights are the fractions that the chapters work by hand."""

import numpy as np
import pytest

import riskval
from riskval.book import toy


def weights(**options):
    options = {"risk": "risk", "outcome": "detected", "ci": None} | options
    return riskval.validate(toy.cohort(), training=toy.training(), **options).weights


def test_selection_weights():
    np.testing.assert_allclose(weights(selection="older").selection, np.where(toy.cohort().older, 4 / 3, 2 / 3))


@pytest.mark.parametrize(
    ("target", "by_psa_and_biopsy"),
    [
        ("detected", [[5 / 4, 1 / 2], [1 / 2, 5 / 4]]),
        ("verified", [[5 / 4, 1 / 2], [1 / 2, 5 / 4]]),
        ("disease", [[0, 3], [0, 3 / 2]]),
    ],
)
def test_verification_weights(target, by_psa_and_biopsy):
    men = toy.cohort()
    found = weights(verification=riskval.Verification("biopsy", target, "high_psa")).verification
    np.testing.assert_allclose(found, np.array(by_psa_and_biopsy)[men.high_psa, men.biopsy], atol=1e-8)


def test_censoring_weights():
    found = weights(follow_up=riskval.FollowUp("time", horizon=toy.HORIZON)).censoring
    by_hand = dict.fromkeys("LJ", 1) | dict.fromkeys("HB", 5 / 4) | dict.fromkeys("ADEFI", 3 / 2)
    assert found.to_dict() == pytest.approx(by_hand | dict.fromkeys("CGK", 0))


def test_the_model_is_right_on_average_in_training():
    men = toy.training()
    assert men.risk.sum() == pytest.approx(men.disease.sum())
