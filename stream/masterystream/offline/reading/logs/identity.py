"""Ids for rows that have none, and finding the rows that repeat an id.

A derived id is kept in students' state, so it must never change: it uses BLAKE2 and SplitMix64's
finaliser, and not polars' hash, which may differ between versions.
"""

from hashlib import blake2b

import numpy as np
import polars as pl
from numpy.typing import NDArray

from masterystream.core.inputs.entry import NO_TIME
from masterystream.offline.reading.entries import DEFAULTS, FURTHER, IS_ANSWER, IS_ERASURE, by_code

Hashes = NDArray[np.uint64]

_BLOCK = 65_536  # rows at a time, so that the intermediate arrays stay in the processor's cache
_ALPHABET = np.frombuffer(b"abcdefghijklmnopqrstuvwxyz234567", np.uint8)
_ID_LENGTH = 12  # 60 bits, and the longest text that polars keeps without a second buffer


def with_derived_ids(frame: pl.DataFrame) -> pl.DataFrame:
    """One file's rows, each with an id.

    A dated row's comes from its student, item, time and occurrence, so overlapping exports agree on it.
    An undated row's comes from a digest of the file's parsed rows and the row's number among them.
    """
    lacks_id = frame.select((pl.col("event_id") == "") & ~IS_ERASURE).to_series()
    if not lacks_id.any():
        return frame
    named = frame.with_columns(item_id=_subjects(frame))
    keys, undated = np.empty(frame.height, np.uint64), (frame["time"] == NO_TIME).to_numpy()
    hashes = {name: _text_hashes(named[name]) for name in ("student_id", "item_id", "skills")}
    digest, needs_digest = blake2b(digest_size=8), undated.any()
    for start in range(0, frame.height, _BLOCK):
        block = named.slice(start, _BLOCK)
        student, item, skills = (hashes[name][block[name].to_physical().to_numpy()] for name in hashes)
        time, score = (block[name].to_numpy().view(np.uint64) for name in ("time", "score"))
        key = keys[start : start + _BLOCK] = _mixed(_mixed(_mixed(student) ^ item) ^ time)
        if needs_digest:
            row = _mixed(_mixed(_mixed(key ^ skills) ^ score) ^ block["flags"].to_numpy())
            digest.update(row.astype("<u8").tobytes())
    if needs_digest:
        numbers = np.flatnonzero(undated).view(np.uint64)
        keys[undated] = np.add(numbers, np.uint64(int.from_bytes(digest.digest(), "little")), out=numbers)
    repeats = repeated(keys)
    occurrence = pl.DataFrame({"key": keys[repeats]}).select(
        pl.int_range(pl.len(), dtype=pl.UInt64).over("key")
    )
    keys[repeats] += occurrence.to_series().to_numpy()
    derived = pl.concat(
        [_spelled(_mixed(keys[start : start + _BLOCK])) for start in range(0, len(keys), _BLOCK)],
        rechunk=False,
    )
    return frame.with_columns(
        event_id=derived if lacks_id.all() else derived.zip_with(lacks_id, frame["event_id"])
    )


def _subjects(frame: pl.DataFrame) -> pl.Series:
    """Each answer's item. A record of another kind has none, so all that it says stands for one."""
    has_item = IS_ANSWER | IS_ERASURE
    if frame.select(has_item.all()).item():
        return frame["item_id"]
    own = (
        pl.col(name).cast(pl.String).replace(str(DEFAULTS[name]), None)
        for name in FURTHER
        if name in frame.columns
    )
    said = pl.concat_str("kind", "skills", "score", *own, separator="\0", ignore_nulls=True)
    return frame.select(pl.when(has_item).then("item_id").otherwise(said.cast(pl.Categorical))).to_series()


def conflicts(frame: pl.DataFrame, is_new: pl.Series) -> pl.DataFrame:
    """The rows that repeat their student's `event_id`, but not what it stood for."""
    if is_new.all():
        return frame.clear()
    content = [name for name in ("kind", "item_id", "score", "target", "choice") if name in frame.columns]
    values = (pl.col(name).fill_null(DEFAULTS[name]) if name in FURTHER else name for name in content)
    is_suspect = frame["event_id"].is_in(frame["event_id"].filter(~is_new).implode())
    suspects = frame.filter(is_suspect)
    differs = pl.struct("student_id", "event_id", *values, pl.when(~IS_ANSWER).then("skills").alias("skills"))
    return suspects.filter(differs.is_first_distinct() & ~is_new.filter(is_suspect))


def is_duplicate(frame: pl.DataFrame) -> pl.Series:
    """For each row, whether its student has had its `event_id` in an earlier row."""
    keys = np.empty(frame.height, np.uint64)
    for start in range(0, frame.height, _BLOCK):
        block = frame.slice(start, _BLOCK)
        student = block["student_id"].to_physical().to_numpy().astype(np.uint64)
        keys[start : start + _BLOCK] = _mixed(student) ^ block["event_id"].hash().to_numpy()
    found = repeated(keys)
    suspects = pl.concat(  # a block at a time, or polars would first copy the whole frame
        frame.slice(start, _BLOCK).filter(found[start : start + _BLOCK])
        for start in range(0, frame.height + 1, _BLOCK)
    )
    is_repeat = ~pl.struct("student_id", "event_id").is_first_distinct() & ~IS_ERASURE
    found[np.flatnonzero(found)] = suspects.select(is_repeat).to_series().to_numpy()
    return pl.Series(found)


def repeated(keys: Hashes) -> NDArray[np.bool_]:
    """Which keys occur more than once. Sorting takes far less memory than a hash table."""
    ordered = np.sort(keys)
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(twice):
        return np.zeros(len(keys), bool)
    return pl.Series(keys).is_in(pl.Series(twice).implode()).to_numpy(writable=True)


def _text_hashes(column: pl.Series) -> Hashes:
    """The hash of each text in a categorical column, indexed by its code."""
    distinct = column.unique()
    digests = b"".join(
        blake2b(text.encode(), digest_size=8).digest() for text in distinct.cast(pl.String).to_list()
    )
    return by_code(distinct, np.frombuffer(digests, "<u8"))


def _mixed(keys: Hashes) -> Hashes:
    keys = (keys ^ (keys >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ (keys >> 27)) * np.uint64(0x94D049BB133111EB)
    keys ^= keys >> 31
    return keys


def _spelled(keys: Hashes) -> pl.Series:
    letters = np.empty((len(keys), _ID_LENGTH), np.uint8)
    for position in range(_ID_LENGTH):
        letters[:, position] = _ALPHABET.take((keys >> 5 * position).astype(np.uint8) & 31)
    return pl.Series(letters).cast(pl.List(pl.UInt8)).cast(pl.Binary).cast(pl.String)
