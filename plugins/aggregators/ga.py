"""Hwang's genetic algorithm (2010): a population of weight vectors evolves for each user."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from tastebridge.core import Context, Floats, Rows
from tastebridge.core.kernels import LANES, inline_kernel, kernel, lanes, random_bits, spans
from tastebridge.plugins.aggregators.least_squares import LeastSquares, LeastSquaresConfig
from tastebridge.plugins.aggregators.objective import LEAST_TOTAL, Objective

_EVALUATIONS_PER_JOB = 1 << 19
_PRESSURE = 0.25  # The best chromosome is (1 + 1 / _PRESSURE) times as fit as one with the mean error.


class GaConfig(LeastSquaresConfig):
    fixed_by: ClassVar = {"as_printed": {"shrinkage": 0}}

    population: int = Field(50, ge=2, le=10_000, description="Chromosomes per user")
    generations: int = Field(100, ge=1, le=10_000)
    crossover: float = Field(0.9, ge=0, le=1, description="The probability that a pair swaps genes after one point")
    mutation: float = Field(0.05, ge=0, le=1, description="The probability that a gene is drawn anew")
    as_printed: bool = Field(False, description="The steps of Hwang's paper, with nothing added")


class Ga(LeastSquares):
    """Searches for the minimum of `LeastSquares`' objective by a genetic algorithm (Hwang, 2010).

    A chromosome has a gene per criterion, and its weights are genes / sum(genes). Each generation draws parents by
    roulette, crosses them at one point, mutates single genes and keeps the best chromosome. With
    excess = error - the generation's least error, fitness is 1 / (excess + _PRESSURE * the mean excess).

    `as_printed` has only the steps that the paper names. No chromosome is seeded or kept, genes are uniform from 0 to
    1, fitness is 1 / error, and the answer is the fittest of the last generation.
    """

    name = "ga"
    config: GaConfig
    curve_axes = ("generation", "RMSE of the fittest")

    def solve(self, objective: Objective, penalty: Floats, context: Context) -> Floats:
        config, weights = self.config, np.ones(objective.shape)
        starts, grams, present = _with_penalty(objective, penalty)
        # With shrinkage, everyone's weights are the answer to beat, so they are among the first chromosomes.
        seeded = self.everyone[0] if penalty.any() else np.zeros(0)
        # The gaps between mutated genes are geometric, so one draw per mutation replaces one per gene.
        gap_unit = 1 / np.log1p(-min(max(config.mutation, 1e-12), 1 - 1e-12))

        def evolve(span: slice) -> Floats:
            curve = np.zeros(config.generations + 1)
            _evolve(starts[span.start : span.stop + 1], grams, present, seeded, config.population, config.crossover,
                    gap_unit, config.as_printed, context.seed, weights[span], curve)  # fmt: skip
            return curve

        size = max(_EVALUATIONS_PER_JOB // (config.population * config.generations), 1)
        errors = np.sum(context.map(evolve, spans(len(weights), size)), axis=0)
        self.curve: list[float] = np.sqrt(np.maximum(errors, 0) / max(objective.rows, 1)).tolist()
        normalised: Floats = weights / weights.sum(axis=1, keepdims=True)
        return normalised


def _with_penalty(objective: Objective, penalty: Floats) -> tuple[Rows, Floats, Floats]:
    """The penalty has the form of a group with every criterion present, so it joins one or becomes one."""
    starts, grams, present = objective.starts, objective.grams, objective.present
    if objective.has_blanks:
        rated = np.diff(starts) > 0
        grams, present = np.insert(grams, starts[:-1][rated], penalty, 0), np.insert(present, starts[:-1][rated], 1, 0)
        starts = starts + np.append(0, np.cumsum(rated))
    else:
        grams = grams + penalty
    return starts, grams.astype(np.float32), present.astype(np.float32)


@inline_kernel
def _uniform(bits: np.uint64, part: int) -> np.float32:
    """One of four numbers between 0 and 1 in 64 random bits."""
    sixteen_bits = np.int32(bits >> np.uint64(16 * part) & np.uint64(0xFFFF))
    return (np.float32(sixteen_bits) + np.float32(0.5)) / np.float32(1 << 16)


@inline_kernel
def _gene(fraction: np.float32, as_printed: bool) -> np.float32:
    """A sixth of our new genes are zero, since many users ignore some criterion."""
    if as_printed:
        return fraction
    return max(fraction * np.float32(1.2) - np.float32(0.2), np.float32(LEAST_TOTAL))


@inline_kernel
def _score(genes: Floats, grams: Floats, present: Floats, first: int, last: int, errors: Floats) -> None:
    """`genes` is criteria x chromosomes."""
    size, width = genes.shape
    for lane in range(0, width, LANES):
        error = lanes.splat(0)
        for group in range(first, last):
            form, total = lanes.splat(0), lanes.splat(0)
            for row in range(size):
                gene, inner = lanes.load(genes, row * width + lane), lanes.splat(0)
                for column in range(size):
                    entry = lanes.splat_from(grams, (group * size + row) * size + column)
                    inner = lanes.multiply_add(entry, lanes.load(genes, column * width + lane), inner)
                form = lanes.multiply_add(gene, inner, form)
                total = lanes.multiply_add(gene, lanes.splat_from(present, group * size + row), total)
            error = error + form / (total * total)
        lanes.store(errors, lane, error)


@inline_kernel
def _roulette(cumulative_fitness: Floats, count: int, fraction: np.float32) -> np.uint32:
    """The first chromosome whose cumulative fitness exceeds a uniform draw. Unused places hold infinity."""
    draw, passed = lanes.splat(fraction * cumulative_fitness[count - 1]), 0
    for lane in range(0, len(cumulative_fitness), LANES):
        passed += lanes.count_at_least(draw, lanes.load(cumulative_fitness, lane))
    return np.uint32(min(passed, count - 1))


@kernel
def _evolve(
    starts: Rows,
    grams: Floats,
    present: Floats,
    seeded: Floats,
    count: int,
    crossover: float,
    gap_unit: float,
    as_printed: bool,
    seed: int,
    weights: Floats,
    curve: Floats,
) -> None:
    """Every user draws the same random numbers, so a user's weights depend on their own ratings alone."""
    size, width = weights.shape[1], (count + LANES) // LANES * LANES
    genes, children = np.ones((size, width), np.float32), np.ones((size, width), np.float32)
    errors, cumulative_fitness = np.zeros(width, np.float32), np.full(width, np.inf, np.float32)
    for user in range(len(weights)):
        if starts[user] == starts[user + 1]:
            continue
        draws = size * count
        for draw in range(draws):
            genes[draw % size, draw // size] = _gene(_uniform(random_bits(seed, draw), 0), as_printed)
        for row in range(len(seeded)):
            genes[row, 0] = seeded[row] + LEAST_TOTAL
        for generation in range(len(curve)):
            _score(genes, grams, present, starts[user], starts[user + 1], errors)
            best, least, total = 0, errors[0], np.float32(0)
            for one in range(count):
                total += errors[one]
                if errors[one] < least:
                    best, least = one, errors[one]
            curve[generation] += least
            for row in range(size):
                weights[user, row] = genes[row, best]
            mean_excess = max(total / np.float32(count) - least, np.float32(1e-20))
            floor, running = np.float32(_PRESSURE) * mean_excess, np.float32(0)
            if as_printed:  # Fitness is then least / error, which the roulette treats as 1 / error.
                floor = max(least, np.float32(1e-20))
            for one in range(count):
                running += floor / (errors[one] - least + floor)
                cumulative_fitness[one] = running
            for child in range(0, count, 2):
                bits, draws = random_bits(seed, draws), draws + 1
                mother = _roulette(cumulative_fitness, count, _uniform(bits, 0))
                father = _roulette(cumulative_fitness, count, _uniform(bits, 1))
                crosses = _uniform(bits, 3) < crossover
                cut = 1 + np.int32(_uniform(bits, 2) * np.float32(size - 1)) if crosses else size
                for row in range(size):
                    children[row, child] = genes[row, mother if row < cut else father]
                    children[row, child + 1] = genes[row, father if row < cut else mother]
            place = -1
            while True:
                bits, draws = random_bits(seed, draws), draws + 1
                place += 1 + int(np.log(_uniform(bits, 0)) * gap_unit)
                if place >= size * count:
                    break
                criterion, chromosome = np.uint32(place) % np.uint32(size), np.uint32(place) // np.uint32(size)
                children[criterion, chromosome] = _gene(_uniform(bits, 1), as_printed)
            for row in range(0 if as_printed else size):
                children[row, 0] = genes[row, best]
            genes, children = children, genes
