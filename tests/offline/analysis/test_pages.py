"""Both reports in a real browser: on a screen, on a phone and on paper."""

import shutil
from itertools import combinations

import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import masterystream
from masterystream import Model
from masterystream.offline.evaluation import plots
from tests.offline.analysis.support import HOSTILE, course

LONG = "Solve-equations-with-fractions-on-both-sides-" * 4
PRINTED_WIDTH = 680  # pixels: a little under what A4 leaves inside the margins. Letter is wider


@pytest.fixture(scope="module")
def log():
    log = course([0.6, 0, 0.6], students=120, items=14, logits={"k0-0": lambda own: -own})
    return log.with_columns(
        pl.col("skills").replace({"k0": HOSTILE, "k1": LONG}),
        pl.col("item_id").replace({"k0-0": f"{HOSTILE}0", "k0-1": LONG}),
    )


@pytest.fixture(scope="module")
def evaluation(log):
    return masterystream.evaluate(log, Model(), folds=2, by="skills")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="module", params=["evaluate", "review"])
def report(request, tmp_path_factory, log, evaluation):
    path = tmp_path_factory.mktemp("pages") / f"{request.param}.html"
    (evaluation if request.param == "evaluate" else masterystream.review(log)).save_html(path, HOSTILE)
    return path


def opened(browser, report, width, media="screen"):
    page = browser.new_page(viewport={"width": width, "height": 800})
    page.emulate_media(media=media)
    page.goto(report.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(fold => fold.open = true)")
    return page


def test_a_report_needs_nothing_else_and_users_text_stays_text(browser, report):
    page, fetched = browser.new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(report.as_uri())
    assert page.title() == page.inner_text("h1") and page.title().endswith(HOSTILE)
    assert HOSTILE in page.locator("tbody th").all_inner_texts()
    drawn = page.locator("img, polyline").evaluate_all(
        "all => all.map(it => it.naturalWidth ?? it.points.length)"
    )
    assert len(drawn) == (5 if report.stem == "evaluate" else 3) and all(drawn)
    assert [url for url in fetched if not url.startswith("data:")] == [report.as_uri()]


def test_nothing_is_cut_off_on_paper(browser, report):
    page = opened(browser, report, PRINTED_WIDTH, "print")
    rights = page.locator("table, img, svg").evaluate_all(
        "all => all.map(it => it.getBoundingClientRect().right)"
    )
    assert len(rights) > 5 and max(rights) <= PRINTED_WIDTH + 0.5


def test_on_a_phone_only_tables_scroll_and_rows_keep_their_names(browser, report):
    page = opened(browser, report, 360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    scrolled = page.locator(".scroll").evaluate_all(
        "all => all.map(it => (it.scrollLeft = 1e4, it.scrollLeft))"
    )
    assert max(scrolled) > 100
    names = page.locator("tbody th").evaluate_all("all => all.map(it => it.getBoundingClientRect().toJSON())")
    assert all(box["left"] >= 0 and box["right"] <= 180 for box in names)


def test_the_review_opens_with_the_worst(browser, tmp_path, log):
    masterystream.review(log).save_html(tmp_path / "review.html")
    page = opened(browser, tmp_path / "review.html", 1000)
    assert page.locator("h3").first.inner_text() == "Miskeyed: 1 item"
    assert page.locator("tbody th").first.inner_text() == f"{HOSTILE}0"
    assert page.locator("figcaption b").first.inner_text() == LONG


def test_no_label_of_a_plot_overprints_another(evaluation):
    for plot in (plots.predictions(evaluation)[0], *plots.mastery(evaluation)):
        plot.figure.draw_without_rendering()
        (axes,) = plot.figure.axes
        labels = [*axes.get_yticklabels(), *axes.texts, *plot.figure.texts]
        boxes = [label.get_window_extent() for label in labels]
        assert len(boxes) > 3 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))
