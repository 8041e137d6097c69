import pytest

LISTS = "/deployments/hotels/recommendations"
PREFER = {"service": 3, "value": 1}


@pytest.mark.parametrize("who", [{}, {"user": "u1"}, {"history": [{"item": "h1", "rating": 5}]}, {"history": []}])
def test_stated_preferences_give_pythons_list(client, project, who):
    expected = project.load("hotels").recommend(who.get("user"), history=who.get("history") or None, prefer=PREFER)
    replies = [client.post(LISTS, json=who | {"prefer": PREFER})]
    if "history" not in who:
        replies.append(client.get(LISTS, params=who | {"prefer": ["service=3", "value=1"]}))
    for reply in replies:
        assert reply.json()["user"] == who.get("user")
        assert [(row["item"], row["score"]) for row in reply.json()["items"]] == [
            (row["item"], row["score"]) for row in expected
        ]


def test_several_users_and_a_stranger_who_prefers_nothing(client):
    lists = client.post(LISTS, json={"users": ["u1", "u2"], "prefer": PREFER}).json()["lists"]
    assert lists[1]["items"] == client.post(LISTS, json={"user": "u2", "prefer": PREFER}).json()["items"]
    popular = client.get(LISTS, params={"user": "nobody"}).json()["items"]
    assert client.post(LISTS, json={"prefer": {}}).json()["items"] == popular


def test_mistaken_preferences_are_refused(client):
    for reply, message in (
        (client.get(LISTS, params={"prefer": "service"}), "CRITERION=WEIGHT"),
        (client.post(LISTS, json={"prefer": {"price": 1}}), "unknown criterion"),
        (client.post(LISTS, json={"prefer": {"service": -1}}), "from 0"),
        (client.post("/deployments/music/recommendations", json={"prefer": PREFER}), "no criteria"),
    ):
        assert reply.status_code == 422
        assert message in reply.json()["detail"]


def test_weights_and_an_items_criteria_are_the_same_everywhere(client, project, cli):
    model = project.load("hotels")
    weights = client.get("/deployments/hotels/weights?user=u1").json()["criteria"]
    assert [{"user": "u1"} | row for row in weights] == list(model.weights("u1", intervals=True))
    assert cli.rows("weights", "hotels", "--user", "u1", "--intervals") == list(model.weights("u1", intervals=True))
    reply = client.get("/deployments/hotels/criteria?item=h1").json()
    assert [{"item": "h1"} | row for row in reply["criteria"]] == list(model.item_criteria("h1"))
    assert cli.rows("criteria", "hotels", "--item", "h1") == list(model.item_criteria("h1"))
    assert "association" in reply["note"]
    assert "no item 'x'" in client.get("/deployments/hotels/criteria?item=x").json()["detail"]
