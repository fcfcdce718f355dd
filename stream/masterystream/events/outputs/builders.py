"""Turning the step's columns into events."""

import struct
import zlib
from hashlib import blake2b
from operator import attrgetter
from typing import Any, get_args, get_type_hints

import msgspec
import numpy as np
import orjson
from msgspec import UNSET

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import SKILL_SEPARATOR
from masterystream.core.jit import Array
from masterystream.core.results import (
    ANSWER_RESULT,
    CAUSE_NAMES,
    NO_TASK,
    OBSTACLES,
    REASONS,
    SKILL_RESULT,
    TASK,
    Outcome,
    Results,
)
from masterystream.core.state.layout import (
    BECAME_PLATEAUED,
    BECAME_STUCK,
    ENDED_MASTERED,
    ENDED_PLACED,
    ENDED_PLATEAUED,
    LOST,
    REACHED,
)
from masterystream.events.outputs.schemas import (
    BeliefRevised,
    BeliefUpdated,
    GoalCompleted,
    GoalResults,
    Header,
    MasteryChanged,
    SkillBelief,
    StudentErased,
    TaskRecommended,
)

NOTICE_TYPES: dict[int, Any] = {
    REACHED: "mastery.reached",
    LOST: "mastery.lost",
    BECAME_STUCK: "student.stuck",
    BECAME_PLATEAUED: "student.plateaued",
}
_COUNTED, _ERASURE = int(Outcome.COUNTED), int(Outcome.ERASURE)
_MICROSECONDS = np.dtype("datetime64[us]")
_UTC = orjson.OPT_NAIVE_UTC | orjson.OPT_UTC_Z


def timestamps(times: Array) -> list[str | None]:
    """Microseconds as ISO 8601. orjson writes dates several times faster than numpy or datetime."""
    return orjson.loads(orjson.dumps(times.view(_MICROSECONDS).tolist(), option=_UTC))


def _row_reader(dtype: np.dtype[Any], *paths: str) -> Any:
    """Reads chosen fields of an array's rows, named in their stored order, faster than `tolist`."""
    layout, end = "<", 0
    for path in paths:
        field, offset = dtype, 0
        for name in path.split("."):
            field, within = field.fields[name][:2]  # type: ignore[index]
            offset += within
        code = f"{field.itemsize}s" if field.subdtype else field.char.replace("l", "q")
        layout += f"{offset - end}x{code}"
        end = offset + field.itemsize
    return struct.Struct(f"{layout}{dtype.itemsize - end}x").iter_unpack


_belief_rows = _row_reader(
    ANSWER_RESULT, "id", "score", "p_correct", "sequence", "skills_start", "skills_end", "outcome"
)
_skill_rows = _row_reader(SKILL_RESULT, "p_skill", "low", "high", "signed_error", "attempts", "name")
_TASK_PATHS = [f"task.{name}" for name in TASK.names or ()]
_task_rows = _row_reader(ANSWER_RESULT, "id", "sequence", *_TASK_PATHS)
_course_rows = _row_reader(ANSWER_RESULT, "course")
_news_rows = _row_reader(SKILL_RESULT, "criterion", "answer", "news", "cause")


def struct_for(shape: type, tag: str | None = None) -> Any:
    """A TypedDict's fields in order, less its `type`. Such a struct is built in half the time of a dict."""
    fields = get_type_hints(shape)
    tags = get_args(fields.pop("type")) if "type" in fields else [None]
    return msgspec.defstruct(shape.__name__, list(fields), tag=tag or tags[0], gc=False)


_Skill, _Belief, _Revised, _Task, _Erased = map(
    struct_for, (SkillBelief, BeliefUpdated, BeliefRevised, TaskRecommended, StudentErased)
)
_Completed = struct_for(GoalCompleted)
_VERDICTS = {kind: struct_for(MasteryChanged, name) for kind, name in NOTICE_TYPES.items()}

as_dicts = msgspec.to_builtins
encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


class Source:
    """What events are built from: a step's results, and its batch's ids and times as Python values."""

    __slots__ = (
        "answer_ids",
        "config",
        "contexts",
        "course_ids",
        "item_ids",
        "model",
        "results",
        "student_ids",
        "timestamps",
    )

    def __init__(self, batch: Batch, results: Results, engine: Engine) -> None:
        self.results, self.model, self.config = results, engine.model.digest, engine.config
        self.student_ids, self.answer_ids, self.item_ids, course_ids, contexts = batch.columns()
        self.timestamps = timestamps(results.answers["time"])
        self.course_ids: list[Any] = course_ids
        if "" in course_ids:
            names, rows = results.names, zip(course_ids, _course_rows(results.answers))  # noqa: B905
            self.course_ids = [given or names[own] or None for given, (own,) in rows]
        self.contexts = [_decode(text) if text else UNSET for text in contexts]

    def header(self, entry: int, suffix: str) -> Header:
        result = self.results.answers[entry]
        return {
            "id": result["id"].tobytes().hex() + suffix,
            "student_id": self.student_ids[entry],
            "answer_id": self.answer_ids[entry] or None,
            "timestamp": self.timestamps[entry],
            "sequence": int(result["sequence"]),
            "model": self.model,
            "config": self.config,
            "course_id": self.course_ids[entry],
            "context": self.contexts[entry],  # type: ignore[typeddict-item]
        }


def _skills(skills: Array, names: list[Any]) -> list[Any]:
    return [
        _Skill(names[name], p, low if low == low else None, high if high == high else None, attempts, error)
        for p, low, high, error, attempts, name in _skill_rows(skills)
    ]


