"""Conditions, limits, diversity and the order by rating, against plain versions of each."""

import functools
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import columns, cross_domain
from helpers.shop import genre_of, shop

from tastebridge import core
from tastebridge.core.scoring import Attributes
from tastebridge.plugins.rerankers.columns import remembered


@functools.cache
def model_of(method="auto", width=80):
    return core.fit(**shop(width=width, each=width // 8), method=method)


def everything(model, user="u0"):
    return model.recommend(user, 10_000)["item"]


@pytest.mark.parametrize(
    ("where", "holds"),
    [
        ("genre=folk", lambda k: k % 4 == 1),
        ("genre == 'Folk', rock", lambda k: k % 4 in (1, 2)),
        ("genre!=jazz,folk", lambda k: k % 4 > 1),
        ("price<20", lambda k: k < 20),
        ("price >= 7e1", lambda k: k >= 70),
        ("price=33.0,34", lambda k: k in (33, 34)),
        ("tags=live", lambda k: k % 5 == 0),
        ("tags!=disc 1", lambda k: k % 3 != 1),
        ('label="Blue, Inc."', lambda k: k % 7 == 1),
        ("label=Children's", lambda k: k % 7 > 1),
        ("label~BLUE", lambda k: k % 7 == 1),
        ("label=", lambda k: k % 7 == 0),
        ("label!=", lambda k: k % 7 != 0),
        (["genre=soul", "price>40"], lambda k: k % 4 == 3 and k > 40),
        ("genre=__import__('os').mkdir('made')", lambda k: False),
    ],
)
@pytest.mark.parametrize("user", ["u0", "nobody"])
def test_a_condition_keeps_the_best_items_that_meet_it(where, holds, user):
    expected = [item for item in everything(model_of(), user) if holds(int(item[1:]))]
    assert model_of().recommend(user, 5, where=where)["item"] == expected[:5]
    assert not Path("made").exists()


def test_a_narrow_condition_finds_items_far_below_any_shortlist():
    model = model_of(width=1200)
    ranked = everything(model)
    expected = [item for item in ranked if genre_of(item) == "soul" and int(item[1:]) < 24]
    assert ranked.index(expected[-1]) > 500
    assert model.recommend("u0", where=["genre=soul", "price<24"])["item"] == expected


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"where": "gnere=jazz"}, "unknown attribute 'gnere'; did you mean 'genre'"),
        ({"at_most": "2:colour"}, "unknown attribute 'colour'"),
        ({"where": "jazz"}, "^where: 'jazz' is no condition"),
        ({"where": "genre=jazz and price<3"}, "each condition by itself"),
        ({"where": "genre=x' OR '1'='1"}, "cannot read"),
        ({"where": "genre<3"}, "'genre' is of the kind category"),
        ({"where": "price<cheap"}, "'cheap' is neither"),
        ({"where": "genre=" + "x" * 2000}, "limited to"),
        ({"at_most": "genre"}, "such as 2:genre"),
        ({"at_most": "0:genre"}, "^at_most: .*greater than or equal to 1"),
        ({"diversity": 2}, "^diversity: .*less than or equal to 1"),
        ({"by": "ratings"}, "did you mean 'rating'"),
    ],
)
def test_a_faulty_rule_is_named(rule, message):
    with pytest.raises(core.TastebridgeError, match=message):
        model_of().recommend("u0", **rule)


def test_rules_say_what_the_data_lacks(caplog):
    bare = core.fit(columns([row[:2] for row in cross_domain().target]), method="popular")
    for rule, message in (({"where": "genre=jazz"}, "'genre'.*have none"), ({"by": "rating"}, "has no ratings")):
        with pytest.raises(core.TastebridgeError, match=message):
            bare.recommend("u50", **rule)
    model_of().recommend("u0", where="genre!=jaz")
    assert "No item has 'jaz' as its 'genre'" in caplog.text


@pytest.mark.parametrize(("width", "count", "length"), [(80, 3, 10), (80, 1, 4), (1200, 2, 8)])
def test_a_limit_takes_the_best_of_each_value_however_far_down(width, count, length):
    model, users = model_of("cmf", width), ["u0", "nobody", "u1"]
    lists = model.recommend(users, at_most=f"{count}:genre")
    for user in users:
        met = Counter()
        expected = [
            item
            for item in everything(model, user)
            if not met.update([genre_of(item)]) and met[genre_of(item)] <= count
        ]
        assert [row["item"] for row in lists if row["user"] == user] == expected[:10] and len(expected[:10]) == length


def test_a_limit_looks_past_a_catalogues_worth_of_one_genre():
    model = model_of(width=1200)
    assert {*map(genre_of, model.recommend("u0", 100)["item"])} == {"jazz"}
    listed = model.recommend("u0", at_most="2:genre", diversity=0.2)["item"]
    assert sorted(Counter(map(genre_of, listed)).values()) == [2] * 4


def test_a_limit_counts_each_tag_and_no_blank():
    tagged = [int(item[1:]) for item in model_of().recommend("u0", at_most="1:tags")["item"]]
    assert len(tagged) == len({k % 3 for k in tagged}) == len({k % 5 == 0 for k in tagged}) == 2
    labelled = [int(item[1:]) % 7 != 0 for item in model_of().recommend("u0", at_most="1:label")["item"]]
    assert (len(labelled), sum(labelled)) == (10, 2)


