LISTS = "/deployments/music/recommendations"


def test_an_id_with_padding_gets_that_users_list(client):
    plain = client.get(LISTS, params={"user": "u0"}).json()["items"]
    assert len(plain) == 10
    assert client.get(LISTS, params={"user": " u0 "}).json()["items"] == plain
    lists = client.post(LISTS, json={"users": ["u0 ", "u0"]}).json()["lists"]
    assert lists == [{"user": "u0 ", "items": plain}, {"user": "u0", "items": plain}]