def skill_beliefs(skills: Array, names: list[Any]) -> list[SkillBelief]:
    return as_dicts(_skills(skills, names))


def counted(results: Results) -> Array:
    return np.flatnonzero(results.answers["outcome"] == _COUNTED)


def beliefs(source: Source) -> list[Any]:
    results, model, config = source.results, source.model, source.config
    skills = _skills(results.skills, results.names)
    columns = (
        source.student_ids,
        source.answer_ids,
        source.item_ids,
        source.timestamps,
        source.course_ids,
        source.contexts,
    )
    rows = zip(_belief_rows(results.answers), *columns)  # noqa: B905
    return [
        _Belief(
            stem.hex() + "-b",
            student,
            answer,
            when,
            sequence,
            model,
            config,
            course,
            context,
            item,
            score,
            p,
            skills[start:end],
        )
        for (
            stem,
            score,
            p,
            sequence,
            start,
            end,
            outcome,
        ), student, answer, item, when, course, context in rows
        if outcome == _COUNTED
    ]


def applied(results: Results) -> Array:
    return np.flatnonzero(results.answers["outcome"] == Outcome.APPLIED.value)


def revisions(source: Source) -> list[Any]:
    results, events = source.results, []
    for entry in applied(results).tolist() if results.news else ():
        start, end, cause = results.answers[["skills_start", "skills_end", "cause"]][entry].tolist()
        skills = sorted(_skills(results.skills[start:end], results.names), key=attrgetter("skill"))
        events.append(_Revised(**source.header(entry, "-r"), cause=CAUSE_NAMES[cause], skills=skills))
    return events


def given_a_task(results: Results) -> Array:
    return np.flatnonzero(results.answers["task"]["reason"] != NO_TASK)


def tasks(source: Source) -> list[Any]:
    names, model, config = source.results.names, source.model, source.config
    columns = source.student_ids, source.answer_ids, source.timestamps, source.course_ids, source.contexts
    rows = zip(_task_rows(source.results.answers), *columns)  # noqa: B905
    return [
        _Task(
            stem.hex() + "-t",
            student,
            answer,
            when,
            sequence,
            model,
            config,
            course,
            context,
            names[item],
            names[skill],
            p_correct if p_correct == p_correct else None,
            gain if gain == gain else None,
            REASONS[reason],
            names[goal],
            OBSTACLES[obstacle] or UNSET,
            names[blocker] or UNSET,
        )
        for (
            stem,
            sequence,
            p_correct,
            gain,
            item,
            skill,
            goal,
            blocker,
            obstacle,
            reason,
        ), student, answer, when, course, context in rows
        if reason != NO_TASK
    ]


def announcing(results: Results) -> Array:
    return np.repeat(results.skills["answer"], np.bitwise_count(results.skills["news"]))


def verdicts(source: Source) -> list[Any]:
    results = source.results
    if not results.news:
        return []
    changed = results.skills[np.flatnonzero(results.skills["news"])]
    return [
        verdict(source.header(entry, ""), kind, belief, criterion, cause)
        for (criterion, entry, news, cause), belief in zip(
            _news_rows(changed), skill_beliefs(changed, results.names), strict=True
        )
        for kind in NOTICE_TYPES
        if news & 1 << kind
    ]


def verdict(header: Header, kind: int, belief: SkillBelief, criterion: float, cause: int) -> Any:
    """A mastery event. `header` carries the id of the answer's events, without a suffix."""
    skill_tag = zlib.crc32(belief["skill"].encode())
    figures = {name: belief[name] for name in ("skill", "p_skill", "low", "high", "attempts")}
    return _VERDICTS[kind](
        **header | {"id": f"{header['id']}-m{kind}{skill_tag:08x}"},
        **figures,
        criterion=criterion,
        cause=CAUSE_NAMES[cause],
    )


def goal_results(skills: list[str], results: bytes) -> GoalResults:
    """`results` has a letter for each skill."""

    def ended(how: int) -> list[str]:
        return [skill for skill, result in zip(skills, results, strict=True) if result == how]

    return {
        "mastered": ended(ENDED_MASTERED),
        "plateaued": ended(ENDED_PLATEAUED),
        "placed": ended(ENDED_PLACED),
    }


def completing(results: Results) -> Array:
    return np.repeat(np.arange(len(results.answers)), results.answers["goal_count"])


def completions(source: Source) -> list[Any]:
    results, events = source.results, []
    for entry in np.flatnonzero(results.answers["goal_count"]).tolist() if results.news else ():
        start, count = results.answers[["goals_start", "goal_count"]][entry].tolist()
        names: Any = results.names
        events += [
            completion(source.header(entry, ""), *names[at : at + 3])
            for at in range(start, start + 3 * count, 3)
        ]
    return events


def completion(header: Header, goal_id: str, skills: str, results: str) -> Any:
    """`header` is as for `verdict`. `skills` are joined, and `results` has a letter for each."""
    event_id = f"{header['id']}-g{blake2b(goal_id.encode(), digest_size=8).hexdigest()}"
    lists = goal_results(skills.split(SKILL_SEPARATOR), results.encode())
    return _Completed(**header | {"id": event_id}, **lists, goal_id=goal_id)


def erased(results: Results) -> Array:
    return np.flatnonzero(results.answers["outcome"] == _ERASURE)


def erasures(source: Source) -> list[Any]:
    if not source.results.news:
        return []
    return [_Erased(**source.header(entry, "-e")) for entry in erased(source.results).tolist()]
