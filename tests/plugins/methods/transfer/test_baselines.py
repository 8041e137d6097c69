"""CMF, CST and LFM on planted tastes."""

import numpy as np
import pytest
from helpers import columns, cross_domain, loaded

from tastebridge import core
from tastebridge.core import Context, TastebridgeError
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.scoring import fit_biases
from tastebridge.plugins.methods.transfer.lfm import Lfm

EACH = pytest.mark.parametrize("method", ["cmf", "cst", "lfm"])
SIDES = pytest.mark.parametrize("shared", ["users", "items"])


def fitted(planted, method, latent="mf", source=None, **settings):
    spec = planted.spec() | ({"source": source} if source else {})
    return core.fit(**spec, method=method, latent_model={"name": latent, "factors": 4}, **settings)


def error(model, rows):
    users, items, ratings = zip(*rows, strict=True)
    return np.sqrt(np.mean((np.array(model.predict_ids(users, items)["rating"]) - ratings) ** 2))


@EACH
@SIDES
def test_cold_ratings_beat_the_biases_on_any_source_scale(method, shared):
    planted = cross_domain(shared=shared)
    rescaled = columns([(user, item, 20 * rating - 50) for user, item, rating in planted.source])
    errors = [error(fitted(planted, method, source=source), planted.hidden) for source in (None, rescaled)]
    assert errors[0] == pytest.approx(errors[1], abs=0.001)
    assert errors[0] < 0.85 * error(core.fit(**planted.spec(), method="bias"), planted.hidden)


@EACH
@SIDES
def test_cold_ranking_follows_taste(method, shared):
    generator, step = np.random.default_rng(0), 1 if shared == "users" else -1

    def picks(entities):
        """Each keeps to one of three genres, in both domains."""
        pairs = [(own, 3 * place + own % 3) for own in entities for place in generator.permutation(15)[:7].tolist()]
        return columns([pair[::step] for pair in pairs])

    latent = {"name": "bpr", "factors": 8}
    model = core.fit(picks(range(15, 150)), picks(range(150)), shared=shared, method=method, latent_model=latent)
    scores = np.reshape(model.predict([pair[::step] for pair in np.ndindex(15, 45)])["score"], (15, 45))
    is_liked = np.equal.outer(np.arange(15) % 3, np.arange(45) % 3)
    assert np.mean(scores[is_liked].reshape(15, -1, 1) > scores[~is_liked].reshape(15, 1, -1)) > 0.85


@EACH
@SIDES
def test_a_newcomer_is_served_from_source_ratings(method, shared):
    planted = cross_domain(shared=shared)
    place = ("users", "items").index(shared)
    known, new = ([row for row in planted.source if (row[place] in planted.cold) == is_new] for is_new in (False, True))
    model = fitted(planted, method, source=columns(known))
    welcomed = model.with_history(columns(new), domain="source", side=shared)
    assert error(welcomed, planted.hidden) < 0.85 * error(model, planted.hidden)


@EACH
def test_threads_change_nothing(method):
    planted = cross_domain()
    assert len({fingerprint(fitted(planted, method, threads=threads)) for threads in (1, 2)}) == 1


@pytest.mark.parametrize("method", ["cmf", "lfm"])
def test_a_second_source_serves_those_whom_the_first_lacks(method):
    planted = cross_domain()
    sources = [columns(planted.source[20 * 16 :]), columns(planted.source)]
    errors = [error(fitted(planted, method, source=source), planted.hidden) for source in (sources, sources[0])]
    assert errors[0] < 0.85 * errors[1]


def test_a_firmer_pull_keeps_the_target_nearer_its_prior():
    distances = []
    for pull in (0.01, 0.5, 1):
        cst = fitted(cross_domain(), "cst", pull=pull).predictor.method
        distances.append(np.abs(cst.factors.users - cst.source.factors.users * cst.units).mean())
    assert distances[0] > distances[1] > distances[2] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("method", ["emcdr", "cmf", "cst", "lfm"])
def test_the_papers_model_without_biases_beats_the_mean_on_sparse_data(method):
    planted = cross_domain(width=300)
    model = core.fit(**planted.spec(), method=method, latent_model={"biases": False})
    assert error(model, planted.hidden) < error(core.fit(**planted.spec(), method="ave"), planted.hidden)


def test_lfm_recovers_planted_transfer_matrices():
    generator = np.random.default_rng(0)
    hidden = generator.normal(size=(3000, 1))
    vectors = [hidden @ generator.normal(size=(1, 8)) + 2 for _ in range(2)]
    present = np.column_stack([np.arange(3000) >= 500, np.arange(3000) < 2500])
    given = [np.where(rows[:, None], own, 99) for own, rows in zip(vectors, present.T, strict=True)]
    lfm = Lfm().copy_with(units=1)
    lfm._fit_matrices(given, present)
    guessed, true = lfm._expected(given, present)[0][:500], vectors[0][:500]
    assert np.square(guessed - true).mean() < 0.06 * true.var(axis=0).mean()


@EACH
def test_data_that_cannot_work_is_refused(method):
    spec = cross_domain().spec()
    with pytest.raises(TastebridgeError, match="needs a source"):
        core.fit(spec["target"], method=method)
    with pytest.raises(TastebridgeError, match="set latent_model to bpr"):
        core.fit(spec["target"], spec["source"] | {"implicit": True}, method=method)


def test_plain_sees_no_source():
    data = loaded(**cross_domain().spec())[0]
    planted = cross_domain()
    specs = (planted.spec(), planted.spec() | {"source": cross_domain(noise_source=True).spec()["source"]})
    real, noise = (core.fit(**spec, method="plain", model="cmf").recommend(None, 3).columns for spec in specs)
    assert real == noise
    with pytest.raises(TastebridgeError, match="needs a source"):
        core.fit(planted.spec()["target"], method="cmf")
    plain = Context().fit(core.Project().method({"method": "plain", "model": "bias"}), data)
    assert fingerprint(plain.ranking_factors()) == fingerprint(fit_biases(data.target).as_factors())
