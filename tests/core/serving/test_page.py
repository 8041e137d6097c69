"""The page in a real browser, on a server that stays as it is."""

import os

import pytest
from helpers import columns, cross_domain, multi_criteria, several_domains
from helpers.shop import shop
from playwright.sync_api import expect

from tastebridge.core import Project


def rescaled(rows, ratings):
    """The same pairs, with the given ratings in turn."""
    return columns([(user, item, float(ratings[row % len(ratings)])) for row, (user, item, _) in enumerate(rows)])


@pytest.fixture(scope="module")
def site(tmp_path_factory, serving):
    """The address of a server, and its project."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "registry.yaml").touch()
    project, planted = Project(folder / "registry.yaml"), cross_domain()
    people = {"u30": "Ben Abe", "u31": "Abe Benson", "u32": "<img src=x> " + "W" * 80}
    named = [(people.get(user, user), *rest) for user, *rest in planted.target]
    planted.write(folder)
    files = {"target": (folder / "target.csv").rename(folder / "albums.csv"), "source": folder / "source.csv"}
    deployments = {
        "albums": (shop(), "cmf"),
        "people": ({"target": columns(named)}, "bias"),
        "halves": ({"target": rescaled(planted.target, [half / 2 for half in range(1, 11)])}, "mf"),
        "tens": ({"target": rescaled(planted.target, range(11))}, "mf"),
        "smooth": ({"target": rescaled(planted.target, [square**0.5 for square in range(1, 26)])}, "mf"),
        "threes": ({"target": rescaled(planted.target, range(3))}, "mf"),
        "events": ({"target": columns([row[:2] for row in planted.target])}, "graph"),
        "files": (files, "cmf"),
        "target-only": (planted.spec(), "mf"),
        "markets": (cross_domain(shared="items").spec(), "cmf"),
        "several": ({"data": {name: columns(rows) for name, rows in several_domains().items()}}, "cmf"),
        "graph": (shop(), "graph"),
        "hotels": ({"target": columns(multi_criteria()[0])}, {"method": "multi-criteria", "aggregator": "exact"}),
    }
    for name, (dataset, method) in deployments.items():
        project.fit(name, dataset, method, kind="deploy")
    with serving(cwd=folder) as address:
        yield address, project


@pytest.fixture
def visit(page, site):
    """Opens a deployment in one of the page's modes, and gives its model."""

    def visit(name, mode="A known user"):
        page.goto(site[0])
        page.get_by_label("Deployment").select_option(name)
        page.get_by_label(mode).check()
        return site[1].load(name)

    return visit


def expect_list(page, table):
    assert len(table)
    expect(page.locator("#list strong")).to_have_text(table["title" if "title" in table.columns else "item"])


def search(page, text):
    page.get_by_label("Search").fill(text)


def test_a_visit_from_the_token_to_a_list_with_reasons(page, project, serving):
    requested, music = [], project.load("music")
    page.on("request", lambda request: requested.append(request.url))
    with serving(env=os.environ | {"TASTEBRIDGE_TOKEN": "sesame"}) as address:
        page.goto(address)
        page.get_by_label("token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not the server's token")
        page.get_by_label("token").fill("sesame")
        page.keyboard.press("Enter")
        expect_list(page, project.load("hotels").recommend("u0"))
        expect(page.get_by_label("Search")).to_be_focused()
        expect(page.locator("#weights")).to_contain_text("service")

        page.get_by_label("Deployment").select_option("music")
        search(page, "u11")
        page.get_by_role("button", name="u115").click()
        expect_list(page, expected := music.recommend("u115", explain=True))
        place, because = next((place, because) for place, because in enumerate(expected["because"]) if because)
        expect(page.locator("#list li").nth(place)).to_contain_text(f"Because of {because}")
        assert "<img" in expected["title"][0] and page.locator("img").count() == 0

        page.get_by_label("Someone new").check()
        expect(page.locator("#list li")).to_have_count(0)
        for item, stars in (("s12", 5), ("s13", 1)):
            search(page, item)
            page.get_by_label(f"{item}: {stars} of 5").click()
        expect_list(page, music.with_rated([("source", "s12", 5), ("source", "s13", 1)]).recommend())
    assert all(url.startswith(f"{address}/") for url in requested)


def test_enter_takes_the_best_match_even_before_it_has_arrived(page, visit):
    model, held = visit("people"), []
    expect(page.locator("#heading")).to_contain_text("For <img")
    page.route("**/users?search=ben*", lambda route: held.append(route))
    with page.expect_request("**/users?search=ben*"):
        search(page, "ben abe")
    page.keyboard.press("Enter")
    page.unroute_all()  # This lets the request go on.
    expect(page.locator("#heading")).to_have_text("For Ben Abe")
    expect_list(page, model.recommend("Ben Abe"))


