"""Surprise, which has no threads."""

from surprise import Dataset, KNNWithMeans, Reader


def user_cf(job):
    rows, test = job.frame("train"), job.frame("test")
    reader = Reader(rating_scale=(rows["rating"].min(), rows["rating"].max()))
    data = Dataset.load_from_df(rows, reader).build_full_trainset()
    with job.timed():
        model = KNNWithMeans(k=30, sim_options={"name": "pearson"}, verbose=False).fit(data)
        return [model.predict(*pair).est for pair in zip(test["user"].tolist(), test["item"].tolist(), strict=True)]
