import logging
from pathlib import Path

import numpy as np
import pytest

from tastebridge.core import (
    Aggregator,
    Config,
    Evaluator,
    FactorMethod,
    Factors,
    LatentModel,
    Mapper,
    Method,
    Selection,
    Split,
    TastebridgeError,
    check_component,
)
from tastebridge.core.base.catalog import COMMAND, builtin_catalog

BUILT_IN = {f"{stage}-{name}": e.provided for (stage, name), e in builtin_catalog().entries.items() if stage != COMMAND}


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_keeps_its_contract(name):
    check_component(BUILT_IN[name])


def test_every_built_in_loads():
    assert builtin_catalog().problems == []
    assert len({component.stage for component in BUILT_IN.values()}) == 9


class MeanMapper(Mapper):
    name = "sound"

    def fit(self, source, target, context):
        self.mean = target.mean(axis=0)

    def map(self, source):
        return np.tile(self.mean, (len(source), 1))


class RandomFactors(LatentModel):
    name = "sound"

    def fit(self, ratings, context):
        self.factors = Factors.of(*(context.rng().normal(size=(count, 2)) for count in ratings.shape))


class KeepAll(Selection):
    name = "sound"

    def select(self, source_counts, target_counts, context):
        return source_counts > 0


class Halves(Aggregator):
    name = "sound"
    row = (0.5, 0.5, 0.0)

    def fit(self, overall, criteria, context):
        self.weights = np.tile(self.row, (overall.user_count, 1))


class Alternate(Evaluator):
    name = "sound"

    def splits(self, data, context):
        test = np.arange(len(data.target)) % 2 == 0
        yield Split(~test, test)


class Counts(Method):
    name = "sound"

    def fit(self, data, context):
        self.counts = data.target.counts("items").astype(float)

    def predict(self, users, items, context):
        return self.counts[items]


@pytest.mark.parametrize("component", [MeanMapper, RandomFactors, KeepAll, Halves, Alternate, Counts])
def test_the_components_that_get_broken_below_are_sound(component):
    check_component(component)


def setting(**state):
    """A `fit` that also sets attributes, each from a function of (self, first input, context)."""

    def fit(self, *inputs):
        super(type(self), self).fit(*inputs)
        for key, value in state.items():
            setattr(self, key, value(self, inputs[0], inputs[-1]))

    return {"fit": fit}


def refuse(self, data):
    raise TastebridgeError("never")


def fold_in_in_place(self, history, side, context):
    self.counts += 1
    return self.copy_with(counts=np.ones(history.target.item_count))


def count_in_place(self, fresh):
    self.counts = self.counts + fresh.users(len(self.counts))
    return self


def keep_the_counts(self, fresh):
    return self.copy_with(_fresh=fresh)


def with_kept_counts(self, users, items, context):
    return (self.counts + (self._fresh.users(len(self.counts)) if hasattr(self, "_fresh") else 0))[items]


def erase_in_place(self, erasure):
    self.counts = self.counts + 1
    return self


USER_MEANS = setting(means=lambda self, data, _: data.target.counts("users") / 2)


def only_the_rated(self, ratings, context):
    self.factors = Factors.of(np.ones((len(set(ratings.users)), 2)), np.ones((ratings.item_count, 2)))


class Needy(Config):
    size: int


