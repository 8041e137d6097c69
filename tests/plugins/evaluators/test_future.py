"""`later` and `next` learn the past and test on what follows, and nothing after a cut reaches a model."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import columns, cross_domain, loaded
from helpers.methods import every_method, refusal, settings_of

from tastebridge.core import Context, Fold, Predictor, Project, Split, TastebridgeError
from tastebridge.core.base.packing import fingerprint
from tastebridge.plugins.evaluators.cold_start import ColdStart
from tastebridge.plugins.evaluators.holdout import Holdout
from tastebridge.plugins.evaluators.later import Later
from tastebridge.plugins.evaluators.next_event import Next

START, DAY = 1.7e9, 86_400
HEADER = ("user", "item", "rating", "time")


def dataset(target, source=None, start=START, **settings):
    """From rows of (user, item, rating, day)."""

    def table(rows):
        return columns([(*row[:3], start + row[3] * (DAY if start else 1)) for row in rows], HEADER)

    return loaded(target=table(target), **({"source": table(source)} if source else {}), **settings)


def folds(evaluator, data):
    evaluator.check(data)
    return [Fold(data, split) for split in evaluator.splits(data, Context())]


def named(ratings, labels):
    rows = zip(ratings.users, ratings.items, ratings.values, strict=True)
    return {(labels.users.names[user], labels.items.names[item], value) for user, item, value in rows}


def measure(evaluator, fold, method="popular"):
    predictor = Predictor.fit(Project().method(method), fold.training, Context())
    return evaluator.measure(predictor, fold, Context()).overall()


def test_a_pair_on_both_sides_of_the_cut_is_learnt_as_it_stood():
    data, labels = dataset([("a", "x", 1, 0), ("a", "x", 5, 9), ("b", "x", 2, 1), ("b", "y", 3, 2), ("a", "y", 4, 8)])
    (fold,) = folds(Later(fraction=0.4), data)
    assert named(fold.training.target, labels) == {("a", "x", 1), ("b", "x", 2), ("b", "y", 3)}
    assert named(fold.test, labels) == {("a", "y", 4)}


def test_views_before_the_cut_stay_and_those_after_it_go():
    rows = [("a", "x", "view", 0), ("b", "x", "buy", 1), ("a", "x", "buy", 5), ("b", "y", "view", 6)]
    data, _ = loaded(
        target=columns([(*row[:3], START + row[3]) for row in rows], ("user", "item", "event", "time")),
        source=columns([("a", "s", START)], ("user", "item", "time")),
    )
    data = data.with_target(replace(data.target.events, goal=("buy",)).ratings)
    fold = Fold(data, Split.at(data, START + 2))
    assert (fold.training.target.events.times - START).tolist() == [0, 1]
    assert (fold.test.users.tolist(), fold.test.items.tolist()) == ([0], [0])


def test_rolling_cuts_test_each_stretch_once_and_leave_later_items_on_offer():
    data, labels = dataset([(f"u{day % 2}", f"i{day}", 3, day) for day in range(10)] + [("u0", "i7", 1, 9)])
    first, second = folds(Later(fraction=0.2, cuts=2), data)
    assert named(first.test, labels) == {("u1", "i7", 3), ("u0", "i8", 3)}
    assert named(second.test, labels) == {("u1", "i9", 3), ("u0", "i7", 1)}
    assert len(first.withheld) == len(first.training.target) == 7


def test_groups_of_users_are_reported_apart_with_the_fallbacks_share():
    past = [("old", "x", 3, 0), ("old", "y", 3, 0), ("warm", "x", 3, 1), ("other", "x", 3, 1), ("other", "z", 3, 1)]
    later = [("warm", "y", 3, 9), ("new", "x", 3, 9), ("unknown", "z", 3, 9)]
    data, _ = dataset(
        [*past, ("third", "y", 3, 2), ("third", "x", 3, 2), *later], [("new", "s", 3, 0), ("old", "s", 3, 1)]
    )
    evaluator = Later(fraction=0.25, metrics="hit", k=1)
    found = measure(evaluator, folds(evaluator, data)[0])
    assert [found[f"hit@1:{group}"] for group in ("warm", "new", "unknown")] == [1, 1, 0]
    assert found["hit@1"] == found["fallback"] == pytest.approx(2 / 3)
    assert measure(evaluator, folds(evaluator, data)[0], "graph")["fallback"] == pytest.approx(1 / 3)
    assert len(folds(Later(fraction=0.25, users="known"), data)[0].test) == 2


SEQUENCES = [("a", "x", 1, 1), ("a", "y", 2, 3), ("a", "z", 3, 4), ("b", "y", 4, 1), ("b", "z", 5, 2), ("b", "x", 1, 5)]
IN_SOURCE = [("a", "s", 1, 2), ("b", "s", 1, 7), ("c", "s", 1, 9)]


def test_next_tests_a_last_event_only_where_it_is_in_the_target():
    data, labels = dataset(SEQUENCES, IN_SOURCE)
    (fold,) = folds(Next(), data)
    assert named(fold.test, labels) == {("a", "z", 3)}
    # The dates become places in each user's order across the domains. c has nothing else, and so keeps their event.
    assert fold.training.target.times.tolist() == [1, 3, 3, 1, 2]
    assert fold.training.sources[0].times.tolist() == [2, 1]


def test_next_can_fit_without_two_events_and_ask_with_one_of_them():
    data, labels = dataset([*SEQUENCES, ("d", "x", 2, 0)], IN_SOURCE, start=0)
    (fold,) = folds(Next(fold_in=True), data)
    learnt = {("a", "x", 1), ("b", "y", 4), ("b", "z", 5), ("d", "x", 2)}
    assert named(fold.training.target, labels) == learnt
    assert named(fold.history.target, labels) == learnt | {("a", "y", 2), ("b", "x", 1)}
    assert named(fold.test, labels) == {("a", "z", 3)}
    evaluator = Next(fold_in=True, k=1)
    assert measure(evaluator, fold)["hit@1"] == 1  # `popular` cannot fold in, but y is no rival of z.
    fitted = Predictor.fit(Project().method("bias"), fold.training, Context())
    asked = fitted.with_history(fold.history, "users", Context()).ratings(np.array([0]), np.array([2]), Context())
    assert asked != fitted.ratings(np.array([0]), np.array([2]), Context())
    assert measure(evaluator, fold, "bias")["mae"] == pytest.approx(abs(asked[0] - 3))


def dated(rows, seed):
    return [
        (*row[:3], day) for row, day in zip(rows, np.random.default_rng(seed).uniform(0, 100, len(rows)), strict=True)
    ]


PLANTED = cross_domain(40, 20, cold=0, each=10)
TARGET, SOURCE = dated(PLANTED.target, 0), dated(PLANTED.source, 1)


@pytest.mark.parametrize(
    ("evaluator", "timing"),
    [(Later(), "clock"), (Holdout(by="time"), "clock"), (Next(), "order"), (Holdout(), None), (ColdStart(), None)],
)
def test_a_split_hands_over_only_the_times_that_it_respects(evaluator, timing):
    fold = folds(evaluator, dataset(TARGET, SOURCE)[0])[0]
    for domain in fold.training.domains:
        assert timing == (None if domain.times is None else "clock" if domain.times.min() >= START else "order")


def test_masks_alone_get_the_times_that_they_respect():
    data, _ = dataset(TARGET)
    times, users = data.target.times, data.target.users
    late, last = times > START + 80 * DAY, times == np.maximum.reduceat(times, data.target.starts[:-1])[users]
    assert [Fold(data, Split(~test, test)).timing for test in (late, last, ~late)] == ["clock", "order", None]
    # The source goes on after the target's test begins.
    assert Fold(dataset(TARGET, SOURCE)[0], Split(~late, late)).timing is None


def versions_of_the_future(rows, is_later):
    """The rows as they are; without most later ones; and with those changed, repeating old pairs and of new ids."""
    past, later = [row for row in rows if not is_later(row)], [row for row in rows if is_later(row)]
    changed = [(user, item, 6 - rating, day) for user, item, rating, day in later]
    changed += [(user, item, 1, 200) for user, item, _, _ in past[::3]]
    return rows, past + later[::5], [*past, *changed, ("a-newcomer", rows[0][1], 6, 150), ("u1", "a-novelty", 1, 150)]


@every_method
def test_no_answer_depends_on_what_happens_after_the_cut(method):
    def table(rows):
        timed = [(user, item, rating, START + day * DAY, rating, day // 50) for user, item, rating, day in rows]
        return columns(timed, (*HEADER, "value", "service"))

    answers = set()
    for target, source in zip(
        *(versions_of_the_future(rows, lambda row: row[3] > 80) for rows in (TARGET, SOURCE)), strict=True
    ):
        data, _ = loaded(target=table(target), source=table(source))
        training = Fold(data, Split.at(data, START + 80 * DAY)).training
        if reason := refusal(method, training):
            pytest.skip(reason)
        predictor = Predictor.fit(Project().method(settings_of(method)), training, Context())
        users = np.arange(-1, training.target.user_count, dtype=np.int32)
        ratings = predictor.ratings(users, np.zeros_like(users), Context())
        answers.add(fingerprint((training, predictor.score_all(users, Context()), ratings)))
    assert len(answers) == 1


@pytest.mark.parametrize(
    ("evaluator", "data", "message"),
    [
        (Later(), lambda: loaded(**PLANTED.spec()), "'later' needs a time column in the target"),
        (Next(), lambda: loaded(**PLANTED.spec()), "'next' needs a time column in the target"),
        (Later(), lambda: dataset([(*row[:3], 1) for row in TARGET]), "needs times that differ"),
        (Next(), lambda: dataset([(*row[:3], 1) for row in TARGET]), "needs times that differ"),
        (Later(), lambda: dataset(TARGET, start=0), "only an order: use the evaluator `next`"),
        (Later(), lambda: dataset([(*row[:3], row[3] - 500) for row in TARGET], SOURCE), "nothing to test"),
        (Next(), lambda: dataset([("a", "x", 1, 0), ("b", "y", 2, 1)]), "no user has events at 2 different times"),
    ],
)
def test_times_that_cannot_be_cut_are_named(evaluator, data, message):
    with pytest.raises(TastebridgeError, match=message):
        folds(evaluator, data()[0])


def test_cuts_must_leave_something_to_learn():
    with pytest.raises(TastebridgeError, match="leave nothing to train on"):
        Later(cuts=5, fraction=0.2)
