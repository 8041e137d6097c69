"""Fitting and listing from Parquet parts: on Dask workers with little memory, and what a sample costs in accuracy."""

import contextlib
import glob
import json
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from public_data import FOLDER, ML_1M, TWEETS

from tastebridge.core import Project
from tastebridge.core.workflows.cluster import fit_from_parts, write_lists
from timing.bench import duration, note

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WORKERS, LIMIT_MB = 2, 600
_SEEDS = 3
_ITEMS, _GENRES, _WEEKS, _EVENTS_PER_USER, _WEEK = 4000, 40, 40, 200, 7 * 86_400


def weeks_of_a_shop(events):
    """A frame for each week, and one more to test on. A user keeps to two genres, and some items have a craze."""
    generator, count = np.random.default_rng(0), events // _EVENTS_PER_USER
    users = pd.Index([generator.bytes(16).hex() for _ in range(count)])
    items = pd.Index([f"SKU-{item:08}" for item in range(_ITEMS)])
    activity, tastes = generator.lognormal(0, 0.6, count), generator.integers(_GENRES, size=(count, 2))
    appeal, peaks = generator.lognormal(0, 1.2, _ITEMS), generator.uniform(0, 3 * _WEEKS, _ITEMS)
    for week in range(_WEEKS + 1):
        size = events // _WEEKS
        user = generator.choice(count, size, p=activity / activity.sum())
        own, other = tastes[user, generator.integers(2, size=size)], generator.integers(_GENRES, size=size)
        genre = np.where(generator.random(size) < 0.7, own, other)
        demand = (appeal * (1 + 8 * np.exp(-(((week - peaks) / 2) ** 2)))).reshape(_GENRES, -1)
        bounds = np.cumsum(demand / demand.sum(axis=1, keepdims=True))
        item = np.minimum(np.searchsorted(bounds, genre + generator.random(size)), _ITEMS - 1)
        yield pd.DataFrame(
            {
                "user": users[user],
                "item": items[item],
                "event": pd.Index(["view", "purchase"])[(generator.random(size) < 0.15).astype(int)],
                "time": 1_700_000_000 + week * _WEEK + np.sort(generator.integers(_WEEK, size=size)),
            }
        )


def shop_in_parts(folder, events):
    """Writes a part for each week. Gives the next week's first purchases, and the parts' megabytes as data frames."""
    folder.mkdir(parents=True, exist_ok=True)
    megabytes, bought = 0, []
    for week, frame in enumerate(weeks_of_a_shop(events)):
        bought.append(frame.loc[frame["event"] == "purchase", ["user", "item"]])
        if week < _WEEKS:
            frame.to_parquet(folder / f"week-{week:02}.parquet")
            megabytes += frame.memory_usage(deep=True).sum() / 1e6
    later = bought.pop()
    return unseen(later, pd.concat(bought)), megabytes


def unseen(later, earlier):
    pairs = later[["user", "item"]].drop_duplicates()
    marked = pairs.merge(earlier[["user", "item"]].drop_duplicates(), how="left", indicator=True)
    return marked.loc[marked["_merge"] == "left_only", ["user", "item"]]


def ndcg(lists, truth):
    """At 10, as the mean over the users of `truth`. One without a list scores 0."""
    hits = truth.merge(pd.read_parquet(lists, columns=["user", "item", "rank"]))
    gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits["user"]).sum()
    wanted = truth.groupby("user").size().clip(upper=10)
    ideal = np.cumsum(1 / np.log2(np.arange(10) + 2))[wanted - 1]
    return float((gains.reindex(wanted.index, fill_value=0) / ideal).mean())


