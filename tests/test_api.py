"""The Python API gives what the command line does, from paths, frames and sparse matrices."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import cross_domain, write_csv
from helpers.methods import answers
from scipy import sparse

from tastebridge import core

PLANTED = cross_domain(40, 20, cold=5, each=8)
TARGET, SOURCE = ([(int(u[1:]), int(i[1:]), r) for u, i, r in rows] for rows in (PLANTED.target, PLANTED.source))


def frame(rows):
    return pd.DataFrame(rows, columns=["userId", "movieId", "rating"])


def matrix(rows):
    users, items, ratings = zip(*rows, strict=True)
    return sparse.csr_array((ratings, (users, items)))


@pytest.mark.parametrize(
    "form", [frame, matrix, list, lambda rows: frame(rows).to_dict("list"), lambda rows: frame(rows).to_dict("records")]
)
def test_every_form_of_data_gives_the_model_that_files_do(form):
    from_files = core.fit(write_csv("t.csv", TARGET), str(write_csv("s.csv", SOURCE)), method="emcdr")
    assert answers(core.fit(form(TARGET), form(SOURCE), method="emcdr")) == answers(from_files)


def test_python_and_the_command_line_agree_and_share_a_store(cli):
    cli("fit", "m", *PLANTED.write(), "--method", "emcdr", "--set", "latent_model.factors=4", "--seed", 2)
    model = core.fit("target.csv", "source.csv", method="emcdr", latent_model={"factors": 4}, seed=2)
    assert list(model.recommend("u0")) == cli.rows("recommend", "m", "--user", "u0")
    assert answers(core.Project().load("m")) == answers(model)
    stored = core.Project().fit("from-python", {"target": frame(TARGET)}, "bias")
    assert list(stored.recommend(7)) == cli.rows("recommend", "from-python", "--user", 7)


def test_the_seed_matters_and_nothing_is_stored_or_changed():
    given = frame(TARGET)
    assert answers(core.fit(given, method="mf", seed=1)) != answers(core.fit(given, method="mf", seed=2))
    assert given.equals(frame(TARGET))
    assert list(Path().iterdir()) == []


def test_ids_and_pairs_come_in_the_forms_people_have():
    model = core.fit(frame(TARGET), method="bias")
    Path("users.txt").write_text("7\n8\n")
    for users in (["7", "8"], range(7, 9), pd.Series([7, 8]), pd.Series([7.0, 8.0]), Path("users.txt")):
        assert model.recommend(users, 1)["user"] == ["7", "8"]
    expected = model.predict([("7", "3"), ("8", "4")])
    assert model.predict(pd.DataFrame({"item": [3, 4], "user": [7, 8]})) == expected
    assert pd.DataFrame(expected.columns).shape == (2, 5)
    assert len(model.recommend([])) == len(model.recommend(7, allow=[])) == 0


def test_batches_add_up_to_the_whole(monkeypatch):
    model = core.fit(frame(TARGET), method="bias")
    whole = model.recommend(n=3)
    monkeypatch.setattr("tastebridge.core.model.lists.ROWS_PER_BATCH", 10)
    batches = list(model.recommend_in_batches(n=3))
    assert len(batches) > 1
    assert core.Table.joined(batches) == whole


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "mf", "factor": 3}, "did you mean 'factors'"),
        ({"method": "bias", "shared": "user"}, "'users' or 'items'"),
        ({"method": "bias", "seed": -1}, "seed"),
        ({"method": "bias", "source": 7}, "expected a path"),
    ],
)
def test_a_mistake_raises_the_packages_error(settings, message):
    with pytest.raises(core.TastebridgeError, match=message):
        core.fit(frame(TARGET), **settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"n": 2.5}, "whole number"), ({"deny": "deny.txt"}, "Path"), ({"allow": np.ones(2, bool)}, "mask")],
)
def test_a_mistaken_argument_is_named(arguments, message):
    with pytest.raises(core.TastebridgeError, match=message):
        core.fit("demo:music", method="popular").recommend("Ben Abe", **arguments)
