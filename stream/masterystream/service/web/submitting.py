"""Sending records, and waiting for their receipts."""

import asyncio
from collections.abc import Sequence
from time import monotonic

from masterystream.core.inputs.entry import Entry
from masterystream.events.outputs.receipts import Receipt
from masterystream.service.backends.log import home_of
from masterystream.service.mailbox import Mailbox
from masterystream.service.web.outbox import Outbox
from masterystream.service.web.problems import Refused

MAX_ANSWERS_PER_WAIT = 1_000


async def submit_and_wait(
    outbox: Outbox, mailbox: Mailbox, entries: Sequence[Entry], timeout: float
) -> list[Receipt] | None:
    """None if the entries are in the log, but what became of them was not known within `timeout` seconds."""
    if len(entries) > MAX_ANSWERS_PER_WAIT:
        raise Refused(413, f"One request can wait for {MAX_ANSWERS_PER_WAIT:,} answers. Send fewer.", "wait")
    deadline, last = monotonic() + timeout, {entry.student_id: entry for entry in entries}
    asked = ((home_of(each.student_id, outbox.homes), last[each.student_id] is each) for each in entries)
    with mailbox.expecting(asked) as expected:
        await outbox.append(entries, [[ticket.header()] for ticket in expected])
        try:
            async with asyncio.timeout(deadline - monotonic()):
                return [await receipt for receipt in expected.values()]
        except TimeoutError:
            return None
