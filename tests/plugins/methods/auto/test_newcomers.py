"""`auto` with attributes, on generated data in which each user keeps to one of six groups of items."""

import json
from functools import cache

import numpy as np
import pytest
from helpers import loaded

from tastebridge import core
from tastebridge.core.base.catalog import builtin_catalog
from tastebridge.core.base.packing import pack, unpack
from tastebridge.core.data.saving import write_rows
from tastebridge.core.kernels import SparseMatrix
from tastebridge.core.serving import replies
from tastebridge.core.serving.schemas import ListRequest
from tastebridge.plugins.evaluators.cold_start import ColdStart
from tastebridge.plugins.methods.auto import new_item_index, newcomer_lists
from tastebridge.plugins.methods.shared.attribute_ridge import Ridge, sparse_inverse

GROUPS, USERS, ITEMS, NEW = 6, 360, 720, 60
"""The last NEW users and items have no events."""


def group_of(name):
    return int(name[1:]) % GROUPS


def events(rated=False, ordered=False):
    generator, rows = np.random.default_rng(0), []
    for user in range(USERS - NEW):
        own = generator.choice(np.arange(user % GROUPS, ITEMS - NEW, GROUPS), 6, replace=False)
        rows += [
            {"user": f"u{user}", "item": f"i{item}"}
            | ({"rating": int(generator.integers(2, 6))} if rated else {})
            | ({"time": step + 1} if ordered else {})
            for step, item in enumerate([*own, generator.integers(ITEMS - NEW)])
        ]
    return rows


def table(role, kind="category", shuffle=False):
    count, generator = {"user": USERS, "item": ITEMS}[role], np.random.default_rng(1)
    groups = generator.permutation(count) % GROUPS if shuffle else np.arange(count) % GROUPS
    centres = generator.normal(size=(GROUPS, 16))
    cells = {
        "category": [f"g{group}" for group in groups],
        "tags": [f"g{group}|noise{generator.integers(20)}" for group in groups],
        "number": groups * 10 + generator.random(count),
        "text": [f"a long story about topic{group} and also about word{generator.integers(50)}" for group in groups],
        "vector": (centres[groups] + 0.5 * generator.normal(size=(count, 16))).round(3).tolist(),
    }
    return {role: [f"{role[0]}{row}" for row in range(count)], "about": cells[kind]}


@cache
def fitted(kind="category", shuffle=False, **form):
    tables = {f"{role}_attributes": table(role, kind, shuffle) for role in ("user", "item")}
    return core.fit(events(**form), **tables)


def in_own_group(lists):
    return np.mean([group_of(row["user"]) == group_of(row["item"]) for row in lists])


KNOWN_USERS, NEW_USERS = [f"u{user}" for user in range(30)], [f"u{user}" for user in range(USERS - NEW, USERS)]
KNOWN_ITEMS, NEW_ITEMS = [f"i{item}" for item in range(ITEMS - NEW)], [f"i{item}" for item in range(ITEMS - NEW, ITEMS)]


@pytest.mark.parametrize(
    ("kind", "form"),
    [("category", {}), ("tags", {"rated": True}), ("number", {}), ("text", {"ordered": True}), ("vector", {})],
)
def test_newcomers_get_personal_lists_from_every_kind(kind, form):
    model = fitted(kind, **form)
    for users, items in ((KNOWN_USERS, NEW_ITEMS), (NEW_USERS, KNOWN_ITEMS), (NEW_USERS, NEW_ITEMS)):
        lists = model.recommend(users, 5, allow=items)
        assert in_own_group(lists) > 0.8 and set(lists["basis"]) == {"attributes"}
    assert "attributes helped new items and new users" in model.predictor.method.summary()


def test_new_items_are_found_as_candidates_and_score_as_their_peers():
    model = fitted()
    lists = model.recommend(KNOWN_USERS, 125)
    assert sum(item in NEW_ITEMS for item in lists["item"]) > 0.8 * len(KNOWN_USERS) * NEW / GROUPS
    assert model.predict_ids(lists["user"], lists["item"])["score"] == lists["score"]
    odds = np.exp(model.predict([(user, item) for user in KNOWN_USERS for item in (*KNOWN_ITEMS, *NEW_ITEMS)])["score"])
    known, new = np.hsplit(odds.reshape(len(KNOWN_USERS), -1), [len(KNOWN_ITEMS)])
    assert 0.5 < np.median(new.mean(axis=1) / known.mean(axis=1)) < 2


