"""The BIC search for a logistic model, which rules out most candidates without fitting them."""

from typing import NamedTuple

import numpy as np

from riskval.solvers import newton
from riskval.solvers.search import Move, Search


class _Score(NamedTuple):
    deviance: float
    rank: int


class LogisticSearch:
    """One search, on a design ``x`` with a row per coefficient and the intercept first."""

    def __init__(
        self, x: np.ndarray, mass: np.ndarray, successes: np.ndarray, start: np.ndarray, search: Search
    ) -> None:
        if not mass.all():
            present = np.flatnonzero(mass)
            x, mass, successes = x.take(present, 1), mass[present], successes[present]
        self.x, self.mass, self.successes = x, mass, successes
        self.start, self.search = start, search
        free = {column + 1 for columns in search.terms.values() for column in columns}
        self.fixed = [row for row in range(1, len(x)) if row not in free]
        self.fits: dict[tuple[int, ...], tuple[np.ndarray, _Score]] = {}
        self.current: _Current | None = None
        self.largest = np.maximum(x.max(axis=1), -x.min(axis=1))
        self._design, self._holds = np.empty(x.shape), [-1] * len(x)

    def run(self) -> tuple[list[Move], np.ndarray]:
        """The path, and coefficients close to the chosen model's, with 0 for the terms left out."""
        path = self.search.run(self._fit, self.mass.sum(), self._bounds)
        return path, self.fits[tuple(path[-1].columns)][0]

    def rows(self, columns: list[int]) -> list[int]:
        """The rows of ``x`` in a model: the intercept, the chosen columns, and those that are in no term."""
        return [0, *(column + 1 for column in columns), *self.fixed]

    def design(self, rows: list[int]) -> np.ndarray:
        """``x[rows]``, until the next call. Neighbouring models share most of their rows, so few have to be copied."""
        for at, row in enumerate(rows):
            if self._holds[at] != row:
                self._design[at], self._holds[at] = self.x[row], row
        return self._design[: len(rows)]

    def _fit(self, columns: list[int]) -> _Score:
        rows = self.rows(columns)
        x, lead = self.design(rows), self.current and self.current.lead(rows)
        fitted, rank = self._follow(rows, *lead) if lead else None, len(rows)
        if fitted is None:
            # Dropping a term can throw the others far off, so only a larger model starts from the current one.
            grows = self.current and len(rows) > len(self.current.rows)
            start = self.current.coefficients if self.current and grows else self.start
            fit = newton.solve(x, self.mass, self.successes, start[rows])
            fitted, rank = fit.estimate(), fit.rank
        coefficients, score = (
            np.zeros(len(self.x)),
            _Score(newton.deviance(fitted @ x, self.mass, self.successes), rank),
        )
        coefficients[rows] = fitted
        self.fits[tuple(columns)] = coefficients, score
        return score

    def _follow(self, rows: list[int], coefficients: np.ndarray, inverse: np.ndarray) -> np.ndarray | None:
        """BFGS steps from a lead, which need no new information matrix. None if they do not settle."""
        x, step, score = self.design(rows), None, np.zeros(0)
        for _ in range(15):
            before, score = score, np.zeros(len(x))
            for some in newton.pieces(len(self.mass)):
                chance = newton.probabilities(coefficients @ x[:, some])[0]
                score += x[:, some] @ (self.successes[some] - self.mass[some] * chance)
            if step is not None:
                along = step @ (before - score)
                if not along > 0:
                    return None
                turn = np.eye(len(step)) - np.outer(step, before - score) / along
                inverse = turn @ inverse @ turn.T + np.outer(step, step) / along
            step = inverse @ score
            coefficients = coefficients + step
            # Under separation the gain is small while the steps stay large.
            if step @ score < 1e-6 and (np.abs(step) @ self.largest[rows] < 0.01 or np.abs(step @ x).max() < 0.01):
                return coefficients
        return None

    def _bounds(self, columns: list[int], candidates: list[list[int]]) -> list[_Score]:
        """For each candidate, a deviance that it cannot get below.

        Any probabilities that solve a model's score equations bound its deviance from below by their entropy
        (convex duality). One Newton step t on the linear predictor gives such probabilities, p + p(1 − p)t,
        if they stay within [0, 1]. So adding terms gains at most the score statistic over max(½, 1 − max|t|),
        and dropping terms loses at least 2s(1 − s) times the Wald statistic, where s = min(½, 1/max|t|).
        """
        coefficients, score = self.fits[tuple(columns)]
        self.current = now = _Current(self, self.rows(columns), coefficients)
        kept, gains = set(columns), np.full(len(candidates), np.inf)
        changed = [[x + 1 for x in kept.symmetric_difference(other)] for other in candidates]
        alike: dict[tuple[bool, int], list[int]] = {}
        for at, other in enumerate(candidates if now.covariance is not None else ()):
            alike.setdefault((len(other) > len(columns), len(changed[at])), []).append(at)
        for (grows, width), which in alike.items():
            rows = np.array([changed[at] for at in which], int).reshape(len(which), width)
            gains[which] = now.gains_of_adding(rows) if grows else now.gains_of_dropping(rows)
        ranks = (1 + len(other) + len(self.fixed) for other in candidates)
        return [_Score(score.deviance - gain - 0.05, rank) for gain, rank in zip(gains.tolist(), ranks, strict=True)]


