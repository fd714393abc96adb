"""Risk equations: all that a model needs to predict, without the rows that it was fitted to."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from riskval.core.errors import InputError, Option, listed
from riskval.core.masses import Ranking
from riskval.core.times import TOLERANCE
from riskval.data.codes import times
from riskval.data.cohort import Cohort
from riskval.models import stored
from riskval.models.incidence import horizons
from riskval.models.predictor import Predictor, finite
from riskval.solvers.newton import probabilities


class Equation:
    """A model that predicts, prints itself and can be saved."""

    predictor: Predictor
    only_reads = True  # so it needs no copy of a frame to predict from

    def predict_risk(self, frame: pd.DataFrame, horizon: Any = None) -> np.ndarray:
        """One risk per row."""
        raise NotImplementedError

    @property
    def equation(self) -> "Equation":
        """Itself. A fitted or an updated model has one too."""
        return self

    @property
    def variables(self) -> list[str]:
        """The columns that it reads."""
        return self.predictor.design.formula.variables

    @property
    def risk_factors(self) -> Predictor | None:
        """The predictor that holds the model's own terms."""
        return self.predictor

    def fields(self) -> dict[str, Any]:
        """What the model file holds."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the model file, which :func:`riskval.load_model` reads."""
        return stored.write(path, self.fields())


class Published(Equation):
    """A logistic or a Cox model, from the numbers that a paper prints. Print it to check them.

    Parameters
    ----------
    coefficients
        The log odds ratio or log hazard ratio of each term, as in a formula: ``"age"``, ``"log2(psa)"``,
        ``"I(grade == 3)"``, ``"age:psa"``. ``"rcs(age, c(45, 60, 75))"`` takes a list, as R's rms prints it.
    intercept
        Makes it a logistic model: logit risk = intercept + x'β.
    baseline_survival
        Makes it a Cox model: risk = 1 − S₀ ^ exp(x'β). It gives S₀ by horizon, as in ``{5: 0.804}``.
        With neither, x'β is a prognostic index, and gets only the measures that need no risks.
    centre
        What the paper takes from x'β: a number, or the value that each term is centred at, as in ``{"age": 62}``.
    horizon
        The time that a logistic model's risks refer to, if there is one. Any other is then refused.

    Examples
    --------
    >>> import pandas as pd, riskval
    >>> model = riskval.Published({"age": 0.03, "log2(psa)": 0.7}, intercept=-4.1)
    >>> model.predict_risk(pd.DataFrame({"age": [60, 70], "psa": [2, 8]})).round(3)
    array([0.168, 0.525])
    """

    def __init__(
        self,
        coefficients: Mapping[str, Any] | Predictor,
        intercept: float | None = None,
        baseline_survival: Mapping[float, float] | None = None,
        centre: float | Mapping[str, float] = 0.0,
        horizon: float | None = None,
    ) -> None:
        if horizon is not None and intercept is None:
            raise InputError("Only a logistic model takes horizon=. A Cox model's is in its baseline survival.")
        self.horizon = None if horizon is None else finite(horizon, "The horizon")
        self.predictor = (
            coefficients if isinstance(coefficients, Predictor) else Predictor.printed(coefficients, centre)
        )
        if intercept is not None and baseline_survival is not None:
            raise InputError("A logistic model has an intercept, and a Cox model a baseline survival. Give only one.")
        self.intercept = None if intercept is None else finite(intercept, "The intercept")
        self.baseline_survival = {} if baseline_survival is None else _survival(baseline_survival)

    @property
    def is_index(self) -> bool:
        """Whether it ranks people, but gives no risks."""
        return self.intercept is None and not self.baseline_survival

    def index(self, frame: pd.DataFrame) -> np.ndarray:
        """Each row's x'β, less the centre."""
        return self.predictor(Cohort(frame))

    def predict_risk(self, frame: pd.DataFrame, horizon: Any = None) -> np.ndarray:
        """One risk per row. A Cox model takes a ``horizon`` of its baseline survival, and needs none if it has one."""
        _refuse_other_horizons(horizon, self.horizon)
        if self.is_index:
            raise InputError("A prognostic index gives no risks without an intercept or a baseline survival.")
        if self.intercept is not None:
            return probabilities(self.intercept + self.index(frame))[0]
        known = self.baseline_survival
        if (horizon := next(iter(known)) if horizon is None and len(known) == 1 else horizon) not in known:
            raise InputError(
                f"The model has a baseline survival at {', '.join(f'{x:g}' for x in known)}, and the horizon is "
                f"{horizon}. Choose one of those, and give the times in the same unit."
            )
        return -np.expm1(np.log(known[horizon]) * np.exp(np.minimum(self.index(frame), 300)))

    def fields(self) -> dict[str, Any]:
        own: dict[str, Any] = {"kind": "index"}
        if self.intercept is not None:
            own = {"kind": "logistic", "intercept": self.intercept} | (
                {"horizon": self.horizon} if self.horizon else {}
            )
        elif survival := self.baseline_survival:
            own = {"kind": "cox", "baseline_survival": [{"time": t, "survival": s} for t, s in survival.items()]}
        return own | stored.predictor_fields(self.predictor)

    def __repr__(self) -> str:
        if self.intercept is not None:
            return "\n".join(self.predictor.lines(f"logit(risk{_by(self.horizon)})", self.intercept))
        risks = [f"risk by {t:g} = 1 − {s:.5g} ^ exp(index)" for t, s in self.baseline_survival.items()]
        return "\n".join([*risks, *self.predictor.lines("index")])


