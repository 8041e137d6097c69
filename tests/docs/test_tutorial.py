"""The tutorial's commands run in a shell as they are written, but for the server's port, and print what it shows."""

import contextlib
import csv
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers.pages import blocks

PORT = "127.0.0.1:8000"
PRODUCT = r"[A-Z]\w+ (?:Coffee|Tent|Lamp|Kettle|Jacket|Puzzle)"
PATIENCE = 120


def steps():
    """Each command, with the lines that the page shows under it."""
    for step in re.split(r"^\$ ", "".join(blocks("tutorial.md", "console")), flags=re.MULTILINE)[1:]:
        command, *shown = step.replace("\\\n", "").splitlines()
        yield command, [line for line in shown if line != "..."]


def outline(text):
    """Without the scores, ranked products and reasons, which may differ between processors. The test checks them."""
    text = re.sub(r"warm  .*", "warm", text)
    return re.sub(r"\s", "", re.sub(rf"-?\d\.\d{{4,}}|{PRODUCT}(?=[\" ])", "?", text))


def shows(output, shown):
    return all(outline(line) in outline(output) for line in shown)


class Terminal:
    def __init__(self, stack):
        self.stack, self.address = stack, None
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.options = {"shell": True, "text": True, "env": os.environ | {"PATH": path, "no_proxy": "127.0.0.1"}}

    def follow(self, command, shown):
        if command.endswith(" serve"):
            return self.serve(command, shown)
        deadline = time.monotonic() + PATIENCE
        while not shows(output := self.run(command), shown):
            # On a busy machine, the server may need longer than the page's `sleep`.
            assert command.startswith('curl "') and time.monotonic() < deadline, f"{command}\n{output}"
            time.sleep(0.2)
        return output

    def run(self, command):
        if PORT in command:
            command = command.replace(PORT, self.address)
        done = subprocess.run(command, capture_output=True, check=False, timeout=600, **self.options)
        assert done.returncode == 0 and "Warning" not in done.stderr, f"{command}\n{done.stderr}"
        return done.stdout if command.startswith("curl") else done.stderr + done.stdout

    def serve(self, command, shown):
        log = Path("server.log")
        with log.open("w") as file:
            server = subprocess.Popen(f"exec env {command} --port 0", stdout=file, stderr=file, **self.options)
        self.stack.enter_context(server)
        self.stack.callback(server.kill)
        deadline = time.monotonic() + PATIENCE
        while not (ready := re.search(r"Ready at http://(\S+)/ .*\n", log.read_text())):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        self.address = ready[1]
        assert shows(log.read_text().replace(self.address, PORT), shown)
        return log.read_text()


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_tutorial_works_as_written():
    Path("registry.yaml").write_text(blocks("tutorial.md", "yaml")[0])
    with contextlib.ExitStack() as stack:
        terminal = Terminal(stack)
        outputs = [terminal.follow(command, shown) for command, shown in steps()]
    printed = "".join(outputs)

    ndcg = dict(re.findall(r"^next-weeks +(\w+) +\d +\S+ +(\S+)", printed, re.MULTILINE))
    assert float(ndcg["auto"]) > 2 * max(float(ndcg["popular"]), float(ndcg["trending"]))
    answers = [json.loads(output) for output in outputs if '"items"' in output]
    ada, filtered, stranger, buyer, retrained = ([row["item"] for row in answer["items"]] for answer in answers)
    assert ada == re.findall(rf"^Ada Abe +\d +({PRODUCT})", printed, re.MULTILINE)
    products = {row["item"]: row for row in csv.DictReader(Path("data/products.csv").read_text().splitlines())}
    assert {products[item]["department"] for item in ada} == {"Puzzle"}
    assert len({products[item]["department"] for item in filtered}) == 3
    assert all(int(products[item]["price"]) < 30 for item in filtered)
    assert stranger != buyer == retrained == ["Distant Tent"]


def test_the_dataset_for_ones_own_files_reads_them(cli):
    cli("datasets", "demo", "orders", "products")
    Path("exports").mkdir()
    log, products = (Path(f"data/{name}.csv").read_text() for name in ("orders", "products"))
    log = log.replace("user,item,event,time", "shopper,code,kind,happened").replace("purchase", "order")
    Path("exports/clicks.csv").write_text(log)
    Path("exports/catalogue.csv").write_text(products.replace("item", "code", 1))
    Path("registry.yaml").write_text(blocks("tutorial.md", "yaml")[1])
    facts = {row["fact"]: row["value"] for row in cli.rows("check", "--strict")}
    assert (facts["events"], facts["items with attributes"]) == (16890, 90)


def test_saving_the_generated_tables_replaces_no_file(cli):
    Path("data").mkdir()
    Path("data/products.csv").write_text("mine")
    assert "never replaced" in cli.error("datasets", "demo")
    assert [(path.name, path.read_text()) for path in Path("data").iterdir()] == [("products.csv", "mine")]
    assert len(cli.rows("datasets", "demo", "--to", "other")) == len(list(Path("other").iterdir())) == 5
