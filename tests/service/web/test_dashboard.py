"""The dashboard in headless Chromium."""

import re
import shutil

import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import async_playwright, expect
from pydantic import SecretStr

from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.results import REASONS
from masterystream.events.inputs.records import parse_fields
from tests.service.web.serving import answer, serving

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<img src=x onerror=alert(1)>"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "Install Chromium: apt install chromium"
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """Any script error, dialog or breach of the content policy fails the test."""
    page, faults = await browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    yield page
    await page.close()
    assert faults == []


@pytest_asyncio.fixture(loop_scope="module")
async def api(memory):
    async with serving(memory) as client:
        yield client


def run_of(student, scores, item=0):
    return [answer(student, f"{item}-{n}", score, item) for n, score in enumerate(scores)]


def first_cell(page, student):
    return page.locator("#grid tbody tr", has_text=student).locator("td").first


async def test_the_grid_changes_when_an_answer_arrives(api, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    await page.goto(api.url)
    await expect(page.get_by_text("No answers yet")).to_be_visible()
    await api.results(run_of("s1", [1]))
    await expect(first_cell(page, "s1")).to_have_accessible_name(re.compile("Too little evidence.* 1 answer"))
    await api.results(run_of("s1", [1] * 30))
    await expect(first_cell(page, "s1")).to_have_accessible_name(re.compile("Mastered.* 30 answers"))
    assert all(url.startswith(api.url) for url in requested)


async def test_states_differ_by_more_than_colour_and_the_needy_come_first(api, page):
    runs = {"thin": [0], "low": [0] * 6, "stuck": [0] * 30, "good": [1] * 30, "rising": [1, 0, 1, 1]}
    await api.results([each for student, scores in runs.items() for each in run_of(student, scores)])
    await page.goto(api.url)
    for student, sign in zip(runs, "?▼!✓↗", strict=True):
        await expect(first_cell(page, student)).to_contain_text(sign)
    await expect(page.locator("#help li strong")).to_have_text(["stuck", "low"])


async def test_a_student_shows_curves_answers_error_and_the_next_task(api, page):
    (*_, last) = await api.results(run_of("s1", [0, 0, 1, 0, 0]))
    await page.goto(f"{api.url}/#student=s1")
    panel = page.locator("#student")
    await expect(panel.locator(".task strong")).to_have_text(last["next_task"]["item_id"])
    await expect(panel.locator(".why")).to_have_text("The skill in hand is not mastered yet.")
    await expect(panel).to_contain_text(f"{abs(last['belief']['signed_error']):.2f}, worse than predicted")
    await expect(panel.locator(".recent tbody td:last-child")).to_contain_text(
        ["wrong", "wrong", "right", "wrong", "wrong"]
    )
    heights = await panel.locator("polyline").evaluate("line => [...line.points].map(point => -point.y)")
    assert heights[0] > heights[1] < heights[2] > heights[3] > heights[4]
    await expect(page.get_by_role("button", name="Answer it right")).to_have_count(0)  # only in the demo
    explained = await page.evaluate(
        "import('./dashboard/words.js').then(words => Object.keys(words.REASONS))"
    )
    assert explained == list(REASONS)


async def test_awkward_ids_are_shown_as_text_and_can_be_opened(api, page):
    ids = [MARKUP, "a/b?c", "..", "%2F&student=x#y", "__proto__"]
    fields = {"item_id": MARKUP, "skills": [MARKUP, "__proto__"], "course_id": f"{MARKUP}/?"}
    await api.results([answer(each, n, 0, **fields) for each in ids for n in range(8)])
    await page.goto(api.url)
    for student_id in ids:
        await page.locator("#grid").get_by_role("link", name=student_id, exact=True).click()
        await expect(page.locator("#student h2")).to_have_text(student_id)
        await expect(page.locator("#student .skills strong")).to_have_text([MARKUP, "__proto__"])
    await expect(page.locator("#courses")).to_have_text(f"{MARKUP}/?")
    await expect(page.locator("main img, select img")).to_have_count(0)


async def test_the_keyboard_alone_opens_and_closes_a_student(api, page):
    await api.results([answer("s1"), answer("s2")])
    await page.goto(api.url)
    first, second = (page.locator("#grid").get_by_role("link", name=name) for name in ("s1", "s2"))
    await first.wait_for()
    for _ in ("courses", "search", "first student"):
        await page.keyboard.press("Tab")
    await expect(first).to_be_focused()
    await page.keyboard.press("ArrowDown")
    await api.results(answer("s2", 2))
    await expect(first_cell(page, "s2")).to_have_accessible_name(re.compile("2 answers"))
    await page.keyboard.press("Enter")  # the update has left the focus where it was
    await expect(page.locator("#student h2")).to_have_text("s2")
    await expect(page.locator("#student")).to_be_focused()
    await page.keyboard.press("Escape")
    await expect(page.locator("#student")).to_be_hidden()
    await expect(second).to_be_focused()


async def test_a_student_who_joins_does_not_take_the_focus_from_another(api, page):
    await api.results([answer("b"), answer("c")])
    await page.goto(api.url)
    chosen = page.locator("#grid").get_by_role("link", name="b", exact=True)
    await chosen.focus()
    await api.results(answer("a"))
    await expect(page.locator("#grid tbody tr")).to_have_count(3)
    assert await page.evaluate("document.activeElement.textContent") == "b"


async def test_a_phone_needs_no_sideways_scrolling(api, page):
    async def fits():
        return await page.evaluate("document.documentElement.scrollWidth") <= 320

    long_id = "x" * 200
    await api.results([answer(long_id, n, 0, skills=[long_id], course_id=long_id) for n in range(8)])
    await page.set_viewport_size({"width": 320, "height": 640})
    await page.goto(api.url)
    await expect(page.locator("#help li")).to_be_in_viewport(ratio=1)
    assert await fits()
    await page.locator("#grid tbody a").click()
    await expect(page.locator("#student .task")).to_be_in_viewport()
    assert await fits()
    await page.get_by_role("link", name="Close").click()
    await expect(page.locator("#grid")).to_be_visible()


async def test_large_courses_come_in_pages(api, page):
    skills = [f"skill-{n:02}" for n in range(30)]
    await api.results([answer(f"s{n:03}", skills=[skills[n % 30]]) for n in range(230)])
    await api.results(answer("other", course_id="physics"))
    await page.goto(api.url)
    await expect(page.locator("#grid h2")).to_contain_text("200 of 230 students")
    await page.get_by_role("link", name="Next students").click()
    await expect(page.locator("#grid tbody tr")).to_have_count(30)
    await page.get_by_role("link", name="Later skills").click()
    await expect(page.locator("#grid thead th").last).to_have_text(skills[-1])
    await page.locator("#courses").select_option("physics")
    await expect(page.locator("#grid tbody th")).to_have_text(["other"])


@pytest.mark.parametrize("catalog", [True, False])
async def test_in_the_demo_a_visitor_answers_and_the_belief_moves(memory, page, catalog):
    async with serving(memory, None if catalog else Engine(Model.prior("ema")), demo=True) as api:
        await api.results(answer(skills=["k0"]))
        await page.goto(api.url)
        await page.get_by_role("link", name="Answer as a student").click()
        figures = []
        for count, button in enumerate(["Answer it right", "Answer it wrong"], 1):
            await page.get_by_role("button", name=button).click()
            await expect(page.locator("#student .skills small")).to_contain_text(f"after {count} answer")
            figures.append(int((await first_cell(page, "you").inner_text()).strip("? %")))
        assert figures[0] > figures[1]


async def test_with_a_token_the_dashboard_asks_for_it_once(memory, page):
    async with serving(memory, http_token=SecretStr("sésame")) as api:
        await memory.count([parse_fields(answer())])
        await page.goto(api.url)
        for token, status in ("wrong", "That token was refused"), ("sésame", "Live"):
            await page.get_by_label("Token").fill(token)
            await page.keyboard.press("Enter")
            await expect(page.get_by_role("status")).to_have_text(status)
        await page.reload()
        await expect(first_cell(page, "s1")).to_be_visible()


async def test_an_outage_is_shown_and_passes(api, page, memory, monkeypatch):
    async def wiped(*_):
        return None, []

    await api.results(answer())
    await page.goto(api.url)
    await expect(page.get_by_role("status")).to_have_text("Live")
    monkeypatch.setattr(memory.table, "enrolled", wiped)
    await expect(page.get_by_role("status")).to_contain_text("being rebuilt")
    await expect(first_cell(page, "s1")).to_be_visible()
    monkeypatch.undo()
    await expect(page.get_by_role("status")).to_have_text("Live")


async def test_a_page_on_another_site_can_neither_read_nor_post(api, browser, memory):
    async def blank(request):
        return web.Response(text="<!doctype html>", content_type="text/html")

    attempts = """async ([url, body]) => {
        const json = { "Content-Type": "application/json" };
        const replies = await Promise.allSettled([
            fetch(`${url}/v1/students/s1`),
            fetch(`${url}/v1/students/s1`, { method: "DELETE" }),
            fetch(`${url}/v1/answers`, { method: "POST", body, headers: json }),
            fetch(`${url}/v1/answers`, { method: "POST", body, mode: "no-cors" }),
        ]);
        return replies.map((reply) => reply.value?.ok ?? false);
    }"""
    await api.results(answer())
    site = web.Application()
    site.router.add_get("/", blank)
    async with TestServer(site) as elsewhere, await browser.new_page() as page:
        await page.goto(str(elsewhere.make_url("/")))
        body = '{"event_id": "e2", "student_id": "s1", "item_id": "q1", "score": 1}'
        assert await page.evaluate(attempts, [api.url, body]) == [False] * 4
    assert len(await memory.read("answers")) == 1
