"""Fitting from Parquet parts, and everyone's lists as parts. Every address is 127.0.0.1."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from helpers.event_log import END, HEADER, genre_of, liked, log_rows

from tastebridge.core import Project, TastebridgeError, Workers
from tastebridge.core.base.packing import pack, unpack
from tastebridge.core.serving.app import create_app
from tastebridge.core.serving.live import LiveModels
from tastebridge.core.workflows.cluster import fit_from_parts, fitting, write_lists, writing
from tastebridge.plugins.methods.auto import candidates

SMALL = {"sample": 1500, "partition_size": 700}
SHOP = {"target": "events", "goal": "buy"}


def ratings(users=300, seed=0):
    """In order of time, so that each user is in many parts."""
    return pd.DataFrame(log_rows(users, seed=seed), columns=HEADER).sort_values("time", ignore_index=True)


def shop_events(users=300, seed=0):
    """Liked items are bought and rated, and the others only viewed."""
    frame = ratings(users, seed)
    is_bought = (frame["rating"] > 3) & (frame.index % 4 > 0)
    return frame.assign(event=np.where(is_bought, "buy", "view"), rating=frame["rating"].where(is_bought))


def save(frame, folder="events", count=3):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), count)):
        frame.iloc[rows].to_parquet(f"{folder}/part-{number}.parquet", index=False, row_group_size=300)
    return frame


def lists_in(folder="lists"):
    return pd.read_parquet(folder).sort_values(["user", "rank"], ignore_index=True)


def pairs(frame):
    return set(zip(frame["user"], frame["item"], strict=True))


def leftovers():
    return [*Path().rglob(".tastebridge-*")]


@pytest.fixture
def project():
    return Project(store="runs.db", threads=1)


@pytest.fixture
def fitted(project):
    """A model of a sample, its events, and a user outside the sample."""
    frame = save(ratings())
    model = fit_from_parts(project, "m", {"target": "events"}, "graph", **SMALL)
    return model, frame, next(user for user in frame["user"] if user not in model.labels.users)


def test_auto_from_a_log_and_a_source_lists_for_everyone_as_it_would_from_their_history(project):
    shop, other = save(shop_events()), ratings(340, seed=1)
    other = save(other.assign(item="s" + other["item"].str[1:]), "other")
    fit_from_parts(project, "m", SHOP | {"source": "other"}, sample=3000, partition_size=2000)
    write_lists(project, "m", "lists", 5, partition_size=2000)
    lists, model = lists_in(), project.load("m")

    assert 100 < len(model.labels.users) < 170 and len(lists) == 340 * 5 and not leftovers()
    assert not pairs(lists) & pairs(shop[shop["event"] == "buy"])
    assert (lists["user"].map(genre_of) == lists["item"].map(genre_of)).mean() > 0.9
    assert set(lists.loc[~lists["user"].isin(shop["user"]), "basis"]) == {"cold"}
    history = pd.concat([shop.assign(domain="target"), other.assign(domain="source", event="buy")])
    outside = [user for user in lists["user"].unique() if user not in model.labels.users]
    expected = model.recommend(n=5, history=history[history["user"].isin(outside)])
    assert lists.loc[lists["user"].isin(outside), "item"].tolist() == expected["item"]


@pytest.mark.parametrize("method", ["popular", {"method": "trending", "half_life": 20}])
def test_counts_are_everyones_on_the_samples_scale(project, method):
    frame = save(
        pd.concat([shop_events(), pd.DataFrame([("u0", "rare", 5.0, END - 999, "buy")], columns=[*HEADER, "event"])])
    )
    fit_from_parts(project, "m", SHOP, method, **SMALL)
    model, bought = project.load("m"), frame[frame["event"] == "buy"]
    now = model.predictor.data.target.events.times.max()
    weights = 2 ** (-(now - bought["time"]).clip(lower=0) / 86_400 / 20) if method != "popular" else bought["time"] ** 0
    expected = weights.groupby(bought["item"]).sum() * 1500 / len(frame)
    scores = model.predict_ids([model.labels.users.names[0]] * len(expected), list(expected.index))["score"]
    assert scores == pytest.approx(list(expected), rel=0.02)


@pytest.mark.parametrize(
    ("per_item", "largest", "asked", "expected"),
    [(1, 10**9, None, 1000), (30, 10**9, None, None), (30, 1200, None, 1200), (30, 10**9, 700, 700)],
)
def test_the_default_sample_grows_with_the_catalogue(project, monkeypatch, caplog, per_item, largest, asked, expected):
    frame = save(ratings())
    monkeypatch.setattr(fitting, "SAMPLE_SIZE", 1000)
    monkeypatch.setattr(fitting, "EVENTS_PER_ITEM", per_item)
    monkeypatch.setattr(fitting, "LARGEST_SAMPLE_SIZE", largest)
    model = fit_from_parts(project, "m", {"target": "events"}, "popular", sample=asked)
    enough = per_item * frame["item"].nunique()
    assert model.labels.sample.share == pytest.approx((expected or enough) / len(frame))
    assert set(model.labels.users.names) == set(frame["user"][model.labels.sample.holds(list(frame["user"]))])
    assert ("less accurate" in caplog.text) == ((expected or enough) < enough)


def test_a_default_sample_that_cannot_fit_in_memory_is_refused(project, monkeypatch):
    save(ratings())
    for name, value in {"SAMPLE_SIZE": 1000, "EVENTS_PER_ITEM": 30, "_BYTES_PER_ITEM": 10**15}.items():
        monkeypatch.setattr(fitting, name, value)
    with pytest.raises(TastebridgeError, match="give a lower --sample"):
        fit_from_parts(project, "m", {"target": "events"}, "popular")
    assert not leftovers()


def test_a_model_with_totals_and_fresh_events_lists_the_same_once_it_is_packed(project, monkeypatch):
    """Only some items' vectors are searched, and their choice must not depend on how the model came to be."""
    for name, value in {"SCORED_WHOLE": 0, "_SEARCHED": 10, "_FROM_EACH_PRODUCT": 1, "_FROM_POPULARITY": 1}.items():
        monkeypatch.setattr(candidates, name, value)
    frame = save(ratings())
    fitted = fit_from_parts(project, "m", {"target": "events"}, **SMALL)
    users, rarest = fitted.labels.users.names, frame["item"].value_counts().index[-5:]
    assert fitted.recommend(users, 3).columns == project.load("m").recommend(users, 3).columns
    project.add_events("m", [{"user": f"n{k}", "item": item, "rating": 5} for k in range(60) for item in rarest])
    model = project.load("m")
    sent = replace(model, predictor=unpack(pack(model.predictor), project.catalog))
    assert model.recommend(users, 3).columns == sent.recommend(users, 3).columns


