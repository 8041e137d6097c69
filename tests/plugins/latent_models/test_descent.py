import numpy as np
import pytest
from helpers.matrices import dense, low_rank, ratings_of, rmse, slopes

from tastebridge.core import Context, TastebridgeError
from tastebridge.core.kernels import padded
from tastebridge.plugins.latent_models import bpr, grid, mf, pairs

EVERYONE = np.arange(300)


def trained(kind, ratings, threads=2, **settings):
    model = kind(**settings)
    model.fit(ratings, Context(0, threads))
    return model


def two_camps():
    """Even users choose even items, odd users odd ones."""
    alike = np.add.outer(EVERYONE, np.arange(60)) % 2 == 0
    chosen = alike & (np.random.default_rng(0).random(alike.shape) < 0.4)
    return ratings_of(np.where(chosen, 1.0, np.nan)).with_values(None), alike


def test_an_mf_step_is_minus_the_gradient():
    generator, rate = np.random.default_rng(0), 0.01
    user, item, biases = generator.normal(0, 0.5, 5), generator.normal(0, 0.5, 5), np.array([0.2, -0.1])

    def loss():
        penalties = (0.03 + 2 * 0.5) * user @ user + (0.03 + 2 * 0.25) * item @ item + 4 * biases**2 @ [0.5, 0.25]
        return ((1.5 - biases.sum() - user @ item) ** 2 + penalties) / 2

    vectors, stepped = [padded(user[None]), padded(item[None])], biases.astype(np.float32)
    row = np.array([[0, 0, np.float32(1.5).view(np.int32)]], np.int32)
    terms = np.array([[[1, 1, 0.03 + 2 * share, 4 * share]] for share in (0.5, 0.25)], np.float32)
    mf._descend(row, *vectors, stepped[:1], stepped[1:], *terms, np.float32(rate), np.float32(6), (0,))
    for before, after in ((user, vectors[0][0, :5]), (item, vectors[1][0, :5]), (biases, stepped)):
        assert (before - after) / rate == pytest.approx(slopes(loss, before), abs=1e-3)


def test_a_bpr_step_is_minus_the_gradient():
    generator, rate = np.random.default_rng(0), 0.01
    user, items, biases = generator.normal(0, 0.5, (1, 5)), generator.normal(0, 0.5, (2, 5)), np.array([0.2, -0.1])

    def loss():
        margin = biases[0] - biases[1] + user[0] @ (items[0] - items[1])
        return np.log1p(np.exp(-margin)) + 0.1 / 2 * sum(np.square(part).sum() for part in (user, items, biases))

    vectors, stepped, paces = [padded(user), padded(items)], biases.astype(np.float32), np.ones(2, np.float32)
    steps = np.array([rate, rate * 0.1, rate * 0.1, 1], np.float32)
    bpr._descend(np.array([[0, 0, 1]], np.int32), *vectors, stepped, paces, paces, bpr._SLOPES, steps, (0,))
    for before, after in ((user, vectors[0][:, :5]), (items, vectors[1][:, :5]), (biases, stepped)):
        assert (before - after) / rate == pytest.approx(slopes(loss, before), abs=3e-3)


@pytest.mark.parametrize("biases", [True, False])
def test_mf_recovers_planted_factors(biases):
    ratings, truth = low_rank(300, 120, 0.4)
    model = trained(mf.Mf, ratings, biases=biases)
    assert rmse(model.factors.score_all(EVERYONE), truth) < 0.3 < truth.std() / 2
    assert model.factors.users[:, -1].any() == biases


@pytest.mark.parametrize("settings", [{}, {"prior": 30, "bias_prior": 100}])
def test_on_large_data_mf_needs_few_epochs_and_gives_one_model_at_any_thread_count(settings):
    ratings, truth = low_rank(3000, 400, 0.25)
    model, equal_steps = trained(mf.Mf, ratings, **settings), trained(mf.Mf, ratings, learning_rate=0.05, **settings)
    errors = [rmse(each.factors.score_all(np.arange(3000)), truth) for each in (model, equal_steps)]
    assert errors[0] < 1.05 * errors[1] and len(model.curve) < 0.8 * len(equal_steps.curve)
    assert np.array_equal(model.factors.users, trained(mf.Mf, ratings, threads=1, **settings).factors.users)


