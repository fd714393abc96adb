"""The synthetic inputs that are timed."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import riskval
from riskval.core.splines import bends

HORIZON = 5.0
COPIES = 5
NAMES = [f"x{i}" for i in range(6)]
TERMS = " + ".join(NAMES)


@dataclass
class Study:
    """Two cohorts with the columns risk, cancer, biopsy and time, and the terms of three weight models."""

    validation: pd.DataFrame
    training: pd.DataFrame
    selection: str
    verification: dict[str, str]
    follow_up: riskval.FollowUp | None = None
    by: list[str] = field(default_factory=list)

    def validate(self, **options: Any) -> riskval.Result:
        """The plain job: O/E and AUC under the four adjustments."""
        usual = {
            "training": self.training,
            "selection": riskval.Selection(self.selection, overlap="ignore"),
            "verification": riskval.Verification("biopsy", target="detected", model=self.verification),
            "follow_up": self.follow_up,
            "by": self.by,
        }
        return self.alone(**usual | options)

    def alone(self, **options: Any) -> riskval.Result:
        """O/E and AUC with no adjustment but those in ``options``. The table is worked out, so that it is timed."""
        usual: dict[str, Any] = {"risk": "risk", "outcome": "cancer", "metrics": ["oe", "auc"]}
        result = riskval.validate(self.validation, **usual | options)
        _ = result.table
        return result

    def report(self) -> None:
        """The six default metrics under censoring and the four adjustments, with the verdict and the report."""
        follow_up = riskval.FollowUp("time", HORIZON, censoring=riskval.IPCW())
        result = self.validate(metrics=riskval.metrics.DEFAULT, follow_up=follow_up)
        str(result.verdict())
        with TemporaryDirectory() as folder:
            result.report(Path(folder, "report.html"))


def trial() -> Study:
    """The synthetic PLCO and SELECT, with the terms of Chen's Tables 4.7 and 4.8."""
    from riskval.book import prostate  # it loads the book's libraries, which the other studies' memory should not count

    plco, select = (riskval.simulate.load(f"scenario2_{name}") for name in ("plco", "select"))
    model = riskval.fit_cox(plco, prostate.FIVE_YEAR_RISK, entry="age", time="exit_age", outcome="cancer")
    plco, select = (cohort.assign(risk=model.predict_risk(cohort, horizon=HORIZON)) for cohort in (plco, select))
    return Study(select, plco, prostate.SELECTION, dict(prostate.VERIFICATION))


@cache
def study(rows: int, terms: int = 6) -> Study:
    """Two cohorts of ``rows`` people each, with the columns that any job needs. Only ``day`` has tied times."""
    random, names = np.random.default_rng(terms), [f"x{i}" for i in range(terms)]
    shift, verify, disease = random.normal(0, 1 / np.sqrt(terms), (3, terms))

    def cohort(moved: float) -> pd.DataFrame:
        x = random.normal(0.4 * moved * shift, 1, (rows, terms))
        verified, diseased = expit(0.6 * moved + x @ verify), expit(x @ disease - 0.5)
        biopsy = random.random(rows) < verified
        diagnosed = biopsy & (random.random(rows) < diseased)
        tested, leaves = random.uniform(0, HORIZON, rows), random.exponential(25, rows)
        time = np.minimum(np.where(diagnosed, tested, 8), leaves)
        biopsy, cancer, age = biopsy & (tested <= leaves), diagnosed & (tested <= leaves), random.uniform(50, 70, rows)
        return pd.DataFrame(x.round(4), columns=names).assign(
            id=np.arange(rows),
            risk=np.clip(verified * diseased, 1e-6, 1).round(6),
            referred=1 * (biopsy | (random.random(rows) < 0.5)),
            biopsy=1 * biopsy,
            cancer=1 * cancer,
            cause=np.where(cancer, 1, 2 * ((time < 8) & (random.random(rows) < 0.5))),
            time=time,
            day=np.ceil(time * 365).astype(int),
            tested=np.where(biopsy, tested, np.nan),
            age=age.round(1),
            patchy=np.where(random.random(rows) < 0.2, np.nan, x[:, 0].round(4)),
            site=np.arange(rows) % 5,
            family=np.arange(rows) // 3,
        )

    formula = " + ".join(names)
    return Study(cohort(1), cohort(0), formula, {"training": formula, "validation": formula})


def lean(rows: int) -> Study:
    """The same with only the columns that the report's job reads."""
    data, columns = study.__wrapped__(rows), [*NAMES, "risk", "biopsy", "cancer", "time"]
    return replace(data, validation=data.validation[columns], training=data.training[columns])


def visits(people: pd.DataFrame) -> pd.DataFrame:
    """Two visits for each person. Any biopsy follows the second."""
    last = people[["id", "x0", "x1", "biopsy"]]
    return pd.concat([last.assign(x0=last.x0 - 1, biopsy=0), last], ignore_index=True)


def stacked(people: pd.DataFrame) -> pd.DataFrame:
    """Copies whose risks differ a little, as after imputation."""
    copies = (people[["risk", "cancer"]].assign(risk=people.risk ** (1 + i / 100), copy=i + 1) for i in range(COPIES))
    return pd.concat(copies, ignore_index=True)


def drawn(seed: int, rows: int = 30_000) -> Study:
    """A design at random, with some of: sparse and nearly separated cells, interactions, splines and heavy weights."""
    random = np.random.default_rng([2022, seed])
    numbers, flags = random.integers(2, 8), random.integers(1, 5)
    shares = np.exp(random.uniform(np.log(0.005), np.log(0.4), flags))
    names = [*(f"x{i}" for i in range(numbers)), *(f"b{i}" for i in range(flags))]
    terms = [*names, *(":".join(sorted(random.choice(names, 2, replace=False))) for _ in range(random.integers(0, 5)))]
    terms = list(dict.fromkeys([*terms, *(f"bend{i}" for i in range(2 * random.integers(0, 2)))]))
    effects = np.append(random.normal(0, 0.6, numbers), random.normal(1.5, 2, flags))
    shift, eagerness = random.normal(0, random.uniform(0.2, 1.3) / np.sqrt(numbers), numbers), random.uniform(-3, 0.5)
    disease, base = random.normal(0, 0.4, len(names)), random.uniform(-2.5, 0)

    def cohort(moved: float) -> pd.DataFrame:
        x = np.column_stack([random.normal(moved * shift, 1, (rows, numbers)), random.random((rows, flags)) < shares])
        verified, diseased = expit(eagerness + 0.5 * moved + x @ effects), expit(base + x @ disease)
        biopsy, curves = random.random(rows) < verified, bends(x[:, 0], np.array([-1.6, -0.4, 0.4, 1.6]))
        return pd.DataFrame(x, columns=names).assign(
            bend0=curves[:, 0],
            bend1=curves[:, 1],
            risk=verified * diseased,
            biopsy=biopsy.astype(int),
            cancer=(biopsy & (random.random(rows) < diseased)).astype(int),
        )

    formula = " + ".join(terms)
    return Study(cohort(1), cohort(0), formula, {"training": formula, "validation": formula})
