"""The frame that every reader gives: an entry's fields as columns."""

from collections.abc import Iterator, Sequence
from itertools import islice, starmap
from operator import attrgetter
from typing import Any

import numpy as np
import polars as pl
from msgspec.structs import asdict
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
DEFAULTS = asdict(Entry(""))
FURTHER = pl.Schema({name: type(value) for name, value in DEFAULTS.items() if name not in SCHEMA})
"""The fields that few entries use. A log's frame has those that some entry does."""

PUBLISHED = "published"
"""A further column of a dump: when each record reached the topic."""

ORDER = "order"
"""A further column while reading, in formats that number their answers."""

KEPT = "kept:"
"""Before the name of each column that `ReadOptions.keep` asks for, while reading."""

SOURCE_SCHEMA = pl.Schema({"source": pl.Categorical(), "source_row": pl.Int64()})

IS_ANSWER = pl.col("kind") == Kind.ANSWER.value
IS_ERASURE = pl.col("kind") == Kind.ERASURE.value
IS_RETRY = (pl.col("flags") & RETRY) != 0


def entries_of(frame: pl.DataFrame) -> Iterator[Entry]:
    """A frame may lack the fields of FURTHER, hold nulls in them, or have other columns."""
    used = max(place for place, name in enumerate(DEFAULTS, 1) if name in frame.columns)
    fields = (
        (pl.col(name).fill_null(default) if name in frame.columns else pl.lit(default)).alias(name)
        for name, default in islice(DEFAULTS.items(), len(SCHEMA), used)
    )
    return starmap(Entry, frame.select(*SCHEMA, *fields).iter_rows())


def frame_of(entries: Sequence[Entry]) -> pl.DataFrame:
    """With those fields of FURTHER that any of them uses."""
    types = {**SCHEMA, **FURTHER}
    columns = {name: list(map(attrgetter(name), entries)) for name in types}
    return pl.DataFrame(
        [
            pl.Series(name, values, types[name])
            for name, values in columns.items()
            if name in SCHEMA or any(values)
        ]
    )


def by_code(distinct: pl.Series, values: NDArray[Any]) -> NDArray[Any]:
    """A value for each of a categorical column's distinct texts, indexed by the text's code."""
    codes = distinct.to_physical().to_numpy()
    table = np.zeros(codes.max() + 1, values.dtype)
    table[codes] = values
    return table
