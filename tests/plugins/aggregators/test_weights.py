import numpy as np
import pytest
from scipy.optimize import minimize

from tastebridge.core import Context, Ratings
from tastebridge.plugins.aggregators.exact import Exact
from tastebridge.plugins.aggregators.ga import Ga


def planted(users=40, each=40, noise=0.05, blanks=0.0, concentration=0.7):
    generator = np.random.default_rng(0)
    weights, owners = (
        generator.dirichlet(np.array([4, 3, 2, 1]) / 2.5 * concentration, users),
        np.repeat(np.arange(users), each),
    )
    criteria = generator.uniform(1, 5, (len(owners), 4))
    criteria[:, 1:][generator.random((len(owners), 3)) < blanks] = np.nan
    values = combined(criteria, weights[owners]) + generator.normal(0, noise, len(owners))
    return Ratings.from_rows(owners, np.arange(len(owners)) % each, (users + 1, each), values), criteria, weights


def combined(criteria, weights):
    return np.nansum(criteria * (weights + 1e-9), axis=1) / (~np.isnan(criteria) * (weights + 1e-9)).sum(axis=1)


def learnt(kind, overall, criteria, threads=2, **settings):
    aggregator = kind(**settings)
    aggregator.fit(overall, criteria.astype(np.float32), Context(0, threads))
    return aggregator


def error(overall, criteria, weights):
    return np.square(combined(criteria, weights[overall.users]) - overall.values).mean()


@pytest.mark.parametrize("blanks", [0, 0.3])
@pytest.mark.parametrize("kind", [Ga, Exact])
def test_planted_weights_are_recovered(kind, blanks):
    overall, criteria, weights = planted(blanks=blanks)
    assert np.abs(learnt(kind, overall, criteria, shrinkage=0).weights[:-1] - weights).mean() < 0.02


def test_exact_agrees_with_a_general_solver():
    overall, criteria, _ = planted(users=12, each=6, noise=1)
    found = learnt(Exact, overall, criteria, shrinkage=0).weights
    for user in range(12):
        rows = overall.users == user

        def loss(weights, rows=rows):
            return np.square(criteria[rows] @ weights - overall.values[rows]).sum()

        best = minimize(
            loss, np.full(4, 0.25), bounds=[(0, 1)] * 4, constraints={"type": "eq", "fun": lambda w: w.sum() - 1}
        )
        assert loss(found[user]) == pytest.approx(best.fun, rel=1e-3)


@pytest.mark.parametrize("blanks", [0, 0.3])
def test_the_search_comes_near_the_exact_minimum_and_never_loses_its_best(blanks):
    overall, criteria, _ = planted(noise=0.5, blanks=blanks)
    search, exact = (learnt(kind, overall, criteria, shrinkage=0) for kind in (Ga, Exact))
    assert 0.999 < error(overall, criteria, search.weights) / error(overall, criteria, exact.weights) < 1.02
    assert search.curve == sorted(search.curve, reverse=True)
    assert search.curve[-1] == pytest.approx(error(overall, criteria, search.weights) ** 0.5, rel=1e-3)


def test_crossover_and_mutation_each_improve_the_search():
    overall, criteria, _ = planted()
    still, crossing, mutating = (
        learnt(Ga, overall, criteria, shrinkage=0, crossover=crossover, mutation=mutation).curve
        for crossover, mutation in ((0, 0), (0.9, 0), (0, 0.05))
    )
    assert still[-1] == pytest.approx(still[0])
    assert max(crossing[-1], mutating[-1]) < 0.8 * still[-1]


@pytest.mark.parametrize("kind", [Ga, Exact])
def test_short_histories_shrink_toward_the_population(kind):
    overall, criteria, weights = planted(users=300, each=4, noise=0.6, concentration=8)
    shrunk, free = learnt(kind, overall, criteria), learnt(kind, overall, criteria, shrinkage=0)
    assert np.abs(shrunk.weights[:-1] - weights).mean() < 0.6 * np.abs(free.weights[:-1] - weights).mean()
    centre, low, high = shrunk.population()
    assert shrunk.weights[-1] == pytest.approx(centre)
    assert ((low - 0.01 < weights.mean(axis=0)) & (weights.mean(axis=0) < high + 0.01) & (high - low < 0.1)).all()


def test_a_users_weights_do_not_depend_on_threads_or_on_who_else_is_folded_in():
    overall, criteria, _ = planted(users=300, each=5)
    first, second = (learnt(Ga, overall, criteria, threads) for threads in (1, 3))
    assert np.array_equal(first.weights, second.weights)
    own = overall.users == 200
    assert first.fold_in(overall.take(own), criteria[own].astype(np.float32), Context())[200] == pytest.approx(
        first.weights[200]
    )
