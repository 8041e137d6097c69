import os
import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect


@pytest.fixture
def page():
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic", "--disable-gpu"])
        expect.set_options(timeout=30_000)
        yield browser.new_page()
        browser.close()


def test_a_visit_from_the_token_to_a_list_with_reasons(page, project, serving):
    requested, errors, music = [], [], project.load("music")
    page.on("request", lambda request: requested.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    titles = page.locator("#list strong")

    with serving(env=os.environ | {"TASTEBRIDGE_TOKEN": "sesame"}) as address:
        page.goto(address)
        page.get_by_label("token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("not the server's token")
        page.get_by_label("token").fill("sesame")
        page.keyboard.press("Enter")
        expect(titles).to_have_text(project.load("hotels").recommend("u0")["item"])
        expect(page.locator("#weights")).to_contain_text("service")

        page.get_by_label("Deployment").select_option("music")
        page.get_by_label("Search").fill("u11")
        page.get_by_role("button", name="u115").click()
        expected = music.recommend("u115", explain=True)
        expect(titles).to_have_text(expected["title"])
        expect(page.locator("#list li").first).to_contain_text(f"how they rated {expected['because'][0]}")
        assert "<img" in expected["title"][0] and page.locator("img").count() == 0

        page.get_by_text("Someone new").click()
        expect(titles).to_have_count(0)
        for item, stars in (("s12", 5), ("s13", 1)):
            page.get_by_label("Search").fill(item)
            page.get_by_label(f"{item}: {stars} of 5").click()
        newcomer = music.with_rated([("source", "s12", 5), ("source", "s13", 1)])
        expect(titles).to_have_text(newcomer.recommend()["title"])
    assert errors == [] and all(url.startswith(f"{address}/") for url in requested)