def test_an_unknown_user_is_asked_about_only_on_purpose(page, visit):
    visit("albums")
    expect(page.locator("#heading")).to_have_text("For u0")
    search(page, "nobody")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No user matches.")).to_be_visible()
    expect(page.locator("#heading")).to_have_text("For u0")
    page.get_by_role("button", name="anyway").click()
    expect(page.locator("#note")).to_contain_text("not personal")


@pytest.mark.parametrize(
    ("name", "stars", "finest"),
    [
        ("halves", [1, 2, 3, 4, 5], 0.5),
        ("tens", [2, 4, 6, 8, 10], 7),
        ("threes", [0, 1, 2], 1),
        ("smooth", [1, 2, 3, 4, 5], 3.7),
    ],
)
def test_ratings_lie_on_the_scale(page, visit, name, stars, finest):
    def sent(action):
        with page.expect_request("**/recommendations") as request:
            action()
        return request.value.post_data_json["history"][0]["rating"]

    visit(name, "Someone new")
    radios = page.locator("#choices li").first.get_by_role("radio")
    expect(radios).to_have_count(len(stars))
    assert [sent(radio.click) for radio in radios.all()] == stars
    assert sent(lambda: page.get_by_label("Rating of").select_option(str(finest))) == finest
    expect(page.locator("#list li")).to_have_count(10)


def test_a_double_click_acts_once(page, visit):
    visit("halves", "Someone new")
    rated = page.locator("#rated li")
    for row in range(3):
        page.locator("#choices li").nth(row).get_by_role("radio").nth(3).dblclick()
        assert rated.count() == row + 1
    rated.first.get_by_role("button", name="Remove").dblclick()
    assert rated.count() == 2


def test_items_without_ratings_are_added(page, visit):
    model = visit("events", "Someone new")
    search(page, "t12")
    page.get_by_label("Add t12").dblclick()
    expect_list(page, model.with_rated([(None, "t12", None)]).recommend())
    assert "★" not in page.locator("main").inner_text()


def test_the_keyboard_is_enough_and_keeps_its_place(page, visit):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    model = visit("halves")
    search(page, "u31")
    expect(page.locator("#choices li")).to_have_count(1)
    press("Tab", "Enter")
    expect_list(page, model.recommend("u31"))
    expect(page.get_by_role("button", name="u31")).to_be_focused()

    press("Shift+Tab", "Shift+Tab", "ArrowRight", "Tab", *"t12", "Enter")
    expect(page.get_by_label("t12: 1 of 5")).to_be_focused()
    press("ArrowRight", "ArrowRight", "ArrowRight")
    expect_list(page, model.with_rated([(None, "t12", 4)]).recommend())
    expect(page.get_by_label("t12: 4 of 5")).to_be_focused()
    press("Tab", "ArrowDown")
    expect_list(page, model.with_rated([(None, "t12", 4.5)]).recommend())
    expect(page.get_by_label("Rating of t12")).to_be_focused()
    press("Tab", "Enter")
    expect(page.locator("#rated li")).to_have_count(0)
    expect(page.get_by_label("Search")).to_be_focused()


def test_shared_items_are_one_catalogue_whose_ratings_count(page, visit):
    model = visit("markets", "Someone new")
    expect(page.get_by_label("Catalogue", exact=True)).to_be_hidden()
    search(page, "u5")  # Only the source has rated it.
    lists = [model.with_rated([("target", "u5", stars)]).recommend() for stars in (1, 5)]
    for stars, expected in zip((1, 5), lists, strict=True):
        page.get_by_label(f"u5: {stars} of 5").click()
        expect_list(page, expected)
    assert lists[0]["item"] != lists[1]["item"]
    page.get_by_text("Filters", exact=True).click()
    page.get_by_label("Only items with events").check()
    expect_list(page, model.with_rated([("target", "u5", 5)]).recommend(own_items=True))


@pytest.mark.parametrize(
    ("name", "catalogues"),
    [
        ("files", ["albums", "the other catalogue"]),
        ("target-only", ["the main catalogue"]),
        ("several", ["books", "films", "music"]),
    ],
)
def test_the_catalogues_are_those_that_the_method_uses_by_names_for_people(page, visit, name, catalogues):
    visit(name, "Someone new")
    expect(page.locator("#domain option")).to_have_text(catalogues)


