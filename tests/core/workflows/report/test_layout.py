"""The report in a real browser."""

import contextlib
import io
import shutil

import numpy as np
import pytest
from helpers.experiments import COLD_RMSE, EMCDR, write_registry

from tastebridge.core import run_experiment, write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
playwright = pytest.importorskip("playwright.sync_api")
MODELS = ["a-model-with-a-long-name-and-a-linear-map", "<b>other</b>"]
# How far each figure and verdict is from being on screen, in pixels, and the same for its model's name.
HIDDEN = """selector => [...document.querySelectorAll(selector)].filter(cell => cell.textContent).flatMap(cell => {
    cell.scrollIntoView({block: "center"});
    cell.closest(".scroll")?.scrollTo(0, 0);
    const name = cell.parentElement.firstElementChild;
    return [cell, name].map(each => each.getBoundingClientRect()).map(
        box => Math.max(0, -box.left, -box.top, box.right - innerWidth, box.bottom - innerHeight, box.width ? 0 : 99))
})"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """Of a report on two models, swept over two settings, at two fractions."""
    with contextlib.chdir(folder := tmp_path_factory.mktemp("report")):
        sweep = {"selection.top": [1, 0.5], "latent_model.factors": [2, 3]}
        evaluator = COLD_RMSE | {"fractions": [0.3, 0.1], "metrics": ["rmse", "mae"]}
        project = write_registry(dict.fromkeys(MODELS, EMCDR), sweep=sweep, evaluator=evaluator, baselines="bias")
        write_report(project.store, run_experiment(project, "test"), folder / "report.html")
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def visit(address):
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=CHROMIUM) as browser:

        def visit(width, theme="light"):
            page, requests = browser.new_page(viewport={"width": width, "height": 700}, color_scheme=theme), []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(address)
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert [url for url in requests if not url.startswith("data:")] == [address]
            return page

        yield visit


@pytest.mark.parametrize("width", [390, 1280])
def test_every_figure_and_verdict_is_on_screen_with_its_models_name(visit, width):
    page = visit(width)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    for selector in ("td.number", "td[data-label=verdict]", ".estimate .value"):
        assert max(page.evaluate(HIDDEN, selector)) < 1, selector


def test_a_name_stays_while_a_table_that_is_too_wide_scrolls(visit):
    table = visit(700).locator(".scroll", has_text="verdict").first
    before = table.locator("tbody th").first.bounding_box()["x"]
    assert table.evaluate("table => { table.scrollLeft = 9999; return table.scrollLeft }") > 100
    assert table.locator("tbody th").first.bounding_box()["x"] == pytest.approx(before, abs=1)


def test_a_sweeps_labels_are_whole_and_differ(visit):
    legends = visit(390).locator(".legend").all()
    assert max(legend.locator("li").count() for legend in legends) >= 4
    for legend in legends:
        labels = legend.locator("li > span").all_inner_texts()
        assert len(set(labels)) == len(labels)
        assert all(label.startswith((*MODELS, "bias")) for label in labels)
        samples = {
            each.locator("svg").inner_html() + each.get_attribute("style") for each in legend.locator("li").all()
        }
        assert len(samples) == len(labels)
        assert legend.evaluate("list => list.scrollWidth <= list.clientWidth")


@pytest.mark.parametrize(("theme", "is_dark"), [("light", False), ("dark", True)])
def test_a_model_has_one_colour_and_the_charts_follow_the_theme(visit, theme, is_dark):
    from PIL import Image

    page = visit(1280, theme)
    drawn = page.evaluate(
        """[...document.querySelectorAll(".estimate:not(.axis), .legend li")].map(each => [
            each.querySelector("span").textContent,
            each.matches("li") ? getComputedStyle(each.querySelector("path")).stroke
                : getComputedStyle(each.querySelector(".dot")).backgroundColor])"""
    )
    (first,), (second,) = ({colour for label, colour in drawn if label.startswith(model)} for model in MODELS)
    assert first != second
    pixels = np.asarray(Image.open(io.BytesIO(page.locator("img").first.screenshot())).convert("RGB"))
    assert {first, second} <= {f"rgb{tuple(each)}" for each in pixels.reshape(-1, 3).tolist()}
    brightness = pixels.mean(axis=2)
    assert (np.median(brightness) < 50) == is_dark
    assert np.abs(brightness[:, :40] - np.median(brightness)).max() > 150, "the axis's label stands out"