class _Current:
    """The model that a search stands on, and the Newton step from it to each neighbour.

    ``covariance`` is None if its terms are collinear, or nearly so. Arrays of ``rows`` have a row for each neighbour.
    """

    def __init__(self, search: LogisticSearch, rows: list[int], coefficients: np.ndarray) -> None:
        self.search, self.rows, self.coefficients, x = search, rows, coefficients, search.design(rows)
        self.p, self.q, self.weight = np.empty((3, len(search.mass)))
        # The information of its terms with every term, each term's with itself, and the score, in one pass.
        both, self.own = np.zeros((len(rows) + 1, len(search.x))), np.zeros(len(search.x))
        size = max(65_536 // len(search.x), 256)  # so that a piece of all the terms stays in the cache
        for some in newton.pieces(len(self.p)):
            terms, mass = search.x[:, some], search.mass[some]
            self.p[some], self.q[some] = p, q = newton.probabilities(coefficients[rows] @ x[:, some])
            self.weight[some] = weight = mass * p * q
            left = np.empty((len(both), len(p)))
            left[-1] = search.successes[some] - mass * p
            np.multiply(x[:, some], weight, out=left[:-1])
            for piece in (slice(start, start + size) for start in range(0, len(p), size)):
                both += left[:, piece] @ terms[:, piece].T
                self.own += np.square(terms[:, piece]) @ weight[piece]
        self.cross, self.score = both[:-1], both[-1]
        self.covariance = _inverse(self.cross[:, rows])

    def _among(self, rows: np.ndarray) -> np.ndarray:
        """The information within each set of rows."""
        if rows.shape[1] == 1:
            return self.own[rows][..., None]
        return np.array([newton.products(self.search.x[each], self.weight) for each in rows])

    def gains_of_adding(self, rows: np.ndarray) -> np.ndarray:
        assert self.covariance is not None
        cross, own, score = np.moveaxis(self.cross[:, rows], 0, -1), self._among(rows), self.score[self.rows]
        lever = cross @ self.covariance
        left, pull = own - lever @ cross.swapaxes(1, 2), self.score[rows] - lever @ score
        scale = np.sqrt(np.maximum(own.diagonal(0, 1, 2), 1e-300))
        apart = np.linalg.eigvalsh(left / scale[:, :, None] / scale[:, None]).min(axis=1, initial=1) > 1e-8
        left[~apart] = np.eye(rows.shape[1])
        added = np.linalg.solve(left, pull[..., None])[..., 0]
        others = self.covariance @ score - np.einsum("nk,nkj->nj", added, lever)
        statistic = (added * self.score[rows]).sum(axis=1) + others @ score
        # Most terms gain so little that a rough bound on t rules them out.
        reach = (np.abs(added) * self.search.largest[rows]).sum(axis=1) + np.abs(others) @ self.search.largest[
            self.rows
        ]
        gains = np.where(apart & (reach <= 1), statistic / np.maximum(0.5, 1 - reach), np.inf)
        if len(close := np.flatnonzero(apart & (gains > np.log(self.search.mass.sum()) * rows.shape[1]))):
            far, inside = self._extent(others[close], added[close], rows[close])
            gains[close] = np.where(inside, statistic[close] / np.maximum(0.5, 1 - far), gains[close])
        return gains

    def _extent(self, others: np.ndarray, added: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each of some steps that add terms, max|t|, and whether every p + p(1 − p)t lies within [0, 1]."""
        x, far, inside = self.search.design(self.rows), np.zeros(len(rows)), np.ones(len(rows), bool)
        for some in newton.pieces(len(self.p), len(rows)):
            change = others @ x[:, some] + np.einsum("sk,skn->sn", added, self.search.x[rows, some])
            far = np.maximum(far, here := np.maximum(change.max(axis=1), -change.min(axis=1)))
            if len(wide := np.flatnonzero(here > 1)):
                low, high = (change[wide] * self.q[some]).min(axis=1), (change[wide] * self.p[some]).max(axis=1)
                inside[wide] &= (low >= -1) & (high <= 1)
        return far, inside

    def gains_of_dropping(self, rows: np.ndarray) -> np.ndarray:
        steps = np.array([self._without([self.rows.index(x) for x in each])[0] for each in rows])
        statistic = ((steps @ self.cross[:, self.rows]) * steps).sum(axis=1)
        reach = np.abs(steps) @ self.search.largest[self.rows]
        for at in np.flatnonzero(reach > 2):
            reach[at] = np.abs(steps[at] @ self.search.design(self.rows)).max()
        share = 1 / np.maximum(reach, 2)
        return -2 * share * (1 - share) * statistic

    def _without(self, places: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """The step that takes some of its coefficients to 0, and the covariance that is then left."""
        assert self.covariance is not None
        step, theirs = self.covariance @ self.score[self.rows], self.covariance[places]
        lever = np.linalg.solve(theirs[:, places], theirs).T
        return step - lever @ (self.coefficients[self.rows] + step)[places], self.covariance - lever @ theirs

    def lead(self, rows: list[int]) -> tuple[np.ndarray, np.ndarray] | None:
        """A neighbour's coefficients after the Newton step, and its covariance before. None if it is collinear."""
        if self.covariance is None:
            return None
        old = [at for at, row in enumerate(rows) if row in self.rows]
        if len(rows) < len(self.rows):
            step, covariance = self._without([at for at, row in enumerate(self.rows) if row not in rows])
            kept = [self.rows.index(row) for row in rows]
            return self.coefficients[rows] + step[kept], covariance[np.ix_(kept, kept)]
        new, information = np.delete(np.arange(len(rows)), old), np.zeros((len(rows), len(rows)))
        information[old] = self.cross[np.ix_([self.rows.index(rows[at]) for at in old], rows)]
        information[:, old] = information[old].T
        information[np.ix_(new, new)] = self._among(np.array(rows)[None, new])[0]
        inverse = _inverse(information)
        return None if inverse is None else (self.coefficients[rows] + inverse @ self.score[rows], inverse)


def _inverse(information: np.ndarray) -> np.ndarray | None:
    try:
        apart = (np.linalg.cholesky(information).diagonal() ** 2 > 1e-8 * information.diagonal()).all()
    except np.linalg.LinAlgError:
        return None
    return np.linalg.inv(information) if apart else None
