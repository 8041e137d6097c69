"""Deployments that recommend in several domains."""

import random
from pathlib import Path

import pytest
import yaml
from helpers import several_domains, write_csv

from tastebridge import core
from tastebridge.core import Project, TastebridgeError

ROWS = several_domains()


def deploy(rows=ROWS, shared="users", **keys):
    data = {name: str(write_csv(f"{name}.csv", own)) for name, own in rows.items()}
    registry = {
        "datasets": {"all": {"data": data, "shared": shared}},
        "deployments": {"shop": {"dataset": "all", "model": "popular", **keys}},
    }
    Path("registry.yaml").write_text(yaml.safe_dump(registry))
    return core.deploy(Project(), "shop")


def withheld(store=None):
    targets = Project(store=store).load("shop").targets
    return {
        name: set(model.labels.items.names) - set(model.recommend("nobody", 1000)["item"])
        for name, model in targets.items()
    }


def test_a_domains_filters_hold_in_it_alone_also_after_export():
    deploy(deny=["31"], domains={"Books": {"deny": ["7"]}, "films": {"allow": [*map(str, range(1, 31))]}})
    assert withheld() == {"books": {"7"}, "films": {"0"}, "music": {"31"}}
    core.export_model(Project(), "shop", "shop.model")
    core.import_model(Project(store="other.db"), "shop.model")
    assert withheld("other.db") == withheld()


def test_a_list_for_all_holds_in_every_market():
    deploy(several_domains(shared="items"), "items", deny=["u5"])
    assert withheld() == {name: {"u5"} for name in ROWS}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"deny": ["7"]}, "an item of books and of films and of music"),
        ({"domains": {"film": {"deny": ["7"]}}}, "did you mean 'films'"),
        ({"domains": {"books": {"deny": ["31"]}}}, "in 'books' cannot be used"),
        ({"allow": ["31"]}, "leave none of its 30 items in books"),
    ],
)
def test_filters_that_cannot_be_meant_are_refused(keys, message):
    with pytest.raises(TastebridgeError, match=message):
        deploy(**keys)


def test_a_direct_denial_in_one_domain_outlasts_deploys_and_imports(cli):
    deploy(domains={"books": {"deny": ["1"]}})
    cli("export", "shop", "earlier.model")
    cli("deploy", "shop", "--in", "music", "--deny", write_csv("deny.csv", [("7",)], ("item",)))
    assert "were set directly" in cli.error("deploy", "shop")
    cli("import", "earlier.model")
    assert withheld() == {"books": {"1"}, "films": set(), "music": {"7"}}
    cli("deploy", "shop", "--filters")
    assert withheld() == {"books": {"1"}, "films": set(), "music": set()}


def test_no_domain_may_shrink_or_go():
    deploy()
    with pytest.raises(TastebridgeError, match="music: rows from 810 to 500"):
        deploy(ROWS | {"music": ROWS["music"][:500]})
    with pytest.raises(TastebridgeError, match="'music' is a target no more"):
        deploy({name: ROWS[name] for name in ("books", "films")})


def test_every_domain_must_pass_the_gate(caplog):
    deploy(model="mf", gate=True)
    assert all(f"Passed the gate in {name}" in caplog.text for name in ROWS)
    stars = random.Random(0)
    noise = [(user, item, stars.randint(1, 5)) for user, item, _ in ROWS["music"]]
    with pytest.raises(TastebridgeError, match="in 'music': the gate refused"):
        deploy(ROWS | {"music": noise}, model="mf", gate=True)
    assert Project().store.models.find("shop").version == 1


def test_no_reason_names_a_denied_item_of_any_target():
    def named(model):
        lists = model.recommend(n=3, domain="music", explain=True)
        return {(each["domain"], each["item"]) for row in lists for each in row["reasons"] if each["item"]}

    before = named(deploy(model="graph"))
    denied = {domain: min(item for own, item in before if own == domain) for domain in ("books", "music")}
    after = named(deploy(model="graph", domains={domain: {"deny": [item]} for domain, item in denied.items()}))
    assert before - after == set(denied.items())
