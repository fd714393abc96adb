"""What if the unverified are not like the verified? The estimates over a range of odds ratios, and bounds."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from riskval.adjust.step import FittedStep
from riskval.adjust.tilt import Supposed, Tilted, disease_model
from riskval.core.chain import plain
from riskval.core.errors import InputError, Option, listed
from riskval.core.keys import EVERYONE, Cell, Metric
from riskval.core.masses import Masses
from riskval.engine import Analysis
from riskval.inference.rubin import pooled
from riskval.summaries.frames import point_of
from riskval.summaries.judgement import Judgement
from riskval.summaries.setup import Setup
from riskval.summaries.tables import KEYS, Tables

ODDS_RATIOS = 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0
FURTHEST = 50
"""The search for a change of verdict runs from 1 over this odds ratio to this."""

UNBOUNDED = "ici", "e50", "e90", "harrell_c", "uno_c", "cox_slope"
"""Their extremes do not lie where the unverified are cases above some risk, or below it."""


class Unverified:
    """The tables of ``Result.sensitivity("verification")``. ``margins`` are those of the verdict."""

    def __init__(self, result: Tables, odds_ratios: Any = ODDS_RATIOS, **margins: Any) -> None:
        ratios = list(odds_ratios) if pd.api.types.is_list_like(odds_ratios) else [odds_ratios]
        _check(ratios)
        if unknown := margins.keys() - {"oe", "auc", "slope"}:
            raise InputError(f"The margins are oe, auc and slope, and not {listed(unknown)}.")
        if "verification" not in result.setup.main:
            raise InputError(_nothing_assumed(result.setup))
        self.result, self.odds_ratios, self.margins = result, sorted(set(map(float, ratios))), margins
        self.adjustments = [name for name, kind in result.setup.kinds.items() if kind in ("verification", "both")]
        # The verdict rests on this one.
        self.main = result.setup.main["verification"] if result.setup.target == "disease" else result.adjustments[-1]
        self._models = []
        for copy, setup in zip(result.estimates.copies, result.setup.copies or [result.setup], strict=True):
            steps = [x for name, x in setup.steps.items() if setup.kinds.get(name) == "verification"]
            self._models.append({x: disease_model(x, setup.selections, copy.analysis.ones) for x in steps})

    def _analyses(self, step: Callable[[FittedStep, Any], FittedStep]) -> Iterator[Analysis]:
        for copy, models in zip(self.result.estimates.copies, self._models, strict=True):
            yield copy.analysis.with_steps({old: step(old, disease) for old, disease in models.items()})

    def at(self, odds_ratio: float) -> Tables:
        """The tables and curves of the result under one odds ratio."""
        _check([odds_ratio])
        return self._at(odds_ratio)

    def _at(self, odds_ratio: float, quick: bool = False) -> Tables:
        """A ``quick`` one estimates only on demand, and by influence functions."""
        source = self.result.analytic if quick else self.result.estimates
        analyses = self._analyses(partial(Tilted, odds_ratio=odds_ratio))
        copies = [
            x.again(analysis, () if quick else list(x.values))
            for x, analysis in zip(source.copies, analyses, strict=True)
        ]
        found = Tables(pooled(copies), self.result.setup)
        found.diagnostics = self.result.diagnostics
        return found

    @cached_property
    def _results(self) -> dict[float, Tables]:
        return {x: self.result if x == 1 else self._at(x) for x in self.odds_ratios}

    @cached_property
    def table(self) -> pd.DataFrame:
        """``Result.table`` under each ``odds_ratio``, for the adjustments that involve verification."""
        tables = [x.table.assign(odds_ratio=ratio) for ratio, x in self._results.items()]
        table = pd.concat(tables, ignore_index=True)
        return table[table["adjustment"].isin(self.adjustments)].reset_index(drop=True)

    def _words(self, result: Tables) -> dict[str, str]:
        if any(np.isnan(plain(result.analysis.whole[Cell(x, EVERYONE, self.main)].cases)) for x in result.models):
            return dict.fromkeys(result.models, "impossible")
        verdict = Judgement(result, **self.margins)
        if result.setup.target == "disease":
            return {model: answer.fit.word for model, answer in verdict.answers.items()}
        return dict(verdict.table.query("aspect == 'overall'")[["model", "verdict"]].to_numpy())

    @cached_property
    def tipping(self) -> pd.DataFrame:
        """The nearest odds ratio on each ``side`` of 1 at which the ``verdict`` changes, and what it ``becomes``.

        Under ``"disease"`` that is the verdict's ``fit``, and otherwise the thesis's word. The odds ratio is empty if
        nothing changes from 1/50 to 50. Where intervals need the bootstrap, only the table's odds ratios are tried.
        """
        result, rows = self.result, []
        searches = result.analysis.differentiable
        words = cache(lambda x: self._words(self._at(x, True) if searches else self._results.get(x, result)))
        for model in result.models if result.estimates.has_intervals and not result.setup.ranks_only else ():
            for side, sign in ("below", -1), ("above", 1):
                path = np.geomspace(1, FURTHEST, 18)[1:] ** sign
                if not searches:
                    path = np.array([x for x in self.odds_ratios if sign * (x - 1) > 0][::sign])
                start = words(1.0)[model]
                at = _first(lambda x: words(x)[model] != start, path.tolist(), 5 * searches)  # noqa: B023
                rows.append((model, start, side, at, "" if math.isnan(at) else words(at)[model]))
        return pd.DataFrame(rows, columns=["model", "verdict", "side", "odds_ratio", "becomes"])

    @cached_property
    def bounds(self) -> pd.DataFrame:
        """The ``lower`` and ``upper`` values that any outcomes of the unverified could give, under ``"disease"``.

        They assume nothing about those outcomes, but take any censoring weights as given, and ignore chance.
        They are empty for ICI, E50, E90 and the
        measures that need each case's time.
        """
        rows, result = [], self.result
        if result.setup.target == "disease":
            ends = [list(self._analyses(lambda *_, x=x: Supposed(x))) for x in (False, True)]
            for cell in (Cell(x, EVERYONE, name) for x in result.models for name in self.adjustments):
                extremes = [_Extremes(none.whole[cell], every.whole[cell]) for none, every in zip(*ends, strict=True)]
                for metric in result.metrics:
                    limits = np.mean([x.of(metric) for x in extremes], axis=0)
                    rows.append((*cell, metric.name, point_of(metric), *limits))
        return pd.DataFrame(rows, columns=[*KEYS, "lower", "upper"])


def _check(ratios: list[Any]) -> None:
    if not 0 < len(ratios) <= 100 or not all(isinstance(x, Real) and 1e-6 <= float(x) <= 1e6 for x in ratios):
        raise InputError(f"Give up to 100 positive odds ratios, such as 0.5, 1 and 2, not {listed(ratios)}.")


def _nothing_assumed(setup: Setup) -> str:
    if setup.target is None:
        return "Everyone's outcome is known here, so nothing is assumed about unverified people."
    if setup.target == "disease":
        return (
            "The odds ratio compares the unverified with verified people like them, and so needs a verification model "
            "or a disease model to say who is alike."
        )
    return (
        f"Under {Option('target', setup.target)}, the estimates as observed use only outcomes that were seen, and so "
        "assume nothing about the unverified. Only weights from a verification model do."
    )


def _first(changed: Callable[[float], bool], path: Sequence[float], halvings: int) -> float:
    """The first odds ratio along a path from 1 at which something has changed, or NaN."""
    for near, far in zip([1.0, *path], path, strict=False):
        if changed(far):
            for _ in range(halvings):
                middle = math.sqrt(near * far)
                near, far = (near, middle) if changed(middle) else (middle, far)
            return far
    return math.nan


class _Extremes:
    """A metric's range, between the masses in which ``none`` and ``every`` one of the unverified is a case.

    For any number of cases among them, a metric is most extreme if those have the highest risks, or the lowest. So it
    is enough to search over a cut in risk, on a grid that narrows twice.
    """

    def __init__(self, none: Masses, every: Masses) -> None:
        self.none, self.unknown = none, plain(every.case) - plain(none.case)
        self.cuts = np.append(np.unique(none.risk[self.unknown > 0]), np.inf)

    def _value(self, metric: Metric, above: bool, cut: int) -> float:
        none, moved = self.none, self.unknown * ((self.none.risk >= self.cuts[cut]) == above)
        with np.errstate(all="ignore"):
            return float(plain(metric(Masses(none.ranking, none.case + moved, none.control - moved, none.expected))))

    def of(self, metric: Metric) -> tuple[float, float]:
        if metric.name in UNBOUNDED:
            return math.nan, math.nan
        value, found = cache(partial(self._value, metric)), []
        kinks = np.searchsorted(self.cuts, [0.5, metric.at or 0.5]).tolist()
        for above, best in (True, min), (True, max), (False, min), (False, max):
            low, high = 0, len(self.cuts) - 1
            for points in 33, 9, 9:
                grid = sorted({*np.linspace(low, high, points).round().astype(int).tolist(), *kinks})
                known = [(value(above, x), at) for at, x in enumerate(grid) if math.isfinite(value(above, x))]
                extreme, at = best(known, default=(math.nan, 0))
                low, high = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
                found.append(extreme)
        finite = [x for x in found if math.isfinite(x)]
        return min(finite, default=math.nan), max(finite, default=math.nan)
