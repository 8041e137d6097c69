"""`as_printed` against plain versions of the papers' equations, which share only the random draws with the code."""

import itertools
from collections import Counter

import numpy as np
import pytest
from helpers.matrices import low_rank, ratings_of, slopes

from tastebridge.core import Context, Ratings, TastebridgeError
from tastebridge.core.kernels import random_bits
from tastebridge.plugins.aggregators.ga import Ga
from tastebridge.plugins.latent_models.bpr import Bpr
from tastebridge.plugins.latent_models.mf import Mf
from tastebridge.plugins.latent_models.pairs import RatingPairs
from tastebridge.plugins.mappers.linear import Linear
from tastebridge.plugins.mappers.mlp import Mlp

STEP, USER_PENALTY, ITEM_PENALTY = 0.01, 0.05, 0.2
SETTINGS = {"as_printed": True, "factors": 3, "epochs": 4, "regularization": 0.05, "item_regularization": 0.2}


def stars(outlier=5):
    generator = np.random.default_rng(0)
    matrix = np.where(generator.random((20, 15)) < 0.5, generator.integers(1, 6, (20, 15)), np.nan)
    matrix[0, 0] = outlier
    return ratings_of(matrix)


def fitted(component, *inputs):
    component.fit(*inputs, Context(3))
    return component


def start_of(model, ratings):
    descent = model.start(ratings, np.zeros(len(ratings), bool), model.schedule(ratings, None), Context(3))
    return descent, *(vectors[:, :3].astype(float) for vectors in descent.vectors)


def assert_factors(model, grid, users, items):
    assert model.factors.mean == 0
    for found, wanted in (
        (model.factors.users, users[grid.users.places]),
        (model.factors.items, items[grid.items.places]),
    ):
        assert found[:, :-1] == pytest.approx(wanted, abs=2e-5)
        assert not found[:, -1].any()


def test_mf_is_equation_6_on_the_ratings_as_given():
    ratings = stars(outlier=40)  # Its error is one that the default model would clip.
    model = fitted(Mf(learning_rate=STEP, **SETTINGS), ratings)
    descent, users, items = start_of(model, ratings)
    grid = descent.grid
    rated = np.zeros(ratings.shape)
    rated[grid.users.places[ratings.users], grid.items.places[ratings.items]] = ratings.rated
    for _, (i, j, _) in itertools.product(range(4), grid.rows):
        error = rated[i, j] - users[i] @ items[j]
        users[i], items[j] = (
            users[i] + STEP * (error * items[j] - USER_PENALTY * users[i]),
            items[j] + STEP * (error * users[i] - ITEM_PENALTY * items[j]),
        )
    assert_factors(model, grid, users, items)


def test_bpr_is_equation_7(monkeypatch):
    drawn, draw, ratings, step = [], RatingPairs.draw, stars(), 0.7
    monkeypatch.setattr(RatingPairs, "draw", lambda *arguments: drawn.append(draw(*arguments)) or drawn[-1])
    model = fitted(Bpr(learning_rate=step, **SETTINGS), ratings)
    descent, users, items = start_of(model, ratings)
    assert len(drawn) == 4
    for i, j, worse in np.concatenate(drawn):
        x = users[i] @ items[j] - users[i] @ items[worse]
        slope = np.exp(-x) / (1 + np.exp(-x))
        users[i], items[j], items[worse] = (
            users[i] + step * (slope * (items[j] - items[worse]) - USER_PENALTY * users[i]),
            items[j] + step * (slope * users[i] - ITEM_PENALTY * items[j]),
            items[worse] + step * (-slope * users[i] - ITEM_PENALTY * items[worse]),
        )
    assert_factors(model, descent.grid, users, items)


def test_bpr_draws_evenly_from_the_pairs_of_equation_3():
    rated = {0: {0: 5, 1: 3, 2: 3, 3: 1, 4: 2}, 1: {1: 2, 4: 4}, 3: {2: 4}, 4: {0: 1, 1: 1}}
    rows = [(i, j, np.float32(rating).view(np.int32)) for i, own in rated.items() for j, rating in own.items()]
    pairs = RatingPairs(np.array(rows, np.int32)[::-1])
    counts = Counter(map(tuple, np.concatenate([pairs.draw(seed) for seed in range(4000)]).tolist()))
    assert set(counts) == {(i, j, k) for i, own in rated.items() for j in own for k in own if own[j] > own[k]}
    assert max(counts.values()) < 1.12 * min(counts.values())


def test_bpr_without_biases_has_none_for_new_items_either():
    ratings, _ = low_rank(100, 60, 0.3)
    model = fitted(Bpr(biases=False, factors=4), ratings)
    assert model.factors.items[:, 0].all()
    assert not model.factors.items[:, -1].any()
    assert not model.fold_in(ratings, "items", Context())[:, -1].any()


