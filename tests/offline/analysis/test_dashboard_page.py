"""The dashboard's page for the review, in a real browser, on what `review` really gives."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import masterystream
from tests.offline.analysis.support import HOSTILE, course

DASHBOARD = Path(masterystream.__file__).parent / "service" / "web" / "dashboard"
SHOW = """async review => {
    const { showReview } = await import("./review.js");
    await showReview(document.querySelector("div"), async (path) => path === "items" && review);
}"""


@pytest.fixture(scope="module")
def review():
    log = course([0.6, 0, 0.6], students=150, items=14, logits={"k0-0": lambda own: -own})
    named = log.with_columns(
        pl.col("skills").replace("k1", HOSTILE), pl.col("item_id").replace("k0-0", HOSTILE)
    )
    return masterystream.review(named).to_dict()


def serve(route):
    """Answers every request from the dashboard's files, so that none leaves the browser."""
    if route.request.url.endswith(".js"):
        route.fulfill(path=DASHBOARD / Path(route.request.url).name)
    else:
        route.fulfill(content_type="text/html", body="<!doctype html><div></div>")


@pytest.fixture(scope="module")
def page():
    with sync_playwright() as playwright:
        chromium = shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 360, "height": 800})
        page.route("**/*", serve)
        page.goto("http://localhost/page")
        page.add_style_tag(path=DASHBOARD / "review.css")
        yield page


def test_the_worst_comes_first_and_users_text_stays_text(page, review):
    page.evaluate(SHOW, review)
    items, skills, curves = page.locator("section").all()
    assert items.locator("h2").inner_text() == "Items: 1 of 42 flagged"
    for card, flag in ((items, "miskeyed"), (skills, "no learning")):
        assert card.locator("tbody th bdi").first.inner_text() == HOSTILE
        assert card.locator("tbody .flag").all_inner_texts() == [flag]
    assert curves.locator("polyline").count() == 3 and page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    assert items.locator("tbody tr").count() == 12
    items.get_by_role("button", name="Show more (30 items left)").click()
    assert items.locator("tbody tr").count() == 42 and items.locator("button").is_hidden()


def test_before_the_first_review_the_page_says_so(page):
    page.evaluate(SHOW, {"items": [], "skills": [], "curves": []})
    assert page.inner_text("h2") == "No review yet"
