"""A student's name, groups and goals as plain values. None of these needs the student's history."""

from typing import Any, Literal

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import SKILL_SEPARATOR, Policy
from masterystream.core.state import layout
from masterystream.core.state.students import Students
from masterystream.events.inputs.values import iso_time
from masterystream.events.outputs.builders import goal_results
from masterystream.events.outputs.schemas import GoalResults
from masterystream.events.outputs.views import labels_of, rows_of


class Goal(GoalResults):
    """The lists of a completed goal are those of its event. An open goal's are as its skills stand now."""

    goal_id: str
    skills: list[str]
    policy: Literal["practice", "assess", "place"] | None
    due: str | None
    state: Literal["open", "completed"]
    completed_at: str | None
    """The time of the record that completed it, if that was dated."""
    remaining: list[str]
    """The skills that keep it open."""
    stuck: list[str]
    """Those of the remaining skills on which the student is stuck."""
    without_items: list[str]
    """And those that the catalog has no item for."""
    answers: int
    """Those that a placement test has counted."""


def groups_of(students: Students, student_id: str) -> list[str]:
    """In the order first joined."""
    if (student := students.view(student_id)) is None:
        return []
    groups, labels = rows_of(student, layout.GROUPS), labels_of(student)
    return [labels[label] for label in groups["name"][groups["is_member"]].tolist()]


def name_of(students: Students, student_id: str) -> str | None:
    student = students.view(student_id)
    if student is None or not student.head["counts"][layout.GROUPS]:
        return None
    return labels_of(student)[student.groups[0]["student_name"]] or None


def goals_of(engine: Engine, students: Students, student_id: str) -> list[Goal]:
    """Those that are not cleared, in the order set."""
    student: Any = students.view(student_id)
    if student is None or not student.head["counts"][layout.GOALS]:
        return []
    engine.bring_up_to_date(students, [student_id])
    student = students.view(student_id)
    labels, skills = labels_of(student), rows_of(student, layout.SKILLS)
    statuses = {labels[name]: status for name, status in skills[["name", "status"]].tolist()}
    for skill, former_names in engine.catalog.former_names.items() if engine.catalog else ():
        statuses |= dict.fromkeys(former_names, statuses.get(skill, 0))
    return [
        _goal(engine, goal, labels, statuses) for goal in rows_of(student, layout.GOALS) if goal["is_set"]
    ]


def _goal(engine: Engine, row: Any, labels: dict[int, str], statuses: dict[str, int]) -> Goal:
    skills, is_completed = labels[row["skills"]].split(SKILL_SEPARATOR), bool(row["is_completed"])
    if is_completed:
        results = labels[row["results"]].encode()
    else:
        results = bytes(layout.RESULT_BY_STATUS[[statuses.get(skill, 0) for skill in skills]])
    unfinished = [skill for skill, result in zip(skills, results, strict=True) if result == layout.UNFINISHED]
    remaining = [] if is_completed else unfinished
    return {
        "goal_id": labels[row["name"]],
        "skills": skills,
        "policy": Policy(row["policy"]).word,
        "due": iso_time(int(row["due"])),
        "state": "completed" if is_completed else "open",
        "completed_at": iso_time(int(row["completed_time"])) if is_completed else None,
        **goal_results(skills, results),
        "remaining": remaining,
        "stuck": [skill for skill in remaining if statuses.get(skill, 0) & layout.STUCK],
        "without_items": [skill for skill in remaining if skill not in engine.offered_skills],
        "answers": int(row["answers"]),
    }