def test_data_with_few_events_for_its_catalogue_gets_a_plain_fit(project, monkeypatch):
    frame = save(ratings())
    monkeypatch.setattr(fitting, "SAMPLE_SIZE", 1000)
    monkeypatch.setattr(fitting, "EVENTS_PER_ITEM", len(frame))
    model = fit_from_parts(project, "m", {"target": "events"}, "popular")
    assert model.labels.sample is None and len(model.labels.users) == frame["user"].nunique() and not leftovers()


def test_the_popularity_in_graph_is_everyones_and_a_fresh_event_counts_by_the_share(project):
    frame = save(ratings()[["user", "item", "time"]])
    model = fit_from_parts(project, "m", {"target": "events"}, "graph", **SMALL)
    counts, share = frame["item"].value_counts()[model.labels.items.names], 1500 / len(frame)

    def popularity():
        return np.expm1(project.load("m").predictor.method.item_features()["popularity"])

    assert popularity() == pytest.approx(share * counts.to_numpy(), abs=1e-3)
    project.add_events("m", [{"user": f"n{k}", "item": counts.index[0]} for k in range(10)])
    assert popularity()[0] == pytest.approx(share * (counts.iloc[0] + 10), abs=1e-3)


def test_hive_partitions_and_small_pieces_are_read_as_the_whole_folder_is(project):
    frame = shop_events()
    for event, rows in frame.groupby("event"):  # One has ratings in every row, and the other in none.
        save(rows.drop(columns="event"), f"events/event={event}")
    sampled = fit_from_parts(project, "m", SHOP, "popular", **SMALL)
    whole = project.fit("whole", SHOP, "popular")

    def rows(model):
        events, labels = model.predictor.data.target.events, model.labels
        columns = zip(events.users, events.items, events.types, events.times, np.nan_to_num(events.values), strict=True)
        return [
            (labels.users.names[u], labels.items.names[i], events.type_names[t], *rest) for u, i, t, *rest in columns
        ]

    assert rows(sampled) == [row for row in rows(whole) if sampled.labels.sample.holds(row[:1])[0]]
    assert sampled.labels.items.names == whole.labels.items.names


def test_data_within_the_sample_gives_the_plain_fit(project):
    save(ratings())
    plain = project.fit("plain", {"target": "events"}, "graph").recommend()
    assert fit_from_parts(project, "m", {"target": "events"}, "graph").recommend() == plain
    write_lists(project, "m", "lists")
    assert lists_in()["item"].tolist() == plain["item"]


