"""The part of a chunk that needs no server: the step, and the messages that come of it."""

from collections.abc import Iterable
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.state.students import Students
from masterystream.events.inputs.outcomes import rejections
from masterystream.events.outputs.builders import Source, encode
from masterystream.events.outputs.receipts import Receipt, receipts
from masterystream.events.outputs.table import BY_TOPIC, events_of, needed_for
from masterystream.service.backends.log import Message
from masterystream.service.mailbox import Ticket
from masterystream.service.ops.metrics import ChunkCounts
from masterystream.service.processing.decoding import Decoder
from masterystream.service.settings import Output

_student_of = attrgetter("student_id")


class Work(NamedTuple):
    outputs: dict[Output, Iterable[Message]]  # only those that have any
    forwards: dict[int, list[Message]]
    counts: ChunkCounts
    receipts: list[tuple[Ticket, Receipt]]


def compute(engine: Engine, students: Students, decoder: Decoder, wanted: Iterable[Output]) -> Work:
    """Apply the decoder's entries to `students`, who must already hold all of them that are stored."""
    wanted, tickets = set(wanted), decoder.tickets()
    batch = Batch.of(decoder.entries, decoder.published())
    results = engine.step(students, batch, needed_for([*wanted, "mastery"] if tickets else wanted))
    for number, rejection in rejections(results):
        decoder.reject_entry(number, *rejection)

    source = Source(batch, results, engine)
    outputs: dict[Output, Iterable[Message]] = {}
    for topic in wanted:
        if events := events_of(source, BY_TOPIC.get(topic, ())):
            outputs[topic] = _keyed(map(_student_of, events), events)
    if "dead-letters" in wanted and decoder.letters:
        outputs["dead-letters"] = [(None, encode(each.for_release(students)), ()) for each in decoder.letters]
    causes = [letter.body["cause"] for letter in decoder.letters]
    forwarded = sum(map(len, decoder.forwards.values()))
    asked = {place: ticket.with_belief for place, ticket in tickets.items()}
    made = (
        zip(tickets.values(), receipts(engine, students, decoder.entries, source, asked), strict=True)
        if asked
        else ()
    )
    return Work(outputs, decoder.forwards, ChunkCounts(results.answers, causes, forwarded), [*made])


def _keyed(student_ids: Iterable[str], events: Iterable[Any]) -> Iterable[Message]:
    """Encoded now, and not as the producer takes them, so that a failure is traced to its record."""
    return zip([*map(str.encode, student_ids)], [*map(encode, events)], repeat(()))
