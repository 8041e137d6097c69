"""Ratings are not left for others to read, and not written over."""

import os
import signal
import tempfile
import time
from functools import partial
from pathlib import Path

import pytest
from helpers import write_csv
from helpers.children import Child

from tastebridge.core import Model


def test_new_files_are_for_their_owner_alone(request, cli):
    request.addfinalizer(partial(os.umask, os.umask(0)))
    shop = request.getfixturevalue("shop")
    cli("export", "live", "live.model")
    for name in ("lists.csv", "lists.parquet"):
        cli("recommend", "live", "--all", "--output", name)
    for path in (shop.path, "live.model", "lists.csv", "lists.parquet"):
        assert Path(path).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "command",
    [
        "export kept target.csv",
        "export kept registry.yaml",
        "predict kept x.csv --output x.csv",
        "predict kept x.csv --output link.csv",
        "recommend kept --users x.csv --output x.csv",
        "recommend kept --all --deny x.csv --output x.csv",
        "recommend kept --history x.csv --output x.csv",
        "recommend kept --all --output source.csv",
    ],
)
def test_no_input_is_written_over(shop, cli, command):
    write_csv("x.csv", [("u30", "t1", 4)])
    Path("link.csv").symlink_to("x.csv")
    before = (victim := Path(command.split()[-1])).read_bytes()
    assert "would be lost" in cli.error(*command.split())
    assert victim.read_bytes() == before


def test_earlier_outputs_are_replaced(shop, cli):
    for count in (1, 2):
        cli("export", "kept", "kept.model")
        cli("recommend", "kept", "--user", "u30", "-n", count, "--output", "lists.csv")
    assert len(Path("lists.csv").read_text().splitlines()) == 3


def slow_and_with_scratch_in(folder):
    tempfile.tempdir = str(folder)
    Model._lists = lambda *_: time.sleep(300)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize(
    ("command", "leftovers"),
    [("fit m --target pipe.csv", "scratch/*/*"), ("recommend kept --all --output x.csv", ".tastebridge-*/draft*")],
)
def test_a_terminated_command_leaves_no_copy_and_no_draft(shop, number, command, leftovers):
    (scratch := Path("scratch").absolute()).mkdir()
    os.mkfifo("pipe.csv")
    pipe = os.open("pipe.csv", os.O_RDWR)
    with Child(command.split(), trouble=partial(slow_and_with_scratch_in, scratch)) as child:
        child.wait_until(lambda: [*Path().glob(leftovers)])
        os.kill(child.process.pid, number)
        status, output = child.finish()
    os.close(pipe)
    assert status == 128 + number and "Traceback" not in output
    assert not [*scratch.iterdir(), *Path().glob(".tastebridge-*"), *Path().glob("x.csv")]
