"""The part of a batch that needs no server: the step, and the messages that come of it."""

from collections.abc import Iterable
from itertools import repeat
from operator import attrgetter
from typing import Any, NamedTuple

from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.jit import Array
from masterystream.core.state.students import Students
from masterystream.events.inputs.outcomes import rejections
from masterystream.events.outputs.builders import Source, encode
from masterystream.events.outputs.table import BY_TOPIC, events_of, needed_for
from masterystream.service.intake import Intake
from masterystream.service.log import Message
from masterystream.service.settings import Output

_student_of = attrgetter("student_id")


class Counts(NamedTuple):
    """What the metrics are told, once it is committed."""

    answers: Array  # the step's results
    causes: list[str]  # of the dead letters
    forwarded: int


class Work(NamedTuple):
    outputs: dict[Output, Iterable[Message]]  # only those that have any
    forwards: dict[int, list[Message]]
    counts: Counts


def compute(engine: Engine, students: Students, intake: Intake, wanted: Iterable[Output]) -> Work:
    """Apply the intake's entries to `students`, who must already hold all of them that are stored."""
    wanted = set(wanted)
    batch = Batch.of(intake.entries)
    results = engine.step(students, batch, needed_for(wanted))
    for number, rejection in rejections(results):
        intake.refuse(number, *rejection)

    source = Source(batch, results, engine)
    outputs: dict[Output, Iterable[Message]] = {}
    for topic in wanted:
        if events := events_of(source, BY_TOPIC.get(topic, ())):
            outputs[topic] = _keyed(map(_student_of, events), events)
    if "dead-letters" in wanted and intake.letters:
        outputs["dead-letters"] = [(None, encode(each.for_release(students)), ()) for each in intake.letters]
    causes = [letter.body["cause"] for letter in intake.letters]
    forwarded = sum(map(len, intake.forwards.values()))
    return Work(outputs, intake.forwards, Counts(results.answers, causes, forwarded))


def _keyed(student_ids: Iterable[str], events: Iterable[Any]) -> Iterable[Message]:
    """Each is encoded as the writer takes it, so its bytes never leave the processor's cache."""
    return zip(map(str.encode, student_ids), map(encode, events), repeat(()))
