"""`forget`: nothing of a user is left in the store, and nobody else is harmed."""

import dataclasses
import errno
from pathlib import Path

import numpy as np
import pytest
from helpers import columns, cross_domain, loaded, several_domains, write_csv
from helpers.event_log import HEADER, liked, log_rows, log_spec
from helpers.forgetting import ADA, renamed, store_bytes
from helpers.methods import every_method, refusal, settings_of, with_criteria

from tastebridge import core
from tastebridge.core import Project, TastebridgeError
from tastebridge.core.base.packing import pack
from tastebridge.core.project import forgetting
from tastebridge.core.project.project import train_targets
from tastebridge.core.store.database import StoreError
from tastebridge.core.store.mapping import MappedFiles
from tastebridge.core.testing.exercises.live import tables_in


def traces(model, rows_by_count):
    """Where something of their own is left in a user's row. No other size in the model equals a number of users."""
    found = []
    for path, value in tables_in(model.predictor):
        for axis, size in enumerate(value.shape):
            if (row := rows_by_count.get(size)) is None:
                continue
            if isinstance(value, np.ndarray):
                others = np.delete(value, row, axis).mean(axis=axis) if value.dtype.kind == "f" else 0
                is_blank = np.allclose(value.take(row, axis), others, atol=1e-5, equal_nan=True)
            else:
                is_blank = axis == 0 and value.starts[row] == value.starts[row + 1]
            found += [] if is_blank else [path]
    return found


def test_the_stores_bytes_no_longer_hold_the_id(cli):
    write_csv("log.csv", renamed(log_rows()), HEADER)
    people = [
        (user, f"town {k % 3}", f"note-on-{user}") for k, user in enumerate({row[0] for row in renamed(log_rows())})
    ]
    write_csv("people.csv", people, ("user", "town", "note"))
    Path("registry.yaml").write_text(
        "datasets: {log: {target: {path: log.csv, user_attributes: people.csv}}}\n"
        "deployments: {shop: {dataset: log}}\nexperiments: {e: {dataset: log, evaluator: holdout, models: [mf]}}"
    )
    project = Project()
    cli("run", "e"), cli("deploy", "shop"), cli("fit", "plain", "--dataset", "log", "--method", "user-cf")
    project.add_events("shop", [*liked(ADA, ["t0"], id=f"{ADA}-1"), *liked("u1", ["t0"])])
    cli("deploy", "shop")
    project.store.models.mapped_files = MappedFiles(Path("tastebridge.db-mapped"), least_bytes=0)
    project.load("shop")
    with pytest.raises(TastebridgeError), project.store.runs.recording([project.store.runs.get(1)]):
        raise TastebridgeError(f"something about {ADA!r}")
    assert ADA.encode() in b"".join(path.read_bytes() for path in Path("tastebridge.db-mapped").iterdir())
    assert len(project.store.cache.contents())

    assert "3 versions and 1 event." in cli("forget", "--user", ADA).stderr
    assert b"lovelace" not in store_bytes() and b"note-on-u49" in store_bytes()
    assert not len(project.store.cache.contents())
    for name in ("shop", "shop@1", "plain"):
        model = project.load(name)
        assert model.recommend(ADA)["item"] == model.recommend("nobody")["item"]
        assert set(model.recommend(n=1)["user"]) == {f"u{k}" for k in range(131)} - {"u50"}

    cli("deploy", "shop"), cli("run", "e")
    assert project.add_events("shop", liked(ADA, ["t0"])).forgotten == 1
    assert b"lovelace" not in store_bytes()
    assert project.event_summary("shop")["events"] == [1]


def test_a_later_fit_is_that_of_files_without_them():
    project, rows = Project(), renamed(log_rows())
    project.fit("shop", log_spec(rows), "bias")
    project.forget(ADA)
    wanted = core.fit(**log_spec([row for row in rows if row[0] != ADA]), method="mf")
    assert pack(project.fit("shop", log_spec(rows), "mf")).digest() == pack(wanted).digest()
    project.unforget(ADA)
    assert ADA in project.fit("shop", log_spec(rows), "bias").labels.users


@every_method
@pytest.mark.parametrize("shared", ["users", "items"])
def test_no_method_keeps_a_row_of_theirs_and_others_keep_their_lists(method, shared):
    planted = cross_domain(137, 43, shared=shared)
    user, other = ("u50", "u51") if shared == "users" else ("t7", "t8")
    # With shared items, the source has one of the same name, in another row and among fewer users.
    source = renamed([row for row in planted.source if row[0] not in ("s1", "s2")], "s9" if shared == "items" else user)
    spec = {
        "target": columns(with_criteria(renamed(planted.target, user))),
        "source": columns(source),
        "shared": shared,
    }
    if reason := refusal(method, loaded(**spec)[0]):
        pytest.skip(reason)
    project = Project()
    before = project.fit("m", spec, settings_of(method))
    by_domain = [before.labels.users, *(before.labels.sources if shared == "items" else ())]
    rows = {len(ids): int(ids.rows([ADA])[0]) for ids in by_domain}
    assert traces(before, rows)
    project.forget(ADA)
    after = project.load("m")
    assert traces(after, rows) == [] and b"lovelace" not in store_bytes()
    if method in ("user-cf", "multi-criteria"):  # The user was a neighbour.
        assert after.recommend(other, 3)["score"] == pytest.approx(before.recommend(other, 3)["score"], abs=0.3)
    else:
        assert after.recommend(other) == before.recommend(other)
    new_item = {"user": [other], "item": ["new"], "rating": [5]}
    assert (
        None not in after.with_history(new_item, side="items", domain="target").recommend(other, repeats=True)["score"]
    )