SEEDED, SAVED = "same seed, same result", "save and load"
BROKEN = [
    (MeanMapper, {"__annotations__": {"config": Needy}}, "settings: size: Field required"),
    (MeanMapper, {"map": lambda self, source: 1 / 0}, "runs: ZeroDivisionError"),
    (MeanMapper, {"map": lambda self, source: source}, r"shapes: map has shape \(40, 5\), not \(40, 7\)"),
    (MeanMapper, {"map": lambda self, source: [self.mean] * len(source)}, "shapes: map is a list"),
    (MeanMapper, {"map": lambda self, source: self.mean + source.std() + 0 * source[:, :1]}, "stage rules: a row"),
    (MeanMapper, setting(mean=lambda self, *_: self.mean * np.nan), "finite values: map"),
    (MeanMapper, setting(mean=lambda self, *_: self.mean + np.random.default_rng().random()), SEEDED),
    (MeanMapper, setting(mean=lambda self, _, context: self.mean + context.threads), SEEDED),
    (MeanMapper, setting(nothing=lambda self, source, _: source.sort()), "inputs untouched"),
    (MeanMapper, setting(function=lambda *_: len), f"{SAVED}: cannot store a builtin_function"),
    (MeanMapper, {"state": lambda self: {}}, f"{SAVED}: AttributeError"),
    (MeanMapper, {"state": lambda self: {"mean": self.mean.round(2)}}, f"{SAVED}: map differs after loading"),
    (RandomFactors, {"fit": only_the_rated}, "shapes: factors.users"),
    (RandomFactors, {"fit": lambda *_: None}, "runs: AttributeError"),
    (RandomFactors, {"fold_in": lambda self, *_: self.factors.users}, "shapes: fold_in of users"),
    (RandomFactors, setting(nothing=lambda self, ratings, _: ratings.values.fill(1)), "inputs untouched"),
    (KeepAll, {"select": lambda self, counts, *_: np.flatnonzero(counts)}, "shapes: select is an array of int64"),
    (KeepAll, {"select": lambda self, counts, *_: np.random.default_rng().random(len(counts)) < 0.5}, SEEDED),
    (Halves, {"row": (1.0, 1.0, 1.0)}, "stage rules: some rows of weights do not sum to one"),
    (Halves, {"row": (1.0, 1.0, -1.0)}, "stage rules: weights has negative entries"),
    (Alternate, {"splits": lambda *_: []}, "stage rules: there are no splits"),
    (Alternate, {"splits": lambda self, data, _: [Split(*[data.target.items > 0] * 2)]}, "runs: .* both training"),
    (Alternate, {"splits": lambda self, data, _: [Split(data.target.items >= 0, data.target.items < 0)]}, "empty"),
    (Counts, {"check": refuse}, "runs: it refuses every sample dataset: never"),
    (Counts, setting(counts=lambda self, *_: self.counts * np.nan), "finite values: predict"),
    (Counts, setting(counts=lambda self, *_: np.append(np.inf, self.counts)), "finite values: predict"),
    (Counts, {"score_all": lambda self, users, count, _: np.ones((len(users), count))}, "score_all and score disagree"),
    (Counts, {"ranking_factors": lambda self: Factors.of_biases(np.zeros(60), -self.counts)}, "ranking_factors and"),
    (Counts, {"fold_in": fold_in_in_place}, "stage rules: fold_in changed the method itself"),
    (Counts, {"with_fresh_events": lambda self, fresh: None}, "stage rules: with_fresh_events gives no method"),
    (Counts, {"with_fresh_events": count_in_place}, "with_fresh_events changed the method itself"),
    (Counts, {"with_fresh_events": keep_the_counts, "predict": with_kept_counts}, "must not keep the FreshCounts"),
    (Counts, {"score_new_items": lambda self, *_: np.ones(1)}, "shapes: score_new_items"),
    (Counts, USER_MEANS, "a forgotten user's row stays in means; name it in `per_user`"),
    (Counts, setting(pairs=lambda self, data, _: [data.target.sparse()]), "row stays in pairs.0"),
    (Counts, {"without_users": erase_in_place}, "without_users changed the method itself"),
    (Counts, {"without_users": lambda self, erasure: None}, "without_users gives no method"),
    (Counts, {"predict": lambda self, users, items, _: np.ones(30)[items]}, "runs: IndexError.*sample: shared items"),
]


@pytest.mark.parametrize(("base", "members", "complaint"), BROKEN, ids=[case[2][:30] for case in BROKEN])
def test_a_broken_component_fails_the_check_that_it_should(base, members, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_component(type("Broken", (base,), members))
    assert logging.getLogger("tastebridge").level == logging.INFO


def test_declared_rows_pass_and_so_does_a_table_that_only_happens_to_have_as_many():
    check_component(type("Declared", (Counts,), USER_MEANS | {"per_user": ("means",)}))
    check_component(type("Wide", (Counts,), setting(basis=lambda *_: np.arange(60.0), other=lambda *_: np.arange(30))))


def test_a_method_may_leave_some_pairs_blank_but_its_factors_may_not():
    check_component(type("Partial", (Counts,), setting(counts=lambda self, *_: np.append(np.nan, self.counts))))

    class Diverged(FactorMethod):
        name = "diverged"

        def fit(self, data, context):
            self.factors = Factors.of_biases(np.zeros(data.target.user_count), np.zeros(data.target.item_count))
            self.factors.users[0] = np.nan

    with pytest.raises(AssertionError, match="finite values: ranking_factors"):
        check_component(Diverged)


def test_the_command_reports_each_component_and_fails_if_one_does(cli):
    Path("registry.yaml").write_text("plugins: {files: [mine.py]}")
    Path("mine.py").write_text(
        "from tastebridge.core import Selection, hookimpl\n"
        "class Counted(Selection):\n"
        "    name = 'counted'\n"
        "    def select(self, source_counts, target_counts, context): return source_counts\n"
        "@hookimpl\n"
        "def tastebridge_selections(): return [Counted]\n"
    )
    result = cli.invoke("plugins", "check", "mine.py", "linear", "--format", "csv")
    assert result.exit_code == 1 and "1 of 2 components failed" in result.stderr
    assert "mapper,linear,tastebridge,passed" in result.stdout
    assert "selection,counted,mine.py,failed,shapes" in result.stdout
    assert "did you mean 'linear'" in cli.error("plugins", "check", "liner")
    assert "settings" in cli.invoke("plugins", "check", "linear", "--set", "regularization=-1").stdout
