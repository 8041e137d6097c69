"""A live deployment of `auto`: taking events beside lists, memory over many requests, workers, and `forget`."""

import itertools
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

from tastebridge.core import Project
from timing.bench import duration, note
from timing.generated import TINY, Shape, columns_of, write_csv
from timing.serving import serving

_SHAPE = Shape(100_000, 20_000, 2_000_000)
_RATE, _BATCH, _SENDERS = 5000, 250, 2
"""A sender waits for each answer, so one alone would measure the latency and not the rate that the server takes."""
_NEW_USERS, _NEW_ITEMS = 0.1, 0.02
_TOKEN = "benchmark"
_PATH = "/deployments/shop"
# Of every hundred requests, one is for a user with fresh events, one for a stranger, and one repeats a stored event.
_SCRIPT = f"""
local turn, users = 0, 0
function init(arguments) users = tonumber(arguments[1]) end
function request()
  turn = turn + 1
  local user = turn * 7919 % users
  if turn % 100 == 0 then user = "fresh" elseif turn % 100 == 1 then user = "stranger" .. turn end
  if turn % 100 == 2 then
    local body = '{{"events": [{{"id": "again", "user": "fresh", "item": "1"}}]}}'
    return wrk.format("POST", "{_PATH}/events", {{Authorization = "Bearer {_TOKEN}"}}, body)
  end
  return wrk.format("GET", "{_PATH}/recommendations?user=" .. user)
end
"""


def _batches(shape, sender):
    """Events without times, a tenth of them by new users and a fiftieth on new items."""
    generator, numbers = np.random.default_rng(sender + 1), itertools.count(sender, _SENDERS)
    while True:
        users = generator.integers(0, shape.users * (1 + _NEW_USERS), _BATCH)
        items = (shape.items * generator.random(_BATCH) ** 3).astype(int)
        items = np.where(generator.random(_BATCH) < _NEW_ITEMS, shape.items + items // 20, items)
        rows = zip(users.tolist(), items.tolist(), generator.integers(1, 6, _BATCH).tolist(), strict=True)
        yield [{"id": f"e{next(numbers)}", "user": str(u), "item": str(i), "rating": r} for u, i, r in rows]


def _lists(bench, address, users, seconds, connections=4):
    """Requests made, and how many of them failed."""
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=30", "-s", "mixed.lua", address, str(users)]
    report = subprocess.run(command, capture_output=True, text=True, check=True, cwd=bench.scratch).stdout
    faults = re.findall(r"Non-2xx.*|Socket errors.*", report)
    failed = sum(int(count) for line in faults for count in re.findall(r"\d+", line.partition(":")[2]))
    return int(re.search(r"(\d+) requests in", report)[1]), failed


def _send(client, batches, seconds, rate):
    """Events a second that were stored, and the requests that failed."""
    started, stored, failed = time.perf_counter(), 0, 0
    while (elapsed := time.perf_counter() - started) < seconds:
        answer = client.post(f"{_PATH}/events", json={"events": next(batches)})
        stored, failed = stored + answer.json().get("added", 0), failed + answer.is_error
        time.sleep(max(started + stored / rate - time.perf_counter(), 0))
    return stored / elapsed, failed


def _longest_delay(client, seconds):
    """From an event's acknowledgement until its item has left the user's list."""
    delays, end = [], time.perf_counter() + seconds

    def best():
        return client.get(f"{_PATH}/recommendations", params={"user": "probe", "n": 1000}).json()["items"]

    while time.perf_counter() < end:
        item = best()[0]["item"]
        client.post(f"{_PATH}/events", json={"events": [{"user": "probe", "item": item}]}).raise_for_status()
        started = time.perf_counter()
        while any(row["item"] == item for row in best()):
            time.sleep(0.05)
        delays.append(time.perf_counter() - started)
    return max(delays)


def _megabytes(kind):
    """Of the server and its workers. `pss` divides each shared page among those who share it."""
    servers = [each for each in psutil.Process().children(recursive=True) if each.name() != "wrk"]
    return sum(getattr(each.memory_full_info(), kind) for each in servers) / 1e6


def live(bench):
    if not shutil.which("wrk"):
        note("`wrk` is not on PATH, so this section is skipped")
        return
    import httpx

    shape, seconds, requests = (TINY, 1, 500) if bench.quick else (_SHAPE, 30, 1_000_000)
    columns = columns_of(shape)
    columns["time"] = int(time.time()) - np.random.default_rng(0).integers(0, 90 * 86_400, len(columns["user"]))
    project = Project(store=bench.store)
    project.fit("shop", {"target": write_csv(bench.scratch / "log.csv", [columns])})
    (bench.scratch / "mixed.lua").write_text(_SCRIPT)
    environment = os.environ | {"TASTEBRIDGE_WRITE_TOKEN": _TOKEN}

    def row(measure, result):
        return {"Measure": measure, "Result": result}

    for workers in (1, 2) if bench.wants("workers") else ():
        with serving(bench, ["shop", "--workers", str(workers)], environment=environment) as address:
            made, failed = _lists(bench, address, shape.users, seconds // 3 + 1, 16)
            result = f"{made / (seconds // 3 + 1):,.0f} a second, {failed} failed; {_megabytes('pss'):,.0f} MB"
            yield row(f"Requests and memory with `--workers {workers}`", result)

    if bench.wants("memory"):
        with serving(bench, ["shop"], environment=environment) as address:
            made, failed, sizes = 0, 0, []
            while made < requests:
                more, wrong = _lists(bench, address, shape.users, seconds, 16)
                made, failed = made + more, failed + wrong
                sizes.append((made, _megabytes("rss")))
            shown = "; ".join(
                f"{size:,.0f} MB after {count:,}" for count, size in (sizes[0], sizes[len(sizes) // 2], sizes[-1])
            )
            yield row("Memory over requests", f"{shown}; {failed} failed")

    if bench.wants("events"):
        with serving(bench, ["shop"], environment=environment) as address, ThreadPoolExecutor(3) as pool:
            client = httpx.Client(base_url=address, headers={"Authorization": f"Bearer {_TOKEN}"}, timeout=60)
            batches, before = [_batches(shape, sender) for sender in range(_SENDERS)], _megabytes("rss")
            sending = [pool.submit(_send, client, own, seconds, _RATE / _SENDERS) for own in batches]
            delay = pool.submit(_longest_delay, client, seconds)
            made, failed = _lists(bench, address, shape.users, seconds)
            rate, refused = map(sum, zip(*(each.result() for each in sending), strict=True))
            sent = f"{_RATE:,} sent by {_SENDERS} clients in batches of {_BATCH}"
            yield row(f"Events stored a second, of {sent}", f"{rate:,.0f}")
            yield row("Requests for lists a second meanwhile", f"{made / seconds:,.0f}")
            yield row("Failed requests", failed + refused)
            yield row("Longest wait until an event is in a list", duration(delay.result()))
            yield row("Memory that those events took", f"{_megabytes('rss') - before:,.0f} MB")
            yield row(
                "Events stored a second, from one client without lists",
                f"{_send(client, batches[0], seconds / 3, 19_000)[0]:,.0f}",
            )

    if bench.wants("forget"):
        size = bench.store.stat().st_size / 1e6
        yield row(f"`forget` on a store of {size:,.0f} MB", bench.command("forget", "--user", "1"))
