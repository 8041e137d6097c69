"""Rules, candidates, similar items, audiences and vectors are the same in Python, on the command line and over HTTP."""

from pathlib import Path

import pyarrow as pa
import pytest
from helpers import columns, several_domains
from helpers.pages import blocks, run_commands
from helpers.shop import genre_of, shop
from pyarrow import parquet

from tastebridge import core


@pytest.fixture
def served(client_of):
    project = core.Project()
    return project.fit("shop", shop(), "graph", kind="deploy"), client_of(project)


def without(rows, *names):
    return [{key: value for key, value in row.items() if key not in names} for row in rows]


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ({"where": ["price<50", "tags=studio"]}, ["--where", "price<50", "--where", "tags=studio"]),
        ({"at_most": ["2:genre"], "diversity": 0.4}, ["--at-most", "2:genre", "--diversity", 0.4]),
        ({"by": "rating", "explain": True}, ["--by", "rating", "--explain"]),
        ({"candidates": [f"t{k}" for k in range(70, 85)]}, ["--candidates", "given.txt"]),
    ],
)
def test_rules_are_the_same_everywhere(served, cli, query, options):
    model, client = served
    Path("given.txt").write_text("\n".join(query.get("candidates", ())))
    rows, address = list(model.recommend("u0", **query)), "/deployments/shop/recommendations"
    assert rows != list(model.recommend("u0"))
    assert cli.rows("recommend", "shop", "--user", "u0", *options) == rows
    for reply in (
        client.get(address, params=query | {"user": "u0"}),
        client.post(address, json=query | {"user": "u0"}),
    ):
        assert reply.json()["items"] == without(rows, "user", "rank")


def test_answers_about_an_item_are_the_same_everywhere(served, cli):
    model, client = served
    similar, query = list(model.similar("s1", 4, where="price<40")), {"item": "s1", "n": 4, "where": ["price<40"]}
    assert cli.rows("similar", "shop", "--item", "s1", "--from", "source", "-n", 4, "--where", "price<40") == similar
    assert client.get("/deployments/shop/similar", params=query).json()["items"] == without(similar, "rank")
    assert client.post("/deployments/shop/similar", json=query).json()["items"] == without(similar, "rank")
    audience = list(model.audience("t1", explain=True))
    assert cli.rows("audience", "shop", "--item", "t1", "--explain") == audience
    assert client.get("/deployments/shop/audience?item=t1&explain=true").json()["users"] == without(audience, "rank")
    cli("vectors", "shop", "--output", "items.parquet")
    page, vectors = client.get("/deployments/shop/vectors?offset=5&n=2").json(), model.vectors().to_pylist()
    assert parquet.read_table("items.parquet").to_pylist() == vectors
    assert (page["total"], page["vectors"]) == (80, vectors[5:7])


def test_mistakes_and_limits_over_http(served):
    for address, message in {
        "recommendations?user=u0&where=colour%3Dred": "'colour'",
        "recommendations?user=u0" + "&where=price<1" * 21: "at most 20",
        "recommendations?user=u0" + "&candidates=t" * 1001: "limited to 1,000",
        "similar?item=gone": "no item 'gone'",
        "audience?item=t1&explain=true&n=101": "limited to 100",
    }.items():
        reply = served[1].get(f"/deployments/shop/{address}")
        assert reply.status_code == 422 and message in reply.json()["detail"]


def test_flat_formats_leave_the_structured_reasons_out(served, cli):
    asked = ["recommend", "shop", "--all", "-n", 1, "--explain"]
    for style in ("table", "csv"):
        assert cli(*asked, "--format", style).stdout.splitlines()[0].endswith("because")
    cli(*asked, "--output", "lists.parquet")
    assert parquet.read_table("lists.parquet").column_names[-1] == "because"


def test_each_target_answers_about_items_of_the_others(cli):
    data = {name: columns(rows) for name, rows in several_domains().items()}
    model = core.Project().fit("all", {"data": data}, "graph")
    across = cli.rows("similar", "all", "--item", 3, "--from", "books", "--in", "music")
    assert (
        across == list(model.within("music").similar(3, item_domain="books")) != list(model.similar(3, domain="music"))
    )
    assert cli.rows("similar", "all", "--item", 3, "--from", "films") == list(model.within("films").similar(3))
    assert cli.rows("audience", "all", "--item", 31) == list(model.within("music").audience(31))
    assert "several targets" in cli.error("similar", "all", "--item", 3)
    assert len(model.vectors(domain="films")) == 31


def test_the_page_on_lists(cli):
    data = shop()["target"]
    for name, table in (("ratings", data["data"]), ("albums", data["item_attributes"]["data"])):
        parquet.write_table(pa.table(table), f"{name}.parquet")
    Path("found.txt").write_text("t1\nt2\nnew\n")
    assert "unknown" in "".join(run_commands(cli, "lists.md").values())
    Path("registry.yaml").write_text(blocks("lists.md", "yaml")[0])
    cli("deploy", "bargains")
    for asked in (["recommend", "bargains", "--user", "u0"], ["similar", "bargains", "--item", "t0"]):
        items = [row["item"] for row in cli.rows(*asked)]
        assert max(int(item[1:]) for item in items) < 30 and [*map(genre_of, items)].count("jazz") == 3
    assert any(row["diversity@10"] for row in cli.rows("run"))
