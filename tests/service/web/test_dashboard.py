"""The dashboard in headless Chromium, as a teacher uses it: on a laptop and a phone, behind a path prefix.

The tests share two servers, so each keeps to a group and students of its own.
"""

import asyncio
import re
import uuid
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest
import pytest_asyncio
from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import expect
from pydantic import SecretStr

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.results import REASONS, RULES, STATES
from masterystream.service.backends.memory import MemoryLog, MemoryTable
from masterystream.service.settings import Settings
from tests.service.live import Live
from tests.service.web.browsing import SCREENS, chromium, proxied
from tests.service.web.serving import answer, serving

pytestmark = pytest.mark.asyncio(loop_scope="module")
shared = pytest_asyncio.fixture(scope="module", loop_scope="module")
own = pytest_asyncio.fixture(loop_scope="module")
on_one_screen = pytest.mark.parametrize("screen", ["laptop"])
expect.set_options(timeout=30_000)

MAIN = "sésame"
MARKUP = "<img src=x onerror=alert(1)>"
COURSES = {"add": "maths", "divide": "maths", "verbs": "french"}
CATALOG = Catalog(
    [
        Item(f"{skill}-{n}", (skill,), 0.0, (course,), title=f"Exercise {n} on {skill}")
        for skill, course in COURSES.items()
        for n in range(40)
    ],
    [("divide", "add")],
)


@asynccontextmanager
async def school(engine, **settings):
    live = Live(Settings(partitions=2, http_port=0), MemoryLog(), MemoryTable())
    async with serving(live, engine, demo=True, **settings) as api, proxied(api.url) as proxy:
        api.proxy, api.table, api.headers = proxy, live.table, {"Authorization": f"Bearer {MAIN}"}
        yield api


@shared
async def api():
    async with school(Engine(Model.prior("adaptive"), CATALOG), http_token=SecretStr(MAIN)) as api:
        yield api


@shared
async def bare_api():
    """With no catalog and no token, and the model bkt."""
    async with school(Engine(Model.prior("bkt"))) as api:
        yield api


@shared
async def browser():
    async with chromium() as browser:
        yield browser


@pytest.fixture(params=SCREENS)
def screen(request):
    return request.param


@own
async def page(browser, screen):
    """Any script error, alert, breach of the content policy or sideways scrolling fails the test."""
    page, faults = await browser.new_page(viewport=SCREENS[screen], timezone_id="UTC"), []
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    yield page
    width = await page.evaluate("document.documentElement.scrollWidth")
    await page.close()
    assert (faults, width) == ([], SCREENS[screen]["width"])


class Room:
    """A group, and its teacher's browser. A student's id is made from their name."""

    def __init__(self, api, page):
        self.api, self.page, self.group, self._names = api, page, uuid.uuid4().hex[:6], {}

    def id_of(self, name):
        return self._names.setdefault(name, f"{self.group}-{len(self._names):03}")

    async def teach(self, *runs, others=()):
        """Each run is a name, a skill, scores and perhaps more fields. Each answer is to a new item."""
        answers = [
            {
                "event_id": uuid.uuid4().hex,
                "student_id": self.id_of(name),
                "item_id": f"{skill}-{n}",
                "skills": [skill],
                "course_id": COURSES.get(skill, self.group),
                "score": score,
                **dict(*more),
            }
            for name, skill, scores, *more in runs
            for n, score in enumerate(scores)
        ]
        for name in others:
            self.id_of(name)
        await self.api.roster(self.group, {each: name for name, each in self._names.items()})
        if answers:
            await self.api.results(answers)

    async def open(self, token=None, **place):
        if token is None:
            wanted = {"role": "teacher", "groups": [self.group], "name": "Ms Ito"}
            token = (await self.api.request("POST", "/v1/tokens", json=wanted)).body["token"]
        await self.page.goto(f"{self.api.proxy.url}#{urlencode({'token': token, **place})}")
        await expect(self.page.locator("#status")).to_contain_text("Live")
        return token

    def row(self, name):
        return self.page.locator(f'#grid tr[data-key="{self.id_of(name)}"]')

    async def press(self, name, role="button"):
        await expect(self.page.locator("body")).not_to_have_attribute("aria-busy", "true")
        await self.page.get_by_role(role, name=name, exact=True).click()


@own
async def room(api, page):
    return Room(api, page)


@own
async def bare_room(bare_api, page):
    return Room(bare_api, page)


def days_ago(days):
    return {"timestamp": (datetime.now(UTC) - timedelta(days=days)).isoformat()}


