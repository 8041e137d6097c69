"""Each feature through Python, with kernels loaded. A cell is the time and how far memory rose."""

import gzip
import shutil
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv

from tastebridge.core import Context, Model, Predictor, Project, RatingsFile
from tastebridge.core.base.context import using_threads
from tastebridge.core.base.packing import pack
from tastebridge.core.data.loading import load_dataset
from tastebridge.core.data.reading import read_ratings
from tastebridge.core.data.spec import DatasetSpec
from tastebridge.core.store.runs import Run
from timing.generated import CRITERIA, TINY, Shape, columns_of, file_of

SIZES = {
    "100K": Shape(2000, 2000, 100_000),
    "1M": Shape(10_000, 5000, 1_000_000),
    "5M": Shape(50_000, 20_000, 5_000_000),
}
SHAPES = SIZES | {
    "Two a user": Shape(100_000, 5000, 200_000, even=True),
    "One item for all": Shape(50_000, 5000, 500_000, hit=True),
    "500K items": Shape(20_000, 600_000, 2_000_000),  # A sixth of them go unrated.
}
MODELS = {
    **{name: name for name in ("popular", "ave", "bias", "mf")},
    "mf, 100 factors": {"method": "mf", "factors": 100},
    **{name: name for name in ("bpr", "emcdr")},
    "emcdr, mlp": {"method": "emcdr", "mapper": "mlp"},
    **{name: name for name in ("cmf", "cst", "lfm", "user-cf", "multi-criteria", "joint", "graph", "auto")},
}
_LOADED, _TURNS = Shape(100_000, 30_000, 7_000_000), 5
_QUESTIONED = ("emcdr", "user-cf", "auto")
_MOST_WORKBOOK_ROWS, _MOST_SOURCE_ITEMS = 100_000, 20_000


