"""Sending answers, and finding out from the table what became of each."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from time import monotonic, time_ns

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import Entry, Kind
from masterystream.core.results import Outcome, Want
from masterystream.core.state.students import Students
from masterystream.events.inputs.outcomes import REJECTIONS
from masterystream.events.outputs import views
from masterystream.service.errors import Unavailable
from masterystream.service.web.outbox import Outbox
from masterystream.service.web.problems import Refused
from masterystream.service.web.reading import Reader
from masterystream.service.web.replies import Rejection, Result, Status

MAX_ANSWERS_PER_WAIT = 1_000

_LAST_READ_SECONDS = 1
_ADMITTED: dict[Outcome, Status] = {
    Outcome.COUNTED: "counted",
    Outcome.RETRY: "retry",
    Outcome.VOID: "void",
    Outcome.APPLIED: "applied",
    Outcome.DUPLICATE: "duplicate",
}


async def submit_and_wait(
    outbox: Outbox, reader: Reader, entries: Sequence[Entry], timeout: float
) -> list[Result] | None:
    """None if the entries are in the log, but what became of them was not known within `timeout` seconds."""
    if len(entries) > MAX_ANSWERS_PER_WAIT:
        raise Refused(413, f"One request can wait for {MAX_ANSWERS_PER_WAIT:,} answers. Send fewer.", "wait")
    deadline, student_ids = monotonic() + timeout, [entry.student_id for entry in entries]
    before = await _load_by(deadline, reader, student_ids)
    ends = await outbox.append(entries)
    erasures = [entry for entry in entries if entry.kind == Kind.ERASURE and not entry.choice]
    if before is None or not await reader.store.wait_for(ends, deadline - monotonic(), erasures):
        return None
    after = await _load_by(deadline + _LAST_READ_SECONDS, reader, student_ids)
    return None if after is None else _results(reader, entries, before, after)


async def _load_by(deadline: float, reader: Reader, student_ids: list[str]) -> Students | None:
    """An outage of the table must not keep answers out of the log, so this gives up quietly."""
    with suppress(TimeoutError):
        async with asyncio.timeout(deadline - monotonic()):
            while True:
                with suppress(Unavailable):
                    return await reader.store.load(reader.engine.new_students(), student_ids)
                await asyncio.sleep(0.1)
    return None


def _results(
    reader: Reader, entries: Sequence[Entry], before: Students, after: Students
) -> list[Result] | None:
    """The agents keep no outcomes, so each entry is rehearsed on `before`, and `after` must bear it out.

    None if it does not: someone else's record came between, or the partition is stopped.
    """
    engine, results = reader.engine, []
    taken: defaultdict[str, list[tuple[Entry, Result]]] = defaultdict(list)  # since the last erasure
    for entry in entries:
        if entry.kind == Kind.ERASURE:  # of a record that is then erased, only the rehearsal has a trace
            _recall(engine, before, taken[entry.student_id])
        results.append(result := _rehearse(engine, before, entry))
        if result["status"] == "erased":
            del taken[entry.student_id]
        elif result["rejection"] is None:
            taken[entry.student_id].append((entry, result))
    standing = [*chain.from_iterable(taken.values())]
    again = engine.step(after, Batch.of([entry for entry, _ in standing]), Want.PREDICTIONS)
    conditional = (entry.student_id for entry in entries if entry.kind == Kind.ERASURE and entry.choice)
    if (again.answers["outcome"] != Outcome.DUPLICATE).any() or any(
        _erasures(before, student_id) != _erasures(after, student_id) for student_id in conditional
    ):
        return None
    _recall(engine, after, standing)
    lasts = {entry.student_id: (entry, result) for entry, result in zip(entries, results, strict=True)}
    for entry, last in lasts.values():
        last["belief"] = reader.belief(after, entry.student_id)
        last["next_task"] = views.task_after(engine, after, entry)
    return results


def _recall(engine: Engine, students: Students, taken: list[tuple[Entry, Result]]) -> None:
    for entry, result in taken:
        result["mastery"] = views.recall(engine, students, entry) or []


def _erasures(students: Students, student_id: str) -> int:
    return int(student.head["generation"]) if (student := students.view(student_id)) else 0


def _rehearse(engine: Engine, students: Students, entry: Entry) -> Result:
    batch = Batch.of([entry], [time_ns() // 1000])
    outcome = engine.step(students, batch, Want.PREDICTIONS).answers["outcome"].item()
    refusal = REJECTIONS.get(outcome)
    return {
        "student_id": entry.student_id,
        "event_id": entry.event_id or None,
        "status": "rejected" if refusal else "erased" if entry.kind == Kind.ERASURE else _ADMITTED[outcome],
        "rejection": refusal and Rejection(cause=refusal.cause, field=refusal.field, message=refusal.message),
        "mastery": [],
        "belief": None,
        "next_task": None,
    }
