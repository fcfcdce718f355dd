"""Answers over HTTP: from a request to entries, and from the table to what became of each."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic, time_ns
from urllib.parse import unquote_to_bytes

from aiohttp import web

from masterystream.core.batch import Batch
from masterystream.core.entry import ERASE, NO_TIME, RETRY, Entry
from masterystream.core.limits import RECORD_BYTES
from masterystream.core.results import Want
from masterystream.core.students import Students
from masterystream.events import views
from masterystream.events.records import BACKFILL_HEADER, Rejected, parse_record
from masterystream.events.refusals import refusals
from masterystream.service.errors import Unavailable
from masterystream.service.web.outbox import Outbox
from masterystream.service.web.problems import Refused
from masterystream.service.web.reading import Reader
from masterystream.service.web.replies import Rejection, Result, Status

ANSWERS_A_WAIT = 1_000  # well inside a student's memory of ids, from which the results are read


async def entries_in(request: web.Request) -> list[Entry]:
    """A body is read as a record on the topic would be. It is taken whole or refused whole."""
    # A page on another site cannot send these types without the server's leave.
    if request.content_type != "application/json" and not request.content_type.endswith("+json"):
        raise Refused(415, 'Send JSON, with "Content-Type: application/json".', "Content-Type")
    try:
        return parse_record(await _body(request), _record_headers(request), time_ns() // 1000)
    except Rejected as error:
        whose = f" (student {error.student_id!r})" if error.student_id else ""
        status = 413 if error.cause == "too_large" else 400
        raise Refused(status, f"{error}{whose}. Nothing was accepted.", error.field) from None


async def _body(request: web.Request) -> bytes:
    try:
        return await request.clone(client_max_size=RECORD_BYTES).read()
    except web.HTTPRequestEntityTooLarge:
        raise Refused(413, f"A body may have {RECORD_BYTES:,} bytes. Send fewer answers at a time.") from None
    except (web.RequestPayloadError, ConnectionError):
        raise Refused(400, "The body was cut short, or does not match its Content-Encoding.") from None


def _record_headers(request: web.Request) -> list[tuple[str, bytes]]:
    """CloudEvents' HTTP binding spells `ce_` as `ce-`, and percent-encodes the values."""
    headers = ((name.decode("latin-1").lower(), value) for name, value in request.raw_headers)
    return [
        (name, value) if name == BACKFILL_HEADER else (name.replace("-", "_"), unquote_to_bytes(value))
        for name, value in headers
        if name == BACKFILL_HEADER or name.startswith("ce-")
    ]


async def submit_and_wait(
    outbox: Outbox, reader: Reader, entries: Sequence[Entry], timeout: float
) -> list[Result] | None:
    """None if the entries are in the log, but what became of them was not known within `timeout` seconds."""
    if len(entries) > ANSWERS_A_WAIT:
        raise Refused(413, f"One request can wait for {ANSWERS_A_WAIT:,} answers. Send fewer.", "wait")
    deadline, student_ids = monotonic() + timeout, [entry[0] for entry in entries]
    before = await _load_by(deadline, reader, student_ids)
    receipts = await outbox.append(entries)
    if before is None or not await reader.store.wait_for(receipts, deadline - monotonic()):
        return None
    after = await _load_by(deadline + 1, reader, student_ids)
    return None if after is None else _results(reader, entries, before, after)


async def erase_and_wait(outbox: Outbox, reader: Reader, erasure: Entry, timeout: float) -> bool:
    """False if the erasure is in the log, but was not seen to be carried out within `timeout` seconds."""
    deadline = monotonic() + timeout
    if not await reader.store.wait_for(await outbox.append([erasure]), timeout):
        return False
    after = await _load_by(deadline + 1, reader, [erasure[0]])
    return after is not None and _is_erased(reader, after, erasure)


def _is_erased(reader: Reader, students: Students, erasure: Entry) -> bool:
    """The student is gone, or has begun afresh since. Kafka's time, which caps it, is in milliseconds."""
    student_id, *_, time, _ = erasure
    student = students.view(student_id)
    if student is None or reader.belief(students, student_id) is None:
        return True
    return bool(student.head["erased_at"] >= time - time % 1000)


async def _load_by(deadline: float, reader: Reader, student_ids: list[str]) -> Students | None:
    """An outage of the table must not keep answers out of the log, so this gives up quietly."""
    with suppress(TimeoutError):
        async with asyncio.timeout(deadline - monotonic()):
            while True:
                with suppress(Unavailable):
                    return await reader.load(*student_ids)
                await asyncio.sleep(0.1)
    return None


def _results(
    reader: Reader, entries: Sequence[Entry], before: Students, after: Students
) -> list[Result] | None:
    """An answer that the student now remembers was admitted; it is a duplicate if it was known before.

    None if an entry has left no trace and was not refused: the checkpoint of a partition that has stopped on
    a recreated topic is past every new offset, so passing it proves nothing.
    """
    engine, results, seen, forgotten = reader.engine, [], set(), []
    for entry in entries:
        student_id, event_id, *_, time, flags = entry
        news = views.recall(engine, after, student_id, event_id, time)
        status: Status = "retry" if flags & RETRY else "counted"
        if flags & ERASE:
            if not _is_erased(reader, after, entry):
                return None
            status = "erased"
        elif (student_id, event_id) in seen or views.recall(
            engine, before, student_id, event_id, time
        ) is not None:
            status = "duplicate"
        seen.add((student_id, event_id))
        result: Result = {
            "student_id": student_id,
            "event_id": event_id or None,
            "status": status,
            "rejection": None,
            "mastery": news or [],
            "belief": None,
            "next_task": None,
        }
        results.append(result)
        if news is None and not flags & ERASE:
            forgotten.append((entry, result))

    for student_id, last in {result["student_id"]: result for result in results}.items():
        last["belief"] = reader.belief(after, student_id, NO_TIME)
        last["next_task"] = views.next_tasks(engine, after, student_id)[0]

    # Trying the rest on this private copy shows why the agents refused them.
    if forgotten:
        trial = engine.step(after, Batch.of([entry for entry, _ in forgotten]), Want.PREDICTIONS)
        refused = list(refusals(trial))
        if len(refused) < len(forgotten):
            return None
        for place, (cause, field, message) in refused:
            rejection = Rejection(cause=cause, field=field, message=message)
            forgotten[place][1].update({"status": "rejected", "rejection": rejection})
    return results
