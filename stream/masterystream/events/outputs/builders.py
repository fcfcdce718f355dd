"""Turning the step's columns into events."""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, get_args, get_type_hints

import msgspec
import numpy as np
import orjson

from masterystream.core.batch import Batch
from masterystream.core.jit import Array
from masterystream.core.results import ANSWER_RESULT, NO_TASK, REASONS, SKILL_RESULT, Outcome, Results
from masterystream.core.state.layout import BECAME_STUCK, LOST, REACHED
from masterystream.events.outputs.schemas import (
    BeliefUpdated,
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
_TASK_PATHS = ("task.p_correct", "task.information_gain", "task.item", "task.skill", "task.reason")
_task_rows = _row_reader(ANSWER_RESULT, "id", "sequence", *_TASK_PATHS)
_kind_rows = _row_reader(ANSWER_RESULT, "outcome", "task.reason")
_news_rows = _row_reader(SKILL_RESULT, "criterion", "answer", "news")


def _struct_for(shape: type) -> Any:
    """A TypedDict's fields in order, less its `type`. Such a struct is built in half the time of a dict."""
    fields = get_type_hints(shape)
    tag = get_args(fields.pop("type"))[0] if "type" in fields else None
    return msgspec.defstruct(shape.__name__, list(fields), tag=tag, gc=False)


_Skill, _Belief, _Task = map(_struct_for, (SkillBelief, BeliefUpdated, TaskRecommended))

as_dicts = msgspec.to_builtins
encode = msgspec.json.Encoder().encode


def _skills(skills: Array, names: list[Any]) -> list[Any]:
    return [
        _Skill(names[name], p, low if low == low else None, high if high == high else None, attempts, error)
        for p, low, high, error, attempts, name in _skill_rows(skills)
    ]


def skill_beliefs(skills: Array, names: list[Any]) -> list[SkillBelief]:
    return as_dicts(_skills(skills, names))


def mastery_event(header: Header, kind: int, belief: SkillBelief, criterion: float) -> MasteryChanged:
    """`header` carries the id of the answer's events, without a suffix."""
    skill_tag = zlib.crc32(belief["skill"].encode())
    return {
        "type": NOTICE_TYPES[kind],
        **header,
        "id": f"{header['id']}-m{kind}{skill_tag:08x}",
        "skill": belief["skill"],
        "p_skill": belief["p_skill"],
        "low": belief["low"],
        "high": belief["high"],
        "attempts": belief["attempts"],
        "criterion": criterion,
    }


class Outputs:
    """The events of one step, for `encode` or `as_dicts`. Each kind comes in the batch's order."""

    __slots__ = ("_answer_ids", "_item_ids", "_model", "_results", "_student_ids", "_timestamps")

    def __init__(self, batch: Batch, results: Results, model_digest: str) -> None:
        self._results, self._model = results, model_digest
        self._student_ids, self._answer_ids, self._item_ids = batch.ids()
        self._timestamps = timestamps(results.answers["time"])

    def beliefs(self) -> list[Any]:
        results, model = self._results, self._model
        skills = _skills(results.skills, results.names)
        columns = self._student_ids, self._answer_ids, self._item_ids, self._timestamps
        rows = zip(_belief_rows(results.answers), *columns)  # noqa: B905
        return [
            _Belief(
                stem.hex() + "-b", student, answer, when, sequence, model, item, score, p, skills[start:end]
            )
            for (stem, score, p, sequence, start, end, outcome), student, answer, item, when in rows
            if outcome == _COUNTED
        ]

    def recommendations(self) -> list[Any]:
        names, model = self._results.names, self._model
        columns = self._student_ids, self._answer_ids, self._timestamps
        rows = zip(_task_rows(self._results.answers), *columns)  # noqa: B905
        return [
            _Task(
                stem.hex() + "-t",
                student,
                answer,
                when,
                sequence,
                model,
                names[item],
                names[skill],
                p_correct if p_correct == p_correct else None,
                gain if gain == gain else None,
                REASONS[reason],
            )
            for (stem, sequence, p_correct, gain, item, skill, reason), student, answer, when in rows
            if reason != NO_TASK
        ]

    def mastery(self) -> list[MasteryChanged | StudentErased]:
        return [event for _, events in sorted(self._news().items()) for event in events]

    def all(self) -> Iterator[Any]:
        """Every event; for each answer its belief, then its mastery events, then its next task."""
        beliefs, tasks, news = iter(self.beliefs()), iter(self.recommendations()), self._news()
        for entry, (outcome, reason) in enumerate(_kind_rows(self._results.answers)):
            if outcome == _COUNTED:
                yield next(beliefs)
            if entry in news:
                yield from news[entry]
            if reason != NO_TASK:
                yield next(tasks)

    def _news(self) -> dict[int, list[MasteryChanged | StudentErased]]:
        results = self._results
        news: dict[int, list[MasteryChanged | StudentErased]] = {}
        if not results.news:
            return news
        for entry in np.flatnonzero(results.answers["outcome"] == _ERASURE).tolist():
            header = self._header(entry)
            news[entry] = [{"type": "student.erased", **header, "id": header["id"] + "-e", "answer_id": None}]
        changed = results.skills[np.flatnonzero(results.skills["news"])]
        rows = zip(_news_rows(changed), skill_beliefs(changed, results.names), strict=True)
        for (criterion, entry, bits), belief in rows:
            news.setdefault(entry, []).extend(
                mastery_event(self._header(entry), kind, belief, criterion)
                for kind in NOTICE_TYPES
                if bits & 1 << kind
            )
        return news

    def _header(self, entry: int) -> Header:
        result = self._results.answers[entry]
        return {
            "id": result["id"].tobytes().hex(),
            "student_id": self._student_ids[entry],
            "answer_id": self._answer_ids[entry],
            "timestamp": self._timestamps[entry],
            "sequence": int(result["sequence"]),
            "model": self._model,
        }
