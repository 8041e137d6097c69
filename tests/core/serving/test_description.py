import numpy as np
import pytest
from helpers import columns, cross_domain
from helpers.shop import shop

from tastebridge import core
from tastebridge.core.model.filters import Filters
from tastebridge.core.serving.description import Description, domain_labels


def target_of(model):
    return Description(model, {}).of(model)["domains"][0]


@pytest.mark.parametrize(
    ("values", "step", "feedback"),
    [
        (np.arange(1, 11) / 2, 0.5, "ratings"),
        ([1, 2.5, 3, 4, 5], 0.5, "ratings"),
        (np.arange(11), 1, "ratings"),
        (np.arange(10, 51) / 10, 0.1, "ratings"),
        ([-1, 1], 2, "ratings"),
        (np.sqrt(np.arange(1, 26)), None, "ratings"),
        ([1] * 30 + [2] * 10 + [3] * 5 + [4, 40], 1, "counts"),
    ],
)
def test_the_step_of_a_scale(values, step, feedback):
    rows = [(f"u{user}", f"i{item}", float(value)) for user in range(9) for item, value in enumerate(values)]
    found = target_of(core.fit(target=columns(rows), method="bias"))
    assert (found["step"], found["feedback"]) == (step, feedback)


@pytest.mark.parametrize(
    ("method", "shared", "similar", "history_domains"),
    [
        ("bias", "users", False, ["target"]),
        ("cmf", "users", True, ["target", "source"]),
        ("cmf", "items", True, ["target"]),
    ],
)
def test_what_a_method_can_be_asked(method, shared, similar, history_domains):
    found = target_of(core.fit(**cross_domain(shared=shared).spec(), method=method))
    assert (found["similar"], found["history_domains"]) == (similar, history_domains)


def test_attributes_have_the_values_of_the_items_on_offer(monkeypatch):
    monkeypatch.setattr("tastebridge.core.serving.description.MAX_VALUES", 3)
    model = core.fit(**shop(), method="bias")
    without_jazz = model.with_filters(Filters(deny=[f"t{row}" for row in range(0, 80, 4)]))
    found = Description(model, {}).of(without_jazz)["domains"][0]
    genre, price, tags, _ = found["attributes"]
    assert genre == {"name": "genre", "kind": "category", "values": ["folk", "rock", "soul"], "more_values": False}
    assert price["kind"] == "number" and tags["more_values"] and "studio" in tags["values"]
    assert found["offered"] == 60


@pytest.mark.parametrize(
    ("target", "source", "labels"),
    [
        ("data/albums.csv.gz", "demo:books", {"target": "albums", "source": "books"}),
        ("a/ratings.csv", "b/source2.csv", {}),
        ("shop.db", "shop.db", {}),
        ("postgresql://me:secret@host", None, {}),
    ],
)
def test_a_domain_without_a_name_goes_by_its_file(target, source, labels):
    settings = {"dataset": {"target": {"path": target}, "source": [{"path": source}]}}
    assert domain_labels(core.fit(**cross_domain().spec(), method="bias"), settings) == labels
