"""A split by time cuts every domain, so nothing that happens later in a source can change a result."""

import numpy as np
import pytest
from helpers import cross_domain, loaded, write_csv
from helpers.experiments import figures, write_registry

from tastebridge.core import Context, Fold, Split, TastebridgeError, Workers, run_experiment
from tastebridge.core.base.packing import fingerprint
from tastebridge.core.stages.evaluation.split import SmallSplit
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
