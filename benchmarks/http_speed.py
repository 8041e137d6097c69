"""Requests a second for one user's list, against `/health` of the same server. Needs `wrk` on PATH.

    python benchmarks/http_speed.py [--items 10000] [--seconds 2]

The ratings are generated. Each request asks for another user, and the server keeps no answers.
"""

import argparse
import contextlib
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tastebridge.core import Project

MODELS = {
    "factors": {"method": "emcdr", "latent_model": {"name": "mf", "factors": 64}},
    "auto": {"method": "auto"},
}
# wrk formats its requests once, so that it takes little of the machine from the server.
SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for user = 0, arguments[2] - 1 do requests[user] = wrk.format(nil, string.format(arguments[1], user)) end
end
function request()
  turn = (turn + 7919) % (#requests + 1)
  return requests[turn]
end
"""


def generated(tastes: np.ndarray, items: int, seed: int) -> dict[str, np.ndarray]:
    """About 30 ratings a user, with a long tail of rarely rated items."""
    generator = np.random.default_rng(seed)
    users = np.repeat(np.arange(len(tastes)), 30)
    chosen = (items * generator.random(len(users)) ** 2).astype(int)
    appeal = (tastes[users] * generator.normal(0, 0.3, (items, tastes.shape[1]))[chosen]).sum(axis=1)
    stars = 3.2 + appeal + generator.normal(0, 0.3, items)[chosen] + generator.normal(0, 0.5, len(users))
    return {"user": users, "item": chosen, "rating": np.clip(stars.round(), 1, 5)}


@contextlib.contextmanager
def serving(store: Path, names: list[str]) -> Iterator[str]:
    program = "from tastebridge.cli import main; main()"
    command = [sys.executable, "-c", program, "serve", *names, "--port", "0", "--store", str(store)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=store.parent) as server:
        try:
            said = ""
            for line in server.stderr or ():
                said += line
                if address := re.search(r"Ready at (\S+)/", line):
                    break
            else:
                sys.exit(said)
            yield address[1]
        finally:
            server.terminate()


def rate(address: str, path: str, script: Path, users: int, connections: int, seconds: int) -> float:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "-s", str(script), address, path, str(users)]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in report or "Socket errors" in report:
        sys.exit(report)
    return float(report.partition("Requests/sec:")[2].split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--users", type=int, default=10_000)
    parser.add_argument("--items", type=int, default=10_000)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--connections", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--seconds", type=int, default=2, help="for each of three rounds")
    options = parser.parse_args()
    tastes = np.random.default_rng(0).normal(size=(options.users, 8))
    target = generated(tastes[: options.users * 4 // 5], options.items, 1)
    dataset = {"target": {"data": target}, "source": {"data": generated(tastes, options.items, 2)}}

    with tempfile.TemporaryDirectory() as folder:
        store, script = Path(folder, "models.db"), Path(folder, "users.lua")
        script.write_text(SCRIPT)
        for name in options.models:
            Project(store=store).fit(name, dataset, MODELS[name])
        print("model    connections  /health  lists  ratio")
        with serving(store, options.models) as address:
            for name in options.models:
                for connections in options.connections:
                    paths = ("/health", f"/deployments/{name}/recommendations?user=%d&n=10")
                    rounds = [
                        [rate(address, path, script, options.users, connections, options.seconds) for path in paths]
                        for _ in range(3)
                    ]
                    empty, lists = map(statistics.median, zip(*rounds, strict=True))
                    print(f"{name:8} {connections:11} {empty:8,.0f} {lists:6,.0f} {lists / empty:6.2f}", flush=True)


if __name__ == "__main__":
    main()
