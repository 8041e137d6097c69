"""A split by time cuts every domain, so nothing that happens later in a source can change a result."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import cross_domain, loaded, write_csv
from helpers.experiments import figures, write_registry

from tastebridge.core import Context, Fold, Split, TastebridgeError, Workers, fit, run_experiment
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.stages.evaluation.split import SmallSplit
from tastebridge.core.workflows.experiments.planning import plan_experiment
from tastebridge.plugins.evaluators.holdout import Holdout

HEADER = ("user", "item", "rating", "time")
MODELS = {"joint": {"method": "joint", "factors": 2, "sweeps": 6}, "ties": "ave"}
BY_TIME = {"name": "holdout", "by": "time", "k": 3}
LATE = 10_000


def dated(rows):
    return [(*row, int(time)) for row, time in zip(rows, np.random.default_rng(0).permutation(len(rows)), strict=True)]


def sources(shared):
    """The target, and a source with no later rows, with some, and with those changed."""
    planted = cross_domain(40, 20, cold=0, each=10, shared=shared)
    past, step = [row for row in dated(planted.source) if row[3] < 250], 1 if shared == "users" else -1
    later = [(*row[:3], LATE) for row in dated(planted.source) if row[3] >= 250]
    moved = [(*row[:2], 6 - row[2], 2 * LATE) for row in later[::2]]
    # These ids sort first, so they shift every other row number.
    moved += [(*pair[::step], 1, LATE) for pair in (("a-newcomer", "s1"), ("u1", "a-novelty"))]
    return dated(planted.target), [past, past + later, past + moved]


def write(target, source, shared="users"):
    write_csv("target.csv", target, HEADER)
    write_csv("source.csv", source, HEADER[: len(source[0])])
    return {"source": "source.csv", "target": "target.csv", "shared": shared}


@pytest.mark.parametrize("shared", ["users", "items"])
def test_moving_or_deleting_a_sources_later_rows_changes_nothing(shared):
    target, versions = sources(shared)
    seen, results = set(), []
    for source in versions:
        dataset = write(target, source, shared)
        data = loaded(**dataset)[0]
        fold = Fold(data, next(Holdout(by="time").splits(data, Context())))
        seen.add((fingerprint(fold.training), fold.history_lengths().sum()))
        project = write_registry(MODELS, dataset=dataset, evaluator=BY_TIME, baselines=[])
        results.append(figures(project, run_experiment(project, "test", cache=False)))
    assert len(seen) == 1
    assert results[0]["joint"][0]["rmse"] > 0
    assert results[0] == results[1] == results[2]


def test_workers_get_the_cut_too():
    target, versions = sources("users")
    project = write_registry(MODELS, dataset=write(target, versions[2]), evaluator=BY_TIME, baselines=[])
    here, away = (run_experiment(project, "test", workers=Workers(count), cache=False) for count in (1, 2))
    assert figures(project, here) == figures(project, away)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: row[:3], "needs a time column in the source"),
        (lambda row: (*row[:3], LATE), "nothing of the source"),
    ],
)
def test_a_source_that_cannot_be_cut_is_refused(change, message):
    target, versions = sources("users")
    project = write_registry(MODELS, dataset=write(target, [*map(change, versions[0])]), evaluator=BY_TIME)
    with pytest.raises(TastebridgeError, match=message):
        run_experiment(project, "test")


def test_a_split_without_a_cut_keeps_the_hash_that_old_stores_have():
    train = np.arange(5) < 3
    hashes = [fingerprint(SmallSplit.of(Split(train, ~train, cut=cut))) for cut in (None, 1.0, 2.0)]
    assert hashes[0] == "e9d6024330957c04"  # As in stores of version 0.1.0.
    assert len(set(hashes)) == 3


def shop(rows=None, **settings):
    """The demo's log, or these rows of (user, item, day)."""
    if rows is None:
        return {"target": "demo:orders", **settings}
    write_csv(
        "log.csv", [(user, item, 1_700_000_000 + 86_400 * day) for user, item, day in rows], ("user", "item", "time")
    )
    return {"target": "log.csv", **settings}


