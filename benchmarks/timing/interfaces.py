"""Each feature through Python, the command line and HTTP, beside a plain list or a fit from one file."""

import contextlib
import http.client
import json
import os
import sqlite3
import statistics
import time
from urllib.parse import urlencode, urlsplit

import numpy as np

from tastebridge.core import Context, Project
from timing.bench import duration
from timing.generated import TINY, Shape, columns_of, rows_of, write_csv
from timing.serving import serving

_SHAPES = {"Small": Shape(2000, 1500, 50_000, seed=7), "Large": Shape(100_000, 400_000, 3_000_000, seed=8)}
_NAME, _TOKEN = "shop", "benchmark"
_TURNS = 5
_PARTS, _GENRES, _BRANDS, _DENIED, _ADDED = 8, 16, 250, 20, 100
# A row's command, its number of timed calls, and the query of call k. No two calls ask about the same user or item,
# and a new condition is one that no earlier call had.
_QUESTIONS = {
    "A plain list": ("recommend", 200, lambda k: {"user": str(k)}),
    "`similar`": ("similar", 200, lambda k: {"item": str(k)}),
    "`similar` with `where`": ("similar", 200, lambda k: {"item": str(k), "where": f"genre=g{k % _GENRES}"}),
    "`where`, one of 16 genres": ("recommend", 200, lambda k: {"user": str(k), "where": f"genre=g{k % _GENRES}"}),
    "`where`, narrow and new": ("recommend", 200, lambda k: {"user": str(k + 1), "where": f"brand=b{k}"}),
    "`where`, wide and new": ("recommend", 200, lambda k: {"user": str(k), "where": f"price<{75 + k / 10}"}),
    "`deny`": ("recommend", 200, lambda k: {"user": str(k), "deny": [*map(str, range(k, k + _DENIED))]}),
    "`at_most`": ("recommend", 200, lambda k: {"user": str(k), "at_most": "2:genre"}),
    "`diversity`": ("recommend", 200, lambda k: {"user": str(k), "diversity": 0.3}),
    "`audience`": ("audience", 3, lambda k: {"item": str(k)}),
}


def interfaces(bench):
    """Python and HTTP give the median call to a model that is in use. A command's time is that of its whole process."""
    for size, shape in ({"Tiny": TINY} if bench.quick else _SHAPES).items():
        if bench.wants(size):
            for feature, seconds in _timings(bench, shape):
                cells = dict(zip(("Python", "Command line", "HTTP"), [*map(duration, seconds), ""], strict=False))
                yield {"Size": size, "Feature": feature} | cells


def _timings(bench, shape):
    for feature, method, dataset, options in _fits(bench.scratch, shape):
        # Each fit has an empty store, and so no cached stage.
        bench.forget_store()
        command = bench.command("fit", _NAME, "--method", method, *options).seconds
        if shape != _SHAPES["Large"]:  # The first fit of a process loads its libraries and kernels.
            bench.forget_store()
            Project(store=bench.store, threads=bench.threads).fit(_NAME, dataset, method)
        bench.forget_store()
        project = Project(store=bench.store, threads=bench.threads)
        yield feature, (_seconds(project.fit, _NAME, dataset, method), command)
    with serving(bench, [_NAME], environment=os.environ | {"TASTEBRIDGE_WRITE_TOKEN": _TOKEN}) as address:
        yield from _questions(bench, project.load(_NAME), address)
        yield from _writes(bench, project, address)


