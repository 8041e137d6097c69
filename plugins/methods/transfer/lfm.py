"""A global vector, and a transfer matrix for each domain."""

from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import Field

from tastebridge.core import Context, Dataset, Floats, LatentModel, Mask, Rows
from tastebridge.plugins.methods.transfer.base import PriorTransfer, PriorTransferConfig

_EM_STEPS = 60


class LfmConfig(PriorTransferConfig):
    rounds: int = Field(2, ge=0, le=100, description="How often each domain is trained again, near the global vectors")


class Lfm(PriorTransfer):
    """The localised factor model (Agarwal, Chen and Long, KDD 2011).

    A shared user's or item's standardised vector in domain d is matrix_d @ global vector + noise, and the global vector
    is standard normal. The two levels are fitted in turn: the matrices by factor analysis, then each domain near the
    vectors that they predict. `matrices` is (domains * width) x width, where width counts the bias.
    """

    name = "lfm"
    config: LfmConfig

    def fit(self, data: Dataset, context: Context) -> None:
        side, domains = data.shared, data.domains
        contexts = [context.child(label) for label in ("target", "source", *range(2, len(domains)))]
        present = np.column_stack([domain.counts(side) > 0 for domain in domains])
        models = [own.fit(self.config.latent_model, domain) for domain, own in zip(domains, contexts, strict=True)]
        self.units = np.concatenate([self.units_of(domain, models[0].factors.users.shape[1]) for domain in domains])
        for remaining in range(self.config.rounds, -1, -1):
            vectors = [model.factors.vectors(side) for model in models]
            self._fit_matrices(vectors, present)
            priors = self._expected(vectors, present)
            if remaining:
                models = [
                    self.fit_near(domain, side, prior, data.in_source | data.in_target, own)
                    for domain, prior, own in zip(domains, priors, contexts, strict=True)
                ]
        self.target, self.sources = models[0], list[LatentModel](models[1:])
        cold = data.in_source & ~data.in_target
        self.factors = self.target.factors.with_vectors(side, np.where(cold[:, None], priors[0], vectors[0]))
        self.target.factors = self.factors

    def priors(self, history: Dataset, context: Context) -> Floats:
        side = history.shared
        vectors = [
            model.fold_in(rows, side, context) for model, rows in zip(self.sources, history.sources, strict=True)
        ]
        present = [np.zeros_like(history.in_source), *(rows.counts(side) > 0 for rows in history.sources)]
        return self._expected([np.zeros_like(vectors[0]), *vectors], np.column_stack(present))[0]

    def _fit_matrices(self, vectors: Sequence[Floats], present: Mask) -> None:
        """Factor analysis by EM, of rows in which whole domains are missing."""
        self.means = np.array([np.average(own, 0, present[:, domain]) for domain, own in enumerate(vectors)], float)
        centred, (domain_count, width) = self._standard(vectors), self.means.shape
        centred *= np.repeat(present, width, axis=1)
        groups = [(columns, len(rows), centred[rows].T @ centred[rows]) for rows, columns in _patterns(present, width)]
        totals, counts = sum(scatter for *_, scatter in groups), np.repeat(present.sum(axis=0), width)
        variances = (np.diag(totals) / counts).reshape(domain_count, width).mean(axis=1) + 1e-9
        eigenvalues, eigenvectors = np.linalg.eigh(totals / np.sqrt(np.outer(counts, counts)))
        self.matrices = eigenvectors[:, -width:] * np.sqrt(np.maximum(eigenvalues[-width:], 0))
        # Fixed, not learnt: with a global vector as long as a domain's, EM would take it to zero and fit the noise.
        self.noise = np.repeat(variances, width)
        for _ in range(_EM_STEPS):
            cross_moments, second_moments = np.zeros_like(self.matrices), np.zeros((domain_count, width, width))
            for columns, size, scatter in groups:
                projection, covariance = self._posterior(columns)
                cross_moments += scatter @ projection.T
                second_moments[columns[::width]] += size * covariance + projection @ scatter @ projection.T
            by_domain = cross_moments.reshape(domain_count, width, width)
            self.matrices = (by_domain @ np.linalg.inv(second_moments)).reshape(-1, width)

    def _standard(self, vectors: Sequence[Floats]) -> Floats:
        """The domains' vectors side by side, centred, and free of their rating scales."""
        standard: Floats = (np.hstack(vectors) - self.means.ravel()) / self.units
        return standard

    def _posterior(self, columns: Mask) -> tuple[Floats, Floats]:
        """The matrix that turns these columns of a row into its global vector, and that vector's covariance."""
        weighted = self.matrices.T * (columns / self.noise)
        covariance = np.linalg.inv(np.eye(len(weighted)) + weighted @ self.matrices)
        return covariance @ weighted, covariance

    def _expected(self, vectors: Sequence[Floats], present: Mask) -> list[Floats]:
        """For each domain, the global vectors times its matrix."""
        expected = self._standard(vectors)
        for rows, columns in _patterns(present, self.means.shape[1]):
            expected[rows] = expected[rows] @ self._posterior(columns)[0].T @ self.matrices.T
        return np.hsplit(expected * self.units + self.means.ravel(), len(vectors))


def _patterns(present: Mask, width: int) -> Iterator[tuple[Rows, Mask]]:
    """The rows that are in the same domains, and those domains' columns."""
    patterns, which = np.unique(present, axis=0, return_inverse=True)
    for number, pattern in enumerate(patterns):
        yield np.flatnonzero(which.ravel() == number), np.repeat(pattern, width)