@pytest.mark.parametrize(("kind", "form"), [("tags", {"rated": True}), ("text", {"ordered": True}), ("vector", {})])
def test_among_very_many_new_items_a_shortlist_holds_the_best(monkeypatch, kind, form):
    def lists(**more):
        return fitted(kind, **form).recommend(KNOWN_USERS + NEW_USERS, 5, **more)

    exact, exact_of_some = lists(allow=NEW_ITEMS), lists(allow=NEW_ITEMS[::2])
    monkeypatch.setattr(newcomer_lists, "_SCORED_WHOLE", 10)
    monkeypatch.setattr(newcomer_lists, "_FEWEST_PROPOSED", 5)
    for name in ("_FROM_VECTORS", "_FROM_FEATURES"):
        monkeypatch.setattr(new_item_index, name, 12)
    assert np.mean(np.equal(lists(allow=NEW_ITEMS)["item"], exact["item"])) > 0.95
    assert np.mean(np.equal(lists(allow=NEW_ITEMS[::2])["item"], exact_of_some["item"])) > 0.95
    assert "index" in vars(fitted(kind, **form).predictor.method.newcomers.items)


def test_shuffled_attributes_change_no_list():
    model = fitted(shuffle=True)
    blank = {f"{role}_attributes": table(role) for role in ("user", "item")}
    blank = {key: columns | {"about": [""] * len(columns["about"])} for key, columns in blank.items()}
    assert model.recommend().columns == core.fit(events(), **blank).recommend().columns
    assert set(model.recommend(NEW_USERS)["basis"]) == {"fallback"}
    assert "not shown to help new items or new users" in model.predictor.method.summary()


def test_attributes_help_items_that_have_few_events():
    assert "item attributes" in fitted().predictor.method.summary().partition("helped")[0]
    lists = fitted().recommend(KNOWN_USERS, 60, allow=KNOWN_ITEMS)
    assert in_own_group(lists) > in_own_group(core.fit(events()).recommend(KNOWN_USERS, 60)) + 0.03


def test_a_stored_model_gives_the_same_lists():
    model = fitted("vector")
    assert unpack(pack(model), builtin_catalog()).recommend().columns == model.recommend().columns


def test_the_regressions_agree_with_dense_algebra():
    generator = np.random.default_rng(0)
    dense = (generator.random((80, 10)) < 0.3) * generator.random((80, 10))
    features = SparseMatrix.of_entries(*np.nonzero(dense), dense[dense > 0], dense.shape)
    targets, inverse = (
        generator.normal(size=(80, 3)).astype(np.float32),
        np.linalg.inv(dense.T @ dense + 2 * np.eye(10)),
    )
    ridge = Ridge.fit(features, targets, 2.0, core.Context())
    np.testing.assert_allclose(ridge.weights, inverse @ dense.T @ (targets - targets.mean(axis=0)), atol=1e-4)
    np.testing.assert_allclose(sparse_inverse(features, 2.0, core.Context()).to_scipy().toarray(), inverse, atol=1e-5)


@pytest.mark.parametrize("side", ["items", "users"])
def test_cold_start_hides_every_event_of_some_that_have_attributes(side):
    rows = [row | {"event": event} for row in events() for event in ("view", "buy")]
    data, _ = loaded(target={"data": rows, f"{side[:-1]}_attributes": table(side[:-1])}, goal="buy")
    evaluator, context = ColdStart(repeats=1, metrics="ndcg"), core.Context()
    evaluator.check(data)
    fold = core.Fold(data, next(evaluator.splits(data, context)))
    tested = fold.model_rows(side)[fold.test.counts(side) > 0]
    assert len(tested) > 50 and (tested >= 0).all() and not fold.training.target.events.counts(side)[tested].any()
    figures = {
        method: evaluator.measure(
            core.Predictor.fit(core.Project().method(method), fold.training, context), fold, context
        )
        for method in ("auto", "popular")
    }
    assert figures["auto"].overall()["ndcg@10"] > 2 * figures["popular"].overall()["ndcg@10"]
    with pytest.raises(core.TastebridgeError, match="that have attributes"):
        ColdStart(new="users" if side == "items" else "items").check(data)