def test_a_history_carries_over_to_another_target(page, visit):
    model = visit("several", "Someone new")
    search(page, "17")
    page.get_by_label("17: 5 of 5").click()
    for domain in ("books", "music"):
        page.get_by_label("Recommend in").select_option(domain)
        expect_list(page, model.with_rated([("films", "17", 5)]).recommend(domain=domain))


def test_a_list_out_of_rating_order_says_why_and_can_be_put_in_it(page, visit):
    model = visit("graph")
    expect(page.locator("#note")).to_contain_text("not always what they would rate highest")
    page.get_by_label("Order by").select_option("rating")
    expect_list(page, model.recommend("u0", by="rating"))
    expect(page.locator("#note")).not_to_contain_text("rate highest")


def test_similar_items_from_a_list_and_from_another_domain(page, visit):
    model = visit("albums")
    expect_list(page, listed := model.recommend("u0"))
    page.get_by_label(f"Similar to {listed['title'][2]}", exact=True).dblclick()
    expect_list(page, model.similar(listed["item"][2]))
    expect(page.get_by_role("heading", name=f"Like {listed['title'][2]}")).to_be_focused()
    page.get_by_label("Catalogue", exact=True).select_option("source")
    search(page, "book 7")
    page.keyboard.press("Enter")
    expect_list(page, model.similar("s7"))
    page.get_by_label("Deployment").select_option("people")  # Its method has no vectors.
    expect(page.get_by_label("Similar items")).to_be_hidden()
    expect(page.locator("#list li")).to_have_count(10)


def test_filters_are_added_and_removed(page, visit):
    def add(attribute, condition, value):
        page.get_by_label("Attribute", exact=True).select_option(attribute)
        page.get_by_label("Condition").select_option(label=condition)
        field = page.get_by_label("Value", exact=True).filter(visible=True)
        (field.fill if attribute == "price" else field.select_option)(value)
        page.get_by_role("button", name="Add filter").click()

    model = visit("albums")
    page.get_by_text("Filters", exact=True).click()
    add("label", "is not", "Blue, Inc.")
    add("price", "is at most", "60")
    add("genre", "repeats at most", "2")
    rules = {"where": ['label!="Blue, Inc."', "price<=60"], "at_most": "2:genre"}
    expect_list(page, model.recommend("u0", **rules))
    page.get_by_label("Variety").fill("0.6")
    page.get_by_label("Include items").check()
    expect_list(page, model.recommend("u0", **rules, diversity=0.6, repeats=True))
    add("price", "is at least", "70")
    expect(page.locator("#note")).to_have_text("No item passes the filters.")
    page.get_by_label("Remove the filter price is at least 70").click()
    expect(page.get_by_label("Remove the filter genre")).to_be_focused()
    page.get_by_label("Similar items").check()
    search(page, "album 8")
    page.keyboard.press("Enter")
    expect_list(page, model.similar("t8", **rules, diversity=0.6))


def test_sliders_state_what_matters_to_a_user_a_stranger_and_a_history(page, visit):
    model, service = visit("hotels"), page.get_by_role("slider", name="service")
    expect_list(page, plain := model.recommend("u0"))
    expect(page.locator("#weights")).to_contain_text(f"service {model.weights('u0')['service'][0]:.0%}")
    box = service.bounding_box()
    page.mouse.move(box["x"] + 5, middle := box["y"] + box["height"] / 2)
    page.mouse.down()
    for stop in (0.4, 0.8):  # The list changes in the middle of the drag.
        with page.expect_response("**/recommendations"):
            page.mouse.move(box["x"] + stop * box["width"], middle)
    page.mouse.up()
    page.get_by_role("slider", name="value").press("ArrowRight")
    prefer = {"service": 4, "value": 1}
    expect_list(page, stated := model.recommend("u0", prefer=prefer))
    assert stated["item"] != plain["item"]
    expect(page.locator("#sliders small")).to_have_text(["20%", "80%", "0%"])

    page.get_by_label("Someone new").check()
    expect_list(page, model.recommend(prefer=prefer))
    search(page, "h12")
    page.get_by_label("h12: 5 of 5").click()
    newcomer = model.with_rated([(None, "h12", 5)])
    expect_list(page, newcomer.recommend("new", prefer=prefer))
    page.get_by_role("button", name="Reset").click()
    expect_list(page, newcomer.recommend())
    expect(service).to_have_value("0")


@pytest.mark.parametrize("name", ["people", "albums", "hotels"])
def test_nothing_is_wider_than_a_phone(page, visit, name):
    page.set_viewport_size({"width": 360, "height": 700})
    visit(name)
    expect(page.locator("#list li")).to_have_count(10)
    for summary in page.locator("summary:visible").all():
        summary.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
