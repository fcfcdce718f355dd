"""A student's history as plain dicts: the records themselves, and a summary of the recent answers."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from typing_extensions import TypedDict

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import BACKFILL, EXPECTS_ANSWER, NO_TIME, RETRY, Entry, Kind
from masterystream.core.jit import Array
from masterystream.core.state import layout
from masterystream.core.state.layout import Student
from masterystream.core.state.students import Students
from masterystream.core.text import spelled
from masterystream.events.inputs.parser import fields_of
from masterystream.events.outputs.builders import timestamps
from masterystream.events.outputs.views import known_student, labels_of, rows_of

_PREDICTION_SCALE = 65_535


class RecentAnswer(TypedDict):
    sequence: int
    item_id: str
    skill: str | None
    """The first by name."""
    score: float
    """After any correction."""
    p_correct: float
    """As first predicted."""
    timestamp: str | None


class Summary(TypedDict):
    recent: list[RecentAnswer]
    """Up to 256 answers that count, in time order."""
    trails: dict[str, list[float]]
    """`p_skill` after each of a skill's last dozen answers, to two places."""
    courses: list[str]


class PastRecord(TypedDict):
    """A record with the fields that it came with, as the answers topic takes them, and what became of it."""

    event_id: str
    """Spelled from its hash, which is all that is kept. It stands for the original in any record."""
    student_id: str
    status: Literal["counted", "retry", "void", "applied", "waiting"]
    """A correction or a void is `waiting` until its answer comes."""
    counted_score: float | None
    """Of a counted answer, after any correction."""
    p_correct: float | None
    """Of an answer, as first predicted."""


class HistoryPage(TypedDict):
    student_id: str
    records: list[PastRecord]
    """In order of arrival."""
    total: int
    next_after: int | None
    """Pass it as `after` for the next page. Null on the last."""
    complete: bool
    """False if the student also gave answers under release 0.1, which did not keep them."""


def record_numbers(student: Student) -> Array:
    """The numbers of the history's rows that were sent as records."""
    return np.flatnonzero(rows_of(student, layout.HISTORY)["kind"] < Kind.READ)


def placed(student: Student) -> Array:
    """For each row of an opened student's history, the `time` and `score` that it is taken to have."""
    rows, timeline = rows_of(student, layout.HISTORY).copy(), student.timeline[: student.head["timeline"]]
    for name in ("time", "score"):
        rows[name][timeline["row"]] = timeline[name]
    return rows


def is_carried(student: Student) -> bool:
    """Whether the history starts from beliefs of format 1, whose answers it does not hold."""
    return bool(student.head["counts"][layout.START])


def unnamed_items(engine: Engine, rows: Array) -> list[int]:
    """The keys of these rows' items that the engine cannot name. Their item records must be loaded."""
    keys = np.unique(rows["target"][np.isin(rows["kind"], (Kind.ANSWER, Kind.CARRIED_ANSWER))])
    return [key for key in keys.tolist() if key not in engine.item_names]


def _item_name(engine: Engine, names: Mapping[int, str], key: int) -> str | None:
    return engine.item_names.get(key) or names.get(key)


def entries_of(engine: Engine, students: Students, student_id: str, rows: Array) -> list[Entry]:
    """Some of a held student's records, as entries that are the same records to the step."""
    student: Any = students.view(student_id)
    labels, names, entries = labels_of(student), students.item_names.all(), []
    listed, groups = engine.listed_items, dict(rows_of(student, layout.GROUPS)[["key", "name"]].tolist())
    for row, score in zip(rows.tolist(), rows["score"].astype(str).tolist(), strict=True):
        key, target, time, _, _, skills, course, note, kind, flags, choice = row
        entry = Entry(
            student_id, spelled(key), course_id=labels[course], score=float(score), time=time, kind=kind
        )
        entry.flags, entry.note, entry.choice = (
            flags & (RETRY | BACKFILL | EXPECTS_ANSWER),
            labels[note],
            choice,
        )
        # An answer that named no skills still names none, so that re-tagging its item reaches it.
        entry.skills = "" if flags & layout.FROM_CATALOG and target in listed else labels[skills]
        if kind == Kind.ANSWER:
            entry.item_id = _item_name(engine, names, target) or spelled(target)
        elif kind in (Kind.CORRECTION, Kind.VOID, Kind.GOAL_SET):
            entry.target = spelled(target)
        elif kind in (Kind.GROUP_JOINED, Kind.GROUP_LEFT):
            entry.target = labels[groups[target]]
        entries.append(entry)
    return entries


