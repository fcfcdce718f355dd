"""`masterystream dump`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict

import typer

from masterystream.cli.console import progress, say
from masterystream.cli.service_options import Broker
from masterystream.core.errors import MasteryError

if TYPE_CHECKING:
    from masterystream.service.backends.log import Record
    from masterystream.service.learning.dumping import Revisions
    from masterystream.service.ops.erased import Erased

_NAMES = "answers, beliefs, mastery, recommendations or dead-letters"


def dump(
    topic: Annotated[str, typer.Argument(metavar="TOPIC", help=f"One of {_NAMES}.")],
    broker: Broker,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="A .jsonl, .csv or .parquet file; - is standard output.")
    ] = Path("-"),
) -> None:
    """Save a topic's committed events, less erased students'. Dumped answers replay to the live events."""
    from masterystream.offline.writing import writing
    from masterystream.service.backends.connections import kafka_log, run
    from masterystream.service.learning.dumping import Revisions
    from masterystream.service.ops.dump import extent, merged
    from masterystream.service.ops.erased import Erased

    settings = broker.settings()
    tables = _columns_by_role()
    role = next((role for role in tables if topic in (role, settings.topic(role))), None)
    if role is None:
        raise MasteryError(f"{topic!r} is not a topic to dump. Give {_NAMES}.")
    name, counts = settings.topic(role), Counter[str]()

    async def save() -> None:
        with writing(output, tables[role]) as writer:
            async with kafka_log(settings) as log:
                bounds = await extent(log, name)
                erased = await Erased.read(log, settings.topics.state)  # afterwards, so that it misses none
                revisions = await Revisions.read(log, settings.topics) if role == "answers" else None
                with progress("Dumping", sum(end - start for start, end in bounds.values())) as advance:
                    async for records in merged(log, bounds):
                        if revisions:
                            await revisions.describe(rows := [*_answers(records, erased, revisions, counts)])
                        writer.write_rows(rows if revisions else _events(records, erased, counts))
                        counts["records"] += len(records)
                        advance(len(records))

    run(save())
    read = counts.pop("records", 0)
    left_out = "".join(f" Left out as {why}: {count:,}." for why, count in counts.items())
    say(f"Read {read:,} records of {name}.{left_out}")


def _columns_by_role() -> dict[str, Any]:
    from masterystream.events.inputs.dumps import DUMP_COLUMNS
    from masterystream.events.outputs import schemas
    from masterystream.events.outputs.table import BY_TOPIC
    from masterystream.offline.writing import columns_of

    return {
        "answers": columns_of(TypedDict("DumpRow", DUMP_COLUMNS)),  # type: ignore[operator]
        **{topic: columns_of(*(output.shape for output in outputs)) for topic, outputs in BY_TOPIC.items()},
        "dead-letters": columns_of(schemas.DeadLetter),
    }


def _answers(
    records: list["Record"], erased: "Erased", revisions: "Revisions", counts: Counter[str]
) -> Iterator[dict[str, Any]]:
    from masterystream.events.inputs.dumps import REVISION, dump_row
    from masterystream.events.inputs.records import Fault, Rejected
    from masterystream.service.processing.decoding import entries_in, published_at

    for record in records:
        faults: list[Fault] = []
        try:
            for entry in entries_in(record, faults):
                revision = revisions.of(record, entry.student_id)
                if kept := erased.what_stays(entry):
                    yield dump_row(kept, record.partition, record.offset, published_at(record)) | {
                        REVISION: revision
                    }
                else:
                    counts["erased"] += 1
        except Rejected:
            counts["invalid"] += 1
        if faults:
            counts["invalid"] += 1


def _events(records: list["Record"], erased: "Erased", counts: Counter[str]) -> Iterator[dict[str, Any]]:
    import orjson

    for record in records:
        try:
            event = orjson.loads(record.value or b"")
        except ValueError:
            event = None
        if not isinstance(event, dict):
            counts["invalid"] += 1
        elif erased.covers_event(event) or erased.covers_letter(event):
            counts["erased"] += 1
        else:
            yield event
