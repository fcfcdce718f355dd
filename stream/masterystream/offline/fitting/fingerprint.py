"""A small sample of hashes of the answers that a model was fitted on, by which they are known again.

The sample is the lowest hashes. So any other log's answers that hash as low are a fair sample of that log,
and the share of them that are in the model's sample is the share of that log that it was fitted on.
"""

from collections.abc import Mapping
from typing import Any
from zlib import crc32

import numpy as np
import polars as pl

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import Array

SAMPLE = 500


def _hashes(answers: pl.DataFrame) -> Array:
    """Model files keep these, so the way that they are made must never change. They fit a JSON number."""

    def of_names(column: pl.Series) -> Array:
        names = column.unique()
        codes = [crc32(name.encode()) for name in names]
        return column.replace_strict(names, codes, return_dtype=pl.Int64).to_numpy()

    student, time = answers["student_id"].rle_id().to_numpy(), answers["time"].to_numpy()
    place = np.arange(len(student)) - np.searchsorted(student, student)
    hashes = np.zeros(len(student), np.uint64)
    for part in (
        of_names(answers["student_id"]),
        of_names(answers["item_id"]),
        np.rint(answers["score"].to_numpy() * 1000),
        np.where(time == NO_TIME, place, time),
    ):
        hashes = (hashes ^ part.astype(np.int64).view(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(29)
    return (hashes >> np.uint64(24)).astype(np.int64)


def fingerprint(answers: pl.DataFrame) -> dict[str, Any]:
    """Of counted answers, each student's together."""
    lowest = np.partition(_hashes(answers), min(SAMPLE, answers.height) - 1)[:SAMPLE]
    return {"answers": answers.height, "sample": np.sort(lowest).tolist()}


def share_fitted_on(fitted_on: Mapping[str, Any], answers: pl.DataFrame, scored: Array) -> float | None:
    """About what share of the `scored` answers the model learned from. None if that cannot be told."""
    if not (sample := fitted_on.get("sample")):
        return None
    hashes = _hashes(answers)[scored]
    sampled = hashes[hashes <= max(sample)] if len(sample) == SAMPLE else hashes
    return float(np.isin(sampled, sample).mean()) if len(sampled) else None
