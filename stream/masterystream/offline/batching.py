"""A log's frame as batches for the step, with no Python object for most of its values."""

from time import time_ns

import numpy as np
import polars as pl

from masterystream.core.batch import NUMBERS, TEXT_FIELDS, Batch
from masterystream.core.inputs.entry import FIELD_END
from masterystream.core.jit import Array

BATCH_ROWS = 32_768
_ALWAYS = TEXT_FIELDS.index("target")  # a frame may lack the fields from here on, or hold nulls in them
ANSWER_TEXT = TEXT_FIELDS[:_ALWAYS]


def batch_of(frame: pl.DataFrame, slots: Array | None = None) -> Batch:
    """`slots`, indexed by the student ids' categorical codes, spares a look-up for each row."""
    if frame.is_empty():
        return Batch.of([])
    used = max(place for place, name in enumerate(TEXT_FIELDS, 1) if name in frame.columns)
    fields = (
        pl.col(name).cast(pl.String).fill_null("") if name in frame.columns else pl.lit("")
        for name in TEXT_FIELDS[_ALWAYS:used]
    )
    ending = FIELD_END * (1 + len(TEXT_FIELDS) - used)
    entries = pl.concat_str(*TEXT_FIELDS[:_ALWAYS], *fields, separator=FIELD_END)
    text = frame.select((entries.str.join(ending) + ending).cast(pl.Binary)).item()
    numbers = np.zeros(frame.height, NUMBERS)
    absent = {"published": time_ns() // 1000}  # only a dump says when its records were sent
    for name in NUMBERS.names or ():
        default = absent.get(name, 0)
        numbers[name] = frame[name].fill_null(default).to_numpy() if name in frame.columns else default
    ids = frame["student_id"]
    whose = ids.to_list() if slots is None else slots[ids.to_physical().to_numpy()]
    return Batch(whose, text, numbers.tobytes())