def _fits(folder, shape):
    """The same events in each form: a row's name, a method, the dataset, and the options that mean the same.

    `popular` learns at once, so its rows show the cost of reading. The last row's model answers the questions.
    """
    columns = columns_of(shape)
    file = write_csv(folder / "events.csv", [columns])
    (parts := folder / "parts").mkdir(exist_ok=True)
    for part in range(_PARTS):
        write_csv(parts / f"{part}.csv", [rows_of(columns, columns["user"] * _PARTS // shape.users == part)])
    (path := folder / "events.sqlite").unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("CREATE TABLE events (user INTEGER, item INTEGER, rating INTEGER)")
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        database.executemany("INSERT INTO events VALUES (?, ?, ?)", rows)
    attributes = write_csv(folder / "items.csv", [_attributes(np.unique(columns["item"]))])
    targets = {"one file": file, f"a folder of {_PARTS}": parts, "SQLite": f"sqlite:{path}#events"}
    described = {"target": {"path": file, "item_attributes": attributes}}
    for name, target in targets.items():
        yield f"`fit` of `popular` from {name}", "popular", {"target": target}, ["--target", target]
    yield "`fit` of `auto`", "auto", {"target": file}, ["--target", file]
    yield "`fit` of `auto` with attributes", "auto", described, ["--target", file, "--item-attributes", attributes]


def _attributes(items):
    """Only of items with events. Others would slow a plain list down, and so flatter every rule beside it."""
    genres, brands = items % _GENRES, items % min(_BRANDS, len(items) // 5)
    return {
        "item": items,
        "genre": np.array([f"g{genre}" for genre in range(_GENRES)], object)[genres],
        "brand": np.array([f"b{brand}" for brand in range(_BRANDS)], object)[brands],
        "price": items * 7 % 100,
    }


def _questions(bench, model, address):
    context = Context(threads=bench.threads)
    python = _medians(bench, lambda command, query: _ask(model, command, query, context))
    with _connection(address) as server:
        served = _medians(bench, lambda command, query: _request(server, _path(command, query)))
    for feature, (command, _, query_of) in _QUESTIONS.items():
        process = bench.command(command, _NAME, *_options(query_of(1), bench.scratch)).seconds
        yield feature, (python[feature], process, served[feature])


def _medians(bench, ask):
    """By feature, without its first call. They take turns, so that a change in the machine's pace hits all alike."""
    seconds = {feature: [] for feature in _QUESTIONS}
    for turn in range(_TURNS):
        for feature, (command, calls, query_of) in _QUESTIONS.items():
            numbers = range(4 if bench.quick else calls + 1)[turn::_TURNS]
            seconds[feature] += [_seconds(ask, command, query_of(k)) for k in numbers]
    return {feature: statistics.median(own[1:]) for feature, own in seconds.items()}


def _path(command, query):
    route = "recommendations" if command == "recommend" else command
    return f"/deployments/{_NAME}/{route}?{urlencode(query, doseq=True)}"


def _writes(bench, project, address):
    """One call each, with other users for each interface. `add` is timed after a first batch."""

    def events(user):
        return [{"user": f"{user}{item % 10}", "item": str(item), "rating": 4} for item in range(_ADDED)]

    route, file = f"/deployments/{_NAME}/events", bench.scratch / "fresh.jsonl"
    file.write_text("\n".join(map(json.dumps, events("command"))))
    python = [_seconds(project.add_events, _NAME, events(user)) for user in ("first", "python")][-1]
    with _connection(address) as server:
        served = [_seconds(_request, server, route, {"events": events(user)}) for user in ("second", "http")][-1]
    yield f"`add` {_ADDED} events", (python, bench.command("add", _NAME, file).seconds, served)
    with _connection(address) as server:
        served = _seconds(_request, server, "/forget", {"users": ["1"]})
    yield "`forget` a user", (_seconds(project.forget, ["2"]), bench.command("forget", "--user", "3").seconds, served)


def _ask(model, command, query, context):
    (_, subject), *settings = query.items()
    if not len(getattr(model, command)(subject, context=context, **dict(settings))):
        raise RuntimeError(f"{command} gave nothing for {query}")


def _options(query, folder):
    """The command line takes a list of ids as a file."""
    for key, value in query.items():
        if isinstance(value, list):
            (folder / "ids.txt").write_text("\n".join(value))
        yield from (f"--{key.replace('_', '-')}", folder / "ids.txt" if isinstance(value, list) else value)


def _connection(address):
    return contextlib.closing(http.client.HTTPConnection(urlsplit(address).netloc))


def _request(server, path, body=None):
    """By the standard library's client, which adds less to the time than others do."""
    if body is None:
        server.request("GET", path)
    else:
        server.request("POST", path, json.dumps(body), {"Authorization": f"Bearer {_TOKEN}"})
    response = server.getresponse()
    text = response.read()
    if response.status != http.HTTPStatus.OK:
        raise RuntimeError(f"{path} gave {response.status}: {text}")


def _seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started
