"""What a log's corrections and voids do to its answers. The step applies them; here they are only counted."""

import polars as pl

from masterystream.core.inputs.entry import EXPECTS_ANSWER, NO_TIME, Kind
from masterystream.offline.reading.entries import IS_ANSWER

_ANSWER = pl.concat_str("student_id", "event_id", separator="\0")
_TARGET = pl.concat_str("student_id", "target", separator="\0")


def with_voids_assigned(frame: pl.DataFrame) -> pl.DataFrame:
    """An xAPI void names its actor, who may be a teacher. In a log, its answer says whose it is."""
    is_open = (pl.col("flags") & EXPECTS_ANSWER) != 0
    if "target" not in frame.columns or not frame.select(is_open.any()).item():
        return frame
    targets = frame.filter(is_open)["target"].implode()
    answers = frame.filter(IS_ANSWER & pl.col("event_id").is_in(targets))
    owners = answers.unique("event_id", keep="none")
    owner = pl.col("target").replace_strict(owners["event_id"], owners["student_id"], default=None)
    is_moved = is_open & ~_TARGET.is_in(answers.select(_ANSWER).to_series().implode())
    student = pl.coalesce(pl.when(is_moved).then(owner.cast(pl.Categorical)), "student_id")
    return frame.with_columns(student_id=student)


def final_scores(frame: pl.DataFrame, is_new: pl.Series) -> pl.Series:
    """Each row's score after its latest correction, or null if it is voided."""
    if "target" not in frame.columns:
        return frame["score"]
    records = frame.filter(is_new & ~IS_ANSWER)
    corrections = records.filter(pl.col("kind") == Kind.CORRECTION.value)
    latest = corrections.sort(pl.col("time").replace(NO_TIME, None), nulls_last=True, maintain_order=True)
    latest = latest.select("score", answer=_TARGET).unique("answer", keep="last")
    voided = records.filter(pl.col("kind") == Kind.VOID.value).select(_TARGET).to_series()
    corrected = _ANSWER.replace_strict(
        latest["answer"], latest["score"], default=pl.col("score"), return_dtype=pl.Float64
    )
    return frame.select(pl.when(~_ANSWER.is_in(voided.implode())).then(corrected)).to_series()