@contextlib.contextmanager
def loopback_cluster(folder):
    """Gives the scheduler's address, and a function that lists the workers' processes. Nannies restart dead ones."""
    started, about = [], folder / "scheduler.json"

    def start(program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *LOOPBACK]
        started.append(psutil.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    def workers():
        children = [child for nanny in started[1:] for child in nanny.children()]
        return [child for child in children if "spawn_main" in " ".join(child.cmdline())]

    try:
        start("scheduler", "--port", "0", "--scheduler-file", about.name)
        while not (about.exists() and about.read_text()):
            assert started[0].poll() is None, "the scheduler did not start"
            time.sleep(0.1)
        address = json.loads(about.read_text())["address"]
        for _ in range(WORKERS):
            start("worker", address, "--nthreads", "1", "--memory-limit", f"{LIMIT_MB}MB", "--local-directory", ".")
        yield address, workers
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait()


def _peak_megabytes(process):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024 / 1e6


def _step(bench, arguments, workers=list, kill_at=None):
    """Runs a command. With `kill_at`, a worker is killed once five of the command's working files match that."""

    def processor_seconds():
        return np.array([sum(os.times()[2:4]), sum(sum(worker.cpu_times()[:2]) for worker in workers())])

    before = processor_seconds()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(bench.command, *arguments)
        while kill_at and len(glob.glob(kill_at, root_dir=bench.scratch)) < 5:  # noqa: PTH207
            assert not running.done(), f"it ended before a worker could be killed: {running.result()}"
            time.sleep(0.05)
        if kill_at:
            workers()[0].kill()
        cost = running.result()
    own, theirs = processor_seconds() - before
    return {
        "Step": arguments[0] + ", a worker killed" * bool(kill_at),
        "Command": cost,
        "Its CPU": duration(own),
        "Workers' CPU": duration(theirs) if workers() and not kill_at else "",
        "Largest worker so far": f"{max(map(_peak_megabytes, workers())):,.0f} MB" if workers() else "",
        "NDCG@10": "",
    }


def cluster(bench):
    """A generated log in weekly parts. The sample is a ninth of it, and a job holds a sixtieth."""
    events = 120_000 if bench.quick else 18_000_000
    parts, lists = bench.scratch / "events", bench.scratch / "lists"
    truth, megabytes = shop_in_parts(parts, events)
    note(f"{events:,} events take {megabytes:,.0f} MB as a data frame; each worker may use {LIMIT_MB} MB")
    fit = ["fit", "shop", "--target", parts, "--goal", "purchase"]
    recommend = ["recommend", "shop", "--all", "--output", lists]

    def quality():
        return {"NDCG@10": f"{ndcg(lists, truth):.4f}"}

    if bench.wants("one machine"):
        yield {"Run": "one machine"} | _step(bench, fit)
        yield {"Run": "one machine"} | _step(bench, recommend) | quality()
    if bench.wants("cluster"):
        with loopback_cluster(bench.scratch) as (address, workers):
            where, label = ["--scheduler", address, "--partition-size", events // 60], {"Run": "cluster"}
            fit_there, recommend_there = [*fit, *where, "--sample", events // 9], [*recommend, *where]
            yield label | _step(bench, fit_there, workers)
            yield label | _step(bench, recommend_there, workers) | quality()
            before = pd.read_parquet(lists)
            yield label | _step(bench, fit_there, workers, ".tastebridge-*/*.arrow")
            row = _step(bench, recommend_there, workers, ".tastebridge-*/written/lists-*")
            yield label | row | {"NDCG@10": "same lists" if before.equals(pd.read_parquet(lists)) else "DIFFERENT"}


def _public_logs():
    """By name: the target's rows, a source's or None, and the test rows. Times split off the last tenth."""

    def later(frame):
        is_late = frame["time"] > frame["time"].quantile(0.9)
        return frame[~is_late], frame[is_late]

    def rated(path, **options):
        names = ["user", "item", "rating", "time"]
        earlier, test = later(pd.read_csv(path, names=names, dtype={"user": str, "item": str}, **options))
        return earlier, None, test

    def food():
        earlier, test = later(pd.read_csv(FOLDER / "food-kitchen/events.csv.gz", dtype={"user": str, "item": str}))
        own, columns = earlier["domain"] == "food", ["user", "item", "time"]
        return earlier.loc[own, columns], earlier.loc[~own, columns], test[test["domain"] == "food"]

    def taobao():
        train, test = (pd.read_csv(FOLDER / f"taobao/{part}.csv.gz", dtype=str) for part in ("train", "test"))
        return train, None, test

    return {
        "MovieLens 1M": lambda: rated(ML_1M, sep="\t", header=0),
        "MovieTweetings": lambda: rated(TWEETS, sep="::", engine="python"),
        "Food, with kitchen": food,
        "Taobao": taobao,
    }


def sample(bench):
    """NDCG@10 on public logs that would fit in memory, with a sample forced on them; the mean over the seeds."""
    project, lists = Project(store=bench.store, threads=bench.threads), bench.scratch / "lists"
    for name, read in _public_logs().items():
        if not bench.wants(name):
            continue
        try:
            target, source, test = read()
        except FileNotFoundError:
            note(f"{name} is not in {FOLDER}")
            continue
        frames = {"target": target} | ({} if source is None else {"source": source})
        dataset = {key: bench.scratch / f"{key}.parquet" for key in frames}
        for key, frame in frames.items():
            frame.to_parquet(dataset[key], index=False, row_group_size=50_000)
        dataset["goal"], had = ("buy", target[target["event"] == "buy"]) if "event" in target else ((), target)
        events, truth = sum(map(len, frames.values())), unseen(test, had)
        truth = truth[truth["user"].isin(target["user"]) & truth["item"].isin(target["item"])]
        per_item = events / sum(frame["item"].nunique() for frame in frames.values())
        row, whole = {"Data": name, "Events an item": f"{per_item:.0f}"}, None
        for share in (1, 0.5, 0.2):
            figures = []
            for seed in range(_SEEDS):
                fit_from_parts(project, "m", dataset, sample=round(share * events), scratch=bench.scratch, seed=seed)
                write_lists(project, "m", lists)
                figures.append(ndcg(lists, truth))
            figure = np.mean(figures)
            row[f"{share:.0%} of users"] = f"{figure:.4f}" + (f" ({figure / whole - 1:+.1%})" if whole else "")
            whole = whole or figure
        yield row
