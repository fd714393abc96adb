"""Can the weights be trusted? Balance, overlap, the weights' tails and the chances of verification."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from riskval.adjust.censoring import Censoring
from riskval.adjust.imputation import Imputation
from riskval.adjust.selection import MembershipWeights, SelectionWeights
from riskval.adjust.step import FittedStep
from riskval.adjust.summary import BalancingWeights
from riskval.adjust.verification_weights import VerificationWeights
from riskval.core.chain import plain
from riskval.core.errors import InputError, on_command_line
from riskval.core.keys import Cell
from riskval.data.covariates import covariate
from riskval.engine import Analysis
from riskval.metrics import Masses, auc
from riskval.summaries import balance, regions
from riskval.summaries.setup import Setup
from riskval.summaries.weights import NAMES, effective_size, is_heavy, tail_shape

NEAR = 0.01
"""A chance of verification is near 0 or 1 when it is this close."""

CENTILES = {"p1": 0.01, "p25": 0.25, "median": 0.5, "p75": 0.75, "p99": 0.99}


class Flag(NamedTuple):
    """A warning of a ``"heavy tail"``, a ``"sparse region"``, an ``"imbalance"`` or extreme ``"verification"``."""

    kind: str
    message: str


class Checks:
    """The tables and flags of the diagnostics. ``weighting`` is the step with the chances of verification."""

    def __init__(self, analysis: Analysis, setup: Setup) -> None:
        self._analysis, self._setup, self._selection = analysis, setup, setup.step("selection")
        self._samples = {x.role: x for x in (analysis.arms["none"].sample, setup.training) if x}
        self._masses = {role: plain(x.mass(analysis.counts[role])) for role, x in self._samples.items()}
        self._n, self.weighting = len(self._samples["validation"]), _weighting(setup.step("verification"))

    @cached_property
    def flags(self) -> list[Flag]:
        """What is wrong, if anything. These are among the result's notes too."""
        return [*self._heavy_tails(), *self._sparse_regions(), *self._imbalances(), *self._extreme_chances()]

    @cached_property
    def baseline(self) -> pd.DataFrame:
        """The selection variables and the predicted risks in both cohorts, with standardised differences.

        ``training``, ``validation`` and ``weighted`` are means or proportions, each with its ``_sd``. ``before``
        and ``after`` are validation minus training, in pooled standard deviations. ``sd_ratio_before`` and
        ``sd_ratio_after`` compare the spreads.
        """
        return self._compared([*self._variables, *self._risks])

    def compare(self, columns: str | Sequence[str]) -> pd.DataFrame:
        """The baseline table of any columns, such as those that the weights left out.

        A column that the analysis did not use is read from the data frames now, which must not have changed.
        """
        columns = [columns] if isinstance(columns, str) else list(columns)
        cohorts = [sample.cohort.with_columns(columns) for sample in self._samples.values()]
        values = {name: covariate(cohorts, name) for name in columns}
        return self._compared(self._rows(pd.DataFrame(values)))

    @cached_property
    def membership_auc(self) -> float:
        """How well the selection model tells the cohorts apart: 0.5 if they are alike, and 1 if they never meet.

        For a ``Summary`` it is implied: the weighted validation cohort plays the training cohort.
        """
        if self._selection is None:
            return np.nan
        own, theirs, mass = self._scores
        case, control = np.append(np.zeros(self._n), mass), np.append(self._masses["validation"], np.zeros(len(mass)))
        return float(plain(auc(Masses(np.append(own, theirs), case, control))))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each kind of weight, scaled to mean 1: its centiles, effective size, tail shape and heavy-tail flag."""
        rows = [
            (name, len(w), *np.quantile(w, [*CENTILES.values(), 1]), effective_size(w), tail_shape(w), is_heavy(w))
            for name, w in self.weight_values.items()
        ]
        columns = ["weight", "people", *CENTILES, "largest", "effective_size", "tail_shape", "heavy"]
        return pd.DataFrame(rows, columns=columns)

    @property  # not kept, as it would raise a large cohort's peak memory
    def weight_values(self) -> dict[str, np.ndarray]:
        """Each kind of weight, among the people in whom it counts, times any sampling weight and with mean 1.

        ``"both"`` is the product of the selection and the verification weight.
        """
        sample, mass, arms = self._samples["validation"], self._masses["validation"], self._analysis.arms
        found = {} if sample.sampling is None else {"sampling": sample.sampling}
        censoring = self._setup.steps.get("censoring")
        kinds = {name: [step for step in arms[name].steps if step is not censoring] for name in self._setup.kinds}
        for name, steps in (kinds | {"censoring": [censoring] if censoring else []}).items():
            factors = [step.weights * step.carriers for step in steps if step.weights is not None]
            if factors and len(factors) == len(steps):
                found[name] = math.prod(factors, start=mass)
        for step in arms["training"].steps if "training" in arms else ():
            if (weighting := _weighting(step)) and weighting.weights is not None:
                found["training verification"] = self._masses["training"] * weighting.weights
        positive = {name: w[w > 0] for name, w in found.items()}
        return {name: w / w.mean() for name, w in positive.items()}

    @cached_property
    def effective_sizes(self) -> pd.DataFrame:
        """People and cases, real and effective, for each model, group and adjustment and for the training cohort.

        The effective size is (Σe)²/Σe². The effective number of cases is (Σa)²/Σa², but no more than were seen:
        imputing a case adds no information.
        """
        rows = []
        for model, group, adjustment in self._analysis.cells:
            sample, masses = (
                self._analysis.arms[adjustment].sample,
                self._analysis.whole[Cell(model, group, adjustment)],
            )
            cases = np.nan if sample.calibrated else sample.groups[group].outcomes.case.sum()
            people, effective = len(masses.risk), np.minimum(effective_size(plain(masses.case)), cases)
            rows.append((model, group, adjustment, people, effective_size(plain(masses.expected)), cases, effective))
        columns = ["model", "group", "adjustment", "people", "effective_size", "cases", "effective_cases"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def verification(self) -> pd.DataFrame:
        """The validation rows' chances of verification under each practice: centiles, and shares near 0 and 1."""
        rows = [
            (name, *np.quantile(x, list(CENTILES.values())), (x < NEAR).mean(), (x > 1 - NEAR).mean())
            for name, x in self._chances.items()
        ]
        return pd.DataFrame(rows, columns=["practice", *CENTILES, "near_0", "near_1"])

    def overlap(self, variable: str | None = None) -> pd.DataFrame:
        """Each cohort's share in the bands of a variable, or by default of the chance of being in training.

        ``training`` and ``no_counterpart``, who are in a gap, add up to 1.
        """
        selection, overlap = self._selection, self._setup.overlap
        if not (isinstance(selection, MembershipWeights) and overlap):
            raise InputError("A picture of overlap needs selection= and the training cohort as a data frame.")
        everyone, outside = overlap.training, overlap.outside
        if variable is None:
            names = [f"{x}% to {x + 4}%" for x in range(0, 100, 4)] + (["none"] if overlap.gaps else [])
            own, kept = (np.minimum(12.5 * (1 + np.tanh(x / 2)), 24).astype(int) for x in self._scores[:2])
            theirs = np.zeros(len(everyone), int)
            theirs[np.searchsorted(everyone.rows, selection.training.cohort.rows)] = kept
            theirs[outside] = 25
        else:
            cohorts = [cohort.with_columns([variable]) for cohort in (selection.sample.cohort, everyone)]
            codes, names = regions.bands(covariate(cohorts, variable, variable in selection.formula.categorical))
            own, theirs = np.split(codes, [self._n])
        mass, share = self._masses["validation"], overlap.weight / overlap.weight.sum()
        parts = {
            "training": (theirs, share * ~outside),
            "no_counterpart": (theirs, share * outside),
            "validation": (own, mass / mass.sum()),
            "weighted": (own, mass * selection.weights / (mass @ selection.weights)),
        }
        return pd.DataFrame({"band": names} | {name: np.bincount(*x, len(names)) for name, x in parts.items()})

    @property
    def _values(self) -> pd.DataFrame:
        """The selection variables, with the validation rows first. They are too large to keep."""
        if not isinstance(self._selection, MembershipWeights):
            return pd.DataFrame()
        return pd.DataFrame(self._selection.formula.values(*(x.cohort for x in self._samples.values())), copy=False)

    @property
    def _scores(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log selection weights of the validation and of the training rows, and the masses of the latter."""
        fit = self._selection
        if isinstance(fit, MembershipWeights):
            # Equal people must tie, whatever the order of the sums.
            scores = ((fit.model.coefficients + fit.shift) @ fit.model.x).round(10)
            return scores[: self._n], scores[self._n :], self._masses["training"]
        assert isinstance(fit, SelectionWeights)
        scores = np.log(np.maximum(fit.weights, 1e-300)).round(10)
        return scores, scores, self._masses["validation"] * fit.weights

    @property
    def _chances(self) -> dict[str, np.ndarray]:
        return self.weighting.chances if self.weighting else {}

    @property
    def _variables(self) -> list[balance.Row]:
        if isinstance(self._selection, BalancingWeights):
            return list(balance.published_rows(self._selection.summary, self._selection.sample.cohort))
        return self._rows(self._values)

    @cached_property
    def _risks(self) -> list[balance.Row]:
        ours, rows = self._samples["validation"].risks, []
        theirs = self._samples["training"].risks if "training" in self._samples else {}
        for model, risk in ours.items():
            training = (
                balance.Moments.of(theirs[model], self._masses["training"]) if model in theirs else balance.Moments()
            )
            rows.append(balance.Row("Predicted risk" + (f" ({model})" if len(ours) > 1 else ""), False, risk, training))
        return rows

    def _rows(self, values: pd.DataFrame) -> list[balance.Row]:
        return list(balance.stacked_rows(values, self._n, self._masses.get("training")))

    def _compared(self, rows: list[balance.Row]) -> pd.DataFrame:
        mass = self._masses["validation"]
        return balance.baseline(rows, mass, None if self._selection is None else mass * self._selection.weights)

    def _heavy_tails(self) -> Iterator[Flag]:
        heavy = [
            f"{NAMES.get(name, name).lower()} weights (tail shape {tail_shape(w):.2f}, effective size "
            f"{effective_size(w):,.0f} of {len(w):,})"
            for name, w in self.weight_values.items()
            if is_heavy(w)
        ]
        if heavy:
            yield Flag(
                "heavy tail",
                f"Heavy weights: a few people dominate the {' and the '.join(heavy)}. Intervals that use them may "
                "be too narrow. Try a simpler weight model, or a population that both cohorts cover.",
            )

    def _sparse_regions(self) -> Iterator[Flag]:
        if self._selection is None:
            return
        own, theirs, mass = self._scores
        found = [
            region
            for name, x in self._values.items()
            for region in regions.sparse_regions(str(name), x.iloc[: self._n], x.iloc[self._n :], mass)
        ]
        if not found and (top := regions.top_region(own, theirs, mass))[0] > regions.SHARE:
            found = [("the people with the largest weights", *top)]
        if found:
            places = "; ".join(
                f"{share:.1%} of the training cohort, but {rows or 'none'} of the validation rows, among {where}"
                for where, share, rows in sorted(found, key=lambda region: -region[1])[:3]
            )
            yield Flag("sparse region", f"Sparse overlap: {places}. Too few people stand for too many there.")

    def _imbalances(self) -> Iterator[Flag]:
        if not isinstance(selection := self._selection, MembershipWeights):
            return
        weighted, size = self._masses["validation"] * selection.weights, effective_size(self._masses["training"])
        censoring = self._setup.steps.get("censoring")
        truncated = isinstance(censoring, Censoring) and censoring.method and censoring.method.truncates_risks
        own = self._variables
        variables, risks = (
            [f"{row.name}, where {how}" for row in rows if (how := balance.imbalance(row, weighted, size))]
            for rows in (own, [] if truncated else self._risks)
        )
        remedy = "Add the risk model's own predictors, or the risk itself, to the selection model."
        if variables and all(row.proportion for row in own if balance.imbalance(row, weighted, size)):
            remedy = "Give each category a term of its own in the selection model, or try its interactions."
        elif variables and selection.flexible:
            remedy = "Try a transformation or more knots, or a population that both cohorts cover."
        elif variables:
            spelt = "flexible({})" if on_command_line.get() else "riskval.Flexible({!r})"
            remedy = f"Give the selection model splines, as in {spelt.format(selection.formula.text)}."
        if found := [*variables[:3], *risks[:1]]:
            yield Flag("imbalance", f"After weighting, the cohorts still differ in {'; and in '.join(found)}. {remedy}")

    def _extreme_chances(self) -> Iterator[Flag]:
        if "validation" not in self._chances:
            return
        own = self._chances["validation"]
        goal = self._chances.get("training", np.ones(len(own)))
        ends = [("verified", "below 1%", goal, own < NEAR)]
        if not self._samples["validation"].complete_cases:
            ends.append(("unverified", "above 99%", 1 - goal, own > 1 - NEAR))
        for who, where, needed, extreme in ends:
            if needed[extreme].sum() > regions.SHARE * needed.sum():
                yield Flag(
                    "verification",
                    f"Of the people that the {who} must stand for, {needed[extreme].sum() / needed.sum():.0%} have "
                    f"a chance of verification {where} in the validation cohort. The data say little about them.",
                )


def _weighting(step: FittedStep | None) -> VerificationWeights | None:
    step = step.weighting if isinstance(step, Imputation) else step
    return step if isinstance(step, VerificationWeights) else None
