"""A log's frame as batches for the step, with no Python object for most of its values."""

import numpy as np
import polars as pl

from masterystream.core.batch import NUMBERS, TEXT_FIELDS, Batch
from masterystream.core.inputs.entry import FIELD_END
from masterystream.core.jit import Array

BATCH_ROWS = 32_768


def batch_of(frame: pl.DataFrame, slots: Array | None = None) -> Batch:
    """`slots`, indexed by the student ids' categorical codes, spares a look-up for each row."""
    if frame.is_empty():
        return Batch.of([])
    entries = pl.concat_str(TEXT_FIELDS, separator=FIELD_END)
    text = frame.select((entries.str.join(FIELD_END) + FIELD_END).cast(pl.Binary)).item()
    numbers = np.empty(frame.height, NUMBERS)
    for name in NUMBERS.names or ():
        numbers[name] = frame[name].to_numpy()
    ids = frame["student_id"]
    whose = ids.to_list() if slots is None else slots[ids.to_physical().to_numpy()]
    return Batch(whose, text, numbers.tobytes())