def exported(engine: Engine, students: Students, student_id: str) -> list[dict[str, Any]]:
    """A held student's records, to give the same beliefs anywhere. A wild date may since have come true."""
    engine.open(students, [student_id])
    student: Any = students.view(student_id)
    numbers = record_numbers(student)
    rows = student.history[numbers]
    rows["time"][rows["time"] != placed(student)["time"][numbers]] = NO_TIME
    return [*map(fields_of, entries_of(engine, students, student_id, rows))]


def page(
    engine: Engine, students: Students, student_id: str, after: int = 0, limit: int | None = None
) -> HistoryPage | None:
    """The records that follow the first `after`. None for a student who is unknown or erased."""
    if student_id not in students:
        return None
    counted = engine.evidence_of(students, [student_id])["row"]
    student: Any = students.view(student_id)
    if not student.head["records"]:
        return None
    numbers, every = record_numbers(student), placed(student)
    shown = numbers[after:][:limit]
    rows, answers = student.history[shown], every["id"][every["kind"] == Kind.ANSWER]
    standing = student.timeline["row"][: student.head["timeline"]]
    statuses = {
        "counted": np.isin(shown, counted),
        "retry": (rows["flags"] & RETRY > 0) & np.isin(shown, standing),
        "void": rows["kind"] == Kind.ANSWER,
        "waiting": np.isin(rows["kind"], (Kind.CORRECTION, Kind.VOID)) & ~np.isin(rows["target"], answers),
    }
    columns = (
        entries_of(engine, students, student_id, rows),
        np.select([*statuses.values()], [*statuses], "applied").tolist(),
        every["score"][shown].astype(str).tolist(),
        rows["p_correct"].tolist(),
    )
    records: Any = [
        {
            **fields_of(entry),
            "status": status,
            "counted_score": float(score) if status == "counted" else None,
            "p_correct": round(p_correct / _PREDICTION_SCALE, 4) if p_correct else None,
        }
        for entry, status, score, p_correct in zip(*columns, strict=True)
    ]
    end = after + len(shown)
    return {
        "student_id": student_id,
        "records": records,
        "total": len(numbers),
        "next_after": end if end < len(numbers) else None,
        "complete": not is_carried(student),
    }


def summary(engine: Engine, students: Students, student_id: str) -> Summary | None:
    if known_student(students, student_id) is None:
        return None
    evidence = engine.evidence_of(students, [student_id])[-layout.RECENT_ANSWERS :]
    student: Any = students.view(student_id)
    labels, names, skills = labels_of(student), students.item_names.all(), rows_of(student, layout.SKILLS)
    skill_names = dict(enumerate(labels[label] for label in skills["name"].tolist()))
    sequences = np.arange(len(evidence)) + int(student.head["sequence"]) - len(evidence) + 1
    ring, rows = student.recent[(sequences - 1) % layout.RECENT_ANSWERS], student.history[evidence["row"]]
    columns = (
        sequences.tolist(),
        ring.tolist(),
        rows[["p_correct", "note", "kind"]].tolist(),
        timestamps(ring["time"]),
    )
    recent: list[RecentAnswer] = [
        {
            "sequence": sequence,
            "item_id": _item_name(engine, names, item)
            or (kind != Kind.ANSWER and labels[note])
            or spelled(item),
            "skill": skill_names.get(position),
            "score": round(score, 6),
            "p_correct": round(p_correct / _PREDICTION_SCALE, 4),
            "timestamp": when,
        }
        for sequence, (item, _, score, position), (p_correct, note, kind), when in zip(*columns, strict=True)
    ]
    trails = {
        name: [round(trail[n % len(trail)] / 255, 2) for n in range(max(0, attempts - len(trail)), attempts)]
        for name, trail, attempts in zip(
            skill_names.values(), skills["trail"].tolist(), skills["attempts"].tolist(), strict=True
        )
    }
    courses = [labels[label] for label in rows_of(student, layout.COURSES).tolist()]
    return {"recent": recent, "trails": trails, "courses": [course for course in courses if course]}
