"""Can the weights be trusted? Balance, overlap, the weights' tails and the chances of verification."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from riskval import display
from riskval.adjust.selection import MembershipWeights
from riskval.diagnostics import balance, regions, shown
from riskval.diagnostics.weights import effective_size, is_heavy, tail_shape
from riskval.errors import InputError
from riskval.inputs.formulas import covariate
from riskval.metrics import Masses, auc

if TYPE_CHECKING:
    from riskval.result import Result

__all__ = ["Diagnostics", "Flag", "effective_size", "is_heavy", "tail_shape"]

NEAR = 0.01
"""A chance of verification is near 0 or 1 when it is this close."""

CENTILES = {"p1": 0.01, "p25": 0.25, "median": 0.5, "p75": 0.75, "p99": 0.99}


class Flag(NamedTuple):
    """A warning. A ``"heavy tail"`` or a ``"sparse region"`` makes the verdict inconclusive; ``"verification"`` not."""

    kind: str
    message: str


class Diagnostics:
    """The checks on a result's weights. Each is worked out when first asked for. Print it to see them all.

    The training cohort is the part that the weights refer to: those left out for lack of overlap show only in
    ``overlap``. Sampling weights apply throughout.
    """

    def __init__(self, result: Result) -> None:
        self._result, self._plan, self._analysis = result, result.plan, result.plan.analysis
        self._samples = self._analysis.samples
        self._masses = {role: x.mass(np.ones(len(x))) for role, x in self._samples.items()}
        self._selection = self._analysis.weights.get("selection")
        self._n = len(self._samples["validation"])

    def __repr__(self) -> str:
        return display.sections_text(shown.sections(self))

    def _repr_html_(self) -> str:
        return display.sections_html(shown.sections(self))

    def plot(self, kind: str = "balance", ax: Any = None, **options: Any) -> Any:
        """``"balance"``, ``"weights"``, ``"overlap"`` or ``"verification"``, as in ``Result.plot``."""
        return self._result.plot(kind, ax, **options)

    @cached_property
    def flags(self) -> list[Flag]:
        """What is wrong, if anything. These are among the result's notes too."""
        return [*self._heavy_tails(), *self._sparse_regions(), *self._extreme_chances()]

    @cached_property
    def baseline(self) -> pd.DataFrame:
        """The selection variables and the predicted risks in both cohorts, with standardised differences.

        ``training``, ``validation`` and ``weighted`` are means or proportions, each with its ``_sd``. ``before``
        and ``after`` are validation minus training, in pooled standard deviations.
        """
        summary, validation = self._plan.settings.summary, self._samples["validation"]
        rows = list(balance.published_rows(summary, validation.cohort)) if summary else self._rows(self._values)
        training = self._samples["training"].everyone.rankings if "training" in self._samples else {}
        for model, ranking in validation.everyone.rankings.items():
            name = "Predicted risk" + (f" ({model})" if len(self._result.models) > 1 else "")
            theirs = balance.Moments.of(training[model].risk, self._masses["training"]) if model in training else None
            rows.append(balance.Row(name, False, ranking.risk, theirs or balance.Moments()))
        return self._compared(rows)

    def compare(self, columns: str | Sequence[str]) -> pd.DataFrame:
        """The baseline table of any columns, such as those that the weights left out."""
        cohorts = [sample.cohort for sample in self._samples.values()]
        values = {name: covariate(cohorts, name) for name in ([columns] if isinstance(columns, str) else columns)}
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
        return float(auc(Masses(np.append(own, theirs), case, control)))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each kind of weight, scaled to mean 1: its centiles, effective size, tail shape and heavy-tail flag."""
        rows = [
            (name, len(w), *np.quantile(w, [*CENTILES.values(), 1]), effective_size(w), tail_shape(w), is_heavy(w))
            for name, w in self.weight_values.items()
        ]
        columns = ["weight", "people", *CENTILES, "largest", "effective_size", "tail_shape", "heavy"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def weight_values(self) -> dict[str, np.ndarray]:
        """Each kind of weight, among the people in whom it counts, times any sampling weight and with mean 1.

        ``"both"`` is the product of the selection and the verification weight.
        """
        found, sample = dict(self._analysis.weights), self._samples["validation"]
        if "verification" in found:
            found["verification"] = found["verification"] * (self._analysis.target == "detected" or sample.verified)
            if "selection" in found:
                found["both"] = found["selection"] * found["verification"]
        if "censoring" in found:
            found["censoring"] = found.pop("censoring") * ~sample.outcomes.censored
        found = {name: w if name == "sampling" else w * self._masses["validation"] for name, w in found.items()}
        if (corrector := self._analysis.correctors.get("training")) and corrector.chances:
            verified = corrector.sample.verified > 0
            found["training verification"] = (
                self._masses["training"][verified] / corrector.chances["training"][verified]
            )
        return {name: w[w > 0] / w[w > 0].mean() for name, w in found.items()}

    @cached_property
    def effective_sizes(self) -> pd.DataFrame:
        """People and cases, real and effective, for each model, group and adjustment and for the training cohort.

        The effective size is (Σe)²/Σe². The effective number of cases is (Σa)²/Σa², but no more than were seen:
        imputing a case adds no information.
        """
        rows = []
        for (model, group, adjustment), masses in self._analysis.whole.items():
            sample = self._samples["training" if adjustment == "training" else "validation"]
            cases = np.nan if sample.columns.outcome is None else sample.groups[group].outcomes.case.sum()
            people, effective = len(masses.risk), np.minimum(effective_size(masses.case), cases)
            rows.append((model, group, adjustment, people, effective_size(masses.expected), cases, effective))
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
        if not isinstance(self._analysis.selection, MembershipWeights):
            raise InputError("A picture of overlap needs selection= and the training cohort as a data frame.")
        plan, validation, training = self._plan, self._samples["validation"], self._samples["training"]
        everyone, column = plan.cohorts["training"], training.columns.weights
        mass = np.ones(len(everyone)) if column is None else everyone.numbers(column)
        if variable is None:
            names = [f"{x}% to {x + 4}%" for x in range(0, 100, 4)] + ["none"] * bool(plan.gaps)
            own, kept = (np.minimum(12.5 * (1 + np.tanh(x / 2)), 24).astype(int) for x in self._scores[:2])
            theirs = np.zeros(len(everyone), int)
            theirs[np.searchsorted(everyone.rows, training.cohort.rows)] = kept
            theirs[plan.outside] = 25
        else:
            categorical = variable in plan.selection_formula.categorical
            codes, names = regions.bands(covariate([validation.cohort, everyone], variable, categorical))
            own, theirs = np.split(codes, [self._n])
        plain = self._masses["validation"]
        parts = {
            "training": (theirs, mass * ~plan.outside / mass.sum()),
            "no_counterpart": (theirs, mass * plan.outside / mass.sum()),
            "validation": (own, plain / plain.sum()),
            "weighted": (own, plain * self._selection / (plain @ self._selection)),
        }
        return pd.DataFrame({"band": names} | {name: np.bincount(*x, len(names)) for name, x in parts.items()})

    @cached_property
    def _values(self) -> pd.DataFrame:
        """The selection variables, with the validation rows first."""
        if not isinstance(self._analysis.selection, MembershipWeights):
            return pd.DataFrame()
        return self._plan.selection_formula.values(*(sample.cohort for sample in self._samples.values()))

    @cached_property
    def _scores(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The log selection weights of the validation and of the training rows, and the masses of the latter."""
        fit = self._analysis.selection
        if isinstance(fit, MembershipWeights):
            model = fit.model
            scores = (model.solution.estimate(False) + fit.shift[model.used]) @ model.x[model.used]
            scores = scores.round(10)  # equal people must tie, whatever the order of the sums
            return scores[: self._n], scores[self._n :], self._masses["training"]
        assert self._selection is not None
        scores = np.log(np.maximum(self._selection, 1e-300)).round(10)
        return scores, scores, self._masses["validation"] * self._selection

    @property
    def _chances(self) -> dict[str, np.ndarray]:
        corrector = self._analysis.correctors.get("validation")
        return corrector.chances if corrector else {}

    def _rows(self, values: pd.DataFrame) -> list[balance.Row]:
        return list(balance.stacked_rows(values, self._n, self._masses.get("training")))

    def _compared(self, rows: list[balance.Row]) -> pd.DataFrame:
        mass = self._masses["validation"]
        return balance.baseline(rows, mass, None if self._selection is None else mass * self._selection)

    def _heavy_tails(self) -> Iterator[Flag]:
        heavy = [
            f"{display.WEIGHTS[name].lower()} weights (tail shape {tail_shape(w):.2f}, effective size "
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

    def _extreme_chances(self) -> Iterator[Flag]:
        if "validation" not in self._chances:
            return
        own = self._chances["validation"]
        goal = self._chances.get("training", np.ones(len(own)))
        ends = [("verified", "below 1%", goal, own < NEAR)]
        if self._analysis.target == "detected":
            ends.append(("unverified", "above 99%", 1 - goal, own > 1 - NEAR))
        for who, where, needed, extreme in ends:
            if needed[extreme].sum() > regions.SHARE * needed.sum():
                yield Flag(
                    "verification",
                    f"Of the people that the {who} must stand for, {needed[extreme].sum() / needed.sum():.0%} have "
                    f"a chance of verification {where} in the validation cohort. The data say little about them.",
                )