def domains_of(shape):
    """A target, and a source of about its size in which a fifth of the users are cold."""
    users = shape.users * 4 // 5
    target = replace(shape, users=users, ratings=shape.ratings * 4 // 5 if shape.even else shape.ratings)
    return target, replace(shape, seed=1, items=min(shape.items, _MOST_SOURCE_ITEMS))


def _table(bench, shapes, title, cells):
    """`cells` gives (row, cost) for a shape. A first pass over tiny data loads the kernels."""
    rows = {}
    for name, shape in ({"tiny": TINY} | ({} if bench.quick else shapes)).items():
        for label, cost in cells(shape):
            if bench.quick or shape is not TINY:
                rows.setdefault(label, {title: label})[name] = cost
                print(f"{name}, {label}: {cost}", file=sys.stderr, flush=True)
    return rows.values()


def reading(bench):
    def cells(shape):
        path, columns, base = file_of(shape, bench), columns_of(shape), bench.scratch / "ratings"
        files = {"CSV": path} | {name: base.with_suffix(f".{name}") for name in ("gzip", "jsonl", "parquet", "dat")}
        with path.open("rb") as plain, gzip.open(files["gzip"], "wb", 1) as packed:
            shutil.copyfileobj(plain, packed)
        files["dat"].write_bytes(path.read_bytes().replace(b",", b"::"))
        for name, style in (("jsonl", "json"), ("parquet", "parquet")):
            duckdb.sql(f"COPY (FROM '{path}') TO '{files[name]}' (FORMAT {style})")
        inputs = {name: {"path": file} for name, file in files.items()} | {"numpy columns": {"data": columns}}
        if shape.ratings <= _MOST_WORKBOOK_ROWS:
            inputs["xlsx"] = {"path": _workbook(columns, base.with_suffix(".xlsx"))}
        for name in filter(bench.wants, inputs):
            records, cost = bench.call(read_ratings, RatingsFile(**inputs[name]))
            assert records.values.sum(dtype=float) == columns["rating"].sum(), f"{name} was misread"
            yield name, cost

    return _table(bench, SIZES, "Format", cells)


def loading(bench):
    """From a file in no order to a checked dataset. Ids are text, unless they are said to be numbers.

    Each figure is the best of several turns.
    """
    shape = TINY if bench.quick else _LOADED
    columns, generator = columns_of(shape), np.random.default_rng(0)
    order = generator.permutation(len(columns["user"]))
    table = pa.table({name: column[order] for name, column in columns.items()})
    files = {name: bench.scratch / f"loaded.{name}" for name in ("csv", "json")}
    with duckdb.connect() as database:
        database.register("generated", table)
        ids = "'U' || upper(md5(user::TEXT)[:13]) AS user, 'B' || upper(md5(item::TEXT)[:11]) AS item"
        for name, path in files.items():
            database.sql(f"COPY (SELECT {ids}, rating FROM generated) TO '{path}' (FORMAT {name})")
            database.sql(f"COPY generated TO '{path.with_stem('numbers')}' (FORMAT {name})")

    def with_pyarrow():
        read = pyarrow.csv.read_csv(files["csv"])
        numbered = [read[name].dictionary_encode() for name in ("user", "item")]
        return len(numbered[0].chunks[-1].dictionary)

    def with_ours(path):
        with using_threads(bench.threads):
            return len(load_dataset(DatasetSpec(target=path))[1].users)

    pa.set_cpu_count(bench.threads)
    ways = {
        "pyarrow, CSV": with_pyarrow,
        "Tastebridge, CSV": lambda: with_ours(files["csv"]),
        "Tastebridge, JSON Lines": lambda: with_ours(files["json"]),
        "Tastebridge, CSV of numbers": lambda: with_ours(files["csv"].with_stem("numbers")),
        "Tastebridge, JSON Lines of numbers": lambda: with_ours(files["json"].with_stem("numbers")),
    }
    costs = {name: [] for name in ways}
    for _ in range(_TURNS):
        for name, way in ways.items():
            pa.default_memory_pool().release_unused()
            users, cost = bench.call(way)
            assert users == len(np.unique(columns["user"])), f"{name} misread the file"
            costs[name].append(cost)
    best = {name: min(turns, key=lambda cost: cost.seconds) for name, turns in costs.items()}
    for name, cost in best.items():
        ratio = cost.seconds / best["pyarrow, CSV"].seconds
        yield {"Reader": name, "Time and memory": cost, "Times pyarrow's": f"{ratio:.1f}"}


def _workbook(columns, path):
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in [list(columns), *np.column_stack([*columns.values()]).tolist()]:
        sheet.append(row)
    book.save(path)
    return path


def _dataset(bench, shape, criteria=False):
    target, source = (file_of(replace(domain, criteria=criteria), bench) for domain in domains_of(shape))
    if criteria:
        return load_dataset(DatasetSpec(target={"path": target, "criteria": CRITERIA}))
    return load_dataset(DatasetSpec(target=target, source=source))


def methods(bench):
    """Fitting with default settings; and for a method of each kind, what is done with the model afterwards."""

    def cells(shape):
        plain, project, context = _dataset(bench, shape), Project(store=bench.store), Context(threads=bench.threads)
        for name in filter(bench.wants, MODELS):
            data, labels = _dataset(bench, shape, criteria=True) if name == "multi-criteria" else plain
            predictor, cost = bench.call(Predictor.fit, project.method(MODELS[name]), data, context)
            yield f"{name}: fit", cost
            if name in _QUESTIONED:
                for label, work in _questions(Model(predictor, labels), project, context, 1 if shape is TINY else 100):
                    yield f"{name}: {label}", bench.call(work)[1]
                bench.forget_store()

    return _table(bench, SHAPES, "Job", cells)


def _questions(model, project, context, times):
    generator, labels = context.rng(), model.labels
    users, items = (generator.choice(np.array(ids.names, int), 1000 * times) for ids in (labels.users, labels.items))
    pairs, some = {"data": {"user": users, "item": items}}, users[: 10 * times].tolist()
    history = {"data": {"user": np.arange(200 * times) // 20, "item": items[: 200 * times]}}
    history["data"]["rating"] = generator.integers(1, 6, 200 * times)
    yield "predict 100,000 pairs", lambda: model.predict(pairs, context=context)
    yield "top 10 for 1,000 users", lambda: model.recommend(some, context=context)
    yield "top 10 for one user", lambda: model.recommend(some[0], context=context)
    yield "explain 10 lists", lambda: model.recommend(some[:10], explain=True, context=context)
    yield "fold in 1,000 users", lambda: model.with_history(history, domain="target", context=context)
    yield "store", lambda: _store(project, model)
    yield "load", lambda: project.load("model")


def _store(project, model):
    with project.store.runs.recording([Run("fit", "model", model.predictor.method.name, {}, 0, "", {})]) as (run,):
        project.store.models.add("model", pack(model), run, {})
