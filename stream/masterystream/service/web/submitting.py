"""Sending answers, and finding out from the table what became of each."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic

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
    erasures = [entry for entry in entries if entry.kind == Kind.ERASURE]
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

    None if it does not: someone else's erasure came between, or the partition is stopped.
    """
    engine, results = reader.engine, []
    last_erasure = {
        entry.student_id: place for place, entry in enumerate(entries) if entry.kind == Kind.ERASURE
    }
    for place, entry in enumerate(entries):
        student_id = entry.student_id
        results.append(result := _rehearse(engine, before, entry))
        if result["status"] in _ADMITTED.values():
            # Of an answer that was erased afterwards, only the rehearsal has a trace.
            witness = before if place < last_erasure.get(student_id, 0) else after
            if (news := views.recall(engine, witness, entry)) is None:
                return None
            result["mastery"] = news
    for student_id, last in {result["student_id"]: result for result in results}.items():
        last["belief"] = reader.belief(after, student_id)
        last["next_task"] = views.next_tasks(engine, after, student_id)[0]
    return results


def _rehearse(engine: Engine, students: Students, entry: Entry) -> Result:
    outcome = engine.step(students, Batch.of([entry]), Want.PREDICTIONS).answers["outcome"].item()
    refusal = REJECTIONS.get(outcome)
    return {
        "student_id": entry.student_id,
        "event_id": entry.event_id or None,
        "status": "erased" if entry.kind == Kind.ERASURE else _ADMITTED.get(outcome, "rejected"),
        "rejection": refusal and Rejection(cause=refusal.cause, field=refusal.field, message=refusal.message),
        "mastery": [],
        "belief": None,
        "next_task": None,
    }
