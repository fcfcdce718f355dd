"""The ids of the items that students have answered, kept once for them all. A history holds only keys."""

from typing import Any, NamedTuple

import numpy as np

from masterystream.core.inputs.entry import FIELD_END
from masterystream.core.jit import Array, kernel, wide
from masterystream.core.limits import MAX_ID_LENGTH
from masterystream.core.text import copy_bytes, is_spelled_key, pack_names

_USE = np.dtype([("keys", "i8"), ("bytes", "i8")])
_HALF = np.uint64(32)
_LONGEST = 4 * MAX_ID_LENGTH + 1
_MOST_SLOTS = 1 << 18  # past this the set starts again, and some names are stored twice


class ItemSet(NamedTuple):
    slots: Array  # an open-addressed set of the keys that have been noted
    text: Array  # the ids not yet taken by Python, each ended by a zero
    use: Array  # one row


@kernel
def note_item(items: ItemSet, key: Any, name: Array) -> bool:
    """False if there is no room for it."""
    use, mask = items.use[0], len(items.slots) - 1
    slot = wide(key >> _HALF) & mask
    while items.slots[slot] != key and items.slots[slot] != 0:
        slot = (slot + 1) & mask
    if items.slots[slot] == key or is_spelled_key(name, wide(0), len(name)):
        return True
    if 2 * use.keys > mask or use.bytes + len(name) >= len(items.text):
        return False
    items.slots[slot] = key
    copy_bytes(name, items.text[use.bytes :])
    items.text[use.bytes + len(name)] = 0
    use.keys, use.bytes = use.keys + 1, use.bytes + len(name) + 1
    return True


class ItemNames:
    def __init__(self) -> None:
        self.set = ItemSet(np.zeros(16, np.uint64), np.empty(64, np.uint8), np.zeros(1, _USE))
        self.loaded: dict[int, str] = {}

    def enlarge(self) -> None:
        slots, text, use = self.set
        if 2 * use["keys"][0] >= len(slots):
            slots, use["keys"] = np.zeros(min(16 * len(slots), _MOST_SLOTS), np.uint64), 0
        if use["bytes"][0] + _LONGEST > len(text):
            text = np.concatenate([text, np.empty(len(text) + _LONGEST, np.uint8)])
        self.set = ItemSet(slots, text, use)

    def unstored(self) -> dict[int, str]:
        """By key, those noted since `mark_stored`."""
        if not (size := self.set.use["bytes"][0]):
            return {}
        names = self.set.text[: size - 1].tobytes().decode().split(FIELD_END)
        return dict(zip(pack_names(names)[1].tolist(), names, strict=True))

    def mark_stored(self) -> None:
        self.set.use["bytes"] = 0

    def all(self) -> dict[int, str]:
        return self.loaded | self.unstored()
