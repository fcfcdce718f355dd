"""What is known of a student now, as plain dicts: for `Tracer`, the HTTP API and `export`."""

from collections.abc import Sequence
from typing import Any

import msgspec
from typing_extensions import TypedDict

from masterystream.core.engine import Engine
from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import FIELD_END, NO_TIME, Entry, Kind
from masterystream.core.jit import Array
from masterystream.core.results import GOAL_COMPLETED, OBSTACLES, REASONS
from masterystream.core.state import layout
from masterystream.core.state.layout import Student
from masterystream.core.state.students import Students
from masterystream.core.text import id_stem, key_for
from masterystream.events.inputs.values import iso_time
from masterystream.events.outputs.builders import as_dicts, completion, verdict
from masterystream.events.outputs.schemas import GoalCompleted, MasteryChanged, Task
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
    return beliefs(engine, students, [student_id], now).get(student_id)


def beliefs(
    engine: Engine, students: Students, student_ids: Sequence[str], now: int = NO_TIME
) -> dict[str, Belief]:
    """Of those who are known. Describing many at once costs little more than describing one."""
    known = [each for each in student_ids if known_student(students, each) is not None]
    described = zip(known, standings(engine, students, known, now), strict=True)  # which may recompute them
    return {each: _belief(engine, students, each, skills) for each, skills in described}


def _belief(engine: Engine, students: Students, student_id: str, skills: list[SkillStanding]) -> Belief:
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
    *,
    goal_id: str = "",
    policy: str = "",
    exclude: Sequence[str] = (),
) -> list[Task]:
    """Up to `k` different items, best first. With none to give, one task with a null item says why."""
    tasks, names = engine.tasks_for(
        students, student_id, k, skills, course_id, now, goal_id=goal_id, policy=policy, exclude=exclude
    )
    if goal_id and _is_completed(students, student_id, goal_id):
        nothing: Any = dict.fromkeys(("item_id", "skill", "p_correct", "information_gain"))
        return [nothing | {"reason": REASONS[GOAL_COMPLETED], "goal_id": goal_id}]
    return _listed(tasks, names, skills)


def task_after(engine: Engine, students: Students, entry: Entry) -> Task:
    """The next task of a record's student. An answer's goal is followed while it is open, as on the topic."""
    goal_id = entry.note if entry.kind == Kind.ANSWER else ""
    return _listed(*engine.tasks_for(students, entry.student_id, goal_id=goal_id), ())[0]


def _listed(tasks: Array, names: list[str | None], skills: Sequence[str]) -> list[Task]:
    listed: list[Any] = []
    for p_correct, gain, item, skill, goal, blocker, obstacle, reason in tasks.tolist():
        task = {
            "item_id": names[item],
            "skill": names[skill] or (skills[0] if skills else None),
            "p_correct": _number(p_correct),
            "information_gain": _number(gain),
            "reason": REASONS[reason],
            "goal_id": names[goal],
        }
        if obstacle:
            task["obstacle"] = OBSTACLES[obstacle]
        if names[blocker]:
            task["blocked_by"] = names[blocker]
        listed.append(task)
    return listed


def _is_completed(students: Students, student_id: str, goal_id: str) -> bool:
    if (student := students.view(student_id)) is not None:
        goals, labels = rows_of(student, layout.GOALS), labels_of(student)
        for name, is_completed in goals[goals["is_set"]][["name", "is_completed"]].tolist():
            if labels[name] == goal_id:
                return bool(is_completed)
    raise MasteryError(f"Student {student_id!r} has no goal {goal_id!r}. Set it first, with goal.set.")


def recall(engine: Engine, students: Students, entry: Entry) -> list[MasteryChanged | GoalCompleted] | None:
    """The mastery topic's events that a record caused, or None if it is not in its student's history."""
    student, key = students.view(entry.student_id), key_for(entry.event_id)
    if student is None:
        return None
    history = rows_of(student, layout.HISTORY)
    numbers = ((history["id"] == key) & (history["kind"] != Kind.ERASED_ID)).nonzero()[0]
    if not len(numbers):
        return None
    notices, goals, events = rows_of(student, layout.NOTICES), rows_of(student, layout.GOALS), []
    notices = notices[(notices["record"] == key) & (notices["kind"] != layout.WITHDRAWN)]
    goals = goals[goals["is_completed"] & (goals["completed_by"] == numbers[-1])]
    labels = labels_of(student) if len(notices) or len(goals) else {}

    def header(sequence: int) -> Any:
        return {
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

    for _, sequence, attempts, p_skill, low, high, criterion, skill, kind, cause in notices.tolist():
        figures: Any = dict(zip(("p_skill", "low", "high"), map(_number, (p_skill, low, high)), strict=True))
        figures |= {"skill": labels[skill], "attempts": attempts}
        criterion = _number(criterion) or engine.criterion_of(labels[skill])  # format 1 did not keep it
        events.append(verdict(header(sequence), kind, figures, criterion, cause))
    for sequence, *texts in goals[["sequence", "name", "skills", "results"]].tolist():
        events.append(completion(header(sequence), *map(labels.__getitem__, texts)))
    return as_dicts(events)


def _number(value: float) -> float | None:
    return round(value, 6) if value == value else None
