import numpy as np
import pytest

from tastebridge.core import Context, Ratings
from tastebridge.plugins.aggregators.exact import Exact
from tastebridge.plugins.aggregators.ga import Ga

EVERYONE = np.array([0.4, 0.3, 0.2, 0.1])


def planted(users=600, each=20, blanks=0, correlation=0, alike=0, habits=0, noise=0.5, stars=False, seed=0):
    """The first `alike` users have everyone's weights.

    With `habits`, users differ in what is no weight: in noise, in rating a criterion or the whole higher than others
    do, and in weighing each item a little differently.
    """
    generator, owners = np.random.default_rng(seed), np.repeat(np.arange(users), each)
    weights, rows = generator.dirichlet(8 * EVERYONE, users), len(owners)
    weights[:alike] = EVERYONE
    own = generator.normal(size=(rows, 4)) + habits * generator.normal(0, 0.5, (users, 4))[owners]
    criteria = 3 + correlation**0.5 * generator.normal(size=(rows, 1)) + (1 - correlation) ** 0.5 * own
    criteria = criteria.round().clip(1, 5) if stars else criteria
    criteria[:, 1:][generator.random((rows, 3)) < blanks] = np.nan
    shares = ~np.isnan(criteria) * weights[owners]
    deviations = noise * np.exp(habits * generator.normal(0, 0.4, users))[owners] + habits * np.nanstd(criteria, 1) / 3
    values = np.nansum(criteria * shares, axis=1) / shares.sum(axis=1) + generator.normal(0, deviations)
    values += habits * generator.normal(0, 0.2, users)[owners]
    values = values.round().clip(1, 5) if stars else values
    return Ratings.from_rows(owners, np.arange(rows) % each, (users, each), values), criteria.astype("f4"), weights


def learnt(aggregator, overall, criteria):
    aggregator.fit(overall, criteria, Context())
    return aggregator.intervals(overall, criteria, aggregator.weights, Context()).transpose(2, 0, 1)


@pytest.mark.parametrize(
    "case",
    [
        {"each": 3, "users": 2000},
        {},
        {"each": 150},
        {"blanks": 0.4},
        {"blanks": 0.4, "each": 100},
        {"correlation": 0.8},
        {"correlation": 0.95, "each": 60},
        {"correlation": 0.6, "stars": True, "noise": 0.3},
        {"habits": 1, "each": 60},
        {"habits": 1, "each": 6, "blanks": 0.3, "correlation": 0.7, "users": 2000},
    ],
    ids=str,
)
def test_95_percent_of_planted_weights_are_in_their_intervals(case):
    overall, criteria, weights = planted(**case)
    low, high = learnt(Exact(), overall, criteria)
    inside = (low <= weights) & (weights <= high)
    assert 0.93 < inside.mean() < 0.975
    assert inside.mean(axis=0).min() > 0.9


@pytest.mark.parametrize("aggregator", [Ga(), Exact(shrinkage=0)], ids=["ga", "unshrunk"])
def test_other_weights_lie_in_intervals_that_cover_too(aggregator):
    overall, criteria, weights = planted(users=300)
    low, high = learnt(aggregator, overall, criteria)
    assert ((low <= weights) & (weights <= high)).mean() > 0.93
    assert ((low <= aggregator.weights + 1e-6) & (aggregator.weights <= high + 1e-6)).all()


def test_a_few_users_are_enough():
    inside = []
    for seed in range(20):
        overall, criteria, weights = planted(users=15, each=5, seed=seed)
        low, high = learnt(Exact(), overall, criteria)
        inside.append((low <= weights) & (weights <= high))
    assert np.mean(inside) > 0.92


@pytest.mark.parametrize("alike", [300, 600])
@pytest.mark.parametrize("case", [{}, {"habits": 1}, {"habits": 1, "blanks": 0.3, "correlation": 0.7}], ids=str)
def test_under_5_percent_of_everyones_weights_are_said_to_differ(case, alike):
    overall, criteria, weights = planted(each=100, alike=alike, **case)
    low, high = learnt(aggregator := Exact(), overall, criteria)
    differs = (low > aggregator.population()[0]) | (high < aggregator.population()[0])
    assert differs[:alike].mean() < 0.05
    if alike < len(weights) and not case:
        assert differs[np.abs(weights - EVERYONE) > 0.15].mean() > 0.9


@pytest.mark.parametrize("kind", [Ga, Exact])
def test_a_criterion_that_a_user_never_rated_has_everyones_weight(kind):
    overall, criteria, _ = planted(users=100, noise=0.1)
    criteria[overall.users < 30, 2] = np.nan
    learnt(aggregator := kind(), overall, criteria)
    assert aggregator.weights[:30, 2] == pytest.approx(aggregator.population()[0][2])
    assert aggregator.weights.sum(axis=1) == pytest.approx(1)
    assert aggregator.weights[30:, 2].std() > 0.05