@pytest.mark.parametrize("method", ["auto", "sequence"])
def test_nor_does_a_model_of_dates_types_repeats_and_attributes(method):
    rows = [(user, item, "buy" if rating > 4 else "view", time) for user, item, rating, time in renamed(log_rows())]
    rows += [(*row[:3], row[3] + 9) for row in rows[::3]]
    users = sorted({row[0] for row in rows})
    tables = {
        "user_attributes": {"data": {"user": users, "likes": [f"g{int(u[1:]) % 4 if u != ADA else 2}" for u in users]}},
        "item_attributes": {"data": {"item": [f"t{k}" for k in range(84)], "genre": [f"g{k % 4}" for k in range(84)]}},
    }
    project = Project()
    before = project.fit(
        "m", {"target": columns(rows, ("user", "item", "event", "time")) | tables, "goal": "buy"}, method
    )
    project.forget(ADA)
    after = project.load("m")
    assert traces(after, {131: users.index(ADA)}) == []
    assert after.recommend("u1", explain=True) == before.recommend("u1", explain=True)
    assert after.predictor.data.target.user_attributes.codes["likes"][users.index(ADA)] == -1


def test_as_many_users_as_items_cost_no_item_its_row():
    project = Project()
    before = project.fit("m", log_spec(renamed(log_rows(83, 83, 20))))
    project.forget(ADA)
    assert project.load("m").recommend("u1", 83) == before.recommend("u1", 83)


def test_several_targets_go_on_sharing_their_arrays():
    project = Project()
    project.fit("m", {"data": {name: columns(renamed(rows)) for name, rows in several_domains().items()}})
    size = len(project.store.models.read("m").packed.arrays)
    project.forget([ADA, "u7"])
    assert len(project.store.models.read("m").packed.arrays) <= size and b"lovelace" not in store_bytes()
    assert {ADA, "u7", ""}.isdisjoint(project.load("m").recommend(n=1, domain="films")["user"])


@pytest.mark.parametrize("user", ["u50", "Zoe"], ids=["fitted", "only in events"])
def test_a_version_is_unpacked_once(monkeypatch, user):
    project, unpacked, unpack = Project(), [], forgetting.unpack_model
    project.fit("m", log_spec(), "bias")
    project.add_events("m", liked(user, ["t0"]))
    monkeypatch.setattr(forgetting, "unpack_model", lambda *given: unpacked.append(1) or unpack(*given))
    assert (project.forget(user).events, len(unpacked)) == (1, 1)


def test_a_user_forgotten_during_a_fit_is_not_stored_with_it():
    project = Project()
    project.fit("other", log_spec(), "bias")

    def train(*arguments):
        project.forget(ADA)
        return train_targets(*arguments)

    project.fit("m", log_spec(renamed(log_rows())), "bias", train=train)
    assert b"lovelace" not in store_bytes()


def test_an_imported_model_comes_without_them():
    project = Project()
    project.fit("m", log_spec(renamed(log_rows())), "bias")
    core.export_model(project, "m", "m.model")
    project.forget(ADA)
    core.import_model(project, "m.model")
    assert b"lovelace" not in store_bytes()


def test_a_version_that_cannot_be_changed_is_named_and_the_others_are_done(cli):
    project = Project()
    for _ in range(2):
        project.fit("m", log_spec(renamed(log_rows())), "bias")
    with project.store.database.writing() as database:
        database.execute("UPDATE artifacts SET digest = 'wrong' WHERE id = 1")
    assert "everywhere but in m@1 (run 1)" in cli.error("forget", "--user", ADA, "u1")
    assert ADA not in project.load("m").labels.users
    cli("runs", "delete", 1), cli("forget", "--user", ADA)
    assert b"lovelace" not in store_bytes()


def test_forgetting_everyone_leaves_a_model_that_answers(cli):
    write_csv("log.csv", log_rows(3), HEADER)
    write_csv("users.csv", [["u0"], ["u1"], ["u2"]], ["user"])
    cli("fit", "m", "--target", "log.csv", "--method", "bias")
    cli("forget", "--users", "users.csv")
    assert len(cli.rows("recommend", "m", "--user", "u1")) == 10
    assert "every user of log.csv has been forgotten" in cli.error("fit", "m", "--target", "log.csv")


def test_mapped_copies_go_by_whichever_link_the_store_is_named():
    Project().fit("m", log_spec(renamed(log_rows())), "bias")
    Path("link.db").symlink_to("tastebridge.db")
    linked = Project(store="link.db")
    linked.store.models.mapped_files = dataclasses.replace(linked.store.models.mapped_files, least_bytes=0)
    linked.load("m")
    (copy,) = Path().glob("*-mapped/*")
    Project().forget(ADA)
    assert not copy.exists()


def test_a_full_disk_is_named_and_a_second_call_finishes(monkeypatch):
    project = Project()
    project.fit("m", log_spec(renamed(log_rows())), "bias")

    def write_artifact(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match=r"No space left.*forget them again$"):
        patch.setattr("tastebridge.core.store.models.write_artifact", write_artifact)
        project.forget(ADA)
    assert project.forget(ADA).versions == 1 and b"lovelace" not in store_bytes()