async def test_a_teachers_link_opens_their_group_alone_and_its_token_goes_no_further(room, api, page):
    await Room(api, page).teach(("Stranger", "add", [0]))
    await room.teach(("Bo", "add", [1]), others=["Ada"])
    token = await room.open()
    await expect(page.locator("#grid tbody th")).to_have_text(["Ada", "Bo"])
    await expect(page.locator("#classes option")).to_have_text([room.group])
    await room.teach(("Ada", "add", [1] * 30))
    await expect(room.row("Ada").locator("td").first).to_have_accessible_name(
        re.compile("Mastered.* 30 answers")
    )
    await page.reload()
    await expect(room.row("Bo")).to_be_visible()
    assert token not in page.url + "".join(api.proxy.seen)

    await page.goto(f"{api.proxy.url}#token={token[:-4]}")
    await expect(page.locator("#outage")).to_contain_text("expired, or is wrong")
    await expect(page.get_by_text("Ada")).to_have_count(0)
    await page.get_by_label("Token").fill(MAIN)
    await page.keyboard.press("Enter")
    await expect(page.locator("#classes option", has_text="maths")).to_have_count(1)


async def test_state_figure_and_curve_agree_and_a_sentence_says_why(room, api, page):
    elsewhere = [("Ada", f"other {n}", [1] * 9) for n in range(3)]
    await room.teach(("Ada", "add", [0, 1, 0, 1, 1]), *elsewhere, ("Ada", "divide", [0] * 14))
    await room.open(student=room.id_of("Ada"))
    skills = (await api.get(f"/v1/students/{room.id_of('Ada')}")).body["skills"]
    for standing in skills:
        entry = page.locator(f'#standings li[data-key="{standing["skill"]}"]')
        await expect(entry.locator("small")).to_contain_text(f"{standing['p_skill']:.0%} chance")
        end = await entry.locator("polyline").evaluate("line => [...line.points].at(-1).y")
        assert end == pytest.approx(float(await entry.locator("circle").get_attribute("cy")), abs=0.01)
    sentences = page.locator("#standings .why")
    await expect(sentences.first).to_contain_text("Most recent answers were wrong. 0 right of the last 10")
    await expect(sentences.nth(1)).to_contain_text(re.compile("Reached the 85% needed|long run"))
    needed = skills[0]["right_answers_needed"]
    await expect(sentences.last).to_contain_text(f"3 right of 5. Needs about {needed} more right answer")
    await expect(page.locator("#recent td span").first).to_have_text("Exercise 13 on divide")


@on_one_screen
async def test_every_state_rule_and_reason_has_its_words(room, page):
    await room.open()
    for module, table, names in [
        ("words", "STATES", STATES),
        ("student/verdict", "RULES", RULES[1:]),
        ("student/task", "REASONS", REASONS),
    ]:
        known = await page.evaluate(f"import('./dashboard/{module}.js').then(m => Object.keys(m.{table}))")
        assert set(names) <= set(known)
    signs = await page.evaluate("import('./dashboard/words.js').then(m => Object.values(m.STATES))")
    assert len({each["sign"] for each in signs}) == len(signs)


async def test_with_no_catalog_names_are_whole_and_words_are_true_and_bkt_has_no_line(bare_room, page):
    item = "Statics, question number 1172"
    await bare_room.teach(("Ada", "forces", [0], {"item_id": item}))
    await bare_room.open("none", student=bare_room.id_of("Ada"))
    await expect(page.locator("#recent td span")).to_have_text([item])
    await expect(page.locator("#task strong")).to_have_text("Practise forces")
    await expect(page.locator("#student")).not_to_contain_text("catalog")
    await expect(page.locator("#standings li small")).to_contain_text("that they know it")
    await expect(page.locator(".curve .criterion")).to_have_count(0)


async def test_the_weakest_skill_can_be_found(bare_room, page):
    scores = {"10": [1, 0, 1], "2": [0, 0, 0], "1": [1, 1, 1]}
    await bare_room.teach(*((name, skill, run) for name in "ABC" for skill, run in scores.items()))
    await bare_room.open("none", group=bare_room.group)
    await expect(page.locator("#grid thead th[data-key] span")).to_have_text(["1", "2", "10"])
    await bare_room.press("Skills", "link")
    await page.get_by_label("Order of skills").select_option("weakest")
    await expect(page.locator("#skills tbody th")).to_have_text(["2", "10", "1"])
    weakest = (await bare_room.api.get(f"/v1/groups/{bare_room.group}/skills")).body["skills"][1]
    await expect(page.locator("#skills td").first).to_have_text(f"{weakest['p_skill']:.0%}")
    await page.get_by_label("Find a skill").fill("1")
    await page.reload()
    await expect(page.locator("#skills tbody th")).to_have_text(["10", "1"])


