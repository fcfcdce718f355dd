"""The frame that every reader gives: an entry's eight fields as columns."""

import polars as pl

from masterystream.core.entry import ERASE, RETRY

SCHEMA = pl.Schema(
    {
        "student_id": pl.Categorical(),
        "event_id": pl.String(),
        "item_id": pl.Categorical(),
        "course_id": pl.Categorical(),
        "skills": pl.Categorical(),
        "score": pl.Float64(),
        "time": pl.Int64(),
        "flags": pl.UInt8(),
    }
)
ORDER = "order"
"""A ninth column while reading, in formats that number their answers."""

IS_ERASURE = (pl.col("flags") & ERASE) != 0
IS_RETRY = (pl.col("flags") & RETRY) != 0
