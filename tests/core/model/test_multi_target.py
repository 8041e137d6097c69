"""Every domain a target: in Python and on the command line."""

from pathlib import Path

import openpyxl
import pytest
import yaml
from helpers import columns, multi_criteria, several_domains, write_csv

from tastebridge import core
from tastebridge.core import Project, TastebridgeError
from tastebridge.core.base.packing import pack
from tastebridge.core.project.stored_model import pack_model

HEADER = ("domain", "user", "item", "rating")
ROWS = several_domains()


def tables(rows=ROWS):
    return {name: columns(own) | {"name": name} for name, own in rows.items()}


def stacked(rows=ROWS):
    return [(name, *row) for name, own in reversed(rows.items()) for row in own]


def files(rows=ROWS):
    return [part for name, own in rows.items() for part in ("--data", f"{name}={write_csv(f'{name}.csv', own)}")]


@pytest.mark.parametrize("shared", ["users", "items"])
def test_each_target_answers_as_its_own_fit_does_also_after_export(shared):
    data, project = tables(several_domains(shared=shared)), Project()
    project.fit("all", {"data": data, "shared": shared}, "graph")
    core.export_model(project, "all", "all.model")
    core.import_model(project, "all.model", "again")
    model = project.load("again")
    assert list(model.targets) == ["books", "films", "music"]
    for name in data:
        alone = core.fit(data[name], [data[other] for other in data if other != name], shared=shared, method="graph")
        assert model.recommend(domain=name, explain=True).columns == alone.recommend(explain=True).columns
        history = [("films", "3" if shared == "users" else "u3", 5)]
        assert model.with_rated(history).recommend(domain=name).columns == alone.recommend(history=history).columns


def test_a_domain_column_gives_what_named_files_do(cli):
    cli("fit", "named", *files(), "--method", "graph")
    cli("fit", "column", "--data", write_csv("all.csv", stacked(), HEADER), "--method", "graph")
    write_csv("shop.csv", stacked(), ("shop", *HEADER[1:]))
    cli("fit", "other", "--data", "shop.csv", "--set", "data.columns.domain=shop", "--method", "graph")
    lists = [cli.rows("recommend", name, "--user", "u1", "--in", "Films") for name in ("named", "column", "other")]
    assert lists[0] == lists[1] == lists[2]
    assert {row["basis"] for row in lists[0]} == {"cold"}
    in_memory = core.fit(data=columns(stacked(), HEADER)["data"], method="graph")
    assert in_memory.recommend("u1", domain="films")["item"] == [row["item"] for row in lists[0]]


def test_data_and_ids_are_stored_once():
    one, three = (
        core.fit(tables()["books"], [*tables().values()][1:], method="popular"),
        core.fit(data=tables(), method="popular"),
    )
    packed = pack_model(three)
    assert packed.manifest.count(b'"u17"') == 1
    rows = {len(own) for own in ROWS.values()}
    assert (
        sum(len(array) in rows for array in packed.arrays) == sum(len(array) in rows for array in pack(one).arrays) == 6
    )


@pytest.mark.parametrize("command", [("recommend", "m", "--all"), ("predict", "m", "books.csv"), ("weights", "m")])
def test_a_question_without_a_domain_is_told_the_targets(cli, command):
    cli("fit", "m", *files(), "--method", "bias")
    assert "name one of books, films, music with --in" in cli.error(*command)
    assert "did you mean 'films'" in cli.error(*command, "--in", "film")