async def test_a_search_matches_as_one_types(room, page):
    await room.teach(others=["student-08", "student-18", "Zoë Marsh"])
    await room.open()
    search = page.get_by_label("Find a student")
    for typed, found in (
        ("Student-08", ["student-08"]),
        ("stu", ["student-08", "student-18"]),
        ("zoe m", ["Zoë Marsh"]),
    ):
        await search.fill(typed)
        await expect(page.locator("#grid tbody th")).to_have_text(found)
    await search.press("Enter")
    await expect(page.locator("#student h2")).to_have_text("Zoë Marsh")
    await search.fill("nobody")
    await expect(page.get_by_text(f"No such student in {room.group}")).to_be_in_viewport()
    await search.press("Enter")
    await expect(page.locator("#student h2")).to_have_text("No such student")
    await expect(page.locator("#task")).to_have_count(0)


async def test_the_address_holds_the_class_and_a_student_of_another_course_has_their_own_task(
    room, api, page
):
    pupil = {"student_id": room.id_of("Ada"), "event_id": "e", "item_id": "verbs-0", "course_id": "french"}
    await api.results({**pupil, "score": 0})
    await room.open(MAIN, student=pupil["student_id"])
    assert "course=french" in page.url
    await api.results(
        {"student_id": room.id_of("Bo"), "event_id": "e", "item_id": "new", "skills": ["x"], "score": 1}
    )
    await page.reload()
    await expect(page.locator("#classes option:checked")).to_have_text("french")

    await room.open(MAIN, course="maths", student=pupil["student_id"])
    await expect(page.locator("#classes option:checked")).to_have_text("maths")
    await expect(page.locator("#task strong")).to_contain_text("on verbs")


async def test_long_names_can_be_told_apart(bare_room, page):
    names = [
        f"Alexandria Montgomery-Featherstonehaugh de la Cruz y Fernández {end}" for end in ("Ruiz", "Ross")
    ]
    skills = [
        f"Unit {u}: adding and subtracting fractions with unlike denominators, part {p}"
        for u in "12"
        for p in "12"
    ]
    await bare_room.teach(*((name, skill, [0] * 12) for name in [*names, "x" * 200] for skill in skills))
    await bare_room.open("none", group=bare_room.group)
    for labels, count in (page.locator("#grid tbody a"), 3), (page.locator("#grid thead [data-key] span"), 4):
        assert len(set(await labels.all_text_contents())) == count
        assert not await labels.evaluate_all(
            "all => all.some(e => e.scrollWidth > e.clientWidth || e.scrollHeight > e.clientHeight + 2)"
        )
    await bare_room.row(names[0]).get_by_role("link").click()
    await expect(page.locator("#student h2")).to_have_text(names[0])


async def test_help_puts_recent_work_first_and_a_card_opens_at_the_top_on_its_skill(room, page):
    busy = [("Ada", f"skill {n}", [1], days_ago(0)) for n in range(30)]
    old = ("Old", "add", [0] * 25, {"timestamp": "2011-10-03T12:00:00Z"})
    await room.teach(old, ("Ada", "divide", [0] * 12, days_ago(0)), *busy)
    await room.open(student=room.id_of("Ada"), skills="all")
    await page.locator("#recent").scroll_into_view_if_needed()
    if not await page.locator("#help").is_visible():
        await page.keyboard.press("Escape")
    await expect(page.locator("#help li strong")).to_have_text(["Ada", "Old"])
    await expect(page.locator("#help time")).to_have_text(["today", "3 Oct 2011"])
    await page.locator("#help li a").first.click()
    await expect(page.locator("#chosen strong")).to_have_text("divide")
    await expect(page.locator("#chosen")).to_be_in_viewport(ratio=1)


