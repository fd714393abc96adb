"""Synthetic shifts whose true contrasts are zero or twice the margin, and the verdicts on them.

Run it for the full figures: ``python tests/verdict/shifts.py 500``.
"""

import sys
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import riskval
from riskval.metrics import Masses, auc, oe


@dataclass(frozen=True)
class Population:
    """The risk knows x and not z. Its outcome is being verified and found diseased."""

    means: tuple = (0.0, 0.0)
    disease: tuple = (-2.6, 0.9)
    practice: tuple = (-0.2, 0.3)

    def draw(self, n, random):
        x, z = (random.normal(mean, 1, n) for mean in self.means)
        ill = expit(self.disease[0] + self.disease[1] * x + z)
        tested = expit(self.practice[0] + self.practice[1] * x)
        verified = random.random(n) < tested
        columns = {"x": x, "z": z, "risk": expit(-3.2 + x), "chance": ill * tested, "verified": verified}
        return pd.DataFrame(columns | {"cancer": verified & (random.random(n) < ill)})

    @cache  # noqa: B019
    def truth(self):
        """The rate of cases, the O/E and the AUC, from each of many people's exact chance."""
        people = self.draw(200_000, np.random.default_rng(0))
        masses = Masses(people["risk"], people["chance"], 1 - people["chance"])
        return people["chance"].mean(), oe(masses), auc(masses)


SAME, MOVES, FAILS = "reproducible", "transportable", "not transportable"
# The validation population; the right verdicts overall, for calibration and for discrimination; and what is needed.
SHIFTS = {
    "none": (Population(), [SAME, SAME, SAME], ""),
    "case mix": (Population(means=(-0.52, 0.55)), [MOVES, MOVES, SAME], "case mix"),
    "more verification": (Population(practice=(1.01, 0.53)), [MOVES, MOVES, SAME], "verification"),
    "other people verified": (Population(practice=(0.36, -0.55)), [MOVES, SAME, MOVES], "verification"),
    "more disease": (Population(disease=(-1.97, 0.98)), [FAILS, FAILS, SAME], ""),
    "weaker predictor": (Population(disease=(-2.33, 0.37)), [FAILS, SAME, FAILS], ""),
}


def verdicts(shift, events, repetitions):
    """A row per repetition: the three verdicts and the adjustment needed, with about ``events`` in each cohort."""
    populations, rows = (SHIFTS[shift][0], Population()), []
    sizes = [round(events / population.truth()[0]) for population in populations]
    for seed in np.random.SeedSequence([list(SHIFTS).index(shift), events]).spawn(repetitions):
        random = np.random.default_rng(seed)
        validation, training = (x.draw(n, random) for x, n in zip(populations, sizes, strict=True))
        found = riskval.validate(
            validation,
            risk="risk",
            outcome="cancer",
            training=training,
            selection="x + z",
            verification=riskval.Verification("verified", "detected", "x + z"),
            metrics=["oe", "auc"],
        ).verdict()
        rows.append([*found.table["verdict"], found.table["needs"][0]])
    return pd.DataFrame(rows, columns=["overall", "calibration", "discrimination", "needs"])


def rates(shift, events, repetitions):
    """The shares right and wrong (as opposed to inconclusive), overall and in all three verdicts."""
    found, (_, right, needs) = verdicts(shift, events, repetitions), SHIFTS[shift]
    words = found.drop(columns="needs")
    wrong = (words != right) & (words != "inconclusive")
    return {
        "right": (found["overall"] == right[0]).mean(),
        "all right": ((words == right).all(axis=1) & (found["needs"] == needs)).mean(),
        "wrong": wrong["overall"].mean(),
        "any wrong": wrong.any(axis=1).mean(),
    }


if __name__ == "__main__":
    _, *reference = Population().truth()
    for name, (population, *_) in SHIFTS.items():
        _, ratio, area = population.truth()
        print(f"{name}: true O/E ratio {ratio / reference[0]:.3f}, AUC difference {area - reference[1]:+.3f}")
        for events in (1000, 30) if int(sys.argv[1]) else ():
            print(f"  {events} events:", {key: f"{x:.1%}" for key, x in rates(name, events, int(sys.argv[1])).items()})
