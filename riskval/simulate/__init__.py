"""Synthetic stand-ins for the PLCO and SELECT trials, and the simulation study.

`load` gives the trials' tables, and `generate` draws them afresh from another seed or other settings. They hold no
real man and support no clinical claim. `Study` validates models in many cohorts from each `Scenario`.
"""

from riskval.simulate.datasets import NAMES, SEED, generate, load
from riskval.simulate.processing import Cohort, scenario1, scenario2, scenario2_visits
from riskval.simulate.study import Study
from riskval.simulate.study.scenarios import SCENARIOS, WEIGHT_MODELS, Scenario, quadratic
from riskval.simulate.trial_settings import BIOLOGY, PLCO, PSA_FLOOR, SELECT, Biology, BiopsyRule, Gaps, Trial
from riskval.simulate.trials import TrialData, simulate_trial

__all__ = [
    "BIOLOGY",
    "NAMES",
    "PLCO",
    "PSA_FLOOR",
    "SCENARIOS",
    "SEED",
    "SELECT",
    "WEIGHT_MODELS",
    "Biology",
    "BiopsyRule",
    "Cohort",
    "Gaps",
    "Scenario",
    "Study",
    "Trial",
    "TrialData",
    "generate",
    "load",
    "quadratic",
    "scenario1",
    "scenario2",
    "scenario2_visits",
    "simulate_trial",
]
