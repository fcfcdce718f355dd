"""A log's frame as batches for the step, with no Python object for most of its values."""

import numpy as np
import polars as pl

from masterystream.core.batch import NUMBERS, TEXT_FIELDS, Batch
from masterystream.core.entry import FIELD_END

BATCH_ROWS = 32_768


def batch_of(frame: pl.DataFrame) -> Batch:
    if frame.is_empty():
        return Batch.of([])
    entries = pl.concat_str(TEXT_FIELDS, separator=FIELD_END)
    text = frame.select((entries.str.join(FIELD_END) + FIELD_END).cast(pl.Binary)).item()
    numbers = np.empty(frame.height, NUMBERS)
    for name in NUMBERS.names or ():
        numbers[name] = frame[name].to_numpy()
    return Batch(frame["student_id"].to_list(), text, numbers.tobytes())