def test_predictions_histories_and_new_items_take_the_domain(cli):
    cli("fit", "m", *files(), "--method", "joint")
    write_csv("pairs.csv", [("u5", "31")], ("user", "item"))
    bases = [cli.rows("predict", "m", "pairs.csv", "--in", name)[0]["basis"] for name in ROWS]
    assert bases == ["fallback", "fallback", "warm"]
    write_csv("history.csv", [("3", 5), ("4", 1)], ("item", "rating"))
    assert "several domains" in cli.error("recommend", "m", "--history", "history.csv", "--in", "music")
    listed = cli.rows("recommend", "m", "--history", "history.csv", "--domain", "books", "--in", "music")
    assert {row["basis"] for row in listed} == {"cold"}
    new = write_csv("new.csv", [("u5", "fresh", 5), ("u6", "fresh", 4)])
    assert [row["item"] for row in cli.rows("recommend", "m", "--user", "u7", "--new-items", new, "--in", "music")] == [
        "fresh"
    ]
    model = Project().load("m").with_history(new, domain="music", side="items")
    assert model.recommend("u7", domain="music")["item"] == ["fresh"]


def test_each_domain_has_its_own_criteria_weights():
    hotels, inns = multi_criteria()[0], multi_criteria(seed=1)[0]
    method = {"method": "multi-criteria", "aggregator": "exact"}
    model = core.fit(data={"hotels": columns(hotels), "inns": columns(inns)}, method=method)
    assert model.weights("u1", domain="inns").columns == core.fit(columns(inns), method=method).weights("u1").columns
    assert model.weights("u1", domain="inns").columns != model.weights("u1", domain="hotels").columns


def test_every_domains_titles_are_in_the_reasons(cli):
    titles = []
    for name in ROWS:
        file = write_csv(f"{name}-titles.csv", [(row, f"{name.upper()} {row}") for row in range(40)], ("item", "title"))
        titles += ["--titles", f"{name}={file}"]
    data = ("--data", write_csv("all.csv", stacked(), HEADER), "--method", "graph")
    cli("fit", "m", *data, *titles)
    listed = cli.rows("recommend", "m", "--user", "u1", "--in", "films", "--explain")
    assert all(row["title"] == f"FILMS {row['item']}" for row in listed)
    assert all(word in " ".join(row["because"] for row in listed) for word in ("BOOKS", "MUSIC"))
    refusal = cli.error("fit", "m", *data, "--titles", "books-titles.csv")
    assert "is among the items of several domains" in refusal and "--titles NAME=FILE" in refusal


def test_a_domain_gets_the_attributes_that_are_given_for_it(cli):
    described = write_csv("items.csv", [("1", "red"), ("2", "blue"), ("fresh", "red")], ("item", "colour"))
    cli("fit", "m", *files(), "--item-attributes", f"films={described}", "--method", "popular")
    assert ["fresh" in each.labels.items for each in Project().load("m").targets.values()] == [False, True, False]


def test_one_table_of_attributes_puts_no_item_into_another_domain():
    rows = [(name, user, f"{name}{item}", rating) for name, user, item, rating in stacked()]
    described = write_csv("items.csv", [(item, "red") for item in {row[2] for row in rows}], ("item", "colour"))
    model = core.fit(data=columns(rows, HEADER), item_attributes=described, method="popular")
    assert all(item.startswith("music") for item in model.recommend("u2", 100, domain="music")["item"])


def test_a_list_can_be_kept_to_a_markets_own_items(cli):
    markets = several_domains(shared="items")
    cli("fit", "m", *files(markets), "--shared", "items", "--method", "graph")
    stocked, had = {row[1] for row in markets["films"]}, {row[1] for row in markets["films"] if row[0] == "3"}
    asked = ("recommend", "m", "--user", "3", "--in", "films", "-n", 100)
    assert {row["item"] for row in cli.rows(*asked, "--own-items")} == stocked - had
    assert {row["item"] for row in cli.rows(*asked)} > stocked - had


def test_a_goal_holds_for_the_target_and_a_domain_may_lack_it_or_ratings():
    rows = [("books", user, item, "buy" if rating > 3 else "view", rating) for user, item, rating in ROWS["books"]]
    rows += [("music", user, item, "play", None) for user, item, _ in ROWS["music"]]
    data = columns(rows, ("domain", "user", "item", "event", "rating"))
    books, music = (each.predictor.data for each in core.fit(data=data, goal="buy", method="popular").targets.values())
    assert len(books.target) == sum(row[3] == "buy" for row in rows)
    assert (len(music.sources[0]), music.target.goal, music.target.values) == (len(ROWS["books"]), (), None)
    with pytest.raises(TastebridgeError, match="'cart' never occurs"):
        core.fit(data=data, goal="cart")
    with pytest.raises(TastebridgeError, match="in 'music': 'bias' predicts ratings"):
        core.fit(data=data, method="bias")


