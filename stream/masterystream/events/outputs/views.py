"""What is known of a student now, as plain dicts: for `Tracer`, the HTTP API and `export`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from typing_extensions import TypedDict

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array
from masterystream.core.results import NO_ELIGIBLE_ITEM, REASONS
from masterystream.core.state import layout
from masterystream.core.state.layout import Student
from masterystream.core.state.students import Students
from masterystream.core.text import id_stem, key_for, name_at
from masterystream.events.inputs.values import iso_time
from masterystream.events.outputs.builders import as_dicts, skill_beliefs, timestamps, verdict
from masterystream.events.outputs.schemas import Header, MasteryChanged, SkillBelief, Task

# Most of a student's pages are in these sections, so a caller who can spare them saves most of the reading.
ONLY_IN_RECALL = layout.IDS, layout.NOTICES
NOT_IN_STANDINGS = *ONLY_IN_RECALL, layout.RECENT


class SkillStanding(SkillBelief):
    criterion: float
    mastered: bool
    stuck: bool


class Belief(TypedDict):
    student_id: str
    sequence: int
    """The student's count of answers."""
    timestamp: str | None
    """Of the last answer."""
    model: str
    course_id: str | None
    signed_error: float
    """The mean of score minus prediction over the recent answers."""
    skills: list[SkillStanding]
    """In the order first met."""


class RecentAnswer(TypedDict):
    sequence: int
    item_id: str
    """For an item that neither catalog nor model names, the last 16 bytes of its id."""
    skill: str | None
    """The first by name."""
    score: float
    p_correct: float
    timestamp: str | None


class History(TypedDict):
    recent: list[RecentAnswer]
    """Up to 256, oldest first."""
    trails: dict[str, list[float]]
    """`p_skill` after each of a skill's last dozen answers, to two places."""
    courses: list[str]


def _known(students: Students, student_id: str) -> Student | None:
    """The student, unless never seen or erased."""
    student = students.view(student_id)
    return student if student is not None and student.head["counts"][layout.IDS] else None


def _rows(student: Student, section: int) -> Array:
    """The rows in use of a section, oldest first."""
    rows, count = student[1 + section], int(student.head["counts"][section])
    ring = int(layout.SECTIONS["ring"][section])
    return rows[:count] if count <= ring else np.roll(rows[:ring], -(count % ring))


def _names(student: Student, section: int) -> list[str]:
    text = student.text.tobytes()
    return [name_at(text, start) for start in _rows(student, section)["name_at"].tolist()]


def standings(
    engine: Engine, students: Students, student_ids: Sequence[str], now: int
) -> list[list[SkillStanding]]:
    """The skills of each of these held students."""
    skills, names = engine.skills_of(students, student_ids, now)
    by_student: list[list[SkillStanding]] = [[] for _ in student_ids]
    rows = skills[["criterion", "answer", "status"]].tolist()
    beliefs: list[Any] = skill_beliefs(skills, names)  # each grows into a standing, which saves a copy
    for skill, (criterion, number, status) in zip(beliefs, rows, strict=True):
        skill["criterion"] = criterion
        skill["mastered"], skill["stuck"] = status & layout.MASTERED > 0, status & layout.STUCK > 0
        by_student[number].append(skill)
    return by_student


def belief(engine: Engine, students: Students, student_id: str, now: int = NO_TIME) -> Belief | None:
    """As of `now`, or of the last answer. None for a student who is unknown or erased."""
    if (student := _known(students, student_id)) is None:
        return None
    recent = _rows(student, layout.RECENT)
    errors = recent["score"] - recent["p_correct"] / 65_535
    return {
        "student_id": student_id,
        "sequence": int(student.head["sequence"]),
        "timestamp": iso_time(int(student.head["clock"])),
        "model": engine.model.digest,
        "course_id": _names(student, layout.COURSES)[student.head["course"]] or None,
        "signed_error": round(float(errors.sum()) / max(len(errors), 1), 4),
        "skills": standings(engine, students, [student_id], now)[0],
    }


def history(engine: Engine, students: Students, student_id: str) -> History | None:
    if (student := _known(students, student_id)) is None:
        return None
    recent, names = _rows(student, layout.RECENT), _names(student, layout.SKILLS)
    first = int(student.head["sequence"]) - len(recent) + 1
    rows = zip(recent[["item", "score", "p_correct", "skill"]].tolist(), recent["label"], strict=True)
    dates = timestamps(recent["time"])
    answers: list[RecentAnswer] = [
        {
            "sequence": first + number,
            "item_id": engine.item_names.get(item) or label.tobytes().rstrip(b"\0").decode(errors="ignore"),
            "skill": None if skill == layout.NO_SKILL else names[skill],
            "score": round(score, 6),
            "p_correct": round(p_correct / 65_535, 4),
            "timestamp": dates[number],
        }
        for number, ((item, score, p_correct, skill), label) in enumerate(rows)
    ]
    skills = _rows(student, layout.SKILLS)
    trails = {
        name: [round(trail[n % len(trail)] / 255, 2) for n in range(max(0, attempts - len(trail)), attempts)]
        for name, trail, attempts in zip(
            names, skills["trail"].tolist(), skills["attempts"].tolist(), strict=True
        )
    }
    return {"recent": answers, "trails": trails, "courses": [c for c in _names(student, layout.COURSES) if c]}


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


def recall(
    engine: Engine, students: Students, student_id: str, event_id: str, time: int
) -> list[MasteryChanged] | None:
    """The mastery events that an answer dated `time` caused, or None if its id is not remembered."""
    student, key = _known(students, student_id), key_for(event_id)
    if student is None or key not in _rows(student, layout.IDS):
        return None
    notices = _rows(student, layout.NOTICES)
    notices = notices[notices["answer"] == key].tolist()
    skills = standings(engine, students, [student_id], NO_TIME)[0] if notices else []
    events = []
    for _, sequence, attempts, p_skill, low, high, position, kind in notices:
        header: Header = {
            "id": id_stem(student_id, int(student.head["generation"]), event_id),
            "student_id": student_id,
            "answer_id": event_id,
            "timestamp": iso_time(time),
            "sequence": sequence,
            "model": engine.model.digest,
        }
        then: Any = {
            "attempts": attempts,
            "p_skill": _number(p_skill),
            "low": _number(low),
            "high": _number(high),
        }
        events.append(verdict(header, kind, skills[position] | then, skills[position]["criterion"]))
    return as_dicts(events)


def _number(value: float) -> float | None:
    return round(value, 6) if value == value else None
