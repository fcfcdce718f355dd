"""Bringing a stored student up to this release's format. Each step gives the lasting sections alone.

The beliefs are then recomputed from those, so a change to the beliefs' layout needs no step of its own.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from masterystream.core.inputs.entry import NO_TIME, Kind
from masterystream.core.jit import Array
from masterystream.core.state import layout
from masterystream.core.state.history.timeline import YEAR
from masterystream.core.state.layout import FIRST_BELIEFS, LASTING_HEAD, NO_LABEL, ROWS, SECTIONS
from masterystream.core.state.migrations import format_1
from masterystream.core.text import name_at, pack_names


class Lasting(NamedTuple):
    head: Array  # one LASTING_HEAD
    sections: list[Array]


def upgraded(head: bytes, pages: Sequence[bytes]) -> bytes:
    """A head and its pages as `pages.load` takes them, with no beliefs. Raises ValueError if damaged."""
    lasting = _READERS[head[0]](head, pages)
    new = np.zeros(1, layout.HEAD)
    for name in LASTING_HEAD.names or ():
        new[name] = lasting.head[name]
    new["version"], new["size"], new["layout"] = (
        layout.STATE_VERSION,
        layout.STORED_HEAD_BYTES,
        layout.BELIEFS_LAYOUT,
    )
    new["config"], new["counts"] = 0, 0
    new["counts"][0, :FIRST_BELIEFS] = [len(rows) for rows in lasting.sections]
    cuts = [
        len(rows) - len(rows) % size
        for rows, size in zip(lasting.sections, SECTIONS["page_rows"], strict=False)
    ]
    tails = (rows[cut:].tobytes() for rows, cut in zip(lasting.sections, cuts, strict=True))
    full = (rows[:cut].tobytes() for rows, cut in zip(lasting.sections, cuts, strict=True))
    return b"".join([new.tobytes()[: layout.STORED_HEAD_BYTES], *tails, *full])


def _sections(tails: bytes, pages: Sequence[bytes], shapes: Any, counts: Sequence[int]) -> list[Array]:
    """Each section's rows, oldest first. A shape is a row, the rows in a page and the size of a ring."""
    sections, at, page = [], 0, 0
    for (row, page_rows, ring), count in zip(shapes, counts, strict=False):
        held, tail_rows = min(count, ring), count % ring % page_rows
        rows, full = np.zeros(held, row), held // page_rows
        rows[: full * page_rows] = np.frombuffer(b"".join(pages[page : page + full]), row, full * page_rows)
        rows[count % ring - tail_rows : count % ring] = np.frombuffer(tails, row, tail_rows, at)
        at, page = at + tail_rows * row.itemsize, page + full
        sections.append(np.roll(rows, -(count % ring)) if count > ring else rows)
    return sections


def _read_format_2(head: bytes, pages: Sequence[bytes]) -> Lasting:
    lasting = np.frombuffer(head, LASTING_HEAD, 1)
    shapes = [(ROWS[section], *SECTIONS[section].tolist()[2:]) for section in range(FIRST_BELIEFS)]
    return Lasting(
        lasting, _sections(head[lasting["size"][0] :], pages, shapes, lasting["counts"][0].tolist())
    )


