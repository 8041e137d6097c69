"""One side of `joint`'s Gibbs sampler: users' (or items') vectors in every domain, under one Gaussian prior."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tastebridge.core import Context, Floats, Ratings, Rows
from tastebridge.core.kernels import row_posteriors

# On standardised ratings. The factors' prior starts narrow, and widens only as far as the data asks.
_FACTOR_VARIANCE, _BIAS_VARIANCE, _PRIOR_ROWS = 0.025, 0.15, 20
_START_CORRELATION = 0.7
"""Between a row's vectors in two domains. Starting alike aligns the domains' factors, which sparse data is too thin to
do by itself. Tuned on validation parts of the public datasets, with real and with shuffled sources."""
_COVARIATE_RIDGE = 600
_EM_STEPS = 2
NOISE_SHAPE, _SHORT_HISTORY_SHAPE = 6, 100


def noise_shapes(counts: Rows) -> Floats:
    """The shape of the gamma prior on each user's noise precision.

    It is tight for short histories. Where most ratings are the top mark, one low rating would otherwise make its user
    look noisy and count for less, and every prediction would be too high.
    """
    return NOISE_SHAPE + _SHORT_HISTORY_SHAPE / np.maximum(counts, 1)


@dataclass(frozen=True)
class Partners:
    """The other side of one domain: its vectors, and the precision of a rating that involves each."""

    vectors: Floats
    precisions: Floats


class Chain:
    """Stacked over the domains, a row's vectors are normal with mean `covariates @ slopes` and one `covariance`.

    Rows are grouped by the domains in which they have ratings; the rest of their vectors is integrated out.
    `means` and `samples` are domains x rows x width, and `precisions` and `squares` (of errors) domains x rows.
    `slopes` is covariates x (domains * width), and `covariance` is square with that many columns.

    Covariates from attributes come after the constant, and are all zero for a row without attributes. Given their
    `attribute_variances`, such a row's prior is wider by what they would have explained. That is for fold-in: in a fit
    the wider draws would widen the covariance that all rows share.
    """

    def __init__(
        self, domains: Sequence[Ratings], covariates: Floats, width: int, attribute_variances: Sequence[float] = ()
    ) -> None:
        self.domains, self.width, self.attribute_variances = domains, width, np.array(attribute_variances)
        self.from_attributes = slice(1, 1 + len(attribute_variances))
        self.means = np.zeros((len(domains), len(covariates), width), np.float32)
        self.samples = self.means.copy()
        self.precisions = np.ones(self.means.shape[:2], np.float32)
        self.squares = np.zeros(self.means.shape[:2], np.float32)
        correlations = np.where(np.eye(len(domains)), 1, _START_CORRELATION)
        variances = np.diag([_FACTOR_VARIANCE] * (width - 1) + [_BIAS_VARIANCE])
        self.start: Floats = np.kron(correlations, variances).astype(np.float64)
        self.covariance: Floats = self.start
        self.slopes: Floats = np.zeros((covariates.shape[1], len(self.start)))
        patterns = np.sum([(ratings.counts("users") > 0) << place for place, ratings in enumerate(domains)], axis=0)
        patterns |= covariates[:, self.from_attributes].any(axis=1) << len(domains)
        self.groups: list[tuple[Rows, list[int], Floats]] = []
        for pattern in np.unique(patterns):
            rows = np.flatnonzero(patterns == pattern)
            present = [domain for domain in range(len(domains)) if pattern >> domain & 1]
            self.groups.append((rows, present, covariates[rows]))

    def columns(self, domains: Sequence[int]) -> Rows:
        return np.arange(len(self.start)).reshape(-1, self.width)[list(domains)].reshape(-1)

    def _covariance_given(self, covariates: Floats) -> Floats:
        """Of a group's vectors around their prior means."""
        if covariates[0, self.from_attributes].any():
            return self.covariance
        slopes = self.slopes[self.from_attributes]
        widened: Floats = self.covariance + (slopes.T * self.attribute_variances) @ slopes
        return widened

    def update(
        self, partners: Sequence[Partners], context: Context, generator: np.random.Generator | None = None
    ) -> None:
        """Draw each domain's vectors given everything else. Without a generator, move to their means."""
        for rows, present, covariates in self.groups:
            columns, covariance = self.columns(present), self._covariance_given(covariates)
            precision = np.linalg.inv(covariance[np.ix_(columns, columns)])
            expected = np.hsplit(covariates @ self.slopes.astype(np.float32), len(self.domains))
            blocks = {domain: slice(at * self.width, (at + 1) * self.width) for at, domain in enumerate(present)}
            for domain, block in blocks.items():
                # The prior mean of this domain's vectors, given the row's vectors in its other domains.
                conditional = expected[domain]
                for given in (each for each in present if each != domain):
                    coupling = np.linalg.solve(precision[block, block], precision[block, blocks[given]])
                    residuals = self.samples[given].take(rows, axis=0) - expected[given]
                    conditional = conditional - residuals @ coupling.T.astype(np.float32)
                found = row_posteriors(
                    self.domains[domain].sparse(self.domains[domain].rated),
                    partners[domain].vectors,
                    conditional,
                    precision[block, block],
                    context,
                    rows=rows,
                    row_weights=self.precisions[domain].take(rows),
                    column_weights=partners[domain].precisions,
                    draws=generator.standard_normal(conditional.shape, np.float32) if generator else None,
                )
                _put_rows(self.samples[domain], rows, found.samples)
                _put_rows(self.means[domain], rows, found.means)
                self.squares[domain, rows] = found.squares
            for domain in (each for each in range(len(self.domains)) if each not in present):
                regression = (precision @ covariance[np.ix_(columns, self.columns([domain]))]).astype(np.float32)
                for given, block in blocks.items():
                    expected[domain] += (self.means[given].take(rows, axis=0) - expected[given]) @ regression[block]
                _put_rows(self.means[domain], rows, expected[domain])

    def fit_slopes_to_means(self) -> None:
        """Regress each domain's `means` on the covariates of the rows that it has, and so fill in the last domain's."""
        for domain in range(len(self.domains)):
            groups = [(covariates, self.means[domain, rows]) for rows, has, covariates in self.groups if domain in has]
            gram = sum((inputs.T @ inputs for inputs, _ in groups), self._penalty)
            self.slopes[:, self.columns([domain])] = np.linalg.solve(gram, sum(x.T @ y for x, y in groups))
        last = self.columns([len(self.domains) - 1])
        for rows, present, covariates in self.groups:
            if len(self.domains) - 1 not in present:
                columns, expected = self.columns(present), covariates @ self.slopes
                residuals = np.hstack([expected[:, :0], *self.means[present][:, rows]]) - expected[:, columns]
                regression = np.linalg.solve(
                    self.covariance[np.ix_(columns, columns)], self.covariance[np.ix_(columns, last)]
                )
                self.means[-1, rows] = expected[:, last] + residuals @ regression

    @property
    def _penalty(self) -> Floats:
        return np.diag([1.0] + [_COVARIATE_RIDGE] * (len(self.slopes) - 1))

    def draw_precisions(self, generator: np.random.Generator) -> None:
        for domain, ratings in enumerate(self.domains):
            shapes = noise_shapes(counts := ratings.counts("users"))
            rates = shapes + self.squares[domain] / 2
            self.precisions[domain] = generator.standard_gamma(shapes + counts / 2) / rates

    def learn_prior(self) -> None:
        """EM on the samples' scatter matrices, which fills in the domains that a group lacks."""
        scatters, covariate_count = [], len(self.slopes)
        for rows, present, covariates in self.groups:
            if present:
                joined = np.hstack([covariates, *(self.samples[domain].take(rows, axis=0) for domain in present)])
                scatters.append((len(rows), self.columns(present), joined.T @ joined))
        for _ in range(_EM_STEPS if len(self.domains) > 1 else 1):
            total = np.zeros((covariate_count + len(self.start),) * 2)
            for count, columns, scatter in scatters:
                regression = np.linalg.solve(self.covariance[np.ix_(columns, columns)], self.covariance[columns])
                imputation = np.zeros((len(scatter), len(total)))
                imputation[:covariate_count] = np.hstack(
                    [np.eye(covariate_count), self.slopes - self.slopes[:, columns] @ regression]
                )
                imputation[covariate_count:, covariate_count:] = regression
                total += imputation.T @ scatter @ imputation
                unexplained = self.covariance - self.covariance[:, columns] @ regression
                total[covariate_count:, covariate_count:] += count * unexplained
            crossed = total[:covariate_count, covariate_count:]
            self.slopes = np.linalg.solve(total[:covariate_count, :covariate_count] + self._penalty, crossed)
            residual_scatter = (
                total[covariate_count:, covariate_count:] - crossed.T @ self.slopes + _PRIOR_ROWS * self.start
            )
            self.covariance = (residual_scatter + residual_scatter.T) / 2 / (total[0, 0] + _PRIOR_ROWS)


def _put_rows(matrix: Floats, rows: Rows, values: Floats) -> None:
    """`matrix[rows] = values`, with each row as one element, which numpy copies several times faster."""
    whole_row = np.dtype((np.void, matrix.strides[0]))
    matrix.view(whole_row)[rows, 0] = np.ascontiguousarray(values).view(whole_row)[:, 0]