@pytest.mark.parametrize("method", ["auto", "user-cf"])
def test_diversity_keeps_the_best_item_and_mixes_genres(method):
    plain, slight, mixed = (model_of(method).recommend("u0", 6, diversity=x)["item"] for x in (0, 1e-9, 0.9))
    assert slight[0] == mixed[0] == plain[0] and len({*map(genre_of, mixed)}) > len({*map(genre_of, plain)})


@pytest.mark.parametrize("user", ["u0", "nobody"])
def test_by_rating_orders_the_whole_catalogue_as_predict_would(user):
    model = model_of(width=1200)
    ratings = sorted(model.predict([(user, item) for item in everything(model, user)])["rating"], reverse=True)
    found = model.recommend(user, by="rating")
    assert found["rating"] == pytest.approx(ratings[:10]) and found["score"] == sorted(found["score"], reverse=True)
    assert found["item"] != model.recommend(user)["item"]


def measured(**settings):
    data, project = model_of().predictor.data, core.Project()
    judge = project.catalog.find("evaluator", "holdout")(metrics=["recall", "diversity", "novelty"], k=5, **settings)
    fold = core.Fold(data, next(iter(judge.splits(data, core.Context()))))
    predictor = core.Predictor.fit(project.method("graph"), fold.training, core.Context())
    return predictor, judge.measure(predictor, fold, core.Context())


def test_the_metrics_equal_their_definitions():
    predictor, measures = measured()
    met, served = predictor.data.target.matrix().toarray(), core.Model(predictor, model_of().labels)
    for place, user in enumerate(measures.users[:20]):
        listed = met[:, served.labels.items.rows(served.recommend(served.labels.users.names[user], 5)["item"])]
        unit = listed / np.linalg.norm(listed, axis=0)
        distance = 1 - (unit.T @ unit)[np.triu_indices(5, 1)].mean()
        surprisal = -np.log2((listed.sum(axis=0) + 1) / (len(met) + 1)).mean()
        assert measures.per_user["diversity@5"].values[place] == pytest.approx(distance, abs=1e-5)
        assert measures.per_user["novelty@5"].values[place] == pytest.approx(surprisal, abs=1e-5)


def test_evaluation_measures_what_each_rule_costs_and_gains():
    plain = measured()[1].overall()
    for rule in ({"name": "diversity", "weight": 0.8}, {"name": "at-most", "count": 2, "attribute": "genre"}):
        ruled = measured(rerank=rule)[1].overall()
        assert ruled["diversity@5"] > plain["diversity@5"] + 0.05 and ruled["recall@5"] < plain["recall@5"]
    for negatives in (None, 20):
        nothing = measured(rerank={"name": "where", "conditions": "price<0"}, negatives=negatives)[1].overall()
        assert nothing["recall@5"] == 0 < plain["recall@5"]


def described(**attributes):
    """A model of the items t0 to t5 and no others, with these attributes."""
    items = [f"t{k}" for k in range(6)]
    events = columns([(f"u{user}", item) for user in range(6) for item in items[: user + 1]])
    return core.fit(events, item_attributes={"item": items, **attributes}, method="popular")


def test_a_date_is_not_compared_with_a_number():
    model = described(released=[f"202{k}-06-01" for k in range(6)], year=[f"202{k}" for k in range(6)])
    assert model.recommend("nobody", where="released>=2024-01-01")["item"] == ["t4", "t5"]
    for where, message in (("released>=2024", "holds dates"), ("year>=2024-01-01", "holds numbers")):
        with pytest.raises(core.TastebridgeError, match=message):
            model.recommend("nobody", where=where)


@pytest.mark.parametrize("cells", [["Jazz", "jazz", "folk"], ["Jazz|jazz", "JAZZ|live", "folk"], ["7", "7.0", "8"]])
def test_a_limit_counts_the_spellings_of_a_value_together(cells):
    assert described(style=cells * 2).recommend("nobody", at_most="1:style")["item"] == ["t0", "t2"]


def test_a_narrow_filter_on_factors_gives_the_same_order_and_scores_as_the_whole_list():
    generator = np.random.default_rng(0)
    items = np.append(np.arange(640), generator.integers(0, 640, 4000))
    model = core.fit({"data": {"user": generator.integers(0, 40, len(items)), "item": items}}, method="bpr")
    few = [*map(str, range(0, 640, 80))]
    for ask, subject in ((model.recommend, ["1", "2"]), (model.similar, "80")):
        whole = [row for row in ask(subject, 640) if row["item"] in few]
        narrow = ask(subject, 640, allow=few)
        assert (narrow["item"], narrow["score"]) == ([row["item"] for row in whole], [row["score"] for row in whole])


def test_a_stream_of_new_conditions_does_not_push_out_what_is_in_use():
    table, computed = Attributes(np.ones(1, bool), {}, {}), []
    for new in range(200):
        for key in ("in use", new):
            assert remembered(table, key, lambda key=key: computed.append(key) or key) == key
    remembered(table, 0, lambda: computed.append(0))
    assert (computed.count("in use"), computed.count(0)) == (1, 2)
