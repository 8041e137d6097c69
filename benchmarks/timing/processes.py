"""Whole commands, as a user types them."""

import statistics
import sys
from dataclasses import replace

from timing.bench import duration
from timing.features import SIZES, domains_of
from timing.generated import PAPER, TINY, file_of

_REGISTRY = """
datasets: {{shop: {{target: "{}", source: "{}"}}}}
experiments:
  trial: {{dataset: shop, models: [emcdr], evaluator: {{name: cold-start, fractions: [0.2], repeats: 1}}}}
"""


def commands(bench):
    """With `emcdr`, on each size."""
    rows = {}
    for size, shape in {"tiny": TINY}.items() if bench.quick else SIZES.items():
        bench.forget_store()
        target, source = (file_of(domain, bench) for domain in domains_of(shape))
        registry, lists = bench.scratch / "trial.yaml", bench.scratch / "lists.csv"
        registry.write_text(_REGISTRY.format(target, source))
        files = ["--target", target, "--source", source]
        steps = {
            "check": ["check", *files],
            "fit": ["fit", "model", *files, "--method", "emcdr"],
            "recommend --all, to CSV": ["recommend", "model", "--all", "--output", lists],
            "recommend --all, to Parquet": ["recommend", "model", "--all", "--output", "lists.parquet"],
            "predict, those lists": ["predict", "model", lists, "--output", "ratings.csv"],
            "export": ["export", "model", f"{size}.model"],
            "run, one cold-start split": ["run", "--registry", registry],
            "run again, from the cache": ["run", "--registry", registry],
            "report": ["report"],
        }
        for step, arguments in steps.items():
            if bench.wants(step):
                rows.setdefault(step, {"Command": step})[size] = bench.command(*arguments)
    return rows.values()


def start_up(bench):
    """Medians. The ratio is to the first row."""
    target, source = (file_of(domain, bench) for domain in domains_of(TINY if bench.quick else SIZES["100K"]))
    runs = {
        "python -c 'import numba, scipy.sparse'": (bench.process, sys.executable, "-c", "import numba, scipy.sparse")
    }
    runs |= {name: (bench.command, name) for name in ("--help", "runs", "plugins")}
    for method in ("emcdr", "auto"):
        if bench.wants(label := f"recommend --user, {method}"):
            bench.command("fit", method, "--target", target, "--source", source, "--method", method)
            runs[label] = (bench.command, "recommend", method, "--user", 1)
    # Rounds take turns, so that a busy moment does not fall on one row.
    rounds = [[run(*arguments) for run, *arguments in runs.values()] for _ in range(1 if bench.quick else 7)]
    times = [statistics.median(cost.seconds for cost in costs) for costs in zip(*rounds, strict=True)]
    for label, seconds, cost in zip(runs, times, rounds[-1], strict=True):
        yield {"Command": label, "Cost": replace(cost, seconds=seconds), "Ratio": f"{seconds / times[0]:.1f}"}


def compiling(bench):
    """A fit and a list with an empty kernel cache, against the same again."""
    target, source = (file_of(domain, bench) for domain in domains_of(TINY))
    for method in filter(bench.wants, ("emcdr", "bpr", "user-cf", "auto")):
        steps = (
            ["fit", method, "--target", target, "--source", source, "--method", method],
            ["recommend", method, "--user", 1],
        )
        cache = {"NUMBA_CACHE_DIR": str(bench.scratch / f"kernels-{method}")}
        first, later = (sum(bench.command(*step, **cache).seconds for step in steps) for _ in range(2))
        yield {"Method": method, "First time": duration(first), "Later": duration(later)}


def scale(bench):
    """`fit`, from two CSV files to a stored model. More data means more users; growth is over the row above."""
    for method in filter(bench.wants, ("emcdr", "auto")):
        before = None
        for times in [0.002] if bench.quick else bench.scales:
            shapes = [shape.scaled(times) for shape in PAPER]
            target, source = (file_of(shape, bench) for shape in shapes)
            bench.forget_store()
            cost = bench.command(
                "fit", "model", "--target", target, "--source", source, "--shared", "items", "--method", method
            )
            growth = before and f"{cost.seconds / before.seconds:.1f}x, {cost.megabytes / before.megabytes:.1f}x"
            yield {
                "Method": method,
                "Ratings": f"{sum(shape.ratings for shape in shapes):,}",
                "Cost": cost,
                "Growth": growth or "",
                "Stored": f"{bench.store.stat().st_size / 1e6:,.0f} MB",
            }
            before = cost
    bench.forget_store()