def test_a_cluster_that_loses_a_worker_gives_the_lists_of_one_process(project, cluster):
    save(ratings())
    workers, processes = cluster

    def killing(steps, description):
        for step in steps:
            if description == "Recommending" and step == 1:
                next(iter(processes.values())).kill()
            yield step

    for each, where, folder in (
        (project, Workers(), "here"),
        (Project(store="b.db", progress=killing), workers, "there"),
    ):
        fit_from_parts(each, "m", {"target": "events"}, "graph", workers=where, **SMALL)
        write_lists(each, "m", folder, workers=where, partition_size=200)
    assert next(iter(processes.values())).wait(5) < 0
    assert len(lists_in("here")) == 3000 and pd.read_parquet("here").equals(pd.read_parquet("there"))
    assert not leftovers() and len([*Path("there").iterdir()]) == 18


def test_a_list_says_when_the_model_lacks_the_users_events(project, fitted, caplog):
    model, frame, outsider = fitted
    insider = model.labels.users.names[0]
    lists = project.load("m").recommend([insider, outsider], 2)
    assert lists["history"] == ["complete"] * 2 + ["partial"] * 2 and lists["basis"][2] == "fallback"
    assert "may hold items that they have had" in caplog.text
    assert set(model.recommend(history=frame[frame["user"] == outsider])["history"]) == {"partial"}
    project.add_events("m", liked(outsider, ["t1"]))
    for refit in range(2):  # A new fit must not take the stored events for the user's whole history.
        row, *_ = project.load("m").recommend(outsider)
        assert (row["basis"], row["history"]) == ("warm", "partial"), refit
        fit_from_parts(project, "m", {"target": "events"}, "graph", **SMALL)
    with pytest.raises(TastebridgeError, match="only a sample"):
        model.recommend()


def test_lists_follow_the_stores_events_and_forgotten_users(project, fitted):
    model, frame, outsider = fitted
    write_lists(project, "m", "lists", partition_size=700)
    before = lists_in()
    best, denied = before.loc[before["user"] == outsider, "item"].iloc[0], before["item"].mode()[0]
    gone = [model.labels.users.names[0], sorted(set(frame["user"]) - {outsider, *model.labels.users.names})[0]]
    project.forget(gone)
    project.add_events("m", liked(outsider, [best]) + liked("newcomer", ["t1", "t5", "brand new"]))
    write_lists(project, "m", "lists", partition_size=700, deny=[denied])
    after = lists_in()
    assert set(after["user"]) == set(frame["user"]) - set(gone) | {"newcomer"}
    assert (outsider, best) not in pairs(after) and denied not in set(after["item"])
    assert not {"t1", "t5", "brand new"} & set(after.loc[after["user"] == "newcomer", "item"])
    assert not set(gone) & set(
        fit_from_parts(project, "m", {"target": "events"}, "popular", **SMALL).labels.users.names
    )


def test_partitions_without_rows_of_a_domain_still_take_its_stored_events(project):
    frame = save(ratings(12))
    save(frame[frame["user"] < "u3"].assign(item=lambda rows: "s" + rows["item"]), "other", 1)
    fit_from_parts(project, "m", {"target": "events", "source": "other"}, "graph", sample=190, partition_size=5)
    project.add_events("m", [event for k in range(9) for event in liked(f"n{k}", [frame["item"][0]])])
    write_lists(project, "m", "lists", 100, partition_size=5)
    assert lists_in()["user"].nunique() == 21 and ("n0", frame["item"][0]) not in pairs(lists_in())


def test_criteria_reach_the_model_and_the_lists(project):
    frame = ratings(100)
    save(frame.assign(value=frame["rating"], service=6 - frame["rating"]))
    fit_from_parts(project, "m", {"target": {"path": "events", "criteria": ["value", "service"]}}, sample=600)
    write_lists(project, "m", "lists", 1, explain=True)
    assert lists_in()["value_rating"].mean() > 3.5 > lists_in()["service_rating"].mean()


def test_a_failure_keeps_the_earlier_lists_and_leaves_nothing_behind(project, fitted, monkeypatch):
    write_lists(project, "m", "lists", 2, partition_size=700)
    before, write_part = lists_in(), writing.write_part

    def failing(tables, folder, number):
        if number == 3:
            raise OSError(28, "No space left on device")
        write_part(tables, folder, number)

    monkeypatch.setattr(writing, "write_part", failing)
    with pytest.raises(TastebridgeError, match="No space left"):
        write_lists(project, "m", "lists", partition_size=700)
    assert lists_in().equals(before) and not leftovers()


@pytest.mark.parametrize(
    ("output", "message"), [("events", "among the events"), ("events/new", "among the"), (".", "lost")]
)
def test_an_output_never_takes_the_place_of_other_files(project, fitted, output, message):
    with pytest.raises(TastebridgeError, match=message):
        write_lists(project, "m", output)
    assert len([*Path("events").iterdir()]) == 3


