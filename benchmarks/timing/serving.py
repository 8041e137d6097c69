"""The server: requests a second for one user's list, against its `/health`, and the time of a search of titles."""

import contextlib
import re
import shutil
import statistics
import subprocess
import time

import numpy as np

from tastebridge.core import Project, fit
from tastebridge.core.serving.schemas import ItemSearchQuery
from tastebridge.core.serving.search import matching_items
from timing.bench import TASTEBRIDGE, duration, note
from timing.features import domains_of
from timing.generated import TINY, Shape, file_of

_SHAPE = Shape(10_000, 10_000, 300_000, even=True)
_MODELS = {"factors": {"method": "emcdr", "latent_model": {"name": "mf", "factors": 64}}, "auto": "auto"}
_NO_FAST_PATH = "from tastebridge.core.serving import fast_path; fast_path._MAX_N = 0; "
# wrk formats its requests once, so that it takes little of the machine from the server.
_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for user = 0, arguments[2] - 1 do requests[user] = wrk.format(nil, string.format(arguments[1], user)) end
end
function request()
  turn = (turn + 7919) % (#requests + 1)
  return requests[turn]
end
"""


@contextlib.contextmanager
def serving(bench, names, before="", environment=None):
    *python, program = TASTEBRIDGE
    command = [*python, before + program, "serve", *names, "--port", "0", "--store", str(bench.store)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=bench.scratch, env=environment) as server:
        try:
            said = ""
            for line in server.stderr:
                said += line
                if address := re.search(r"Ready at (\S+)/", line):
                    break
            else:
                raise RuntimeError(said)
            yield address[1]
        finally:
            server.terminate()


def _rate(*arguments):
    report = subprocess.run(["wrk", "-t1", "-d1", *map(str, arguments)], capture_output=True, text=True, check=True)
    if "Non-2xx" in report.stdout or "Socket errors" in report.stdout:
        raise RuntimeError(report.stdout)
    return float(report.stdout.partition("Requests/sec:")[2].split()[0])


def http(bench):
    if not shutil.which("wrk"):
        note("`wrk` is not on PATH, so this section is skipped")
        return
    shape, script, names = TINY if bench.quick else _SHAPE, bench.scratch / "users.lua", [*filter(bench.wants, _MODELS)]
    script.write_text(_SCRIPT)
    target, source = (file_of(domain, bench) for domain in domains_of(shape))
    for name in names:
        Project(store=bench.store).fit(name, {"target": target, "source": source}, _MODELS[name])
    with serving(bench, names) as address, serving(bench, names, _NO_FAST_PATH) as ordinary:
        for name in names:
            for connections in [1] if bench.quick else [32, 1]:
                path = f"/deployments/{name}/recommendations?user=%d&n=10"
                targets = ((address, "/health"), (address, path), (ordinary, path))
                rounds = [
                    [_rate(f"-c{connections}", "-s", script, *target, shape.users) for target in targets]
                    for _ in range(1 if bench.quick else 5)
                ]
                empty, lists, slower = map(statistics.median, zip(*rounds, strict=True))
                rates = {"/health": f"{empty:,.0f}", "Lists": f"{lists:,.0f}", "Ratio": f"{lists / empty:.2f}"}
                yield {"Model": name, "Connections": connections} | rates | {"Without the fast path": f"{slower:,.0f}"}


def search(bench):
    """CPU time. A title is four generated words, of which a few are common, and a year."""
    count, generator = 500 if bench.quick else 500_000, np.random.default_rng(0)
    words = ["".join(letters) for letters in generator.choice([*"abcdeéfghiklmnoprstu"], (20_000, 6))]
    chosen = generator.zipf(1.2, (count, 4)) % len(words)
    titles = [f"{' '.join(words[word] for word in row)}, The (1999)".capitalize() for row in chosen.tolist()]
    items = [str(item) for item in range(count)]
    target = {"data": {"user": [f"u{item % 100}" for item in range(count)], "item": items}}
    model = fit(target=target | {"titles": {"data": {"item": items, "title": titles}}}, method="popular")

    def seconds(text):
        started = time.process_time()
        matching_items(model, model, ItemSearchQuery(search=text))
        return time.process_time() - started

    yield {"Search": "The first", "Time": duration(seconds("a"))}
    for name, text in (("One letter", "a"), ("Three words", " ".join(titles[0].split()[:3])), ("No match", "zzz")):
        yield {"Search": name, "Time": duration(statistics.median(seconds(text) for _ in range(5)))}
