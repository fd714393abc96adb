"""What every metric is a function of: a risk and three masses per person."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from riskval.core.chain import Tails, Traced, Values, spread, take, total

T = TypeVar("T")


class _Prepared:
    """Values that never change, and so can keep what is worked out from them."""

    def own(self, prepare: Callable[..., T], *arguments: Any) -> T:
        """``prepare(self, *arguments)``, worked out the first time only."""
        prepared, key = vars(self).setdefault("_prepared", {}), (prepare, *arguments)
        if key not in prepared:
            prepared[key] = prepare(self, *arguments)
        return prepared[key]

    once = own


class Ranking(_Prepared):
    """Risks and their order. They are sorted once, however many adjustments and resamples use them."""

    def __init__(self, risk: ArrayLike) -> None:
        self.risk = np.asarray(risk, dtype=float)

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


class History(NamedTuple):
    """Each person's follow-up, for the metrics that ask when an event happened.

    Attributes
    ----------
    time, cause
        The time followed; and 0 for no event by the horizon, 1 for the event, and more for a competing event.
    weight, censoring
        w, and the censoring weight if there is one.
    marginal
        Whether the chance of staying uncensored depends on time alone.
    """

    time: np.ndarray
    cause: np.ndarray
    weight: Values
    censoring: Values | None = None
    marginal: bool = True


class Masses(_Prepared):
    """Each person's risk r, and their mass a as a case, b as a control and e towards the expected count.

    Parameters
    ----------
    risk
        The predicted risks.
    case, control
        a and b. A matrix holds a row per resample.
    expected
        e. By default a + b.
    history
        The follow-up, which only the C indices and the Cox slope need.

    Examples
    --------
    >>> from riskval.metrics import Masses, auc
    >>> float(auc(Masses([0.1, 0.4, 0.35, 0.8], case=[0, 0, 1, 1], control=[1, 3, 0, 0])))
    0.625
    """

    def __init__(
        self,
        risk: ArrayLike | Ranking,
        case: ArrayLike | Traced,
        control: ArrayLike | Traced,
        expected: ArrayLike | Traced | None = None,
        *,
        history: History | None = None,
    ) -> None:
        self.ranking = risk if isinstance(risk, Ranking) else Ranking(risk)
        self.risk, self.history = self.ranking.risk, history
        self.case, self.control = _floats(case), _floats(control)
        if expected is not None:
            self.expected = _floats(expected)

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
        tails = self.ranking.once(_at_each_risk)
        population, cases = tails(take(self.expected, self.ranking.order)), tails(self.sorted_case)
        return population / spread(take(population, -1)), cases / spread(take(cases, -1))


class Resample(Masses):
    """The people and the adjustment of ``whole``, under other counts."""

    def __init__(
        self,
        whole: Masses,
        case: Values,
        control: Values,
        expected: Values | None = None,
        *,
        history: History | None = None,
    ) -> None:
        super().__init__(whole.ranking, case, control, expected, history=history)
        self.whole = whole
        for name in ("case", "control") if expected is None else ("case", "control", "expected"):
            self._held_once(getattr(self, name), name)

    @cached_property
    def known(self) -> Values:
        """a + b."""
        return self._held_once(self.case + self.control, "known")

    def _held_once(self, ours: Values, name: str) -> Values:
        """Influence values are taken at the whole data, so they need no second copy of what ``whole`` holds."""
        theirs = vars(self.whole).get(name)
        if isinstance(ours, Traced) and theirs is not None and np.array_equal(ours.value, theirs):
            ours.value = theirs
        return ours

    def once(self, prepare: Callable[..., T], *arguments: Any) -> T:
        """What a metric prepares, it prepares from the whole data, for every resample to start from."""
        return self.whole.once(prepare, *arguments)


def _at_each_risk(ranking: Ranking) -> Tails:
    return Tails(ranking.edges[::-1], len(ranking.risk))


def _floats(x: ArrayLike | Traced) -> Values:
    return x if isinstance(x, Traced) else np.asarray(x, dtype=float)
