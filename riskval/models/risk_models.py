"""Risk models from a data frame and a formula: logistic and Cox (Chen 2022, section 1.1)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from riskval.core.errors import InputError, Option
from riskval.core.notes import Coefficients
from riskval.core.times import merge_ties
from riskval.data.codes import times
from riskval.data.cohort import Cohort
from riskval.data.design import Design, Model
from riskval.data.outcomes import causes
from riskval.models.equations import Hazards, Published
from riskval.models.origin import Origin
from riskval.models.predictor import Predictor
from riskval.models.regression import Regression, check_terms
from riskval.solvers.cox import Cox, CoxFit
from riskval.solvers.logistic import Centred, Logistic
from riskval.solvers.search import Move


@dataclass(frozen=True, repr=False, eq=False)
class LogisticModel(Regression):
    """logit P(D = 1 | x) = β₀ + x'β (Chen 2022, eq. 1.1), as fitted by :func:`fit_logistic`."""

    @property
    def odds_ratios(self) -> pd.DataFrame:
        """The ``table`` without the intercept."""
        return self.table.iloc[1:].copy()

    def predict_risk(self, frame: pd.DataFrame) -> np.ndarray:
        """One risk per row."""
        return self.equation.predict_risk(frame)

    @property
    def equation(self) -> Published:
        """All that it needs to predict."""
        coefficients = self._coefficients()
        intercept = coefficients.pop("Intercept")
        return Published(Predictor(self._design, coefficients, fitted=True), intercept)

    def __repr__(self) -> str:
        return self._describe("Logistic model")


@dataclass(frozen=True, repr=False, eq=False)
class CoxModel(Regression):
    """h(t | x) = h₀(t) exp(x'β) (Chen 2022, eq. 1.2), as fitted by :func:`fit_cox`.

    Attributes
    ----------
    span
        The first entry and the last exit that the fit saw.
    competing
        The cause-specific model of each competing event, by its value in the outcome column.
    """

    _fit: CoxFit
    entry: str | None
    ties: str
    span: tuple[float, float]
    competing: dict[Any, CoxModel] = field(default_factory=dict)

    @property
    def hazard_ratios(self) -> pd.DataFrame:
        """The ``table``, by its usual name."""
        return self.table.copy()

    @property
    def baseline_hazard(self) -> pd.DataFrame:
        """At each event time, the ``hazard`` and the ``cumulative_hazard`` for x = 0.

        It is Breslow's estimate, or Efron's after a fit with his ties, as from R's ``basehaz``.
        """
        hazard = self._fit.jumps * np.exp(-self._fit.offset)
        columns = {"hazard": hazard, "cumulative_hazard": hazard.cumsum()}
        return pd.DataFrame(columns, index=pd.Index(self._fit.times, name="time"))

    def predict_risk(self, frame: pd.DataFrame, horizon: ArrayLike | str = 5, extrapolate: bool = False) -> np.ndarray:
        """Each row's risk of the event within ``horizon`` of its entry, a.

        It is 1 − exp(−[H₀(a + horizon) − H₀(a)] exp(x'β)). With competing events it is the absolute risk,
        Σ S(t−) dH₁(t) over that window, where S is the product limit of all the causes' hazards.

        Parameters
        ----------
        horizon
            A number, a column's name, or one value per row, in the units of the fit's times.
        extrapolate
            Allow a horizon beyond ``span`` or, on the age scale, a window that lies more than a tenth outside it.
            The fit saw no events there, so it counts no hazard there, and those risks are too low.
        """
        return self.equation.predict_risk(frame, horizon, extrapolate)

    @property
    def equation(self) -> Hazards:
        """All that it needs to predict."""
        predictor = Predictor(self._design, self._coefficients(), self._fit.offset, fitted=True)
        competing = [model.equation for model in self.competing.values()]
        return Hazards(predictor, self._fit.times, self._fit.jumps, self.span, self.entry, competing)

    def __repr__(self) -> str:
        scale = "times" if self.entry is None else "delayed entry, ages"
        title = f"Cox model ({scale} {self.span[0]:.4g} to {self.span[1]:.4g}, {self.ties.title()}'s ties)"
        others = [model._describe(f"Competing event {value!r}") for value, model in self.competing.items()]
        return "\n\n".join([self._describe(title), *others])


