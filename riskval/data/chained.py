"""Multiple imputation of the predictors, by statsmodels' chained equations."""

import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from riskval.core.errors import InputError, joined
from riskval.core.notes import Description
from riskval.core.ordering import order_of, places
from riskval.data.codes import refuse_missing_codes
from riskval.data.cohort import Cohort
from riskval.data.covariates import stacked
from riskval.data.limits import MAX_COPIES
from riskval.data.outcomes import Outcomes
from riskval.solvers.newton import independent_columns, products

CYCLES, DONORS = 5, 10
FEWEST_KNOWN = 20
"""A column is not imputed from fewer known values."""


@dataclass(frozen=True)
class Impute:
    """Fill in missing predictors several times, by chained equations, and pool. ``missing="impute"`` is ``Impute()``.

    Each cohort is imputed by itself. Each gap gets the known value of someone alike (predictive mean matching), so
    that it is always a possible value. The equations use every variable of the analysis, and the outcome and
    follow-up, which are never filled in. They assume that values are missing at random, given all that.

    Parameters
    ----------
    copies
        How many. About as many as the percentage of incomplete rows is a common rule.
    seed
        For the draws.
    auxiliary
        Further columns that help to predict the missing values.
    """

    copies: int = 20
    seed: int = 0
    auxiliary: Sequence[Hashable] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.copies, Integral) or not 2 <= self.copies <= MAX_COPIES:
            raise InputError(f"Imputation makes 2 to {MAX_COPIES} copies, not {self.copies!r}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise InputError(f"The seed is a whole number, 0 or more, not {self.seed!r}.")
        several = pd.api.types.is_list_like(self.auxiliary)
        object.__setattr__(self, "auxiliary", tuple(self.auxiliary) if several else (self.auxiliary,))

    def describe(self, variables: Sequence[Hashable], knows: Sequence[str]) -> Description:
        """The imputation model in words."""
        methods = (
            f"We imputed missing predictors {self.copies} times in each cohort by itself, by chained equations with "
            f"predictive mean matching (statsmodels; {DONORS} donors, and up to {CYCLES} cycles). The equations used "
            f"{joined([*variables, *knows])}, and assume that values are missing at random given those."
        )
        return Description(methods=[methods], settings={"Missing values": f"{self.copies} copies, seed {self.seed}"})

    def fill(
        self, cohort: Cohort, variables: Sequence[Hashable], known: np.ndarray, centre: np.ndarray | None, stream: int
    ) -> list[Cohort]:
        """The copies of a cohort, or itself if the ``variables`` are complete.

        ``known`` has further columns, of which the first is 1 for a case. ``centre`` numbers each row's cluster.
        """
        if not any(cohort.absent(name).any() for name in variables):
            return [cohort]
        coded = {name: _Coded(cohort, name, known[:, 0]) for name in variables}
        gaps = {name: x for name, x in coded.items() if x.missing.any()}
        fixed = [*known.T, *(row for name, x in coded.items() if name not in gaps for row in x.columns())]
        if centre is not None:
            fixed += [_mean_of_the_others(x, centre) for x in (known[:, 0], *(x.score for x in gaps.values()))]
        streams = np.random.SeedSequence(self.seed, spawn_key=(stream,)).spawn(self.copies)
        fixed = _independent(fixed)
        draws = (_draw(list(gaps.values()), fixed, np.random.default_rng(x)) for x in streams)
        return [cohort.filled(dict(zip(gaps, x, strict=True))) for x in draws]


class _Coded:
    """A column as a ``score`` that equations can predict, with a row of the frame that holds each score's value.

    A number's score is its normal score, which tames skew. Categories are numbered in the order of their event rates.
    """

    def __init__(self, cohort: Cohort, name: Hashable, case: np.ndarray) -> None:
        from scipy.special import ndtri

        self.cohort, self.name, self.missing = cohort, name, cohort.absent(name)
        if self.missing.any() and (count := (~self.missing).sum()) < FEWEST_KNOWN:
            raise InputError(
                f"Column {name!r} of the {cohort.name} is known in only {count} rows, and imputation needs "
                f"{FEWEST_KNOWN}. Use a model without it."
            )
        values = stacked([known := cohort.take(~self.missing)], name)
        self.nominal, self.score = isinstance(values, pd.Categorical), np.full(len(cohort), np.nan)
        if isinstance(values, pd.Categorical):
            rates = pd.Series(case[~self.missing]).groupby(values.codes).mean().rank(method="first")
            values = rates.to_numpy()[values.codes]
        elif self.missing.any():
            refuse_missing_codes(known, name, values, "If it is a real value, impute the data yourself.")
        order = order_of(values)
        rising = values.take(order)
        starts = np.flatnonzero(np.concatenate([[True], rising[1:] != rising[:-1]]))
        ties = np.diff(starts, append=len(order))
        self.levels = rising[starts] if self.nominal else ndtri((starts + (ties + 1) / 2) / (len(order) + 1))
        self.score[np.flatnonzero(~self.missing).take(order)] = np.repeat(self.levels, ties)
        self.holders = known.rows.take(order.take(starts))

    def columns(self) -> np.ndarray:
        """As a predictor of the others, with a row per term."""
        return self.score == self.levels[1:, None] if self.nominal else self.score[None]

    def with_scores(self, scores: np.ndarray) -> ExtensionArray:
        """The frame's column, with the values of these scores in its gaps."""
        rows = np.arange(len(self.cohort.frame))
        rows[self.cohort.rows[self.missing]] = self.holders[places(self.levels, scores)]
        return self.cohort.frame[self.name].array.take(rows)


def _draw(gaps: Sequence[_Coded], fixed: Sequence[np.ndarray], random: np.random.Generator) -> list[ExtensionArray]:
    """One copy of each incomplete column.

    Matching alone treats the donors as the whole population, and so understates the uncertainty. So the complete rows
    are resampled first (the approximate Bayesian bootstrap). A column of noise breaks ties between donors.
    """
    from statsmodels.imputation.mice import MICEData

    incomplete = np.any([x.missing for x in gaps], axis=0)
    rows = np.append(np.flatnonzero(incomplete), random.choice(np.flatnonzero(~incomplete), (~incomplete).sum()))
    others = {f"x{at}": x[rows] for at, x in enumerate(fixed)} | {"noise": random.normal(size=len(rows))}
    terms = {f"y{at}": f"C(y{at})" if x.nominal else f"y{at}" for at, x in enumerate(gaps)}
    scores = {name: x.score[rows] for name, x in zip(terms, gaps, strict=True)}
    equations = MICEData(pd.DataFrame(scores | others), rng=random)
    for name in terms:
        equations.set_imputer(name, " + ".join([*(x for y, x in terms.items() if y != name), *others]), k_pmm=DONORS)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "covariance is not symmetric|The design matrix is rank")  # if collinear
        equations.update_all(CYCLES if len(gaps) > 1 else 1)
    filled = (equations.data[name].to_numpy()[: incomplete.sum()] for name in terms)
    return [x.with_scores(column[x.missing[incomplete]]) for x, column in zip(gaps, filled, strict=True)]