async def test_a_teacher_sets_homework_and_sees_who_has_finished(room, api, page):
    await room.teach(("Ada", "add", [0]), others=["Bo"])
    await room.open(view="homework")
    await room.press("Set homework")
    await page.get_by_label("Name").fill("Week 1")
    await page.get_by_label("Due").fill("2099-01-08")
    await room.press("Set it")
    await expect(page.get_by_text("Tick at least one skill")).to_be_visible()
    await page.get_by_role("checkbox", name="divide").check()
    await room.press("Set it")
    await expect(page.locator("#notice")).to_contain_text("Week 1” is set")
    card = page.locator("#homework article")
    await expect(card.locator(".heading")).to_have_text(f"{room.group}: Week 1due 8 Jan 20990 of 2 finished")

    await room.teach(("Bo", "divide", [1] * 15), others=["Cy"])
    await expect(card.locator('[data-key="Finished"] a')).to_have_text(["Bo"])
    await room.press("Set for the other 1")
    await expect(card.locator('[data-key="Not finished"] a')).to_have_text(["Ada", "Cy"])
    await room.press("Ada", "link")
    await expect(page.locator("#task")).to_contain_text(re.compile("on divide.*For the homework .*Week 1"))
    await room.press("Close", "link")
    await room.press("Withdraw")
    await expect(page.get_by_text("No homework is set")).to_be_visible()


async def test_a_teacher_overrides_a_verdict_and_takes_it_back(room, page):
    await room.teach(("Ada", "add", [0] * 14))
    await room.open()
    await room.row("Ada").locator("td").first.click()
    chosen = page.locator("#chosen")
    for button, state, why in [
        ("Mark as mastered", "Mastered", "Marked as mastered by Ms Ito."),
        ("Undo the override", "Stuck", "Most recent answers were wrong."),
        ("Let them past", "Let past", "Let past by Ms Ito"),
        ("Start afresh", "Too early to say", "Last changed by Ms Ito"),
    ]:
        await room.press(button)
        await expect(chosen.locator(".chip")).to_contain_text(state)
        await expect(chosen.locator(".why")).to_contain_text(why)


@on_one_screen
async def test_a_reader_is_offered_the_review_and_no_changes(room, api, page):
    await room.teach(("Ada", "add", [0]))
    token = (await api.request("POST", "/v1/tokens", json={"role": "reader"})).body["token"]
    await room.open(token, group=room.group, view="homework", student=room.id_of("Ada"), skill="add")
    await expect(page.locator("#chosen")).to_be_visible()
    await expect(page.get_by_role("button")).to_have_count(0)
    await room.press("Content", "link")
    await expect(page.locator("#content")).to_contain_text("No review yet")


async def test_a_table_that_hangs_is_reported_before_the_request_gives_up(room, api, page, monkeypatch):
    resumed, members = asyncio.Event(), api.table.members

    async def paused(*arguments):
        await resumed.wait()
        return await members(*arguments)

    async def wiped(*_):
        return None, []

    await room.teach(("Ada", "add", [1]))
    await room.open()
    monkeypatch.setattr(api.table, "members", paused)
    await expect(page.locator("#outage")).to_contain_text(re.compile("What you see is from .*slow to answer"))
    await expect(page.locator("#status")).to_have_text("Not updating")
    await expect(page.locator("#outage")).to_be_in_viewport()
    monkeypatch.setattr(api.table, "members", wiped)
    resumed.set()
    await expect(page.locator("#outage")).to_contain_text("being rebuilt")
    await expect(room.row("Ada")).to_be_visible()
    monkeypatch.undo()
    await expect(page.locator("#status")).to_have_text("Live")
    await expect(page.locator("#outage")).to_be_empty()


async def test_a_visitor_chooses_a_skill_counts_once_and_starts_again(bare_room, bare_api, page, screen):
    async def expect_answers(count):
        await expect(page.locator("#student .heading")).to_contain_text(f"{count} answer")
        await expect(page.locator("body")).not_to_have_attribute("aria-busy", "true")
        assert (await bare_api.get("/v1/students/you")).body["sequence"] == count

    room = bare_room
    await room.teach(*((f"Pupil {n}", f"unit {n}", [1]) for n in range(40)))
    await room.open("none", group=room.group)
    await room.press("Answer as a student", "link")
    await page.locator("#practise select").select_option("unit 37")
    await expect(page.locator("#task strong")).to_have_text("Practise unit 37")
    await page.get_by_role("button", name="Answer it right").dblclick(delay=80)
    await expect_answers(1)
    await expect(page.locator("#standings li a")).to_have_text(["unit 37"])
    if screen == "phone":
        await room.press("Close", "link")
    await expect(page.locator('#grid tr[data-key="you"] th')).to_be_in_viewport()
    if screen == "phone":
        await page.go_back()

    bare_api.proxy.loses_replies = True
    await room.press("Answer it wrong")
    await expect_answers(2)  # by now the page has been updated, and the message has outlasted that
    bare_api.proxy.loses_replies = False
    await expect(page.locator("#notice")).to_contain_text("may not have been saved")
    await expect(page.locator("#notice")).to_be_in_viewport()
    await room.press("Try again")
    await expect(page.locator("#notice")).to_be_empty()
    await expect_answers(2)

    await room.press("Start again")
    await expect(page.locator("#student .heading")).to_contain_text("No answers yet")
    assert (await bare_api.get("/v1/students/you")).status == 404


