"""`masterystream recompute`."""

from secrets import token_hex
from time import time_ns
from typing import Annotated

import typer

from masterystream.cli.console import progress, say
from masterystream.cli.service_options import Servers
from masterystream.core.errors import MasteryError

_STUDENTS_AT_ONCE = 500  # a live answer waits behind no more than these


def recompute(
    servers: Servers,
    wait: Annotated[float, typer.Option(min=0, help="Seconds to wait for a worker to do each group.")] = 60,
) -> None:
    """Bring every student up to date with the configuration in force, and announce what it changed."""
    from masterystream.core.inputs.entry import Entry, Kind
    from masterystream.service.backends.connections import connected_store, run
    from masterystream.service.learning.sampling import has_history, stored_students
    from masterystream.service.learning.topic import ConfigTopic

    settings, event_id = servers.settings(), f"recompute-{token_hex(8)}"

    async def send() -> int:
        done = 0
        async with connected_store(settings) as store:
            await ConfigTopic(store.log, store.topics.config).await_followers()
            with progress("Recomputing", sum((await store.courses()).values())) as advance:
                async for student_ids in stored_students(store, _STUDENTS_AT_ONCE):
                    # Dated before the read, so that it cannot bring back a student who is erased meanwhile.
                    now, heads = time_ns() // 1000, await store.heads(student_ids)
                    entries = [
                        Entry(student_id, event_id, time=now, kind=Kind.RECOMPUTE)
                        for student_id, head in heads.items()
                        if has_history(head)
                    ]
                    if not await store.wait_for(await store.append(entries), wait):
                        raise MasteryError(
                            f"No worker has done a group within {wait:g} s; {done:,} students are done. "
                            "Start a worker, and run this again."
                        )
                    done += len(entries)
                    advance(len(entries))
        return done

    say(f"Recomputed {run(send()):,} students.")