@dataclass(frozen=True, eq=False, repr=False)
class Hazards(Equation):
    """A Cox model with its whole baseline: the ``jumps`` of the hazard at its event ``times``, where x'β is the centre.

    ``span`` is the first entry and the last exit that the fit saw.
    """

    predictor: Predictor
    times: np.ndarray
    jumps: np.ndarray
    span: tuple[float, float]
    entry: str | None = None
    competing: list["Hazards"] = field(default_factory=list)

    @property
    def variables(self) -> list[str]:
        others = [name for cause in self.competing for name in cause.variables]
        return [*super().variables, *others, *([] if self.entry is None else [self.entry])]

    def predict_risk(self, frame: pd.DataFrame, horizon: Any = None, extrapolate: bool = False) -> np.ndarray:
        """As ``CoxModel.predict_risk``."""
        if horizon is None:
            raise InputError(f"This model predicts by a horizon. Give {Option('horizon')}, and the follow-up times.")
        cohort = Cohort(frame)
        length = horizons(cohort, horizon)
        start = np.zeros(len(cohort)) if self.entry is None else times(cohort, self.entry)
        # Entry plus horizon can miss an event's age in the last bit.
        rounding = TOLERANCE * np.maximum(1.0, start + length)
        if not extrapolate:
            self._refuse_outside(cohort, start, length, rounding)
        # Without delayed entry, an event at time 0 is inside every window.
        start, stop = start + (-1 if self.entry is None else rounding), start + length + rounding
        stop = np.where(length > 0, stop, start)

        causes = [self, *self.competing]
        relative = np.exp(np.minimum([cause.predictor(cohort) for cause in causes], 300))
        if not self.competing:
            baseline = np.concatenate([[0.0], self.jumps.cumsum()])
            before, after = (baseline[np.searchsorted(self.times, x, side="right")] for x in (start, stop))
            return 0.0 - np.expm1((before - after) * relative[0])
        jumps = pd.concat([pd.Series(cause.jumps, cause.times) for cause in causes], axis=1).sort_index()
        from riskval.solvers.product_limit import product_limit  # only competing events pay for the compiler's import

        window = (np.searchsorted(jumps.index.to_numpy(), x, side="right") for x in (start, stop))
        return product_limit(jumps.fillna(0).to_numpy(), relative.T, *window)

    def _refuse_outside(self, cohort: Cohort, start: np.ndarray, length: np.ndarray, rounding: np.ndarray) -> None:
        inside = (start + length).clip(*self.span) - start.clip(*self.span)
        outside = inside < (1 if self.entry is None else 0.9) * length - rounding
        seen = f"{self.span[0]:.4g} to {self.span[1]:.4g}"
        remedy = f"pass {Option('extrapolate', True)}, which counts no hazard outside that range."
        if self.entry is not None:
            cause = f"starts a risk window that lies more than a tenth outside the ages of the fit, {seen},"
            cohort.refuse(outside, self.entry, cause, f"Leave those rows out, shorten the horizon, or {remedy}")
        elif outside.any():
            raise InputError(
                f"A horizon of {length.max():g} lies beyond the follow-up that the fit "
                f"saw, {seen}. Shorten it, or {remedy}"
            )

    def fields(self) -> dict[str, Any]:
        own = {"kind": "hazards", "span": self.span, "times": self.times, "jumps": self.jumps}
        own |= {} if self.entry is None else {"entry": self.entry}
        return own | {"competing": [x.fields() for x in self.competing]} | stored.predictor_fields(self.predictor)

    def __repr__(self) -> str:
        lines = [f"hazard = baseline × exp(index), with a baseline of {len(self.times):,} steps"]
        return "\n\nCompeting event: ".join(
            ["\n".join(lines + self.predictor.lines("index")), *map(repr, self.competing)]
        )


