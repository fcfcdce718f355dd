"""Joining two accounts."""

import asyncio
import random
import time
from contextlib import suppress

import pytest
from msgspec.structs import replace

from masterystream.core.batch import Batch
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME, Entry, Kind, Setting
from masterystream.events.outputs import views
from masterystream.service.ops.merging import merge
from tests.service.live import START, answer, engine


def amendment(student, name, number, score=None):
    kind = Kind.VOID if score is None else Kind.CORRECTION
    return Entry(student, name, score=score or 0.0, kind=kind, target=f"e{number}")


# Each account numbers its answers. Only e0 is one answer that reached both, and e1 differs just by date.
OLD = [
    answer("old", 0),
    *(answer("old", n, item=6 * n + n % 2, score=float(n != 3), time=START + 2 * n) for n in range(1, 30)),
    amendment("old", "r0", 3, 0.75),
    amendment("old", "r1", 4),
    amendment("old", "r2", 35),
]
NEW = [
    answer("new", 0),
    *(
        answer("new", n, item=6 * n + n % 3, score=float(n % 9 != 0), time=START + 2 * n + 1)
        for n in range(1, 10)
    ),
    answer("new", 35, item=2),
    amendment("new", "r0", 5, 0.5),
]


def as_one_student(*accounts):
    entries = [
        replace(
            entry,
            student_id="new",
            event_id=entry.student_id + entry.event_id,
            target=entry.target and entry.student_id + entry.target,
        )
        for account in accounts
        for entry in account
    ]
    students = (using := engine()).new_students()
    using.step(students, Batch.of(entries))
    return views.belief(using, students, "new")


async def stored(live, student):
    return views.belief(engine(), await live.store.load(engine().new_students(), [student]), student)


async def merged(live):
    return await merge(live.store, engine(), "old", "new", 60)


async def test_two_accounts_become_the_one_student_who_gave_all_their_answers(live):
    async with live.worker():
        await live.count(OLD + NEW)
        assert await merged(live) == (33, 10)
        assert await merged(live) == (0, 0)
        assert await stored(live, "new") == as_one_student(NEW, OLD[1:])
        assert await stored(live, "old") is None
        assert await live.store.enrolled("maths") == ["new"]
        mastered = {each["skill"] for each in (await stored(live, "new"))["skills"] if each["mastered"]}
    told = [event for event in await live.read("mastery") if event["student_id"] == "new"]
    assert {event["skill"] for event in told if event["type"] == "mastery.reached"} == mastered != set()
    assert await live.read("dead-letters") == []


@pytest.mark.parametrize("records", [0, 1, 15, 29, 30, 32, 33, 34])
async def test_a_merge_that_crashed_after_any_record_can_be_run_again(memory, monkeypatch, records):
    async with memory.worker():
        await memory.count(OLD + NEW)
        append, sent = memory.store.append, []

        async def crashing(entries):
            room = records - len(sent)
            sent.extend(entries[:room])
            ends = await append(entries[:room])
            if room <= len(entries):
                raise InterruptedError
            return ends

        with monkeypatch.context() as patch, pytest.raises(InterruptedError):
            patch.setattr(memory.store, "append", crashing)
            await merged(memory)
        await merged(memory)
        assert await stored(memory, "new") == as_one_student(NEW, OLD[1:])
        assert await stored(memory, "old") is None


@pytest.mark.parametrize("step", range(4))
async def test_answers_that_arrive_meanwhile_are_not_lost(memory, monkeypatch, step):
    meanwhile = [answer("old", 40, item=4), answer("new", 20, item=5)]
    late_void = amendment("old", "r3", 20)
    async with memory.worker():
        await memory.count([*OLD, *NEW, late_void])
        append, calls = memory.store.append, []

        async def overtaken(entries):
            if len(calls) == step:  # once e20 is copied, the platform's own e20 is a conflict
                await append(meanwhile[: 1 if step else 2])
            calls.append(entries)
            return await append(entries)

        monkeypatch.setattr(memory.store, "append", overtaken)
        await merged(memory)
        due = as_one_student(NEW, OLD[1:], [late_void], meanwhile[: 1 if step else 2])
        assert await stored(memory, "new") == due
        assert await stored(memory, "old") is None


async def test_an_undated_record_keeps_its_place_among_its_own_accounts(memory):
    reset = Entry("old", "reset", skills="k0", kind=Kind.SETTING, choice=Setting.RESET, time=NO_TIME)
    async with memory.worker():
        await memory.count([answer("old", 1), reset, answer("old", 2), answer("new", 3)])
        await merged(memory)
        assert (await stored(memory, "new"))["skills"][0]["attempts"] == 2


async def test_a_merge_that_cannot_be_whole_changes_nothing(memory):
    async with memory.worker():
        await memory.count([*OLD, Entry("new", time=time.time_ns() // 1000, kind=Kind.ERASURE)])
        before = await memory.store.heads(["old", "new"])
        for source, into, why in (
            ("old", "new", "was erased"),
            ("old", "old", "twice"),
            ("odl", "new", "the id"),
        ):
            with pytest.raises(MasteryError, match=why):
                await merge(memory.store, engine(), source, into, 60)
        assert await memory.store.heads(["old", "new"]) == before


async def test_a_merge_with_no_worker_says_to_run_it_again(memory):
    async with memory.worker():
        await memory.count(OLD + NEW)
    with pytest.raises(MasteryError, match="run the same command again"):
        await merge(memory.store, engine(), "old", "new", 0.05)
    async with memory.worker():
        await merged(memory)
        assert await stored(memory, "new") == as_one_student(NEW, OLD[1:])


async def test_an_account_is_kept_if_the_other_is_erased_after_the_copying(memory, monkeypatch):
    """As the end of a merge in the opposite direction does."""
    async with memory.worker():
        await memory.count(OLD + NEW)
        before, append = await stored(memory, "old"), memory.store.append

        async def overtaken(entries):
            if entries[0].kind == Kind.RECOMPUTE:
                await append([Entry("new", time=time.time_ns() // 1000, kind=Kind.ERASURE)])
            return await append(entries)

        monkeypatch.setattr(memory.store, "append", overtaken)
        with pytest.raises(MasteryError, match="was erased"):
            await merged(memory)
        assert await stored(memory, "old") == before


@pytest.mark.parametrize("seed", range(6))
async def test_two_merges_in_opposite_directions_leave_an_account_with_every_answer(
    memory, monkeypatch, seed
):
    async with memory.worker():
        await memory.count([answer("old", 1), answer("old", 2), answer("new", 3)])
        append, draw = memory.store.append, random.Random(seed)

        async def delayed(entries):
            await asyncio.sleep(draw.random() * 0.05)
            return await append(entries)

        async def attempt(source, into):
            with suppress(MasteryError):
                await merge(memory.store, engine(), source, into, 60)

        monkeypatch.setattr(memory.store, "append", delayed)
        await asyncio.gather(attempt("old", "new"), attempt("new", "old"))
        left = [belief for name in ("old", "new") if (belief := await stored(memory, name))]
        assert 3 in [sum(skill["attempts"] for skill in belief["skills"]) for belief in left]
