"""The frame that every reader gives: an entry's fields as columns."""

from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import astuple
from numpy.typing import NDArray

from masterystream.core.inputs.entry import RETRY, Entry, Kind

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
        "kind": pl.UInt8(),
    }
)
ORDER = "order"
"""A further column while reading, in formats that number their answers."""

KEPT = "kept:"
"""Before the name of each column that `ReadOptions.keep` asks for, while reading."""

SOURCE_SCHEMA = pl.Schema({"source": pl.Categorical(), "source_row": pl.Int64()})

IS_ANSWER = pl.col("kind") == Kind.ANSWER.value
IS_ERASURE = pl.col("kind") == Kind.ERASURE.value
IS_RETRY = (pl.col("flags") & RETRY) != 0


def entries_of(frame: pl.DataFrame) -> Iterator[Entry]:
    return starmap(Entry, frame.iter_rows())


def frame_of(entries: Sequence[Entry]) -> pl.DataFrame:
    columns = zip(*map(astuple, entries), strict=True) if entries else [()] * len(SCHEMA)
    return pl.DataFrame(
        [
            pl.Series(name, values, dtype)
            for (name, dtype), values in zip(SCHEMA.items(), columns, strict=True)
        ]
    )


def by_code(distinct: pl.Series, values: NDArray[Any]) -> NDArray[Any]:
    """A value for each of a categorical column's distinct texts, indexed by the text's code."""
    codes = distinct.to_physical().to_numpy()
    table = np.zeros(codes.max() + 1, values.dtype)
    table[codes] = values
    return table