def test_a_bad_row_is_named_by_its_file_and_row_or_skipped(project, caplog):
    frame = ratings()
    frame.loc[1200 + 1000, "rating"] = 99
    save(frame)
    with pytest.raises(TastebridgeError, match=r"events: part-1\.parquet, row 1001: '99'"):
        fit_from_parts(project, "m", {"target": "events"}, "popular", **SMALL)
    assert not leftovers() and not project.store.database.path.exists()
    fit_from_parts(project, "m", {"target": {"path": "events", "skip_bad_rows": True}}, "popular", **SMALL)
    assert "skipped 1 bad row" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="time"), "its parts differ"),
        (lambda frame: frame.assign(time=np.nan), "only one has times"),
        (lambda frame: frame.assign(time=frame.index), "seem to be dates"),
    ],
)
def test_parts_that_disagree_are_refused(project, change, message):
    change(save(ratings())).to_parquet("events/part-9.parquet", index=False)
    with pytest.raises(TastebridgeError, match=message):
        fit_from_parts(project, "m", {"target": "events"}, "popular", **SMALL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "ratings.csv"], "ratings.csv is not a whole Parquet file"),
        (["--target", "demo:music"], "cannot take a database"),
        (["--target", "absent"], "cannot read"),
        (["--data", "events"], "several targets"),
        (["--target", "events", "--source", "events", "--shared", "items"], "share items"),
        (["--target", "events", "--user-attributes", "ratings.csv"], "user attributes"),
        (["--target", "events", "--set", "min_ratings=2"], "min_ratings"),
        (["--target", "events", "--scratch", "absent"], "cannot write in absent"),
        (["--target", "events", "--seed", 1], "raise --sample"),
    ],
)
def test_what_cannot_be_done_is_refused(cli, options, message):
    save(ratings(20)).to_csv("ratings.csv")
    assert message in cli.error("fit", "m", "--sample", 1, *options)


def test_the_commands(cli, monkeypatch):
    save(shop_events())
    fit = cli("fit", "m", "--target", "events", "--goal", "buy", "--method", "graph", "--sample", 1500)
    assert "41.67% of the users" in fit.stderr and "recommend m --all --output FOLDER" in fit.stderr
    assert "only a sample" in cli.error("recommend", "m", "--all", "--output", "lists.csv")
    assert "go with --all" in cli.error("recommend", "m", "--user", "u1", "--partition-size", 9)
    cli("recommend", "m", "--user", "u1", "--output", "one")
    assert lists_in("one")["user"].tolist() == ["u1"] * 10 and "history" in lists_in("one")
    store = next(Path().rglob("*.db")).resolve()
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    cli("--store", store, "recommend", "m", "--all", "-n", 3, "--output", "lists/")
    assert len(lists_in()) == 900 and "history" not in lists_in()


def test_a_deployment_from_parts_is_gated_filtered_and_served(cli):
    frame = save(ratings())
    Path("deny.txt").write_text("t0\nt1\n")
    Path("registry.yaml").write_text(
        "datasets: {shop: {target: events}}\n"
        "deployments: {shop: {dataset: shop, model: graph, deny: deny.txt, gate: {tolerance: null}}}"
    )
    assert "Passed the gate" in cli("deploy", "shop", "--sample", 3000).stderr
    cli("deploy", "shop", "--sample", 1500)  # A smaller sample of the same data is not less data.
    cli("recommend", "shop", "--all", "--output", "lists")
    assert len(lists_in()) == 3000 and not {"t0", "t1"} & set(lists_in()["item"])

    (models := LiveModels(Project(), ())).start()
    client = TestClient(create_app(models, None, 2, None), base_url="http://127.0.0.1:8000")
    outsider = min(set(frame["user"]) - set(Project().load("shop").labels.users.names))
    history = frame.loc[frame["user"] == outsider, ["item", "rating", "time"]].to_dict("records")
    items = client.post("/deployments/shop/recommendations", json={"user": outsider, "history": history}).json()[
        "items"
    ]
    assert [item["item"] for item in items] == lists_in().query("user == @outsider")["item"].tolist()
    assert {item["history"] for item in items} == {"partial"}

    save(frame[frame["user"] < "u2"], "events")
    assert "much smaller" in cli.error("deploy", "shop", "--sample", 1000)


def test_an_item_that_only_others_than_the_sample_had_is_ranked_by_its_counts(project, fitted, caplog):
    model, frame, _ = fitted
    fans = sorted(set(frame["user"]) - set(model.labels.users.names))
    save(pd.DataFrame([(fan, "hit", 5.0, END - 999) for fan in fans], columns=HEADER), "events/more", 1)
    size = 1500 * (len(frame) + len(fans)) // len(frame)
    model = fit_from_parts(project, "m", {"target": "events"}, "graph", sample=size)
    assert "no event of 1 item," in caplog.text and model.recommend("stranger", 1)["item"] == ["hit"]
    write_lists(project, "m", "lists", 84)
    assert set(lists_in().query("item == 'hit'")["user"]) == set(model.labels.users.names)
