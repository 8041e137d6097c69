from dataclasses import replace

import numpy as np
import pytest
from helpers.matrices import ratings_of, rmse, slopes

from tastebridge import core
from tastebridge.core import Context, Factors, Mapper, check_component
from tastebridge.core.scoring import RatedVectors
from tastebridge.plugins.mappers.bridge import Bridge
from tastebridge.plugins.mappers.bridge_network import Pass, Task, first_weights
from tastebridge.plugins.mappers.linear import Linear

KNOWN = np.arange(600) < 500


def planted(ranks=False):
    """Those who use the source's even items keep their taste in the target, and the others reverse it.

    Nothing in a user's vector tells which they are, so no map of vectors alone can do better than the mean.
    """
    generator = np.random.default_rng(0)
    tastes, signs = generator.normal(size=(600, 3)), 1 - 2 * (np.arange(600) % 2)
    books, albums = generator.normal(size=(40, 3)), generator.normal(size=(80, 3))
    books[:, 0] += 3 * signs[:40]
    read = (signs[:, None] == signs[:40]) & (generator.random((600, 40)) < 0.5)
    truth = signs[:, None] * tastes @ albums.T
    if ranks:
        heard = ratings_of(np.where(truth > np.quantile(truth, 0.85, axis=1)[:, None], 1.0, np.nan)).with_values(None)
    else:
        heard = ratings_of(np.where(generator.random(truth.shape) < 0.3, truth + 3, np.nan))
    source = RatedVectors.of(Factors.of(tastes, books), ratings_of(np.where(read, 1.0, np.nan)), "users", False)
    factors = Factors.of(signs[:, None] * tastes, albums, mean=3)
    return source, RatedVectors.of(factors, heard, "users", not ranks), truth


def fitted(source, target, threads=1, **settings):
    bridge = Bridge(**settings)
    bridge.fit(source.take(KNOWN), target.take(KNOWN), Context(0, threads))
    return bridge


def scores(vectors, target):
    return Factors(vectors, target.partners).score_all(np.arange(len(vectors)))


@pytest.mark.parametrize("negatives", [None, np.array([1, 4, 4, 7])], ids=["ratings", "ranking"])
def test_the_gradients_match_finite_differences(negatives):
    generator = np.random.default_rng(0)
    weights = {name: generator.normal(0, 0.5, each.shape) for name, each in first_weights(4, 3, 2, generator).items()}
    vectors, partners = generator.normal(size=(5, 4)), generator.normal(size=(9, 4))
    matrix = np.where(generator.random((2, 5, 9)) < 0.5, generator.normal(size=(2, 5, 9)), np.nan)
    matrix[0, 1] = matrix[1, 2] = np.nan
    history, ratings = (each.sparse(each.values) for each in map(ratings_of, matrix))
    task = Task(generator.normal(size=(9, 3)), generator.normal(size=9))

    def network():
        return Pass(weights, vectors, history, partners.__getitem__)

    gradients = network().gradients(task.loss(network().outputs, ratings, negatives)[1])
    assert gradients.keys() == weights.keys()
    for name, gradient in gradients.items():
        assert np.abs(gradient).max() > 1e-3
        wanted = slopes(lambda: task.loss(network().outputs, ratings, negatives)[0], weights[name])
        assert gradient == pytest.approx(wanted, abs=1e-5)


def test_it_learns_a_map_that_depends_on_the_history():
    source, target, truth = planted()
    linear = Linear()
    linear.fit(source.vectors[KNOWN], target.vectors[KNOWN], Context())
    assert rmse(scores(linear.map(source.vectors[~KNOWN]), target), truth[~KNOWN]) > 0.95 * truth[~KNOWN].std()
    mapped = fitted(source, target, epochs=40).map(source.take(~KNOWN))
    assert rmse(scores(mapped, target), truth[~KNOWN]) < 0.2 * truth.std()


def test_it_learns_the_same_from_choices_without_ratings():
    source, target, truth = planted(ranks=True)
    found = scores(fitted(source, target, epochs=20).map(source.take(~KNOWN)), target)
    assert np.mean([np.corrcoef(*row)[0, 1] for row in zip(found, truth[~KNOWN], strict=True)]) > 0.9