def test_min_ratings_counts_no_row_after_the_cut():
    past = [(user, item, 1) for user in "abc" for item in "xy"] + [("few", "x", 2), ("a", "z", 2), ("b", "z", 2)]
    later = [("few", "y", 9), ("few", "z", 9), ("c", "z", 9)]
    evaluator = {"name": "later", "fraction": 0.25}
    plan = plan_experiment(
        write_registry({"top": "popular"}, dataset=shop(past + later, min_ratings=2), evaluator=evaluator), "test"
    )
    fold = Fold(plan.data, plan.splits[0].expanded())
    assert (fold.training.target.shape, len(fold.training.target), len(fold.test)) == ((3, 3), 8, 1)


def test_a_time_split_of_plain_ratings_keeps_the_hash_of_its_masks():
    rows = [(f"u{day % 3}", f"i{day}", day) for day in range(10)]
    plan = plan_experiment(write_registry({"top": "popular"}, dataset=shop(rows), evaluator=BY_TIME), "test")
    early = plan.data.target.times < 1_700_000_000 + 86_400 * 8
    assert fingerprint(plan.splits[0]) == fingerprint(SmallSplit.of(Split(early, ~early)))


@pytest.mark.parametrize(("evaluator", "hide"), [("later", "future"), ("next", "last"), ("holdout", "rows")])
def test_baselines_and_tuning_follow_the_split(evaluator, hide):
    tuned = {"method": "trending", "half_life": {"grid": [3, 30]}}
    models = plan_experiment(write_registry({"tuned": tuned}, dataset=shop(), evaluator=evaluator), "test").models
    assert models["tuned"].choice.config.tuning.hide == hide
    assert ("trending" in models) == (evaluator == "later")


def test_tuning_imitates_a_forecast_by_default():
    """Folds that ignored time would hand over no dates, and the first of the tied candidates would win."""
    model = fit("demo:orders", method="trending", half_life={"grid": [3000, 5]})
    assert model.predictor.method.inner.half_life == 5


def test_the_table_and_the_report_give_the_groups_and_the_fallbacks_share(cli):
    pytest.importorskip("matplotlib")
    rows = [(f"u{day % 4}", f"i{day % 7}", day) for day in range(19)] + [("stranger", "i0", 30)]
    write_registry({"top": "popular"}, dataset=shop(rows), evaluator={"name": "later", "metrics": "hit"}, baselines=[])
    everyone, warm, unknown = cli.rows("run")
    assert (everyone["fallback"], warm["condition"], warm["users"]) == (0.5, "users=warm", 1)
    assert (unknown["condition"], unknown["hit@10"]) == ("users=unknown", 1)
    cli("report")
    assert all(text in Path("report.html").read_text() for text in ("Results for unknown users", ">fallback<"))


@pytest.mark.parametrize(("step", "judged"), [(None, "'trending' (later)"), (1, "'popular' (next)")])
def test_the_gate_judges_by_the_future_and_meets_the_live_version_there(cli, step, judged):
    # Each user walks along a ring of items, so that a neighbourhood method beats any list that is the same for all.
    rows = [(f"u{user}", f"i{(user + place) % 30}", place * 60 + user) for user in range(60) for place in range(6)]
    dataset = shop(rows)
    if step:
        write_csv("log.csv", rows, ("user", "item", "time"))
    deployments = {"live": {"dataset": "data", "model": "graph", "gate": True}}
    write_registry({"top": "popular"}, dataset=dataset, top={"deployments": deployments})
    assert judged in cli("deploy", "live").stderr
    assert re.search(r"ndcg@10 is ([\d.]+) against \1 for live@1", cli("deploy", "live").stderr)
