"""How many people a validation needs."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from riskval.core.errors import InputError, Option
from riskval.core.ordering import sums_in_order
from riskval.data.cohort import Cohort
from riskval.inference.planned import PlannedCohort
from riskval.settings import several
from riskval.summaries.margins import margins_of
from riskval.summaries.sample_size import Aims, Sizes
from riskval.views import sample_size as view
from riskval.views import text

MOST_CENSORED = 0.95
GROUPS = 2000


class SampleSize(Sizes):
    """The people that a validation needs. Print it for the answer in words.

    Attributes
    ----------
    n, events, criterion
        The size that meets every criterion, the events that it would see, and the criterion that decides it.
    table
        A row per ``criterion``: ``"oe"``, ``"slope"``, ``"auc"``, such as ``"net_benefit@0.1"``, and ``"verdict"``.
        ``n`` people, with about ``events`` events, meet its ``aim``, which is a full width or a chance. ``expected`` is
        that width or chance at the largest ``n``. ``riley_n`` is by the published formula, without censoring or
        weights. Weights so heavy that they forbid ``"holds"`` leave no row for the verdict.
    """

    def __repr__(self) -> str:
        return text.sections_text(view.sections(self))

    def _repr_html_(self) -> str:
        return text.sections_html(view.sections(self))


def sample_size(
    risks: ArrayLike | None = None,
    *,
    prevalence: float | None = None,
    auc: float | None = None,
    thresholds: float | Sequence[float] = (),
    oe_width: float = 0.2,
    slope_width: float = 0.2,
    auc_width: float = 0.1,
    net_benefit_width: float = 0.2,
    chance: float = 0.8,
    oe_margin: tuple[float, float] = (0.8, 1.25),
    slope_margin: tuple[float, float] = (0.8, 1.25),
    censored: float = 0.0,
    weights: ArrayLike | None = None,
    design_effect: float = 1.0,
    level: float = 0.95,
) -> SampleSize:
    """How many people are enough to validate a model, if its risks are right?

    The criteria of precision and their defaults are those of the package pmvalsampsize, which cites Riley and others
    (2021, doi:10.1002/sim.9025). Their formula for O/E treats the expected count as fixed, and so asks for more people
    than ``validate`` needs. That for the AUC ignores the shape of the risks; where it asks for too few, the size
    comes from the AUC's influence function instead. Each size is then multiplied by the factor by which censoring and
    weights raise that estimate's variance. A width is that of an average study, so about half will be a little wider.

    Parameters
    ----------
    risks
        The predicted risks of people like those who will be enrolled. No outcomes are needed.
    prevalence, auc
        In place of ``risks``: the share who have the event, by the horizon if there is one, and the AUC. The logit of
        the risk is then taken to be normal in cases and in non-cases, with one variance.
    thresholds
        The risks at which net benefit will be estimated.
    oe_width, slope_width, auc_width, net_benefit_width
        The full width of each interval. Net benefit is standardised: it is divided by the prevalence.
    chance
        The wanted chance that a right model's verdict is ``"holds"``.
    oe_margin, slope_margin
        The margins ``oe`` and ``slope`` of ``Result.verdict``.
    censored
        The share of those enrolled whose follow-up will end before both their event and the horizon. Events and
        censoring are taken to come at constant rates, with no competing event, and the analysis to use Kaplan–Meier
        weights. If people are lost mostly near the horizon, fewer are needed.
    weights
        One weight for each of ``risks``, such as sampling weights or a pilot's selection weights. They are taken as
        known. The verdict's fit uses no selection weights, so with those read its row from a call without them.
    design_effect
        A factor on every variance, for clustering or for weights that are not at hand. For weights unrelated to the
        risks, it is the number of people over their effective number.
    level
        The confidence level.

    Examples
    --------
    >>> import riskval
    >>> riskval.sample_size(prevalence=0.1, auc=0.7, thresholds=0.1).table[["criterion", "n", "events"]]
             criterion     n  events
    0               oe  3469     347
    1            slope  8714     872
    2              auc  1153     116
    3  net_benefit@0.1  1517     152
    4          verdict  5027     503
    """
    widths = {"oe": oe_width, "slope": slope_width, "auc": auc_width, "net_benefit": net_benefit_width}
    for name, width in widths.items():
        _between(f"{name}_width", width, 0, 1 if name == "auc" else 10, "the full width of an interval", 0.1)
    points = [_between("thresholds", x, 0, 1, "a risk", 0.1) for x in several(thresholds)]
    _between("chance", chance, 0, 1, "a share", 0.8)
    _between("level", level, 0.5, 1, "a confidence level", 0.95)
    if not (isinstance(censored, Real) and 0 <= censored <= MOST_CENSORED):
        raise InputError(
            f"{Option('censored')} takes a share from 0 to {MOST_CENSORED}, such as 0.2, not {censored!r}."
        )
    if not (isinstance(design_effect, Real) and 1 <= design_effect < np.inf):
        raise InputError(f"{Option('design_effect')} takes a number from 1 up, such as 1.5, not {design_effect!r}.")
    aims = Aims(widths, list(dict.fromkeys(points)), chance, margins_of(oe_margin, 0.05, slope_margin), level)

    if risks is None:
        cohort = _from_summary(prevalence, auc, weights)
    elif prevalence is None and auc is None:
        cohort = _from_risks(risks, weights)
    else:
        raise InputError("The risks imply the prevalence and the AUC. Give either the risks or those two, not both.")
    if points and max(points) > (highest := cohort.risk[cohort.weight > 0].max()):
        raise InputError(f"Nobody's risk reaches the threshold {max(points):g}. Choose one below {highest:.3g}.")
    cohort = replace(cohort, censored=censored, design_effect=design_effect)
    return SampleSize(cohort, aims, None if risks is None else np.size(risks))


def _between(name: str, value: Any, low: float, high: float, kind: str, example: float) -> float:
    if not (isinstance(value, Real) and low < float(value) < high):
        raise InputError(f"{Option(name)} takes {kind} between {low} and {high}, such as {example}, not {value!r}.")
    return float(value)


def _from_summary(prevalence: Any, auc: Any, weights: Any) -> PlannedCohort:
    if prevalence is None or auc is None:
        raise InputError(f"Give the risks of the intended cohort, or both {Option('prevalence')} and {Option('auc')}.")
    if weights is not None:
        raise InputError(
            f"{Option('weights')} needs the same people's risks. Otherwise give {Option('design_effect')}."
        )
    return PlannedCohort.binormal(
        _between("prevalence", prevalence, 0, 1, "a share", 0.1), _between("auc", auc, 0.5, 1, "an AUC", 0.75)
    )


def _from_risks(risks: Any, weights: Any) -> PlannedCohort:
    if np.ndim(risks) != 1:
        raise InputError(
            'Give one risk for each person, such as cohort["risk"] or model.predict_risk(cohort). Without risks, '
            f"give {Option('prevalence')} and {Option('auc')}."
        )
    if weights is not None and np.ndim(weights) != 1:
        raise InputError(f'Give one weight for each person, such as cohort["weight"], or {Option("design_effect")}.')
    index = risks.index if isinstance(risks, pd.Series) else pd.RangeIndex(len(risks))
    pilot = Cohort(pd.DataFrame(np.empty((len(index), 0)), index), "intended cohort")
    risk = pilot.probabilities(pilot.attach("risks", risks))
    weight = (
        np.broadcast_to(1.0, len(risk)) if weights is None else pilot.not_negative(pilot.attach("weights", weights))
    )
    if not (counted := weight > 0).any():
        raise InputError("Every weight is 0. Give some people a positive weight.")
    inside = risk[counted & (risk > 0) & (risk < 1)]
    if not (len(inside) and np.ptp(inside) > 1e-6 * inside.max()):
        raise InputError(
            "The risks must take at least two values between 0 and 1, or there is no calibration slope to estimate. "
            "Give the model's predicted risks, not the outcomes or their mean."
        )
    if weights is None and len(risk) > 2 * GROUPS:  # narrow groups of risks give the same sizes, to 1 in 1,000
        starts = pd.unique(((1 - np.cos(np.linspace(0, np.pi, GROUPS, endpoint=False))) / 2 * len(risk)).astype(int))
        sizes = np.diff(starts, append=len(risk))
        return PlannedCohort(sums_in_order(risk, starts) / sizes, sizes / len(risk), np.ones(len(sizes)))
    return PlannedCohort(risk, np.full(len(risk), 1 / len(risk)), weight / weight.mean())