def test_it_stays_near_the_linear_map_if_histories_say_nothing():
    source, target, truth = planted()
    source = replace(source, vectors=target.vectors)
    assert rmse(scores(fitted(source, target).map(source.take(~KNOWN)), target), truth[~KNOWN]) < 0.01


def test_one_seed_gives_one_model_at_any_thread_count():
    source, target, _ = planted(ranks=True)
    first, second = (fitted(source, target, threads, epochs=3).map(source) for threads in (1, 4))
    assert np.array_equal(first, second)


class Recorder(Mapper):
    """Maps a row to the mean of its partners' vectors."""

    name, uses_ratings = "recorder", True

    def fit(self, source, target, context):
        self.given = [source, target]

    def map(self, source):
        return source.ratings.matrix() @ source.partners / np.maximum(source.ratings.counts("users"), 1)[:, None]


@pytest.mark.parametrize("shared", ["users", "items"])
def test_emcdr_hands_over_each_rows_own_ratings(shared):
    matrices = np.random.default_rng(0).integers(0, 6, (2, 30, 20)).astype(float)
    matrices[matrices == 0] = matrices[1, :5] = matrices[0, -3:] = np.nan
    source, target = (ratings_of(matrix).by(shared) for matrix in matrices)
    method = core.Project().method({"method": "emcdr", "selection": "all", "mapper": Recorder()}).build()
    method.fit(core.Dataset(target, (source,), shared), Context())
    for given, matrix, model in zip(method.mapper.given, matrices, (method.source, method.target), strict=True):
        assert np.array_equal(given.ratings.matrix(given.ratings.values).toarray(), np.nan_to_num(matrix[5:-3]))
        assert np.array_equal(given.vectors, model.factors.vectors(shared)[5:-3])
        assert np.array_equal(given.partners, model.factors.vectors(core.other(shared)))
        assert (given.mean, given.predicts_ratings) == (model.factors.mean, True)
    wanted = np.array([method.mapper.given[0].partners[~np.isnan(row)].mean(axis=0) for row in matrices[0, :5]])
    assert method.factors.vectors(shared)[:5] == pytest.approx(wanted, abs=1e-5)
    newcomers = (ratings_of(matrix[:5]).by(shared) for matrix in matrices[::-1])
    folded = method.fold_in(core.Dataset(next(newcomers), tuple(newcomers), shared), shared, Context())
    assert folded.factors.vectors(shared) == pytest.approx(wanted, abs=1e-5)


def test_a_stored_bridge_answers_a_cold_user_and_a_new_history():
    project = core.Project(store="models.db")
    project.fit("music", {"source": "demo:books", "target": "demo:music"}, {"method": "emcdr", "mapper": "bridge"})
    model = project.load("music")
    assert set(model.recommend("Ada Abe", explain=True)["basis"]) == {"cold"}
    liked, disliked = (model.with_rated([("source", "Iron Engine (sci-fi)", stars)]).recommend() for stars in (5, 1))
    assert liked["rating"][0] > disliked["rating"][0]


def by_row_number(self, source):
    return self.given[1].vectors[: len(source)]


def without_a_guard(self, source):
    with np.errstate(invalid="ignore"):
        counts = source.ratings.counts("users")[:, None]
        return np.tile(self.given[1].vectors[0], (len(source), 1)) * counts / counts


def by_times(self, source):
    return np.tile(self.given[1].vectors[0], (len(source), 1)) + 0 * source.ratings.times.sum()


@pytest.mark.parametrize(
    ("members", "complaint"),
    [
        ({"map": by_row_number}, "stage rules: a row maps differently"),
        ({"map": without_a_guard}, "finite values: map with some empty histories"),
        ({"map": by_times}, "runs: AttributeError"),
        ({}, r"shapes: map has shape \(45, 5\), not \(45, 7\)"),
    ],
)
def test_the_contract_checks_catch_mistakes_with_ratings(members, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_component(type("Broken", (Recorder,), members))
