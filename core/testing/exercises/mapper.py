"""A mapper's vectors, for rows together and alone."""

from dataclasses import replace

import numpy as np

from tastebridge.core.base.context import Context
from tastebridge.core.data.events import Ratings, Side
from tastebridge.core.scoring.factors import Factors
from tastebridge.core.scoring.rated_vectors import RatedVectors
from tastebridge.core.stages.mapper import Mapper
from tastebridge.core.testing.exercises.base import Exercise, Inputs, Observations, Output, Rule, is_close
from tastebridge.core.testing.samples import sample_datasets


class MapperExercise(Exercise):
    def cases(self, component: Mapper) -> dict[str, Inputs]:
        return _cases_with_ratings() if component.uses_ratings else _cases_of_vectors()

    def findings(self, component: Mapper, inputs: Inputs, context: Context) -> Observations:
        source, target = inputs
        shape = (target.vectors if component.uses_ratings else target).shape
        mapped = component.map(source)
        yield Output("map", mapped, shape)
        for row in (0, shape[0] - 1):
            only = np.arange(shape[0]) == row
            alone = component.map(source.take(only) if component.uses_ratings else source[only])
            yield Output("map of one row", alone, (1, shape[1]))
            yield Rule(is_close(alone, mapped[only]), "a row maps differently alone and among others")
        if component.uses_ratings:
            yield from _newcomers(component, source, shape)


def _newcomers(component: Mapper, source: RatedVectors, shape: tuple[int, ...]) -> Observations:
    """A new history need not come with times, and may be empty if none of its events is a goal."""
    bare = source.ratings.with_values(source.ratings.values)
    yield Output("map of histories without times", component.map(replace(source, ratings=bare)), shape)
    for name, kept in (("some", bare.users % 2 == 0), ("only", np.zeros(len(bare), bool))):
        yield Output(f"map with {name} empty histories", component.map(replace(source, ratings=bare.take(kept))), shape)


def _cases_of_vectors() -> dict[str, Inputs]:
    def vectors(rows: int, source_width: int, target_width: int) -> Inputs:
        generator = np.random.default_rng(0)
        source = generator.normal(size=(rows, source_width))
        target = source @ generator.normal(size=(source_width, target_width))
        return source.astype(np.float32), target.astype(np.float32)

    source, target = vectors(40, 5, 5)
    source[:, -1] = target[:, -1] = 0
    return {"a wider target": vectors(40, 5, 7), "few rows": vectors(3, 7, 5), "no biases": (source, target)}


def _cases_with_ratings() -> dict[str, Inputs]:
    def embedded(ratings: Ratings, side: Side, width: int) -> RatedVectors:
        generator = np.random.default_rng(width)
        users, items = (generator.normal(0, 0.4, (count, width)) for count in ratings.shape)
        is_rated = ratings.values is not None
        return RatedVectors.of(Factors(users, items, 3 * is_rated), ratings, side, is_rated)

    cases: dict[str, Inputs] = {}
    for label, data in sample_datasets().items():
        if data.sources:
            domains = embedded(data.sources[0], data.shared, 5), embedded(data.target, data.shared, 7)
            cases[label] = tuple(domain.take(data.in_source & data.in_target) for domain in domains)
    source, target = cases["shared users"]
    few = np.arange(len(source)) < 3
    return cases | {"few rows, and a narrower target": (target.take(few), source.take(few))}