def test_a_grid_that_is_shuffled_in_windows_holds_each_rating_once(monkeypatch):
    monkeypatch.setattr(grid, "ROWS_PER_BLOCK", 40)
    monkeypatch.setattr(grid, "_WINDOW", 16)
    ratings, _ = low_rank(300, 120, 0.4)
    held_out = np.arange(len(ratings)) % 7 == 0
    cut = grid.Grid(ratings, ratings.values, held_out, 1, Context())
    rows = np.column_stack(
        [cut.users.places[ratings.users], cut.items.places[ratings.items], ratings.values.view("i4")]
    )
    assert cut.size == grid.MOST_USER_GROUPS and np.array_equal(cut.held_out, rows[held_out])
    for user_group, item_group in np.ndindex(cut.size, cut.size):
        inside = (cut.users.groups[ratings.users] == user_group) & (cut.items.groups[ratings.items] == item_group)
        assert sorted(cut.block(user_group, item_group).tolist()) == sorted(rows[inside & ~held_out].tolist())


def test_mf_stops_early_on_noise():
    ratings, truth = low_rank(300, 120, 0.2, noise=5)
    model = trained(mf.Mf, ratings)
    assert len(model.curve) < 30
    assert rmse(model.factors.score_all(EVERYONE), truth) < 2


def test_bpr_ranks_unseen_items_of_the_right_kind_first():
    ratings, alike = two_camps()
    scores = np.where(dense(ratings), -np.inf, trained(bpr.Bpr, ratings, factors=8).factors.score_all(EVERYONE))
    assert np.take_along_axis(alike, np.argsort(-scores)[:, :5], 1).mean() > 0.95


def test_bpr_on_rating_pairs_learns_the_order_of_ratings():
    ratings, truth = low_rank(300, 120, 0.4)
    scores = trained(bpr.Bpr, ratings, pairs="ratings", factors=8).factors.score_all(EVERYONE)
    assert np.mean([np.corrcoef(*row)[0, 1] for row in zip(scores, truth, strict=True)]) > 0.8


def test_sampled_negatives_are_never_rated():
    ratings, _ = two_camps()
    rows = np.column_stack([ratings.users, ratings.items, ratings.items]).astype(np.int32)
    triples = pairs.unobserved_pairs(rows, np.array([[0, 20], [40, 60]]), np.ones(60, bool), 7)
    assert len(triples) > 0.99 * len(rows)
    assert not dense(ratings)[triples[:, 0], triples[:, 2]].any()
    assert set(triples[:, 2]) == {*range(20), *range(40, 60)}


@pytest.mark.parametrize("kind", [mf.Mf, bpr.Bpr])
def test_data_cut_into_blocks_gives_one_model_at_any_thread_count(kind):
    ratings, _ = low_rank(1000, 500, 0.45)
    first, second = (trained(kind, ratings, threads, epochs=3, factors=5).factors for threads in (1, 4))
    assert np.array_equal(first.users, second.users)
    assert np.array_equal(first.items, second.items)


@pytest.mark.parametrize("kind", [mf.Mf, bpr.Bpr])
def test_divergence_names_the_setting(kind):
    with pytest.raises(TastebridgeError, match=r"diverged.*learning_rate"):
        trained(kind, low_rank(300, 120, 0.4)[0], learning_rate=1e4)


@pytest.mark.parametrize("side", ["users", "items"])
def test_folding_in_a_known_history_gives_about_the_trained_predictions(side):
    ratings, truth = low_rank(300, 120, 0.4)
    model = trained(mf.Mf, ratings)
    folded = model.factors.with_vectors(side, model.fold_in(ratings, side, Context()))
    assert rmse(folded.score_all(EVERYONE), truth) < 0.3
