"""Putting each student's answers in order."""

from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.inputs.ids import KEY_PREFIX
from masterystream.offline.reading.entries import IS_ANSWER, IS_ERASURE, ORDER


def student_order(frame: pl.DataFrame) -> NDArray[np.uint32] | None:
    """The row to put in each place, or None if all are in place.

    A student keeps the places that their rows have in the file, and fills them in order of time or of the
    order column. Ties keep their file order, and an undated row stays behind the student's row before it.
    """
    students, time = frame["student_id"], frame["time"]
    if ORDER not in frame.columns:
        return _order_by(_as_exported(frame), students)
    number = frame[ORDER]
    if not frame.select((number.is_null() & IS_ANSWER).any()).item():
        return _order_by(number.fill_null(time.cast(pl.Float64)), students)
    # Only some of the logs number their answers. Those are put in order first, and then all go by time.
    rows, numbered = np.arange(frame.height, dtype=np.uint32), number.is_not_null().arg_true().to_numpy()
    if (order := _order_by(number.gather(numbered), students.gather(numbered))) is not None:
        rows[numbered] = numbered[order]
    order = _order_by(time.gather(rows), students)
    return rows if order is None else rows[order]


def _as_exported(frame: pl.DataFrame) -> pl.Series:
    """The times to order by. An exported history with undated records keeps its order of arrival."""
    is_undated = frame["time"] == NO_TIME
    if is_undated.all() or not is_undated.any():
        return frame["time"]
    exported = frame["student_id"].filter(is_undated & frame["event_id"].str.starts_with(KEY_PREFIX))
    return frame["time"].set(frame["student_id"].is_in(exported.unique().implode()), NO_TIME)


def _order_by(key: pl.Series, students: pl.Series) -> NDArray[np.uint32] | None:
    if key.is_sorted() and (key.is_empty() or key[0] != NO_TIME or key[-1] == NO_TIME):
        return None
    places, starts = _by_student(students)
    keys = key.to_numpy()[places]
    if (undated := (keys == NO_TIME) & ~starts).any():
        keys = pl.Series(keys).set(pl.Series(undated), None).forward_fill().to_numpy()
    if not ((keys[1:] < keys[:-1]) & ~starts[1:]).any():
        return None
    order = np.empty_like(places)
    for group in _whole_students(starts):
        rows = pl.DataFrame({"student": np.cumsum(starts[group]), "key": keys[group], "row": places[group]})
        order[places[group]] = rows.sort("student", "key", maintain_order=True)["row"].to_numpy()
    return order


def _by_student(students: pl.Series) -> tuple[NDArray[np.uint32], NDArray[np.bool_]]:
    """The rows grouped by student in file order, and which of them is a student's first."""
    pairs = np.empty((len(students), 2), "<u4")
    pairs[:, 0] = np.arange(len(students), dtype=np.uint32)
    pairs[:, 1] = students.to_physical().to_numpy()
    pairs.view("<u8").ravel().sort()  # several times faster than a stable argsort
    return pairs[:, 0].copy(), np.concatenate([[True], pairs[1:, 1] != pairs[:-1, 1]])


def _whole_students(starts: NDArray[np.bool_], rows: int = 100_000) -> list[slice]:
    """Stretches of about `rows` that split no student, so that sorting needs little memory."""
    firsts = np.flatnonzero(starts)
    cuts = [*firsts[np.unique(firsts // rows, return_index=True)[1]], len(starts)]
    return [slice(start, end) for start, end in pairwise(cuts)]


def with_dated_erasures(frame: pl.DataFrame) -> pl.DataFrame:
    """A file does not say when an undated erasure was sent, so it is dated by the student's rows around it.

    With no dated row it stays undated: a made-up date could pass for an erasure already carried out.
    """
    is_undated = IS_ERASURE & (pl.col("time") == NO_TIME)
    if not frame.select(is_undated.any()).item():
        return frame
    dated = pl.when(pl.col("time") != NO_TIME).then("time")
    # Each is later than the one before, or it would be a duplicate.
    after_those_above = dated.cum_max().forward_fill() + is_undated.cum_sum()
    before_those_below = dated.min() - is_undated.cum_sum(reverse=True)
    time = pl.coalesce(after_those_above, before_those_below).over("student_id")
    return frame.with_columns(time=pl.when(is_undated).then(time).fill_null(pl.col("time")))
