"""Taking receipts from the worker that applies a record to the request that waits for it.

A waiting request puts a ticket in its record's headers. The partition's owner makes the receipt in the same
step as the events, and delivers it after the commit: at once if the request is in the same process, and
otherwise through the table. A receipt that a crash loses costs only a wait, since sending again is safe.
"""

import asyncio
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from secrets import token_hex
from typing import NamedTuple

import msgspec

from masterystream.events.outputs.receipts import Receipt
from masterystream.service.backends.log import Record
from masterystream.service.backends.table import Table
from masterystream.service.errors import Unavailable

_TICKET_SECONDS = 600  # far past the longest wait, since clocks differ
_HEADER = "masterystream-receipt"
_TICKET = re.compile(rb"([0-9a-f]{16}):([0-9]{1,18}):([01])")
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.003, 0.25  # seconds


class Ticket(NamedTuple):
    mailbox: str
    number: int
    with_belief: bool

    def header(self) -> tuple[str, bytes]:
        return _HEADER, f"{self.mailbox}:{self.number}:{self.with_belief:d}".encode()


def tickets_of(records: Sequence[Record]) -> dict[int, Ticket]:
    """By place, the ticket of each record whose sender may still be waiting."""
    tickets, too_old = {}, (time.time() - _TICKET_SECONDS) * 1000
    for place, record in enumerate(records):
        for name, value in record.headers:
            if (
                name == _HEADER
                and (record.timestamp or 0) > too_old
                and (parts := _TICKET.fullmatch(value or b""))
            ):
                tickets[place] = Ticket(parts[1].decode(), int(parts[2]), parts[3] == b"1")
    return tickets


class _Waiting(NamedTuple):
    receipt: asyncio.Future[Receipt]
    home: int
    since: float


class Mailbox:
    def __init__(self, table: Table) -> None:
        self._table, self._name, self._numbers = table, token_hex(8), count()
        self._waiting: dict[int, _Waiting] = {}
        self._own_homes: set[int] = set()  # whose last receipt came from this process
        self._collector: asyncio.Task[None] | None = None
        self._is_awaiting_others = asyncio.Event()

    @contextmanager
    def expecting(self, asked: Iterable[tuple[int, bool]]) -> Iterator[dict[Ticket, asyncio.Future[Receipt]]]:
        """A ticket for each pair of a record's home and whether its receipt is to hold the belief."""
        loop, expected = asyncio.get_running_loop(), {}
        for home, with_belief in asked:
            ticket = Ticket(self._name, next(self._numbers), with_belief)
            expected[ticket] = loop.create_future()
            self._waiting[ticket.number] = _Waiting(expected[ticket], home, time.monotonic())
            if home not in self._own_homes:
                self._is_awaiting_others.set()
        if self._collector is None or self._collector.done():
            self._collector = asyncio.create_task(self._collect())
        try:
            yield expected
        finally:
            for ticket in expected:
                self._waiting.pop(ticket.number, None)

    async def deliver(self, receipts: Iterable[tuple[Ticket, Receipt]]) -> None:
        others: defaultdict[str, list[tuple[int, Receipt]]] = defaultdict(list)
        for ticket, receipt in receipts:
            if ticket.mailbox == self._name:
                self._hand_over(ticket.number, receipt, is_own=True)
            else:
                others[ticket.mailbox].append((ticket.number, receipt))
        for mailbox, some in others.items():
            with suppress(Unavailable):  # the records are committed, whatever becomes of their receipts
                await self._table.post(mailbox, msgspec.json.encode(some))

    def _hand_over(self, number: int, receipt: Receipt, *, is_own: bool) -> None:
        if (waiting := self._waiting.pop(number, None)) and not waiting.receipt.done():
            waiting.receipt.set_result(receipt)
            (self._own_homes.add if is_own else self._own_homes.discard)(waiting.home)

    async def _collect(self) -> None:
        """Ask the table often while another worker owes a receipt, else seldom, in case a partition moved."""
        while self._waiting:
            if owed := [each.since for each in self._waiting.values() if each.home not in self._own_homes]:
                await asyncio.sleep(min(_SHORTEST_PAUSE + (time.monotonic() - max(owed)) / 8, _LONGEST_PAUSE))
            else:
                self._is_awaiting_others.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._is_awaiting_others.wait(), _LONGEST_PAUSE)
            with suppress(Unavailable):
                for message in await self._table.collect(self._name) if self._waiting else ():
                    for number, receipt in msgspec.json.decode(message):
                        self._hand_over(number, receipt, is_own=False)

    def close(self) -> None:
        if self._collector:
            self._collector.cancel()
