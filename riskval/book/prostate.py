"""The terms of Chen's (2022) prostate cancer models, as formulas on the synthetic trials' columns."""

from __future__ import annotations

from riskval.adjust.censoring import FollowUp, Truncate
from riskval.models.stepwise import Stepwise

# Scenario 1: cancer on biopsy.
BIOPSY_RISK = "log2_psa + african_ancestry + family_history + prior_biopsy + log2_psa:dre"  # Table 3.1
DISEASE = "log2_psa + dre + age + family_history + prior_biopsy"  # Table 3.2

# Scenario 2: cancer within five years.
AGE_SCALE = {"entry": "age", "time": "exit_age", "outcome": "cancer"}  # for fit_cox
FIVE_YEAR_RISK = "log2_psa * prior_biopsy + family_history"  # Table 4.5
TRUNCATED = FollowUp("time", horizon=5, censoring=Truncate())

BASELINE = "log2_psa + age + family_history + african_ancestry + prior_biopsy"
SELECTION = "log2_psa * (age + african_ancestry + prior_biopsy) + family_history"  # Table 4.7
SELECTION_SEARCH = Stepwise(BASELINE)

LATEST = "log2_psa_latest + I(psa_latest > 4) + dre_latest"
_SHARED = f"({LATEST}) ** 2 + family_history + prior_biopsy"
VERIFICATION = {  # Table 4.8
    "training": f"{_SHARED} + age * african_ancestry + I(psa_latest > 4):age",
    "validation": f"{_SHARED} + log2_psa_latest:prior_biopsy",
}
