"""Ids as compiled code sees them: zero-ended UTF-8 in a buffer, 64-bit keys, and an index of keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from masterystream.core.inputs.entry import FIELD_END
from masterystream.core.inputs.ids import KEY_PREFIX
from masterystream.core.jit import Array, entry_point, kernel, wide
from masterystream.core.jit.memory import copy_bytes as copy_bytes
from masterystream.core.jit.memory import zero_bytes as zero_bytes

INDEX_SLOT = np.dtype([("key", "u8"), ("row", "i8")])
ABSENT = -1

_SEED = np.uint64(0x243F6A8885A308D3)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)

_KEY_PREFIX, _KEY_DIGITS = np.frombuffer(KEY_PREFIX.encode(), np.uint8), 16
_DIGIT_VALUES = np.array(["0123456789abcdef".find(chr(byte)) for byte in range(256)])


@kernel
def mix(key: Any, value: Any) -> Any:
    """Fold a value into a key. Stored state and output ids depend on this: it never changes."""
    key = (np.uint64(key) ^ np.uint64(value)) * _MULTIPLIER
    return key ^ (key >> _HALF)


@kernel
def key_of(text: Array, start: int, end: int) -> Any:
    key = _SEED
    for at in range(start, end):
        key = mix(key, text[at])
    return mix(key, end - start)


@kernel
def is_spelled_key(text: Array, start: int, end: int) -> bool:
    if end - start != len(_KEY_PREFIX) + _KEY_DIGITS:
        return False
    spelled = True
    for at in range(len(_KEY_PREFIX)):
        spelled &= text[start + at] == _KEY_PREFIX[at]
    for at in range(end - _KEY_DIGITS, end):
        spelled &= _DIGIT_VALUES[text[at]] >= 0
    return spelled


@kernel
def id_key(text: Array, start: int, end: int) -> Any:
    """The key of a record's or an item's id, which may be a key spelled out: see `spelled`."""
    if not is_spelled_key(text, start, end):
        return key_of(text, start, end)
    key = np.uint64(0)
    for at in range(end - _KEY_DIGITS, end):
        key = key << np.uint64(4) | np.uint64(_DIGIT_VALUES[text[at]])
    return key


def spelled(key: int) -> str:
    """An id that has this key. A history keeps only keys, and its export must count as the same records."""
    return f"{KEY_PREFIX}{key:016x}"


@kernel
def end_of(text: Array, start: int) -> int:
    while text[start] != 0:
        start += 1
    return start


@kernel
def copy_name(source: Array, target: Array, at: int) -> int:
    """Copy the name that `source` starts with, and its closing zero. Gives the position after it."""
    size = end_of(source, wide(0)) + 1
    copy_bytes(source[:size], target[at:])
    return at + size


@kernel
def _slot_for(index: Array, key: Any) -> int:
    mask = len(index) - 1
    slot = wide(key >> _HALF) & mask
    while index[slot].row != ABSENT and index[slot].key != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def look_up(index: Array, family: int, key: Any) -> int:
    """The row filed under `key` in one family of names, or ABSENT."""
    return index[_slot_for(index, mix(key, family))].row


@entry_point
def _file_rows(index: Array, families: Array, keys: Array, rows: Array) -> None:
    for at in range(len(keys)):
        key = mix(keys[at], families[at])
        slot = index[_slot_for(index, key)]
        slot.key = key
        slot.row = rows[at]


def index_of(families: Array, keys: Array, rows: Array) -> Array:
    """An open-addressed table for `look_up`, at most half full."""
    index = np.zeros(2 << len(keys).bit_length(), INDEX_SLOT)
    index["row"] = ABSENT
    _file_rows(index, families, keys, rows)
    return index


@entry_point
def _key_names(text: Array, keys: Array, starts: Array) -> None:
    start = 0
    for row in range(len(keys)):
        end = end_of(text, start)
        keys[row] = key_of(text, start, end)
        starts[row] = start
        start = end + 1


def pack_names(names: Sequence[str]) -> tuple[Array, Array, Array]:
    """Names as one buffer, with the key and the start of each."""
    text = np.frombuffer(bytearray(FIELD_END.join([*names, ""]).encode()), np.uint8)
    keys, starts = np.empty(len(names), np.uint64), np.empty(len(names), np.int64)
    _key_names(text, keys, starts)
    return text, keys, starts


@entry_point
def _id_key(text: Array) -> Any:
    return id_key(text, wide(0), len(text))


def key_for(event_id: str) -> np.uint64:
    return np.uint64(_id_key(np.frombuffer(event_id.encode(), np.uint8)))


def name_at(text: bytes, start: int) -> str:
    return text[start : text.index(0, start)].decode()


@entry_point
def _life_key(student_key: np.uint64, generation: int) -> Any:
    return mix(student_key, generation)


def id_stem(student_id: str, generation: int, event_id: str) -> str:
    """What the ids of an answer's events begin with, as the step gives it in a result's `id`."""
    return (
        np.array([_life_key(pack_names([student_id])[1][0], generation), key_for(event_id)], "<u8")
        .tobytes()
        .hex()
    )
