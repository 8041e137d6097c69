"""A model without the sources or the criteria: the control that shows what they add to it."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from tastebridge.core import Choice, Config, Context, Dataset, Mask, Method, OneOrMore, Ratings, Side, choose
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.scoring import Extra
from tastebridge.core.workflows.tuning import Wrapper


class PlainConfig(Config):
    model: Choice[Method] = choose("auto")
    without: OneOrMore[Extra] = Field(("source", "criteria"), description="What the model is not given")
    shuffled: bool = Field(False, description="Give each shared user or item the source ratings of another, at random")


class Plain(Wrapper):
    """Trains `model.without(extra)` on data that lacks each extra. Users, items and the seed stay as they are."""

    name = "plain"
    config: PlainConfig

    @property
    def _method(self) -> Method:
        if "inner" in vars(self):
            return self.inner
        method = self.config.model.build()
        for extra in self.config.without:
            method = method.without(extra)
        return method

    @property
    def predicts_ratings(self) -> bool:
        return self._method.predicts_ratings

    @property
    def uses_sources(self) -> bool:
        return "source" not in self.config.without and self._method.uses_sources

    @property
    def uses_criteria(self) -> bool:
        return "criteria" not in self.config.without and self._method.uses_criteria

    def check(self, data: Dataset) -> None:
        self._method.check(self._reduced(data))

    def fit(self, data: Dataset, context: Context) -> None:
        method, data = self._method, self._reduced(data)
        if self.config.shuffled:
            data = _with_shuffled_sources(data, context.child("shuffle"))
        self.inner = context.fit(Choice(type(method), method.config), data)

    def fold_in(self, history: Dataset, side: Side, context: Context) -> Method:
        return self.inner.fold_in(self._reduced(history), side, context)

    def similar_to(self, item: int, n: int, allowed: Mask, context: Context) -> SparseMatrix | None:
        has_domain = item < len(allowed) or "source" not in self.config.without
        return self.inner.similar_to(item, n, allowed, context) if has_domain else None

    def _reduced(self, data: Dataset) -> Dataset:
        domains = [data.target] if "source" in self.config.without else list(data.domains)
        if "criteria" in self.config.without:
            domains = [replace(domain, criteria={}, criterion_scales={}) for domain in domains]
        return Dataset(domains[0], tuple(domains[1:]), data.shared)


def _with_shuffled_sources(data: Dataset, context: Context) -> Dataset:
    """Each source keeps its size and structure, but no longer says anything about anyone in the target."""
    new_row = np.arange(len(data.in_source), dtype=np.int32)
    new_row[data.in_source] = context.rng().permutation(new_row[data.in_source])

    def shuffled(source: Ratings) -> Ratings:
        return source.events.renumbered({data.shared: new_row}, {data.shared: len(new_row)}).ratings

    return replace(data, sources=tuple(map(shuffled, data.sources)))
