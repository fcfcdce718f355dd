"""Joining two accounts: one student's records are copied to another, and the first is then erased.

Each round reads both students and sends whatever is still missing, so a merge can stop at any point and be
run again. The erasure names the count of records that were copied, and so fails if another has come since.
"""

from collections.abc import Iterator
from hashlib import blake2b
from time import time_ns
from typing import Any, NamedTuple

import numpy as np

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import BACKFILL, EXPECTS_ANSWER, NO_TIME, Entry, Kind
from masterystream.core.jit import Array
from masterystream.core.results import Want
from masterystream.core.state import layout
from masterystream.core.state.layout import Student
from masterystream.core.state.students import Students
from masterystream.core.text import spelled
from masterystream.events.inputs.outcomes import rejections
from masterystream.events.outputs import history
from masterystream.events.outputs.views import labels_of, rows_of
from masterystream.service.store import Store

_MOST_ROUNDS = 50
_AMENDMENTS = (Kind.CORRECTION, Kind.VOID)


class Merged(NamedTuple):
    records: int  # that the erased student had; 0 if they were erased already
    rekeyed: int  # those of them whose ids the other student had used for something else


class _Content(NamedTuple):
    """What tells two records with one id apart."""

    kind: int
    target: int
    score: float
    choice: int
    skills: str
    time: int

    def is_same_as(self, other: "_Content") -> bool:
        return self[:-1] == other[:-1] and (self.time == other.time or NO_TIME in (self.time, other.time))


async def merge(store: Store, engine: Engine, source: str, into: str, timeout: float) -> Merged:
    """`timeout` is the seconds to wait for a worker to take each round's records."""
    if source == into:
        raise MasteryError(f"{source!r} is given twice. Give two different students.")
    merged = Merged(0, 0)
    for _ in range(_MOST_ROUNDS):
        students = await store.load(engine.new_students(), [source, into])
        if not (count := _count_records(students, source)):
            return merged
        await store.name_items_of(engine, students, source)
        engine.open(students, [source, into])
        missing, rekeyed = _plan(engine, students, source, into)
        _rehearse(engine, students, missing, source, into)
        merged = Merged(count, rekeyed)
        # A correction waits for its answer's copy, as the other student may take that id meanwhile.
        due = [entry for entry in missing if entry.kind not in _AMENDMENTS] or missing
        if due:
            await _send(store, due, timeout)
            continue
        recompute, erasure = _ending(students, source, into)
        await _send(store, [recompute], timeout)
        # A merge the other way either erased `into` before that record, or its count is now stale.
        now = await store.load(engine.new_students(), [into])
        if _generation(now, into) == _generation(students, into):
            await _send(store, [erasure], timeout)
    raise MasteryError(
        f"New records of {source!r} keep coming, so that student is not erased. "
        f"Have the platform send {into!r} in their place, and run the same command again."
    )


async def _send(store: Store, entries: list[Entry], timeout: float) -> None:
    if not await store.wait_for(await store.append(entries), timeout):
        raise MasteryError(
            f"No worker has taken the records within {timeout:g} s. Nothing is lost: "
            "run the same command again, and it goes on from here."
        )


def _generation(students: Students, student_id: str) -> int:
    """How many times the student has been erased."""
    student = students.view(student_id)
    return 0 if student is None else int(student.head["generation"])


def _count_records(students: Students, source: str) -> int:
    if (student := students.view(source)) is None:
        raise MasteryError(f"No student {source!r} is stored. Check the id.")
    if history.is_carried(student):
        raise MasteryError(
            f"{source!r} gave answers under release 0.1, which kept only what they led to, so they cannot "
            "be copied. Merge the other way round, if the other account is newer. Or else publish this "
            "student's answers from your own records under the other id, and then erase this one."
        )
    return int(student.head["records"])


def _rekeyed(source: str, *numbers: int) -> int:
    """A key that is the same on every run."""
    return int.from_bytes(blake2b(repr((source, *numbers)).encode(), digest_size=8).digest())


def _contents(student: Student, rows: Array) -> Iterator[_Content]:
    """An answer's skills may come from the catalog, and a wild date is not copied, so neither is compared."""
    labels, times = labels_of(student), np.where(rows["flags"] & layout.AHEAD, NO_TIME, rows["time"])
    fields = rows[["kind", "target", "score", "choice", "skills"]].tolist()
    for (kind, target, score, choice, skills), time in zip(fields, times.tolist(), strict=True):
        yield _Content(kind, target, score, choice, "" if kind == Kind.ANSWER else labels[skills], time)


def _plan(engine: Engine, students: Students, source: str, into: str) -> tuple[list[Entry], int]:
    """The copies that `into` lacks, and how many of all the records need a new id."""
    giver: Any = students.view(source)
    taker: Any = students.view(into)
    theirs = rows_of(taker, layout.HISTORY)
    theirs = theirs[(theirs["kind"] < Kind.READ) | (theirs["kind"] == Kind.CARRIED_ID)]
    held = dict(zip(theirs["id"].tolist(), _contents(taker, theirs), strict=True))

    def key_in_taker(key: int, content: _Content | None) -> int:
        while key in held and not (content and held[key].is_same_as(content)):
            key = _rekeyed(source, key)
        return key

    numbers = history.record_numbers(giver)
    numbers = numbers[giver.history["kind"][numbers] != Kind.RECOMPUTE]
    rows = giver.history[numbers]
    contents = dict(zip(rows["id"].tolist(), _contents(giver, rows), strict=True))
    entries, missing, rekeyed = history.entries_of(engine, students, source, rows), [], 0
    times = history.placed(giver)["time"][numbers].tolist()
    for key, entry, time in zip(contents, entries, times, strict=True):
        content = contents[key]
        if entry.kind in _AMENDMENTS:
            content = content._replace(target=key_in_taker(content.target, contents.get(content.target)))
            entry.target = spelled(content.target)
        new_key = key_in_taker(key, content)
        rekeyed += new_key != key
        if new_key not in held:
            # An undated record takes the time of its place, or it would come after all of the taker's.
            entry.student_id, entry.event_id, entry.time = into, spelled(new_key), time
            entry.flags = entry.flags & ~EXPECTS_ANSWER | BACKFILL
            missing.append(entry)
    return missing, rekeyed


def _rehearse(engine: Engine, students: Students, copies: list[Entry], source: str, into: str) -> None:
    for _, rejection in rejections(engine.step(students, Batch.of(copies), Want.PREDICTIONS)):
        raise MasteryError(
            f"{into!r} cannot take every record of {source!r}, who is left as they are. {rejection.message}"
        )


def _ending(students: Students, source: str, into: str) -> tuple[Entry, Entry]:
    """The copies were backfill, so what they have changed is announced now. Only then comes the erasure."""
    giver: Any = students.view(source)
    count, now = int(giver.head["records"]), time_ns() // 1000
    key = _rekeyed(source, int(giver.head["generation"]), count)
    return (
        Entry(into, spelled(key), time=now, kind=Kind.RECOMPUTE),
        Entry(source, time=now, kind=Kind.ERASURE, choice=count),
    )
