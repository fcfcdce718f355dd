"""Going through the stored students. Their order is by hash, so the first are a fair sample."""

from collections.abc import AsyncGenerator

import numpy as np

from masterystream.core.state.keys import HEAD_TAG, student_of
from masterystream.core.state.layout import LASTING_HEAD, STATE_VERSION
from masterystream.core.state.migrations import format_1
from masterystream.service.store import Store


async def stored_students(store: Store, most: int) -> AsyncGenerator[list[str], None]:
    """Every id, in groups of up to `most` with one home. An erased student's marker is among them."""
    for home in range(store.homes):
        await store.checkpoint(home)  # a copy that is being rebuilt would seem to have fewer
        async for keys in store.table.keys(home):
            student_ids = sorted(student_of(key) for key in keys if key[0] == HEAD_TAG)
            for first in range(0, len(student_ids), most):
                yield student_ids[first : first + most]
        await store.checkpoint(home)


def has_history(head: bytes) -> bool:
    """Whether a stored head is of more than an erasure's marker."""
    if head[0] == STATE_VERSION:
        return bool(np.frombuffer(head, LASTING_HEAD, count=1)["records"][0])
    return bool(np.frombuffer(head, format_1.HEAD, count=1)["counts"].any())