def of_outcomes(outcomes: Outcomes, verified: np.ndarray) -> np.ndarray:
    """What the equations know of them: each kind of event by the horizon, verification, and the follow-up.

    The follow-up enters as the Nelson–Aalen cumulative hazard, which White and Royston (2009) recommend.
    """
    columns = [*(outcomes.cause == cause for cause in range(1, max(outcomes.cause.max(), 1) + 1)), verified]
    if outcomes.time is not None:
        step = np.unique(np.minimum(outcomes.time, outcomes.horizon), return_inverse=True)[1]
        at_risk = np.bincount(step)[::-1].cumsum()[::-1]
        columns += [np.cumsum(np.bincount(step, event) / at_risk)[step] for event in columns[:-1]]
    return np.column_stack(columns).astype(float)


def _mean_of_the_others(values: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """The mean of the known values of the rest of each person's cluster, drawn a little towards everyone's."""
    known, own = ~np.isnan(values), np.nan_to_num(values - np.nanmean(values))
    return (np.bincount(centre, own)[centre] - own) / (np.bincount(centre, known)[centre] - known + 1)


def _independent(terms: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Those that vary, and that the ones before them do not determine; centred."""
    centred = np.array([x for x in terms if x.min() < x.max()], float).reshape(-1, len(terms[0]))
    centred -= centred.mean(axis=1, keepdims=True)
    return [centred[at] for at in independent_columns(products(centred, np.ones(len(terms[0]))))]
