"""What every metric is a function of: a risk and three masses per person."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from riskval.chain import Tails, Traced, Values, spread, take, total

T = TypeVar("T")


class Ranking:
    """Risks and their order. They are sorted once, however many adjustments and resamples use them."""

    def __init__(self, risk: ArrayLike) -> None:
        self.risk = np.asarray(risk, dtype=float)
        self.designs: dict[Hashable, Any] = {}

    @cached_property
    def order(self) -> np.ndarray | None:
        """The rows from lowest to highest risk, or None if they come in that order."""
        return None if (self.risk[1:] >= self.risk[:-1]).all() else np.argsort(self.risk)

    @cached_property
    def sorted(self) -> np.ndarray:
        """The risks from lowest to highest."""
        return take(self.risk, self.order)

    @cached_property
    def edges(self) -> np.ndarray:
        """Where each run of tied risks starts among the sorted ones, and then their number.

        Risks that agree to twelve digits tie: a matrix product can give two identical people different last bits.
        """
        risk = self.sorted
        apart = np.diff(risk) > 1e-12 * np.abs(np.minimum(risk[1:], 1 - risk[:-1]))
        return np.flatnonzero(np.concatenate([[True], apart, [True]]))

    @cached_property
    def logit(self) -> np.ndarray:
        """log(r / (1 − r)), which is infinite for risks of 0 and 1."""
        with np.errstate(divide="ignore"):
            return np.log(self.risk / (1 - self.risk))


class Masses:
    """Each person's risk r, and their mass a as a case, b as a control and e towards the expected count.

    Parameters
    ----------
    risk
        The predicted risks.
    case, control
        a and b. A matrix holds a row per resample.
    expected
        e. By default a + b.
    memo
        Where metrics keep what they learn from the whole data, to use again in its resamples.

    Examples
    --------
    >>> from riskval.metrics import Masses, auc
    >>> float(auc(Masses([0.1, 0.4, 0.35, 0.8], case=[0, 0, 1, 1], control=[1, 3, 0, 0])))
    0.625
    """

    def __init__(
        self,
        risk: ArrayLike | Ranking,
        case: Values,
        control: Values,
        expected: Values = None,
        memo: dict[Hashable, Any] | None = None,
    ) -> None:
        self.ranking = risk if isinstance(risk, Ranking) else Ranking(risk)
        self.risk = self.ranking.risk
        self.case, self.control = _floats(case), _floats(control)
        if expected is not None:
            self.expected = _floats(expected)
        self.memo = {} if memo is None else memo

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """What ``make`` gave the first time, which is for the whole data."""
        if key not in self.memo:
            self.memo[key] = make()
        return self.memo[key]

    @cached_property
    def known(self) -> Values:
        """a + b."""
        return self.case + self.control

    @cached_property
    def expected(self) -> Values:
        """e."""
        return self.known

    @cached_property
    def cases(self) -> Values:
        """Σa."""
        return total(self.case)

    @cached_property
    def controls(self) -> Values:
        """Σb."""
        return total(self.control)

    @cached_property
    def sorted_case(self) -> Values:
        """a, from lowest to highest risk."""
        return take(self.case, self.ranking.order)

    @cached_property
    def sorted_control(self) -> Values:
        """b, from lowest to highest risk."""
        return take(self.control, self.ranking.order)

    @cached_property
    def concentration(self) -> tuple[Values, Values]:
        """The shares of e and of a at or above each distinct risk, from the top. Both rise from 0 to 1."""
        tails = self.once("concentration", lambda: Tails(self.ranking.edges[::-1], len(self.risk)))
        population, cases = tails(take(self.expected, self.ranking.order)), tails(self.sorted_case)
        return population / spread(take(population, -1)), cases / spread(take(cases, -1))


def _floats(x: Values) -> Values:
    return x if isinstance(x, Traced) else np.asarray(x, dtype=float)
