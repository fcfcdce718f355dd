"""What is known of a student now, as plain dicts: for `Tracer`, the HTTP API and `export`."""

from collections.abc import Sequence
from typing import Any

import msgspec
from typing_extensions import TypedDict

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import FIELD_END, NO_TIME, Entry, Kind
from masterystream.core.jit import Array
from masterystream.core.results import NO_ELIGIBLE_ITEM, REASONS
from masterystream.core.state import layout
from masterystream.core.state.layout import Student
from masterystream.core.state.students import Students
from masterystream.core.text import id_stem, key_for
from masterystream.events.inputs.values import iso_time
from masterystream.events.outputs.builders import as_dicts, verdict
from masterystream.events.outputs.schemas import MasteryChanged, Task
from masterystream.events.outputs.standings import SkillStanding, standings


class Belief(TypedDict):
    student_id: str
    sequence: int
    """The student's count of answers."""
    timestamp: str | None
    """Of the last answer."""
    model: str
    config: str
    course_id: str | None
    signed_error: float
    """A recent mean of score minus prediction."""
    skills: list[SkillStanding]
    """In the order first met."""


def known_student(students: Students, student_id: str) -> Student | None:
    """The student's rows, unless they were never seen or were erased."""
    student = students.view(student_id)
    return student if student is not None and student.head["counts"][layout.LABELS] else None


def rows_of(student: Student, section: int) -> Array:
    """The rows in use of a stored section."""
    return student[1 + section][: student.head["counts"][section]]


def labels_of(student: Student) -> dict[int, str]:
    texts = rows_of(student, layout.TEXT).tobytes().decode().split(FIELD_END)
    return {**dict(enumerate(texts[:-1])), layout.NO_LABEL: ""}


def belief(engine: Engine, students: Students, student_id: str, now: int = NO_TIME) -> Belief | None:
    """As of `now`, or of the last answer. None for a student who is unknown or erased."""
    if known_student(students, student_id) is None:
        return None
    skills = standings(engine, students, [student_id], now)[0]  # which may recompute the student
    student: Any = students.view(student_id)
    return {
        "student_id": student_id,
        "sequence": int(student.head["sequence"]),
        "timestamp": iso_time(int(student.head["clock"])),
        "model": engine.model.digest,
        "config": engine.config,
        "course_id": labels_of(student)[student.head["course"]] or None,
        "signed_error": round(float(student.head["signed_error"]), 4),
        "skills": skills,
    }


def next_tasks(
    engine: Engine,
    students: Students,
    student_id: str,
    k: int = 1,
    skills: Sequence[str] = (),
    course_id: str = "",
    now: int = NO_TIME,
) -> list[Task]:
    """Up to `k` different items, best first. With none to give, one task with a null item says why."""
    tasks, names = engine.tasks_for(students, student_id, k, skills, course_id, now)
    listed: list[Task] = [
        {
            "item_id": names[item],
            "skill": names[skill],
            "p_correct": _number(p_correct),
            "information_gain": _number(gain),
            "reason": REASONS[reason],
        }
        for p_correct, gain, item, skill, reason in tasks.tolist()
    ]
    if skills and listed[0]["item_id"] is None:
        listed[0].update({"skill": skills[0], "reason": REASONS[NO_ELIGIBLE_ITEM]})
    return listed


def recall(engine: Engine, students: Students, entry: Entry) -> list[MasteryChanged] | None:
    """The mastery events that a record caused, or None if it is not in its student's history."""
    student, key = students.view(entry.student_id), key_for(entry.event_id)
    if student is None:
        return None
    history = rows_of(student, layout.HISTORY)
    if not ((history["id"] == key) & (history["kind"] != Kind.ERASED_ID)).any():
        return None
    notices, events = rows_of(student, layout.NOTICES), []
    notices = notices[(notices["record"] == key) & (notices["kind"] != layout.WITHDRAWN)]
    labels = labels_of(student) if len(notices) else {}
    for _, sequence, attempts, p_skill, low, high, criterion, skill, kind, cause in notices.tolist():
        header: Any = {
            "id": id_stem(entry.student_id, int(student.head["generation"]), entry.event_id),
            "student_id": entry.student_id,
            "answer_id": entry.event_id,
            "timestamp": iso_time(entry.time),
            "sequence": sequence,
            "model": engine.model.digest,
            "config": engine.config,
            "course_id": entry.course_id or labels[student.head["course"]] or None,
            "context": msgspec.json.decode(entry.context) if entry.context else msgspec.UNSET,
        }
        figures: Any = dict(zip(("p_skill", "low", "high"), map(_number, (p_skill, low, high)), strict=True))
        figures |= {"skill": labels[skill], "attempts": attempts}
        criterion = _number(criterion) or engine.criterion_of(labels[skill])  # format 1 did not keep it
        events.append(verdict(header, kind, figures, criterion, cause))
    return as_dicts(events)


def _number(value: float) -> float | None:
    return round(value, 6) if value == value else None
