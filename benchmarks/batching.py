"""A log's frame cut into the batches that `replay` would give the step."""

from masterystream.offline.batching import BATCH_ROWS, batch_of


def batches(frame):
    return map(batch_of, frame.iter_slices(BATCH_ROWS))
