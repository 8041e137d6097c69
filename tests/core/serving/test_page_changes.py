"""The page in a real browser, while its server changes, stops, hangs and comes back."""

import os
import signal
from pathlib import Path

from helpers import columns, cross_domain
from helpers.shop import shop
from playwright.sync_api import expect

from tastebridge.core import Project, set_filters


def test_the_page_follows_versions_filters_and_deployments(page, serving):
    Path("registry.yaml").touch()
    project, titles, notice = Project(), page.locator("#list strong"), page.locator("#notice")
    first = project.fit("shop", shop(), "cmf", kind="deploy")
    with serving() as address:
        page.goto(address)
        page.get_by_label("Someone new").check()
        for domain, title in (("source", "Book 12"), ("target", "Album 12"), ("target", "Album 77")):
            page.get_by_label("Catalogue", exact=True).select_option(domain)
            page.get_by_label("Search").fill(title)
            page.get_by_label(f"{title}: 5 of 5").click()
        page.get_by_text("Filters", exact=True).click()
        page.get_by_role("button", name="Add filter").click()
        rated = [("source", "s12", 5), ("target", "t12", 5), ("target", "t77", 5)]
        expect(titles).to_have_text(first.with_rated(rated).recommend(where="genre=folk")["title"])
        page.get_by_label("Search").fill("12")

        # Another method and scale, without the source, the attributes and the later albums.
        doubled = [(user, item, 2 * stars) for user, item, stars in cross_domain().target]
        second = project.fit("shop", {"target": columns(doubled)}, "mf", kind="deploy")
        expect(page.locator("#facts")).to_have_text("version 2 · mf · 100 users · 40 items")
        expect(page.locator("#rated li")).to_have_count(1)
        expect(titles).to_have_text(listed := second.with_rated([(None, "t12", 10)]).recommend()["item"])
        expect(page.get_by_label("t12: 10 of 10")).to_be_checked()
        for change in ("version 2", "Book 12", "Album 77", "scale has changed", "genre is folk"):
            expect(notice).to_contain_text(change)
        expect(page.get_by_label("Search")).to_be_focused()

        set_filters(project, "shop", deny=listed[:1])
        expect(titles.first).to_have_text(listed[1])

        project.fit("other", cross_domain().spec(), "bias", kind="deploy")
        expect(page.locator("#deployment option")).to_have_text(["other", "shop"])
        expect(page.get_by_label("Deployment")).to_have_value("shop")


def test_the_page_follows_models_that_are_deleted(page, project, serving):
    titles, store = page.locator("#list strong"), project.store
    project.fit("second", cross_domain().spec(), "mf")
    with serving("private", "second") as address:
        page.goto(address)
        expect(titles).to_have_text(project.load("private").recommend("u0")["title"])
        store.runs.delete([store.models.find("private").run])
        expect(page.locator("#notice")).to_contain_text("“private” is no longer served")
        expect(titles).to_have_text(project.load("second").recommend("u0")["item"])
        store.runs.delete([store.models.find("second").run])
        expect(page.get_by_role("alert")).to_contain_text("Nothing is deployed yet")
        expect(page.locator("main")).to_be_hidden()
        project.fit("private", cross_domain().spec(), "bias")
        expect(page.get_by_label("Deployment")).to_have_value("private")
        expect(titles).to_have_count(10)


def expect_a_fault_to_be_plain(page, message):
    """The list that was there is marked, and goes when another user is asked about. Typing clears nothing."""
    alert = page.get_by_role("alert")
    expect(alert).to_contain_text(message)
    expect(page.get_by_text("Out of date")).to_be_visible()
    expect(page.locator("#list li")).to_have_count(10)
    page.get_by_role("button", name="u100").click()
    expect(page.locator("#heading")).to_have_text("For u100")
    assert page.locator("#list li").count() == 0
    page.get_by_label("Search").press_sequentially("u115")
    assert message in alert.inner_text()


def expect_recovery(page, project):
    expect(page.get_by_role("alert")).to_be_empty()
    expect(page.locator("#list strong")).to_have_text(project.load("music").recommend("u100")["title"])
    expect(page.locator("#choices li")).to_have_text(["u115"])
    expect(page.get_by_text("Out of date")).to_be_hidden()


def test_a_server_that_stops_and_starts_again(page, project, serving):
    with serving("music") as address:
        page.goto(address)
        expect(page.locator("#list li")).to_have_count(10)
    expect_a_fault_to_be_plain(page, "cannot be reached")
    with serving("music", port=address.rpartition(":")[2]):
        expect_recovery(page, project)


def test_a_server_that_hangs_and_goes_on(page, project, serving):
    with serving("music", before="import os, pathlib; pathlib.Path('pid').write_text(str(os.getpid()))") as address:
        page.goto(address)
        expect(page.locator("#list li")).to_have_count(10)
        os.kill(server := int(Path("pid").read_text()), signal.SIGSTOP)
        try:
            expect_a_fault_to_be_plain(page, "has not answered for 5 seconds")
        finally:
            os.kill(server, signal.SIGCONT)
        expect_recovery(page, project)


def test_a_list_that_fails_alone_says_so_until_it_works(page, project, serving):
    with serving("music") as address:
        page.route("**/recommendations", lambda route: route.fulfill(status=500, body="Internal Server Error"))
        page.goto(address)
        expect(failure := page.locator("#failure")).to_contain_text("The server failed (500)")
        page.get_by_label("Search").fill("u115")
        expect(page.locator("#choices li")).to_have_text(["u115"])
        assert "500" in failure.inner_text()
        page.unroute_all()
        expect(page.locator("#list li")).to_have_count(10)
        expect(failure).to_be_empty()
