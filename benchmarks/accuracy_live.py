"""How near `add` comes to a new fit: the `fresh-events` section of accuracy.py."""

import tempfile
from pathlib import Path

import numpy as np
from public_data import FOLDER, TWEETS

from tastebridge import core

FITTED, KNOWN = 0.9, 0.975
_DISCOUNTS = 1 / np.log2(np.arange(10) + 2)


def _log(name):
    """Every domain's events, oldest first."""
    import pandas as pd

    if name == "MovieTweetings":
        columns = ["user", "item", "rating", "time"]
        frame = pd.read_csv(TWEETS, sep="::", names=columns, dtype={"user": str, "item": str}, engine="python")
        frame["domain"] = name.lower()
    else:
        frame = pd.read_csv(FOLDER / "food-kitchen/events.csv.gz", dtype={"user": str, "item": str})
        frame = frame.drop(columns="position")
    return frame.sort_values("time", kind="stable")


def _ndcg(lists, relevant):
    gains = dict.fromkeys(relevant, 0.0)
    for user, item, rank in zip(lists["user"], lists["item"], lists["rank"], strict=True):
        gains[user] += _DISCOUNTS[rank - 1] * (item in relevant[user])
    return float(np.mean([gain / _DISCOUNTS[: len(relevant[user])].sum() for user, gain in gains.items()]))


def fresh_events(validation):
    """NDCG@10 on the last 2.5% of the events, for the users and items of the first 97.5%, by time.

    With `validation` the whole protocol is run within the first 90%.
    """
    for name in ("MovieTweetings", "Food", "Kitchen"):
        log, target = _log(name), name.lower()
        log = log[log["time"] <= log["time"].quantile(FITTED)] if validation else log
        fitted, known = (log[log["time"] <= log["time"].quantile(share)] for share in (FITTED, KNOWN))
        added, later = known[len(fitted) :], log[len(known) :].query("domain == @target")
        later = later[later["user"].isin(known["user"]) & later["item"].isin(known.query("domain == @target")["item"])]
        relevant = later.groupby("user")["item"].agg(set).to_dict()
        new_items = set(added.query("domain == @target")["item"]) - set(fitted.query("domain == @target")["item"])
        with tempfile.TemporaryDirectory() as folder:
            project = core.Project(store=Path(folder, "store.db"))
            dataset = {"data": {"data": fitted}, "targets": target}
            models = {"no add": project.fit("live", dataset)}
            project.add_events("live", added)
            models |= {"add": project.load("live"), "new fit": project.fit("live", dataset)}
        lists = {key: model.recommend(list(relevant)) for key, model in models.items()}
        row = {key: _ndcg(own, relevant) for key, own in lists.items()}
        row["share of a new fit"] = row["add"] / row["new fit"]
        for key in ("add", "new fit"):
            row[f"new items listed, {key}"] = float(np.mean([item in new_items for item in lists[key]["item"]]))
        yield {"data": name, "users": len(relevant), **row}
