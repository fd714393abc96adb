"""Synthetic cohorts with a known truth, and the analyses that the generic tests run on them."""

import numpy as np
import pandas as pd
from scipy.special import expit

import riskval

HORIZON = 5.0


def draw(n, random, shift=0.0, practice=(0.0, 0.8), loss=0.0, death=0.0):
    """People whose chance of disease depends on x, z and g, of which the risk knows only x and g.

    ``shift`` moves the case mix, ``practice`` sets who is verified, and ``loss`` is the rate of drop-out.
    """
    x, z = random.normal(shift, 1, n), random.normal(-shift, 1, n)
    g = (random.random(n) < 0.4 + 0.3 * shift).astype(int)
    disease = random.random(n) < expit(-0.8 + x + 0.5 * z + 0.4 * g)
    verified = random.random(n) < expit(practice[0] + practice[1] * x + 0.3 * z)
    found = np.where(disease & verified, random.uniform(0, HORIZON, n), np.inf)
    dies, leaves = (random.exponential(1 / max(rate, 1e-12), n) for rate in (death, loss))
    time = np.minimum.reduce([found, dies, leaves, np.full(n, 7.0)])
    test_time = np.where(disease, np.minimum(found, HORIZON), random.uniform(0, HORIZON, n))
    seen = verified & (test_time <= time)
    return pd.DataFrame(
        {
            "id": np.arange(n),
            "x": x,
            "z": z,
            "g": g,
            "risk": expit(-1.7 + 1.1 * x + 0.3 * g),
            "coarse": expit(-1.5 + np.round(x)),
            "disease": disease.astype(int),
            "verified": verified.astype(int),
            "cancer": np.where(verified, disease, np.nan),
            "time": time,
            "days": np.ceil(time * 8) / 8,
            "status": np.select([time == found, time == dies], [1, 2], 0),
            "seen": seen.astype(int),
            "test_time": np.where(seen, test_time, np.nan),
            "chance": expit(practice[0] + practice[1] * x + 0.3 * z),
            "sampling": random.uniform(0.5, 3, n),
        }
    )


def pair(n=(500, 450), seed=0, **follow_up):
    """A validation and a training cohort that differ in case mix and in verification."""
    random = np.random.default_rng(seed)
    validation = draw(n[0], random, shift=0.3, practice=(0.6, 0.5), **follow_up)
    return validation, draw(n[1], random, **follow_up)


FIXES = {
    "everyone known": None,
    "detected": {"target": "detected", "model": "x + z"},
    "verified": {"target": "verified", "model": "x + z"},
    "complete cases": {"target": "disease"},
    "imputed": {"target": "disease", "disease": "z"},
    "inverse weights": {"target": "disease", "model": "x + z"},
    "doubly robust": {"target": "disease", "model": "x + z", "disease": "z"},
}


def arguments(fix, censoring=None, competing=()):
    """The outcome, verification and follow-up arguments for one row of the table of masses."""
    if censoring is None:
        verification = FIXES[fix] and riskval.Verification("verified", **FIXES[fix])
        return {"outcome": "cancer" if verification else "disease", "verification": verification}
    return {
        "outcome": "status",
        "verification": FIXES[fix] and riskval.Verification("seen", **FIXES[fix]),
        "follow_up": riskval.FollowUp("days", HORIZON, competing, censoring),
    }
