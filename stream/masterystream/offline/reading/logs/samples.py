"""DataShop exports a step once for each of the chosen samples that holds it."""

import polars as pl

from masterystream.offline.reading.report import Report

SAMPLE = "sample"
_SAME_STEP = ("student_id", "item_id", "time", "score", "flags")


def without_other_samples(frame: pl.DataFrame, report: Report) -> pl.DataFrame:
    """Equal rows within one sample are different answers; across samples, the nth of each is the same."""
    if frame[SAMPLE].n_unique() > 1:
        occurrence = pl.int_range(pl.len()).over(SAMPLE, *_SAME_STEP).alias("occurrence")
        once = frame.with_columns(occurrence).filter(pl.struct(*_SAME_STEP, "occurrence").is_first_distinct())
        report.duplicates += frame.height - once.height
        frame = once.drop("occurrence")
    return frame.drop(SAMPLE)