def _read_format_1(stored: bytes, pages: Sequence[bytes]) -> Lasting:
    """What the student had becomes the start of a history: see `carrying`."""
    old = np.frombuffer(stored, format_1.HEAD, 1)[0]
    shapes = [shape[1:] for shape in format_1.SECTIONS]
    skills, ids, recent, text, notices, courses, grid = _sections(
        stored[old.nbytes :], pages, shapes, old["counts"].tolist()
    )
    head = _marker(old)
    if not len(ids):
        return Lasting(head, [np.zeros(0, row) for row in ROWS[:FIRST_BELIEFS]])

    labels: dict[str, int] = {}

    def labelled(names: Sequence[str]) -> Array:
        return np.array([labels.setdefault(name, len(labels)) for name in names], np.uint16)

    skill_labels, course_labels = (
        labelled([name_at(text.tobytes(), start) for start in rows["name_at"].tolist()])
        for rows in (skills, courses)
    )
    errors = recent["score"] - recent["p_correct"] / 65_535
    history = [
        _rows(Kind.CARRIED_ID, len(ids), id=ids, time=old["wildest"]),
        _rows(
            Kind.CARRIED_STUDENT,
            1,
            course=course_labels[old["course"]],
            choice=len(recent),
            score=errors.sum() / max(len(errors), 1),
        ),
        _rows(Kind.CARRIED_SKILL, len(skills), skills=skill_labels, choice=np.arange(len(skills))),
        _rows(
            Kind.CARRIED_ANSWER,
            len(recent),
            **{name: recent[name] for name in ("time", "score", "p_correct")},
            target=recent["item"],
            skills=np.append(skill_labels, NO_LABEL)[np.minimum(recent["skill"], len(skills))],
            note=labelled([label.decode(errors="ignore") for label in recent["label"].tolist()]),
        ),
    ]
    head["records"] = len(ids)

    names, keys, starts = pack_names(list(labels))
    label_rows = np.zeros(len(labels), layout.LABEL)
    label_rows["key"], label_rows["text_at"] = keys, starts
    size = layout.START_ROW.itemsize
    start = stored[: old.nbytes].ljust(format_1.GRID_AT * size, b"\0") + grid.tobytes()
    start = start.ljust(format_1.SKILLS_AT * size, b"\0") + skills.tobytes()
    sections = (
        np.concatenate(history),
        label_rows,
        names,
        _notices(notices, skills, skill_labels),
        course_labels,
    )
    groups, goals = np.zeros(0, layout.GROUP), np.zeros(0, layout.GOAL)
    return Lasting(head, [*sections, np.frombuffer(start, layout.START_ROW), groups, goals])


def _marker(old: Any) -> Array:
    head = np.zeros(1, LASTING_HEAD)
    erased_at, bar = int(old["erased_at"]), int(old["barred_until"])
    if erased_at != NO_TIME and bar > erased_at + YEAR:  # a wild date, which would bar the student for good
        bar = erased_at
    head["generation"], head["erased_at"], head["barred_until"] = old["generation"], erased_at, bar
    head["barred_date"] = old["barred_wild"]
    has_forgotten = old["counts"][1] > format_1.ID_BLOCK * format_1.ID_BLOCKS
    head["unchecked_until"] = _horizon(old) if has_forgotten else NO_TIME
    return head


def _horizon(old: Any) -> int:
    """The earliest date in the blocks of ids that are wholly remembered."""
    newest = int(old["counts"][1]) // format_1.ID_BLOCK
    return int(min(old["earliest"][block % format_1.ID_BLOCKS] for block in range(newest - 4, newest)))


def _rows(kind: Kind, count: int, **fields: Any) -> Array:
    rows = np.zeros(count, layout.HISTORY_ROW)
    for name, value in {
        "kind": kind,
        "time": NO_TIME,
        **dict.fromkeys(["skills", "course", "note"], NO_LABEL),
        **fields,
    }.items():
        rows[name] = value
    return rows


def _notices(old: Array, skills: Array, labels: Array) -> Array:
    """The last notices as they were, then one of no record for each announcement that stands."""
    notices = np.zeros(len(old), layout.NOTICE)
    for name in ("sequence", "attempts", "p_skill", "low", "high", "kind"):
        notices[name] = old[name]
    notices["record"], notices["skill"], notices["criterion"] = old["answer"], labels[old["skill"]], np.nan
    parts = [notices]
    for bit, kind in ((format_1.ANNOUNCED, layout.REACHED), (format_1.STUCK_ANNOUNCED, layout.BECAME_STUCK)):
        announced = labels[skills["status"] & bit > 0]
        parts.append(np.zeros(len(announced), layout.NOTICE))
        parts[-1]["skill"], parts[-1]["kind"] = announced, kind
    return np.concatenate(parts)


_READERS: dict[int, Callable[[bytes, Sequence[bytes]], Lasting]] = {1: _read_format_1, 2: _read_format_2}