async def test_the_focus_stays_on_the_same_thing_as_others_move(room, page):
    await room.teach(("Bo", "add", [0] * 12, days_ago(9)), others=["Cy"])
    await room.open()
    focused = page.locator(":focus")
    await page.locator("#help li a").focus()
    await room.teach(*((f"Al {n}", "add", [0] * 12, days_ago(0)) for n in range(5)))
    await expect(page.locator("#help")).to_contain_text("Show all 6")
    await expect(focused.locator("strong")).to_have_text("Bo")

    await room.row("Bo").get_by_role("link").focus()
    await page.keyboard.press("ArrowDown")
    await room.teach(others=["Bea"])
    await expect(room.row("Bea")).to_be_attached()
    await page.keyboard.press("Enter")
    await expect(page.locator("#student h2")).to_have_text("Cy")
    await expect(page.locator("#student")).to_be_focused()
    await page.keyboard.press("Escape")
    await expect(focused).to_have_text("Cy")


async def test_a_large_class_comes_in_pages_that_keep_the_focus_and_is_searched_whole(bare_room, page):
    await bare_room.teach(*((f"Pupil {n}", f"unit {n % 125}", [1]) for n in range(203)))
    await bare_room.open("none", group=bare_room.group, filter="unit")
    await expect(page.locator("#grid h2")).to_contain_text("200 of 203 students")
    await page.locator("#grid tbody a").last.focus()
    await expect(bare_room.row("Pupil 199").locator("td").first).to_be_in_viewport()
    await page.locator("#cells").evaluate("view => view.scrollLeft = view.scrollWidth * 73.5 / 121.5")
    await expect(bare_room.row("Pupil 199").locator("td.too_little_evidence")).to_be_in_viewport()
    for name, part, count in ("Later skills", "thead [data-key]", 5), ("Next students", "tbody tr", 3):
        await page.get_by_text(name).press("Enter")
        await expect(page.locator(f"#grid {part}")).to_have_count(count)
        await expect(page.locator(":focus")).to_have_text(name)
    await expect(page.locator("#grid thead [data-key]")).to_have_count(3)
    await page.get_by_label("Find a student").fill("pupil 20")
    await expect(page.locator("#grid tbody th")).to_have_text([f"Pupil {n}" for n in (20, 200, 201, 202)])


@on_one_screen
async def test_awkward_ids_are_shown_as_text_and_can_be_opened(bare_room, bare_api, page):
    ids, course = [MARKUP, "a/b?c", "..", "%2F&student=x#y", "__proto__"], f"{MARKUP}/?"
    fields = {"item_id": "__proto__", "skills": [MARKUP, ".."], "course_id": course, "score": 0}
    await bare_api.results([{"event_id": "e", "student_id": each, **fields} for each in ids])
    await bare_room.open("none", course=course, skill="..")
    for student_id in ids:
        await page.locator("#grid").get_by_role("link", name=student_id, exact=True).click()
        await expect(page.locator("#student h2")).to_have_text(student_id)
    await expect(page.locator("#recent td span")).to_have_text("__proto__")
    await page.locator('#standings [data-key=".."] a').click()
    await bare_room.press("Mark as mastered")
    await expect(page.locator("#chosen .chip")).to_contain_text("Mastered")
    await expect(page.locator("#classes option:checked")).to_have_text(course)
    await expect(page.locator("body > :not(header) img, select img")).to_have_count(0)


async def test_a_page_on_another_site_can_neither_read_nor_post(bare_api, browser):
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
    await bare_api.results(answer(skills=["k0"]))
    site = web.Application()
    site.router.add_get("/", blank)
    async with TestServer(site) as elsewhere, await browser.new_page() as page:
        await page.goto(str(elsewhere.make_url("/")))
        body = '{"event_id": "e2", "student_id": "s1", "item_id": "q1", "skills": ["k0"], "score": 1}'
        assert await page.evaluate(attempts, [bare_api.url, body]) == [False] * 4
    assert (await bare_api.get("/v1/students/s1")).body["sequence"] == 1
