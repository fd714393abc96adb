"""The disease model, which imputes the outcomes of the unverified."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from riskval.adjust.practice import refuse_undetermined
from riskval.adjust.sample import Sample
from riskval.chain import Values, exp, plain, take
from riskval.inputs.formulas import covariate
from riskval.models.logistic import Logistic
from riskval.models.stepwise import Stepwise, design_of, search_of

Terms = tuple[np.ndarray, list[str]]
"""Some columns of a design, and their names."""


class Imputer:
    """ρ = P(D = 1 | x), fitted on the verified. Chen (2022), eq. 3.8.

    An imputation blurs whatever it does not know. So the model gains logit r and the selection ``terms``, and the one
    that serves the subgroups of a column ``by`` gains that column too.
    """

    def __init__(
        self, model: str | Stepwise, sample: Sample, logit_risk: np.ndarray, terms: Terms, by: Hashable
    ) -> None:
        self.cohort, design = sample.cohort, design_of(model, sample.cohort)
        self.verified = np.flatnonzero(sample.verified)
        # Risks of 0 and 1 take the logit of the nearest other risk.
        finite = logit_risk[np.isfinite(logit_risk)]
        limits = (finite.min(), finite.max()) if len(np.unique(finite)) > 1 else (-30, 30)
        columns = [design.matrix, np.clip(logit_risk, *limits), terms[0]]
        if by is not None:
            codes = covariate([self.cohort], by, categorical=True).cat.codes.to_numpy()
            columns.append(codes[:, None] == np.arange(1, codes.max() + 1))
        matrix, names = np.column_stack(columns), [*design.names, "logit(risk)", *terms[1]]
        self.model = Logistic(matrix[self.verified], names, search=search_of(model, design))
        self.rows, self.needed = self.model.rows(matrix), len(design.names) + 1

    def __call__(self, mass: Values, case: np.ndarray) -> Values:
        mass = take(mass, self.verified)
        coefficients = self.model.fit(mass, mass * take(case, self.verified))
        if plain(mass).ndim == 1:
            name = f"The disease model of the {self.cohort.name}, which always holds the risk,"
            refuse_undetermined(self.model, self.rows, self.cohort, name, self.needed)
        return 1 - 1 / (1 + exp(coefficients @ self.rows))
