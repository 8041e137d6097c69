from pathlib import Path

import pytest

PLUGIN = """
import click
from tastebridge.core import hookimpl

@click.group()
def outer(): ...

@outer.command()
@click.option("--size", "-s")
@click.option("--tag", multiple=True)
@click.option("--loud", is_flag=True)
@click.option("--upper", "case", flag_value="upper")
@click.option("--lower", "case", flag_value="lower")
def inner(size, tag, loud, case):
    click.echo(f"{size} {tag} {loud}")

@hookimpl
def tastebridge_commands():
    return [outer]
"""


@pytest.mark.parametrize(
    "command",
    [
        "recommend m --all --deny a.csv --deny b.csv",
        "recommend m --all -n 1 -n2",
        "fit m --target t.csv --criteria a --criteria=b",
        "fit m --target t.csv --set factors=1 --set factors=2",
        "fit m --target t.csv --set target=u.csv",
        "fit m --target t.csv --criteria a --set target.criteria=[b]",
        "--store a.db --store b.db runs",
        "--store a.db runs list --store b.db",
        "datasets get --to a --to b --from nowhere",
        "outer inner --size 1 -s 2",
        "outer inner --upper --lower",
    ],
)
def test_no_value_is_dropped(cli, command):
    Path("mine.py").write_text(PLUGIN)
    Path("registry.yaml").write_text("plugins: {files: mine.py}")
    assert "more than once" in cli.error(*command.split())


def test_what_loses_nothing_may_be_repeated(cli):
    Path("mine.py").write_text(PLUGIN)
    Path("registry.yaml").write_text("plugins: {files: mine.py}")
    printed = cli("outer", "inner", "--tag", "a", "--tag", "b", "--loud", "--loud", "--size", "--size").stdout
    assert printed == "--size ('a', 'b') True\n"
    assert cli.rows("--store", "a.db", "runs", "--store", "a.db") == []
