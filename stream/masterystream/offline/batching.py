"""A log's frame as batches for the step, with no Python object for most of its values."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from masterystream.core.batch import NUMBERS, TEXT_FIELDS, Batch
from masterystream.core.engine import Engine
from masterystream.core.entry import FIELD_END
from masterystream.core.jit import Array
from masterystream.core.results import Want

BATCH_ROWS = 32_768


def batch_of(frame: pl.DataFrame) -> Batch:
    if frame.is_empty():
        return Batch.of([])
    entries = pl.concat_str(TEXT_FIELDS, separator=FIELD_END)
    text = frame.select((entries.str.join(FIELD_END) + FIELD_END).cast(pl.Binary)).item()
    numbers = np.empty(frame.height, NUMBERS)
    for name in ("score", "time", "flags"):
        numbers[name] = frame[name].to_numpy()
    return Batch(frame["student_id"].to_list(), text, numbers.tobytes())


def batches(frame: pl.DataFrame) -> Iterator[Batch]:
    return map(batch_of, frame.iter_slices(BATCH_ROWS))


def predictions(engine: Engine, frame: pl.DataFrame) -> Array:
    """Each row's `p_correct` for students who start from nothing; NaN where the row is not counted."""
    students = engine.new_students()
    parts = [
        engine.step(students, batch, Want.PREDICTIONS).answers["p_correct"].copy() for batch in batches(frame)
    ]
    return np.concatenate([np.empty(0), *parts])