def later(role, names, kind):
    """The attributes of some who were listed at the fit, under other ids."""
    cells = dict(zip(*table(role, kind).values(), strict=True))
    return {role: [name.upper() for name in names], "about": [cells[name] for name in names]}


@pytest.mark.parametrize(("kind", "form"), [("tags", {"rated": True}), ("text", {"ordered": True}), ("vector", {})])
def test_those_who_arrive_after_the_fit_score_as_if_they_had_been_listed(kind, form):
    model = fitted(kind, **form)
    for role, users, items in (("item", KNOWN_USERS[:6], NEW_ITEMS[:6]), ("user", NEW_USERS[:6], KNOWN_ITEMS[:6])):
        listed = model.predict_ids(users, items)
        names = users if role == "user" else items
        arrived = model.with_history(attributes=later(role, names, kind), side=f"{role}s")
        renamed = [[name.upper() if name in names else name for name in ids] for ids in (users, items)]
        found = arrived.predict_ids(*renamed, explain=True)
        assert found["basis"] == ["attributes"] * 6
        assert found["score"] == pytest.approx(listed["score"], abs=0.2 if "rated" in form else 1e-3)


def test_one_person_is_described_by_a_dict_and_may_have_a_history():
    model = fitted()
    assert {*map(group_of, model.recommend(attributes={"about": "g2"})["item"])} == {2}
    assert set(model.recommend("stranger", attributes={"about": "g2"})["basis"]) == {"attributes"}
    assert model.recommend(attributes={"about": "g2"}, history=[{"item": "i8"}])["basis"][0] == "warm"
    assert set(model.recommend(attributes={"about": "never seen"})["basis"]) == {"fallback"}


def test_later_attributes_that_the_model_cannot_use_are_refused():
    with pytest.raises(core.TastebridgeError, match="have 2 numbers, not the model's 16"):
        fitted("vector").recommend(attributes={"about": [0.5, 1.5]})
    with pytest.raises(core.TastebridgeError, match="none of the model's attributes: about"):
        fitted().with_history(attributes={"item": ["x"], "abuot": ["g1"]}, side="items")
    with pytest.raises(core.TastebridgeError, match="without attributes of users"):
        core.fit(events(), method="popular").recommend(attributes={"user": ["x"], "about": ["g1"]})


def test_newcomers_on_the_command_line(cli):
    files = {"events": events(), "items": core.Table(table("item")), "users": core.Table(table("user"))}
    files |= {"fresh": [{"item": f"x{group}", "about": f"g{group}"} for group in range(GROUPS)]}
    files |= {"sold": [{"user": "u3", "item": "x3"}], "guest": [{"user": "guest", "about": "g4"}]}
    for name, rows in files.items():
        write_rows(core.Table.of(rows), f"{name}.csv")
    cli("fit", "m", "--target", "events.csv", "--item-attributes", "items.csv", "--user-attributes", "users.csv")

    def listed(*options):
        return [json.loads(line) for line in cli("recommend", "m", *options, "--format", "jsonl").stdout.splitlines()]

    lists = listed("--user", "u1", "--item-attributes", "fresh.csv", "--new-items", "sold.csv")
    assert lists[0]["item"] == "x1" and {row["item"] for row in lists if row["basis"] == "warm"} == {"x3"}
    assert {(row["user"], group_of(row["item"])) for row in listed("--user-attributes", "guest.csv")} == {("guest", 4)}


def test_newcomers_in_a_request():
    def listed(**body):
        return replies.lists(fitted("tags", rated=True), ListRequest.model_validate(body))["items"]

    assert {group_of(row["item"]) for row in listed(attributes={"about": ["g5", "unheard of"]})} == {5}
    new_items = [{"item": f"x{group}", "attributes": {"about": [f"g{group}"]}} for group in range(GROUPS)]
    assert listed(user="u2", new_items=new_items)[0]["item"] == "x2"
    assert [row["item"] for row in listed(user="u2", new_items=new_items, where=["about=g4"])] == ["x4"]
    with pytest.raises(core.TastebridgeError, match="'abuot'"):
        listed(attributes={"abuot": "g5"})
