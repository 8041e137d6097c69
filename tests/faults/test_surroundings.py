"""Trouble outside the program: full disks, missing permissions, readers that go away."""

import gzip
import os
import shutil
import stat
import subprocess
from functools import partial
from pathlib import Path

import pytest
from helpers import cross_domain, run_process, start_process, write_csv
from helpers.children import Child, limit_file_size, limit_pages, obey_permissions

import tastebridge.cli

FIT = ["fit", "kept", "--dataset", "shop", "--method", "bias"]


@pytest.mark.parametrize("command", [FIT, ["deploy", "live"]], ids=["fit", "deploy"])
@pytest.mark.parametrize("by_pages", [True, False], ids=["no page left", "write refused"])
def test_a_full_disk_loses_nothing(shop, cli, command, by_pages):
    cross_domain(600).write()
    size = shop.path.stat().st_size + 100_000
    trouble = partial(limit_pages, size // 4096) if by_pages else partial(limit_file_size, size)
    status, output = Child(command, trouble=trouble).finish()
    assert status == 1
    assert "disk is full" in output
    assert "Traceback" not in output
    shop.assert_whole()
    assert shop.statuses() == ["done", "done", "failed"]
    cli(*command)


def test_a_full_temporary_folder_is_named(shop):
    Path("packed.gz").write_bytes(gzip.compress(b"a,b,1\n" * 2000))
    status, output = Child(["fit", "kept", "--target", "packed.gz"], trouble=partial(limit_file_size, 2000)).finish()
    assert status == 1
    assert "TMPDIR" in output
    shop.assert_whole()


@pytest.fixture
def read_only():
    changed = {}

    def protect(*paths):
        for path in paths:
            changed[path] = path.stat().st_mode
            path.chmod(changed[path] & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))

    yield protect
    for path, mode in changed.items():
        path.chmod(mode)


@pytest.mark.parametrize("protected", ["shelf/store.db", "shelf"])
def test_a_read_only_store_answers_and_refuses_to_change(shop, read_only, protected):
    Path("shelf").mkdir()
    store = Path(shutil.copy(shop.path, "shelf/store.db"))
    read_only(Path(protected).absolute())
    commands = (["recommend", "kept", "--user", "u30"], ["runs"], FIT)
    status, output = Child(*(["--store", store, *each] for each in commands), trouble=obey_permissions).finish()
    assert status == 1
    assert "warm" in output
    assert "cannot use the store shelf/store.db" in output
    assert "permissions" in output
    assert store.read_bytes() == shop.path.read_bytes()


def test_a_read_only_home_and_installation_only_cost_the_compilation(cli, read_only, tmp_path):
    cli("fit", "m", *cross_domain().write(), "--method", "mf")
    installed, package, home = Path(tastebridge.cli.__file__).parent, tmp_path / "site/tastebridge", tmp_path / "home"
    for part in ("core", "plugins"):
        shutil.copytree(installed / part, package / part, ignore=shutil.ignore_patterns("*.nb?"))
    shutil.copy(installed / "cli.py", package)
    home.mkdir()
    read_only(home, package, *package.rglob("*"))
    environment = {key: value for key, value in os.environ.items() if key not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    environment |= {"HOME": str(home), "PYTHONPATH": f"{package.parent}{os.pathsep}{Path(__file__).parents[1]}"}
    command = ["predict", "m", write_csv("pairs.csv", [("u30", "t1")])]
    before = "from helpers.children import obey_permissions; obey_permissions()"
    result = run_process(*command, before=before, env=environment)
    assert result.returncode == 0, result.stderr
    assert "Compiling" in result.stderr
    assert result.stdout == cli(*command).stdout
    assert not [*home.iterdir(), *package.rglob("*.nb?")]


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("command", [["runs"], ["recommend", "kept", "--all"]], ids=["short", "long"])
def test_a_closed_pipe_ends_the_output_quietly(shop, closed_pipe, command):
    assert run_process(*command, stdout=closed_pipe).stderr == ""


def test_a_fit_goes_on_when_nobody_reads_its_notes(shop, closed_pipe):
    assert run_process(*FIT, stderr=closed_pipe).returncode == 0
    assert shop.statuses() == ["done"] * 3


def test_output_that_cannot_be_written_is_an_error(shop):
    before = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))"
    with Path("runs.txt").open("w") as output:
        result = run_process("runs", stdout=output, before=before)
    assert result.returncode == 1
    assert result.stderr.startswith("Error:")
    assert len(result.stderr.splitlines()) == 1


def test_redirected_output_is_utf_8_in_any_locale(cli):
    cli("fit", "東京", "--target", write_csv("t.csv", [("a", "b", 1)]), "--method", "bias")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    with start_process("runs", env=environment, text=False, stderr=subprocess.STDOUT) as process:
        assert "東京".encode() in process.stdout.read()
