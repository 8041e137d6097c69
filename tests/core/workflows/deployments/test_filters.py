from pathlib import Path

import pytest
from helpers import cross_domain, write_csv

from tastebridge import core
from tastebridge.core.workflows.deployments import release

ALL = {f"t{number}" for number in range(40)}
MISREAD = [
    ("item\n19.0\n29.0\n", "a trailing .0"),
    ("item\n19\n29.0\n", "'29.0' and '29'"),
    ("item\n19\n9.78014E+12\n", "decimal number"),
    ("id,code,reason\n11,19,recalled\n12,29,recalled\n", "could each be the item"),
    ("id,code\n11,19.0\n12,29.0\n", "could each be the item"),
    ("1,919\n2,929\n", "row numbers"),
    ("0 19\n1 29\n", "which column|could each be"),
    (",0\n0,19\n1,29\n", "which column|could each be"),
    ("", "lists no items"),
    ("item\n", "lists no items"),
    ("item\nsku-19\nsku-29\n", "names no item"),
]


def offered(cli, name="music", *options):
    return {row["item"] for row in cli.rows("recommend", name, "--user", "stranger", "-n", 99, *options)}


@pytest.fixture
def numbered(describe):
    """Like `describe`, with items called 0 to 39."""

    def numbered(**keys):
        describe(model="bias", **keys)
        write_csv("target.csv", [(user, item[1:], stars) for user, item, stars in cross_domain().target])

    return numbered


@pytest.mark.parametrize("key", ["allow", "deny"])
@pytest.mark.parametrize(("text", "cause"), MISREAD)
def test_a_misread_list_stops_whatever_uses_it(cli, numbered, key, text, cause):
    Path("list.csv").write_text(text)
    numbered()
    cli("deploy", "music")
    numbered(**{key: "list.csv"})
    project = core.Project()
    for use in (
        lambda: core.deploy(project, "music"),
        lambda: core.apply_registry_filters(project, "music"),
        lambda: core.set_filters(project, "music", **{key: "list.csv"}),
        lambda: project.load("music").recommend("u0", **{key: Path("list.csv")}),
    ):
        with pytest.raises(core.TastebridgeError, match=cause):
            use()
    assert "list.csv" in cli.error("recommend", "music", "--all", f"--{key}", "list.csv")
    assert len(cli.rows("deploy", "--list")) == 1 and len(offered(cli)) == 40


def test_naming_the_column_reads_the_list(cli, numbered):
    Path("list.csv").write_text("id,code,reason\n11,19,recalled\n12,29,recalled\n")
    numbered()
    cli("deploy", "music")
    assert offered(cli, "music", "--allow", "list.csv", "--set", "allow.columns.item=code") == {"19", "29"}
    numbered(allow={"path": "list.csv", "columns": {"item": "code"}})
    cli("deploy", "music")
    assert offered(cli) == {"19", "29"}


def test_an_item_may_be_denied_before_it_arrives_and_after_it_has_left(cli, describe):
    def deploy(*options, without="", arrived=()):
        write_csv("target.csv", [*(row for row in cross_domain().target if row[1] != without), *arrived])
        return cli.invoke("deploy", "music", *options).exit_code == 0

    describe(model="bias", deny=["soon"])
    assert not deploy() and deploy("--accept-unknown") and deploy()
    assert deploy(arrived=[("u50", "soon", 5)]) and offered(cli) == ALL
    describe(model="bias", deny=["t1"])
    assert deploy(without="t1") and deploy(without="t1")
    describe(model="bias", deny=["t2", "later"])
    assert deploy() and offered(cli) == ALL - {"t2"}


@pytest.mark.parametrize("respell", [str.upper, "sku-{}".format])
def test_a_list_that_was_right_stops_the_deploy_when_the_data_changes_its_ids(cli, describe, respell):
    describe(model="bias", deny=["t1"])
    cli("deploy", "music")
    write_csv("target.csv", [(user, respell(item), stars) for user, item, stars in cross_domain().target])
    assert "the deny list of 'music' cannot be used" in cli.error("deploy", "music")


def test_filters_hold_for_every_version_and_for_new_items(cli, describe):
    describe(model="bias")
    cli("fit", "music", "--dataset", "shop", "--method", "popular")
    cli("deploy", "music")
    describe(model="bias", deny=["t1", "fresh"])
    assert "t1" not in core.deploy(core.Project(), "music").recommend("stranger", 99)["item"]
    assert offered(cli, "music@1") == offered(cli, "music@2") == ALL - {"t1"}
    write_csv("new.csv", [("u50", "fresh", 5), ("u51", "other", 5)])
    assert offered(cli, "music", "--new-items", "new.csv") == {"other"}
    for step in (["--rollback"], ["--to", 1]):
        cli("deploy", "music", *step)
        assert offered(cli) == ALL - {"t1"}
    cli("export", "music@1", "first.model")
    cli("import", "first.model", "--store", "there.db")
    assert offered(cli, "music", "--store", "there.db") == ALL - {"t1"}


def test_filters_change_without_training(cli, describe):
    describe(model="bias", deny=["t1"])
    cli("deploy", "music")
    describe(model="bias", deny=["t2"])
    Path("target.csv").unlink()
    cli("deploy", "music", "--filters")
    assert offered(cli) == ALL - {"t2"}
    Path("stock.csv").write_text("t2\nt3\n")
    cli("deploy", "music", "--allow", "stock.csv")
    assert offered(cli) == {"t3"}
    assert "leave none" in cli.error("deploy", "music", "--deny", "stock.csv")
    cli("deploy", "music", "--clear", "deny")
    assert offered(cli) == {"t2", "t3"}
    core.set_filters(core.Project(), "music", allow=None, deny=["t5"])
    assert offered(cli) == ALL - {"t5"} and len(cli.rows("runs")) == 1


def test_only_a_deployment_has_filters(cli, describe):
    describe()
    cli("fit", "plain", "--dataset", "shop", "--method", "bias")
    with pytest.raises(core.TastebridgeError, match="is no deployment"):
        core.set_filters(core.Project(), "plain", deny=["t1"])


def test_neither_a_deploy_nor_an_import_lifts_a_direct_denial(cli, describe):
    describe(model="bias", deny=["t1"])
    cli("deploy", "music")
    cli("export", "music", "earlier.model")
    core.set_filters(core.Project(), "music", deny=["t1", "t2"])
    assert "stays denied" in cli("import", "earlier.model").stderr
    assert "were set directly" in cli.error("deploy", "music")
    assert offered(cli) == ALL - {"t1", "t2"}
    cli("deploy", "music", "--filters")
    cli("deploy", "music")
    assert offered(cli) == ALL - {"t1"}


def test_a_denial_made_during_training_stays(cli, describe, monkeypatch):
    def train(*arguments, train_targets=release.train_targets):
        core.set_filters(core.Project(), "music", deny=["t7"])
        return train_targets(*arguments)

    describe(model="bias")
    cli("deploy", "music")
    monkeypatch.setattr(release, "train_targets", train)
    cli("deploy", "music")
    assert offered(cli) == ALL - {"t7"}