def vectors_without_biases(rows):
    source, target = np.random.default_rng(0).normal(2, 3, (2, rows, 3)).astype(np.float32)
    return source, target, *(np.pad(matrix, ((0, 0), (0, 1))) for matrix in (source, target))


def test_the_linear_map_is_equation_10():
    source, target, *padded = vectors_without_biases(30)
    source, target, padded = source / 100, target / 100, [matrix / 100 for matrix in padded]  # So the penalty tells.
    matrix = np.linalg.solve(source.T @ source + 0.01 * np.eye(3), source.T @ target)
    mapped = fitted(Linear(as_printed=True), *padded).map(padded[0])
    assert mapped[:, :-1] == pytest.approx(source @ matrix, abs=1e-6)
    assert mapped[:, -1] == pytest.approx(0, abs=1e-12)


def test_the_mlp_is_equation_11():
    source, target, *padded = vectors_without_biases(40)
    generator, glorot = Context(3).rng(), np.sqrt(6 / (3 + 6))
    first, second = (generator.uniform(-glorot, glorot, shape) for shape in ((3, 6), (6, 3)))
    layers, training = [first, np.zeros(6), second, np.zeros(3)], generator.permutation(40)

    def network(inputs):
        return np.tanh(inputs @ layers[0] + layers[1]) @ layers[2] + layers[3]

    for _ in range(3):
        for batch in np.split(generator.permutation(training), [16, 32]):

            def loss(batch=batch):
                return np.square(network(source[batch]) - target[batch]).sum() / 2

            for layer, slope in zip(layers, [slopes(loss, layer) for layer in layers], strict=True):
                layer -= 0.05 / 16 * slope
    mapped = fitted(Mlp(as_printed=True, epochs=3), *padded).map(padded[0])
    assert mapped[:, :-1] == pytest.approx(network(source), abs=1e-4)
    assert not mapped[:, -1].any()


def plain_ga(criteria, overall, seed, count, generations, crossover, mutation):
    """Hwang's steps, one at a time. Each draw gives four uniform numbers."""
    size, counter = criteria.shape[1], itertools.count()

    def draw():
        with np.errstate(over="ignore"):
            bits = int(random_bits.__wrapped__(seed, next(counter)))
        return [((bits >> 16 * part & 0xFFFF) + 0.5) / 2**16 for part in range(4)]

    def fitness(genes):
        return 1 / np.square(criteria @ genes / genes.sum() - overall).sum()  # Equation 6.

    population = np.array([[draw()[0] for _ in range(size)] for _ in range(count)])
    for _ in range(generations):
        wheel, children = np.cumsum([fitness(genes) for genes in population]), []
        for _ in range(count // 2):
            first, second, point, chance = draw()
            mother, father = population[np.searchsorted(wheel, np.array([first, second]) * wheel[-1])]
            cut = 1 + int(point * (size - 1)) if chance < crossover else size
            children += [[*mother[:cut], *father[cut:]], [*father[:cut], *mother[cut:]]]
        population, place = np.array(children), -1
        while place < population.size:  # If each gene mutates by itself, the gaps between mutations are geometric.
            gap, gene, *_ = draw()
            place += 1 + int(np.log(gap) / np.log(1 - mutation))
            population.ravel()[place : place + 1] = gene
    best = max(population, key=fitness)
    return best / best.sum()


def test_the_ga_has_only_the_papers_steps():
    generator = np.random.default_rng(0)
    criteria = generator.integers(1, 14, (36, 4)).astype(np.float32)
    values = criteria @ [0.5, 0.3, 0.2, 0] + generator.normal(0, 0.5, 36)
    overall = Ratings.from_rows(np.arange(36) // 12, np.arange(36) % 12, (3, 12), values)
    search = fitted(Ga(as_printed=True, population=10, generations=30), overall, criteria)
    for user, rows in enumerate(np.split(np.arange(36), 3)):
        wanted = plain_ga(criteria[rows], values[rows], 3, 10, 30, 0.9, 0.05)
        assert search.weights[user] == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "setting"),
    [
        (Mf, {"biases": True}),
        (Bpr, {"pairs": "both"}),
        (Linear, {"intercept": True}),
        (Mlp, {"hidden": 3}),
        (Ga, {"shrinkage": 1}),
    ],
)
def test_a_departure_beside_as_printed_is_refused_and_recorded_settings_are_not(kind, setting):
    with pytest.raises(TastebridgeError, match=f"`as_printed` fixes {next(iter(setting))}:"):
        kind(as_printed=True, **setting)
    assert kind(**kind(as_printed="true").config.model_dump()).config == kind(as_printed=True).config
    assert kind(as_printed="false").config == kind().config
    with pytest.raises(TastebridgeError, match=r"as_printed: .*boolean"):
        kind(as_printed="perhaps")
