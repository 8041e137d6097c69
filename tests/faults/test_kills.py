import contextlib
import os
import random
import signal
import sqlite3
import time
from functools import partial
from pathlib import Path

import click
import psutil
import pytest
from click.testing import CliRunner
from helpers import cross_domain
from helpers.children import Child, die_at_write, limit_file_size

from tastebridge.core.cli.group import RootGroup

COMMANDS = {
    "fit": ["fit", "kept", "--dataset", "shop", "--method", "bias"],
    "run": ["run"],
    "deploy": ["deploy", "live"],
}


def writes_of(command):
    """The statements by which a command changes the store, which is then put back."""
    store = Path("tastebridge.db")
    before = store.read_bytes() if store.exists() else b""
    assert Child(command, trouble=partial(die_at_write, 0)).finish()[0] == 0
    store.write_bytes(before)
    return before, Path("writes.txt").read_text().splitlines()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_at_a_random_moment_loses_nothing(shop, cli, name):
    before, writes = writes_of(COMMANDS[name])
    started = writes.index("COMMIT") + 1
    for moment in [*random.Random(name).sample(range(started + 1, len(writes)), 3), started, len(writes)]:
        shop.path.write_bytes(before)
        assert Child(COMMANDS[name], trouble=partial(die_at_write, moment)).finish()[0] == -signal.SIGKILL
        shop.assert_whole()
        statuses = shop.statuses()[2:]
        assert "running" not in statuses
        assert ("interrupted" in statuses) == (moment > started), writes[:moment]
        assert [row["version"] for row in cli.rows("deploy", "--list")] == [1]
    cli(*COMMANDS[name])
    assert shop.statuses()[-1] == "done"


def test_a_kill_while_the_file_is_half_written_is_rolled_back(shop):
    cross_domain(600).write()
    trouble = partial(limit_file_size, shop.path.stat().st_size + 100_000, fatal=True)
    assert Child(COMMANDS["deploy"], trouble=trouble).finish()[0] == -signal.SIGXFSZ
    assert Path(f"{shop.path}-journal").exists()
    shop.assert_whole()
    assert shop.statuses() == ["done", "done", "interrupted"]


def test_a_kill_while_the_store_is_created_leaves_it_usable(cli):
    command = ["fit", "first", *cross_domain().write(), "--method", "bias"]
    assert Child(command, trouble=partial(die_at_write, 5)).finish()[0] == -signal.SIGKILL
    assert cli.rows("runs") == []
    cli(*command)
    assert len(cli.rows("recommend", "first", "--user", "u30")) == 10


def interrupt(child):
    """Send Ctrl-C, and allow two seconds of processor time: a busy machine stretches the clock's."""
    process = psutil.Process(child.process.pid)
    deadline = process.cpu_times().user + 2
    os.kill(process.pid, signal.SIGINT)
    with contextlib.suppress(psutil.NoSuchProcess):
        while child.process.is_alive():
            assert process.cpu_times().user < deadline
            time.sleep(0.02)
    return child.finish()


@pytest.mark.parametrize("method", ["mf", "bpr"])
def test_ctrl_c_stops_training(shop, method):
    fit = ["fit", "other", "--dataset", "shop", "--method", method, "--set", "validation=0", "--set", "factors=512"]
    with Child([*fit, "--set", "epochs=1"], [*fit, "--set", "epochs=100000"]) as child:
        child.wait_until(lambda: shop.statuses()[3:] == ["running"])
        process = psutil.Process(child.process.pid)
        started = process.cpu_times().user
        child.wait_until(lambda: process.cpu_times().user > started + 0.2)
        status, output = interrupt(child)
    assert status != 0
    assert "Traceback" not in output
    assert shop.statuses()[3:] == ["interrupted"]
    shop.assert_whole()


def test_ctrl_c_stops_a_wait_for_a_locked_store(shop):
    with contextlib.closing(sqlite3.connect(shop.path)) as other_program:
        other_program.execute("BEGIN EXCLUSIVE")
        with Child(["runs"]) as child:
            process = psutil.Process(child.process.pid)
            child.wait_until(lambda: any(file.path.endswith(".db") for file in process.open_files()))
            os.kill(process.pid, signal.SIGINT)
            child.process.join(30)
            assert child.process.exitcode == 1


def test_ctrl_c_in_a_finaliser_is_not_lost():
    class Interrupted:
        def __del__(self):
            raise KeyboardInterrupt

    def work():
        Interrupted()
        for _ in range(1000):
            time.sleep(0.02)

    group = RootGroup(commands=[click.Command("work", callback=work)])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    try:
        assert CliRunner().invoke(group, ["work"]).stderr.strip() == "Aborted!"
    finally:
        signal.signal(signal.SIGINT, previous)
