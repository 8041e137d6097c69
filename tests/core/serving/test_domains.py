"""A model with several targets, over HTTP."""

import pytest
from helpers import columns, several_domains

from tastebridge.core import Project, set_filters

ROOT = "/deployments/shop"


@pytest.fixture(params=["users", "items"])
def served(request, client_of):
    project, rows = Project(), several_domains(shared=request.param)
    dataset = {"data": {name: columns(own) for name, own in rows.items()}, "shared": request.param}
    model = project.fit("shop", dataset, "joint", kind="deploy")
    return client_of(project), model, rows["films"][-1][0]


def listed(client, **query):
    return [row["item"] for row in client.get(f"{ROOT}/recommendations", params=query).json()["items"]]


def test_every_route_takes_the_domain(served):
    client, model, user = served
    assert client.get(ROOT).json()["targets"] == ["books", "films", "music"]
    for domain, target in model.targets.items():
        assert listed(client, user=user, domain=domain) == target.recommend(user)["item"]
        own = target.recommend(user, 99, own_items=True)["item"]
        assert listed(client, user=user, domain=domain, n=99, own_items=True) == own
        body = {"pairs": [{"user": user, "item": own[0]}], "domain": domain}
        (predicted,) = client.post(f"{ROOT}/predictions", json=body).json()["predictions"]
        assert predicted["rating"] == target.predict([(user, own[0])])["rating"][0]
        for side in ("users", "items"):
            found = client.get(f"{ROOT}/{side}", params={"domain": domain, "n": 1000}).json()["matches"]
            assert sorted(match["id"] for match in found) == target.labels.of(side).names


def test_a_request_without_a_domain_is_told_the_targets(served):
    client, _, user = served
    for response in (
        client.get(f"{ROOT}/recommendations", params={"user": user}),
        client.post(f"{ROOT}/predictions", json={"pairs": []}),
        client.get(f"{ROOT}/weights"),
        client.get(f"{ROOT}/items"),
    ):
        assert (response.status_code, "books, films, music" in response.json()["detail"]) == (422, True)


def test_the_server_follows_one_domains_filters(served):
    client, _, user = served
    films, books = (listed(client, user=user, domain=domain) for domain in ("films", "books"))
    set_filters(Project(), "shop", domain="films", deny=[films[0], books[0]])
    client.models.refresh()
    assert films[0] not in listed(client, user=user, domain="films")
    assert listed(client, user=user, domain="books") == books
