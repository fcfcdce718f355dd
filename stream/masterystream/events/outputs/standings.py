"""Where a student stands on a skill, and why: the same for `Tracer`, the HTTP API and `--students`."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal, NotRequired, TypeAlias

import numpy as np

from masterystream.core.engine import Engine
from masterystream.core.jit import Array
from masterystream.core.results import RULES, STATES
from masterystream.core.state.layout import MASTERED, STUCK
from masterystream.core.state.students import Students
from masterystream.events.outputs.builders import timestamps
from masterystream.events.outputs.schemas import SkillBelief

RESULTS_SHOWN = 10

State: TypeAlias = Literal[STATES]  # type: ignore[valid-type]
RuleName: TypeAlias = Literal[RULES[1:]]  # type: ignore[valid-type]


class SkillStanding(SkillBelief):
    state: State
    criterion: float
    mastered: bool
    stuck: bool
    review_due: bool
    """Mastered, but time or a wrong answer has taken it well below its criterion."""
    fresh_answers: int
    """The attempts on items that the student had not just met."""
    recent_results: list[int]
    """The last ten fresh answers, oldest first: 1 for right, 0 for wrong."""
    last_answered: str | None
    decided_by: RuleName | None
    """The rule that last changed the verdict, or `teacher`; null while there has been none."""
    set_by: str | None
    """Who last set the skill by hand."""
    right_answers_needed: int | None
    """In a row, on fresh and typical items, for mastery; null if thirty would not do."""
    alpha: NotRequired[float]
    """With `beta` and `sd`, only from the model `beta`."""
    beta: NotRequired[float]
    sd: NotRequired[float]
    p_known: NotRequired[float]
    """Only from the model `bkt`."""


def _beta_figures(skills: Array) -> dict[str, Array]:
    alpha, beta = 1 + skills["successes"], 1 + skills["failures"]
    return {"alpha": alpha, "beta": beta, "sd": np.sqrt(alpha * beta / (alpha + beta + 1)) / (alpha + beta)}


_OWN_FIGURES = {"beta": _beta_figures, "bkt": lambda skills: {"p_known": skills["mastery"]}}


@cache
def _results(marked: int) -> tuple[int, ...]:
    """The bits below the highest one."""
    return tuple(map(int, f"{marked:b}"[1:]))


def _or_none(values: Array, is_missing: Array) -> list[Any]:
    return np.where(is_missing, np.array(None), values).tolist()


def columns(
    engine: Engine, students: Students, student_ids: Sequence[str], now: int
) -> tuple[list[int], dict[str, list[Any]]]:
    """For every skill of these held students: the student's number, and a list for each field."""
    skills, names = engine.skills_of(students, student_ids, now)
    mark = 1 << np.minimum(skills["fresh_answers"], RESULTS_SHOWN)
    own = _OWN_FIGURES.get(engine.model.name, lambda skills: {})(skills)
    return skills["answer"].tolist(), {
        "skill": [names[name] for name in skills["name"].tolist()],
        "p_skill": skills["p_skill"].tolist(),
        **{name: _or_none(skills[name], np.isnan(skills[name])) for name in ("low", "high")},
        **{name: skills[name].tolist() for name in ("attempts", "signed_error")},
        "state": [STATES[state] for state in skills["state"].tolist()],
        "criterion": skills["criterion"].tolist(),
        "mastered": (skills["status"] & MASTERED > 0).tolist(),
        "stuck": (skills["status"] & STUCK > 0).tolist(),
        **{name: skills[name].tolist() for name in ("review_due", "fresh_answers")},
        "recent_results": [[*_results(bits)] for bits in (mark | skills["results"] & mark - 1).tolist()],
        "last_answered": timestamps(skills["time"]),
        "decided_by": [RULES[rule] for rule in skills["rule"].tolist()],
        "set_by": [names[name] or None for name in skills["set_by"].tolist()],
        "right_answers_needed": _or_none(skills["needed"], skills["needed"] < 0),
        **{name: values.round(6).tolist() for name, values in own.items()},
    }


def standings(
    engine: Engine, students: Students, student_ids: Sequence[str], now: int
) -> list[list[SkillStanding]]:
    """The skills of each of these held students."""
    numbers, fields = columns(engine, students, student_ids, now)
    by_student: list[list[Any]] = [[] for _ in student_ids]
    for number, values in zip(numbers, zip(*fields.values(), strict=True), strict=True):
        by_student[number].append(dict(zip(fields, values, strict=True)))
    return by_student
