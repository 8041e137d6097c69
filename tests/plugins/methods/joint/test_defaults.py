import numpy as np
from helpers.matrices import low_rank

from tastebridge.core import Context, Dataset, Ratings
from tastebridge.plugins.methods.auto.config import AutoConfig
from tastebridge.plugins.methods.joint.method import Joint, JointConfig


def with_ratings(count):
    items = np.broadcast_to(np.int32(0), count)
    return Dataset(Ratings(np.array([0, count]), items, 1, np.broadcast_to(np.float32(1), count)))


def test_sweeps_fall_with_the_ratings_unless_they_are_set():
    sweeps = [JointConfig().sweeps_for(with_ratings(count)) for count in (100, 10**6, 3 * 10**6, 10**8)]
    assert sweeps == [50, 50, 20, 10]
    assert JointConfig(sweeps=200).sweeps_for(with_ratings(10**8)) == 200


def test_only_dense_data_gets_more_factors_and_not_inside_auto():
    sparse, dense = (Dataset(low_rank(300, 200, share)[0]) for share in (0.3, 0.9))
    assert [JointConfig().factors_for(data) for data in (sparse, dense)] == [14, 30]
    assert JointConfig(factors=0).factors_for(dense) == 0
    assert AutoConfig(joint={"sweeps": 5}).joint.factors_for(dense) == 14


def test_a_model_of_dense_data_folds_in_at_its_own_width():
    data, model = Dataset(low_rank(300, 200, 0.9)[0]), Joint(sweeps=4)
    model.fit(data, Context())
    newcomers = model.fold_in(Dataset(data.target.take(data.target.users < 3)), "users", Context())
    scores = [each.factors.score_all(np.arange(3)) for each in (model, newcomers)]
    assert newcomers.factors.users.shape[1] == 31 and np.abs(scores[0] - scores[1]).mean() < 0.1
