"""The students held in memory: the state that the step changes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import cast

import numpy as np

from masterystream.core.jit import Array
from masterystream.core.state.arena import BLOCK, LEDGER, NOBODY, Arena, count_skills, repack
from masterystream.core.state.history.item_names import ItemNames
from masterystream.core.state.layout import HEAD, ROWS, Student

_BOOKKEEPING_BYTES = BLOCK.itemsize + 160  # a student's block, id and dictionary entry
_SMALLEST_BUFFER = 4096
_RESERVE_FACTOR = 3  # memory costs nothing until it is first written, and much then
_SLOT = np.dtype(np.int64)


class _Slots(dict[str, int]):
    """Student id to slot; looking up a new id gives it the next one."""

    def __missing__(self, student_id: str) -> int:
        slot = self[student_id] = len(self)
        return slot


class _View:
    """A Student for Python. Each section is made when it is asked for, since most callers need one or two."""

    def __init__(self, memory: Array, ends: list[int]) -> None:
        self._memory, self._bounds = memory, [HEAD.itemsize, *ends]
        self.head = np.frombuffer(memory, HEAD, 1)[0]

    def __getitem__(self, field: int) -> Array:
        return self._memory[self._bounds[field - 1] : self._bounds[field]].view(ROWS[field - 1])

    def __getattr__(self, name: str) -> Array:
        return self[Student._fields.index(name)]


class Students:
    def __init__(self) -> None:
        self.item_names = ItemNames()
        self.obsolete: dict[str, list[bytes]] = {}  # by student, the keys of their pages in an earlier format
        self._slots = _Slots()
        self._ids: list[str] = []
        ledger = np.zeros(1, LEDGER)
        ledger["first_changed"] = NOBODY
        self._reserve = np.empty(_SMALLEST_BUFFER, np.uint8)  # the buffer is the start of it
        self.arena = Arena(self._reserve, np.zeros(4, BLOCK), ledger)

    def __len__(self) -> int:
        return len(self._slots)

    def __contains__(self, student_id: str) -> bool:
        return student_id in self._slots

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots)

    @property
    def size(self) -> int:
        """Bytes in use. The buffer holds up to twice as much."""
        return int(self.arena.ledger["live"][0]) + len(self) * _BOOKKEEPING_BYTES

    def missing(self, student_ids: Iterable[str]) -> list[str]:
        """Those not held here, each once."""
        return [*dict.fromkeys(filterfalse(self._slots.__contains__, student_ids))]

    def slots(self, student_ids: Sequence[str]) -> Array:
        """Each student's slot. One who is not held here gets an empty slot."""
        slots = np.fromiter(map(self._slots.__getitem__, student_ids), _SLOT, len(student_ids))
        self._add_blocks()
        return slots

    def slot(self, student_id: str) -> int:
        slot = self._slots[student_id]
        self._add_blocks()
        return slot

    def held_slots(self, student_ids: Sequence[str]) -> Array:
        if missing := self.missing(student_ids):
            raise KeyError(missing[0])
        return self.slots(student_ids)

    def view(self, student_id: str) -> Student | None:
        """A student's rows, to read before the next step. None if the student is not held."""
        if student_id not in self._slots:
            return None
        block = self.arena.blocks[self._slots[student_id]]
        return cast(Student, _View(self.arena.buffer[block["offset"] :], block["ends"].tolist()))

    def count_skills(self, status: int) -> int:
        """How many pairs of student and skill have a status."""
        return count_skills(self.arena, len(self), status)

    def ids_by_slot(self) -> list[str]:
        newest_first = reversed(self._slots)
        self._ids += [next(newest_first) for _ in range(len(self._slots) - len(self._ids))][::-1]
        return self._ids

    def enlarge(self) -> None:
        """Reclaim abandoned blocks, and leave room for the one that did not fit."""
        ledger = self.arena.ledger[0]
        self._repack(int(ledger["live"] + ledger["wanted"]))

    def trim(self, max_bytes: int) -> None:
        """If over `max_bytes`, forget the longest unused. Take `pages.changes` first."""
        if self.size <= max_bytes:
            return
        if self.arena.ledger["first_changed"][0] != NOBODY:
            raise RuntimeError("Students with unsaved changes cannot be forgotten.")
        blocks = self.arena.blocks[: len(self)]
        by_last_use = np.argsort(-blocks["used"], kind="stable")
        sizes = np.cumsum(blocks["size"][by_last_use].astype(np.int64) + _BOOKKEEPING_BYTES)
        kept = by_last_use[sizes <= max_bytes * 3 // 4]  # slack, so that trimming is rare
        ids = self.ids_by_slot()
        self._ids = [ids[slot] for slot in kept.tolist()]
        self.obsolete = {each: self.obsolete[each] for each in self._ids if each in self.obsolete}
        self._slots = _Slots(zip(self._ids, range(len(kept)), strict=True))
        self.arena = self.arena._replace(blocks=blocks[kept])
        self._repack(int(self.arena.blocks["size"].sum()))

    def _add_blocks(self) -> None:
        blocks = self.arena.blocks
        if len(self._slots) > len(blocks):
            grown = np.zeros(len(self._slots) * 3 // 2, BLOCK)
            grown[: len(blocks)] = blocks
            self.arena = self.arena._replace(blocks=grown)

    def _repack(self, needed: int) -> None:
        size = max(needed * 7 // 4, _SMALLEST_BUFFER)
        if not len(self.arena.buffer) <= size <= len(self._reserve):  # to shrink, it must give memory back
            self._reserve = np.empty(_RESERVE_FACTOR * size, np.uint8)
        repack(self.arena, np.argsort(self.arena.blocks["offset"][: len(self)]), self._reserve)
        self.arena = self.arena._replace(buffer=self._reserve[:size])