def test_some_domains_can_be_sources_alone():
    dataset = {"data": tables(), "targets": ["music", "books"], "source": columns(ROWS["books"])}
    model = Project().fit("m", dataset, "popular")
    assert model.within("books").predictor.data.names == ["books", "music", "films", "source3"]
    with pytest.raises(TastebridgeError, match="'films' is only a source"):
        model.recommend(domain="films")


def test_a_domain_needs_to_overlap_only_one_other():
    rows = ROWS | {"books": ROWS["books"][:200], "music": ROWS["music"][-200:]}
    assert len(core.fit(data=tables(rows), method="graph").targets) == 3
    with pytest.raises(TastebridgeError, match="no users in common"):
        core.fit(data=tables(rows | {"books": [("x" + user, *rest) for user, *rest in rows["books"]]}))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("", "u1", "1", 3), *stacked()], "blank"),
        ([("Books", "u1", "1", 3), ("Books", "u2", "2", 4), *stacked()], "a name of its own"),
        ([(f"site{row % 60}", *rest) for row, (_, *rest) in enumerate(stacked())], "the limit is 50"),
    ],
)
def test_a_bad_domain_column_is_refused(cli, rows, message):
    assert message in cli.error("fit", "m", "--data", write_csv("all.csv", rows, HEADER))


def test_options_of_data(cli):
    assert "has no `domain` column" in cli.error("fit", "m", "--data", write_csv("a=b.csv", ROWS["books"]))
    assert "--data [DOMAIN=]FILE" in cli.error("fit", "m", "--data", "a=b.csv", "--target", "a=b.csv")
    described = cli.rows("check", *files(), "--set", "data.films.implicit=true")
    assert {row["domain"] for row in described} == set(ROWS)
    cli("fit", "m", *files(), "--set", "data.films.implicit=true", "--method", "popular")
    assert [each.predictor.data.target.values is None for each in Project().load("m").targets.values()] == [0, 1, 0]


def test_an_experiment_names_the_domain_to_test_and_replays(cli):
    files()
    common = {"models": "bias", "baselines": [], "evaluator": {"name": "holdout", "repeats": 1}}
    registry = {
        "datasets": {
            "all": {"data": {name: f"{name}.csv" for name in ROWS}},
            "films": {"target": "films.csv", "source": ["books.csv", "music.csv"]},
        },
        "experiments": {
            "named": {"dataset": "all", "domain": "films", **common},
            "alone": {"dataset": "films", **common},
            "unnamed": {"dataset": "all", **common},
        },
    }
    Path("registry.yaml").write_text(yaml.safe_dump(registry))
    assert cli.rows("run", "named")[0]["rmse"] == cli.rows("run", "alone")[0]["rmse"]
    assert "repeats every metric" in cli("run", "--replay", 1).stdout
    assert "needs a `domain` to test: one of books, films, music" in cli.error("run", "unnamed")


def test_the_sheets_of_one_workbook_are_tables_of_their_own():
    book = openpyxl.Workbook()
    for name in ROWS:
        sheet = book.create_sheet(name)
        for row in [("item", "title"), ("1", f"One of {name}"), ("fresh", f"New in {name}")]:
            sheet.append(row)
    book.save("catalogue.xlsx")
    data = {}
    for name, rows in ROWS.items():
        table = {"path": "catalogue.xlsx", "sheet": name}
        data[name] = columns(rows) | {"titles": table, "item_attributes": table}
    for name, model in core.fit(data=data, method="popular").targets.items():
        assert {*model.labels.items.titles} == {"", f"One of {name}", f"New in {name}"}
