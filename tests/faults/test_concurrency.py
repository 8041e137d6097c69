import contextlib
import sqlite3
from pathlib import Path

from helpers import cross_domain
from helpers.children import Child

WRITERS, FITS = 8, 2


def test_eight_writers_share_a_new_store_with_a_reader(cli):
    options = [*cross_domain(40, 20).write(), "--method", "bias", "--threads", 1]
    with contextlib.ExitStack() as stack:
        writers = [
            stack.enter_context(Child(*[["fit", "shared", *options, "--seed", seed]] * FITS)) for seed in range(WRITERS)
        ]
        while any(writer.process.is_alive() for writer in writers):
            cli.rows("runs")
        assert [writer.finish()[0] for writer in writers] == [0] * WRITERS
    assert [run["status"] for run in cli.rows("runs")] == ["done"] * WRITERS * FITS
    with contextlib.closing(sqlite3.connect(Path("tastebridge.db"))) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
