"""Model search by BIC, over main effects and their two-way interactions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from riskval.errors import InputError
from riskval.inputs.cohort import Cohort
from riskval.models.design import Design

Term = tuple[str, ...]


@dataclass(frozen=True)
class Stepwise:
    """A search by BIC that stands wherever a formula does, and is repeated in each resample.

    It starts from the main effects, takes the move that lowers BIC most, and stops when none does, like R's
    ``step`` with ``k = log(n)``. A category's columns move together. An interaction needs both its main
    effects, and they stay while it does. For a Cox model, n is the number of events.

    Parameters
    ----------
    model
        The main effects, such as ``"age + psa + C(stage)"``.
    direction
        ``"both"`` adds and drops terms. ``"forward"`` only adds, and ``"backward"`` only drops.
    """

    model: str
    direction: Literal["both", "forward", "backward"] = "both"

    def __post_init__(self) -> None:
        if self.direction not in ("both", "forward", "backward"):
            raise InputError(f'direction is "both", "forward" or "backward", not {self.direction!r}.')


class Fitted(Protocol):
    """What a search needs to know of a fit."""

    @property
    def deviance(self) -> float:
        """Minus twice the log likelihood."""

    @property
    def rank(self) -> int:
        """The number of coefficients that the data determine."""


@dataclass(frozen=True)
class Step:
    """One move of a search, such as ``"+ age:psa"``, and the model that it leads to."""

    move: str
    terms: tuple[Term, ...]
    columns: list[int]
    deviance: float
    bic: float


def design_of(model: str | Stepwise, *cohorts: Cohort) -> Design:
    """The design of a formula, or of all the terms that a search may choose."""
    if not isinstance(model, Stepwise):
        return Design(model, *cohorts)
    design = Design(model.model, *cohorts, interactions=model.direction != "backward")
    if any(len(term) > 2 or not all((factor,) in design.terms for factor in term) for term in design.terms):
        raise InputError(f"Give Stepwise main effects only, joined by +, not {model.model!r}.")
    return design


def search_of(model: str | Stepwise, design: Design) -> tuple[dict[Term, list[int]], str] | None:
    """The terms to choose among and the direction, or None for a plain formula."""
    return (design.terms, model.direction) if isinstance(model, Stepwise) else None


def search(
    terms: dict[Term, list[int]],
    direction: str,
    fit: Callable[[list[int]], Fitted],
    size: float,
    bounds: Callable[[list[int], list[list[int]]], Sequence[Fitted]] | None = None,
) -> list[Step]:
    """The path of a search; its last step is the chosen model.

    ``fit`` fits some columns of the design, and ``size`` is BIC's n. ``bounds`` takes the current columns and
    each candidate's, and gives a deviance that the candidate cannot get below, which spares most fits.
    """

    def columns(chosen: Sequence[Term]) -> list[int]:
        return [column for term in chosen for column in terms[term]]

    def bic(fitted: Fitted) -> float:
        return fitted.deviance + np.log(size) * fitted.rank

    def step(move: str, chosen: tuple[Term, ...]) -> Step:
        fitted = fit(columns(chosen))
        return Step(move, chosen, columns(chosen), fitted.deviance, bic(fitted))

    path = [step("", tuple(term for term in terms if len(term) == 1))]
    while moves := list(_moves(path[-1].terms, terms, direction)):
        best = path[-1]
        floors = [-np.inf] * len(moves)
        if bounds:
            floors = [bic(bound) for bound in bounds(best.columns, [columns(to) for _, to in moves])]
        for at in np.argsort(floors, kind="stable"):
            if floors[at] < best.bic and (candidate := step(*moves[at])).bic < best.bic - 1e-7:
                best = candidate
        if best is path[-1]:
            break
        path.append(best)
    return path


def _moves(
    chosen: tuple[Term, ...], terms: dict[Term, list[int]], direction: str
) -> Iterator[tuple[str, tuple[Term, ...]]]:
    for term in terms:
        if term in chosen:
            if direction != "forward" and not any(set(term) < set(other) for other in chosen):
                yield f"- {':'.join(term)}", tuple(other for other in chosen if other != term)
        elif direction != "backward" and (len(term) == 1 or all((factor,) in chosen for factor in term)):
            yield f"+ {':'.join(term)}", (*chosen, term)
