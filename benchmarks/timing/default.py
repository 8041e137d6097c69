"""The default method beside implicit's ALS, with 64 factors and 15 sweeps: from a file to a stored model, and lists."""

import functools
import json
from dataclasses import replace

import numpy as np

from timing.comparison import OURS, Comparison, Implementation
from timing.generated import TINY, Shape, columns_of, rows_of, write_csv
from timing.search import Search

_SHAPES = {"20,000": Shape(100_000, 20_000, 3_000_000), "400,000": Shape(280_000, 400_000, 7_000_000)}
_ASKED = 4000
_YEAR = 365 * 86_400
_ALS_GRIDS = {
    "20,000": {"alpha": (5, 10, 15, 30), "regularization": (150, 300, 450)},  # Smaller pairs gain nothing.
    "400,000": {"alpha": (15, 30, 60), "regularization": (300, 600, 1200)},
}
_DISCOUNTS = 1 / np.log2(np.arange(2, 12))


def _on_split(bench, name, data, columns, times):
    """A fifth of the first users' events is held out. With `times`, the training file has random dates too."""
    generator = np.random.default_rng(0)
    held = (generator.random(len(columns["user"])) < 0.2) & (columns["user"] < _ASKED)
    held[np.unique(columns["user"], return_index=True)[1]] = False
    folder, train, test = bench.scratch / name, rows_of(columns, ~held), rows_of(columns, held)
    folder.mkdir(exist_ok=True)
    dates = {"time": 1_700_000_000 + generator.integers(0, _YEAR, len(train["user"]))} if times else {}
    write_csv(folder / "train.csv", [train | dates])
    users, counts = np.unique(test["user"], return_counts=True)
    (folder / "users.json").write_text(json.dumps(users.tolist()))

    def ndcg(lists):
        hits = np.isin((users[: len(lists), None] << 32) + lists, (test["user"] << 32) + test["item"])
        return float(np.mean(hits @ _DISCOUNTS / np.cumsum(_DISCOUNTS)[np.minimum(counts[: len(lists)], 10) - 1]))

    return Comparison("auto_fit", folder, "NDCG@10", ndcg, data=data, timings=2), train


def default(bench):
    """`--only` takes the beginnings of the rows' jobs, such as `20,000` or `400,000 items with times`."""
    for size, shape in ({"160": TINY} if bench.quick else _SHAPES).items():
        for times in (False, True):
            if not bench.wants(label := f"{size} items {'with' if times else 'without'} times"):
                continue
            columns = columns_of(shape)
            del columns["rating"]
            data, everyone = f"{size} generated items", replace(bench, only=[])
            fit, train = _on_split(bench, "default", data, columns, times)
            validation = functools.partial(_on_split, bench, "default validation", data, train, False)
            fit = replace(fit, validation=functools.cache(lambda made=validation: made()[0]))
            jobs = {"file to model": (fit, Implementation("implicit", search=Search(_ALS_GRIDS.get(size, {}))))}
            for name, job in {"lists in a batch": "auto_lists", "single lists": "auto_single_lists"}.items():
                jobs[name] = replace(fit, job=job, timings=3), Implementation("implicit")
            for name, (comparison, peer) in jobs.items():
                for row in comparison.rows(everyone, [Implementation(OURS), peer]):
                    peak = f"{row.pop('Whole process').megabytes:,.0f} MB"
                    del row["Whole ratio"]
                    yield {"Job": f"{label}: {name}"} | row | {"Peak memory": peak}