@dataclass(frozen=True, eq=False, repr=False)
class Recalibrated(Equation):
    """logit risk = intercept + slope × logit(old risk) + x'δ, at one ``horizon``.

    The old risk comes from the ``base``: an equation, or the name of a column.
    """

    base: Equation | str
    intercept: float
    slope: float
    predictor: Predictor
    horizon: float | None = None

    @property
    def variables(self) -> list[str]:
        return [*super().variables, *([self.base] if isinstance(self.base, str) else self.base.variables)]

    @property
    def risk_factors(self) -> Predictor | None:
        return None if isinstance(self.base, str) else self.base.risk_factors

    def predict_risk(self, frame: pd.DataFrame, horizon: Any = None) -> np.ndarray:
        """One risk per row. An old risk of exactly 0 or 1 stays as it is."""
        _refuse_other_horizons(horizon, self.horizon)
        cohort = Cohort(frame)
        old = (
            cohort.probabilities(self.base)
            if isinstance(self.base, str)
            else self.base.predict_risk(frame, self.horizon)
        )
        finite_logit = np.isfinite(logit := Ranking(old).logit)
        linear = self.intercept + self.slope * np.where(finite_logit, logit, 0) + self.predictor(cohort)
        return np.where(finite_logit, probabilities(linear)[0], old)

    def fields(self) -> dict[str, Any]:
        own = {"kind": "recalibrated", "intercept": self.intercept, "slope": self.slope}
        own |= {} if self.horizon is None else {"horizon": self.horizon}
        base = self.base if isinstance(self.base, str) else self.base.fields()
        return own | {"base": base} | stored.predictor_fields(self.predictor)

    def __repr__(self) -> str:
        old = self.base if isinstance(self.base, str) else "old risk"
        terms = {f"logit({old})": self.slope} | self.predictor.coefficients
        lines = Predictor(self.predictor.design, terms).lines(f"logit(new risk{_by(self.horizon)})", self.intercept)
        return "\n".join(lines if isinstance(self.base, str) else [*lines, "The old risk is from:", repr(self.base)])


def equation_of(source: Any) -> Equation | str | None:
    """What can be written down of a source of risks: its equation, the name of its column, or nothing."""
    equation = None if isinstance(source, pd.Series) else getattr(source, "equation", None)
    return source if isinstance(source, str) else equation if isinstance(equation, Equation) else None


def _by(horizon: float | None) -> str:
    return "" if horizon is None else f" by {horizon:g}"


def _refuse_other_horizons(horizon: Any, own: float | None) -> None:
    if np.ndim(horizon):
        raise InputError("Truncation needs a model that predicts at any time, or a column of truncated risks.")
    if own is not None and horizon is not None and horizon != own:
        raise InputError(f"The model gives risks by a horizon of {own:g}, and not by {horizon}.")


def _survival(given: Any) -> dict[float, float]:
    if not isinstance(given, Mapping) or not given:
        raise InputError(f"Give the baseline survival by horizon, such as {{5: 0.804}}, not {given!r}.")
    found = dict(sorted((finite(t, "A horizon"), finite(s, "A baseline survival")) for t, s in given.items()))
    chances = list(found.values())
    if min(found) <= 0 or not all(0 < s < 1 for s in chances) or chances != sorted(chances, reverse=True):
        raise InputError(
            f"A baseline survival lies between 0 and 1, and falls as the horizon grows: check {listed(chances)}."
        )
    return found