def fit_logistic(data: pd.DataFrame, formula: Model, *, outcome: str, event: Any = None) -> LogisticModel:
    """Fit a logistic risk model.

    Parameters
    ----------
    formula
        A right-hand side, such as ``"log2(psa) + C(stage)"``, a ``Flexible`` one, or a ``Stepwise`` search.
    outcome, event
        The outcome column, and the value that is the event (1, True or "yes" if not given).
    """
    cohort = Cohort(data)
    case = causes(cohort, outcome, event).astype(float)
    if case.min() == case.max():
        lacking = "controls" if case[0] else "cases"
        raise InputError(f"Column {outcome!r} has no {lacking}, and a model needs both. Check {Option('event')}.")
    design = Design(formula, cohort)
    origin = Origin(cohort, [*design.formula.variables, outcome], fit_logistic, formula, outcome=outcome, event=event)
    model = Logistic(Centred(design.release()), np.ones(len(cohort)), case, design.search)
    terms = model.summary(design.names)
    if path := model.path:
        design = Design(design.chosen(path[-1].terms), cohort)
        design.release()
        order = [terms.names.index(name) for name in ("Intercept", *design.names)]
        terms = Coefficients(["Intercept", *design.names], terms.values[order], terms.se[order], terms.ratio)
    check_terms(terms, model.solution.converged, searched=bool(path))
    return LogisticModel(design, origin, terms, path, len(cohort), int(case.sum()))


def fit_cox(
    data: pd.DataFrame,
    formula: Model,
    *,
    time: str,
    outcome: str,
    entry: str | None = None,
    event: Any = None,
    competing: Sequence[Any] = (),
    ties: str = "efron",
) -> CoxModel:
    """Fit a Cox risk model. A person is at risk at t when entry < t ≤ time, as in R's ``coxph``.

    Parameters
    ----------
    formula
        A right-hand side, such as ``"log2(psa) + C(stage)"``, a ``Flexible`` one, or a ``Stepwise`` search.
    time, entry
        The columns with the end and the start of follow-up. On the age scale these are the ages at exit and
        at entry. Without ``entry``, everyone starts at 0.
    outcome, event
        The outcome column, and the value that is the event (1, True or "yes" if not given).
    competing
        Values of the outcome that are competing events. Each gets a cause-specific model with the same
        formula, or a search of its own, and predictions become absolute risks.
    ties
        ``"efron"`` or ``"breslow"``.
    """
    cohort = Cohort(data)
    competing = [competing] if np.isscalar(competing) else list(competing)
    cause = causes(cohort, outcome, event, competing)
    stop = times(cohort, time)
    start = None if entry is None else times(cohort, entry)
    if start is not None:
        start, stop = merge_ties(start, stop)
        remedy = "With entry=, time= is the age at exit: the age at entry plus the follow-up."
        cohort.refuse(stop < start, time, f"is below {entry!r}", remedy)
        remedy = "Nobody is at risk at entry itself. Leave those rows out, or add half a day to their exit."
        cohort.refuse((stop == start) & (cause > 0), time, f"has an event at {entry!r}", remedy)
    span = (0.0 if start is None else float(start.min()), float(stop.max()))
    candidates = Design(formula, cohort)
    options = {"time": time, "outcome": outcome, "entry": entry, "event": event, "competing": competing, "ties": ties}
    origin = Origin(cohort, [*candidates.formula.variables, time, outcome, entry], fit_cox, formula, **options)

    models = []
    for number, value in enumerate([1 if event is None else event, *competing], start=1):
        if not (happened := cause == number).any():
            option = Option("event" if number == 1 else "competing")
            raise InputError(f"Column {outcome!r} has no events of the value {value!r}. Check {option}.")
        design = candidates
        path: list[Move] = []
        if design.search:
            _, path = Cox(design.matrix, stop, happened, start, ties, merged=start is not None).search(design.search)
            design = Design(design.chosen(path[-1].terms), cohort)
        fit = Cox(design.matrix, stop, happened, start, ties, merged=start is not None).fit()
        terms = fit.summary(design.names)
        check_terms(terms, fit.converged, searched=bool(path))
        counts = len(cohort), int(happened.sum())
        models.append(CoxModel(design, origin, terms, path, *counts, fit, entry, ties, span))
    return replace(models[0], competing=dict(zip(competing, models[1:], strict=True)))
