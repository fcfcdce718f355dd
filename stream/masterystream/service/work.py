"""The part of a batch that needs no server: the step, and everything that its transaction will hold."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from orjson import OPT_APPEND_NEWLINE, dumps

from masterystream.core import pages
from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.jit import Array
from masterystream.core.results import Want
from masterystream.core.students import Students
from masterystream.events.emission import Outputs
from masterystream.events.refusals import refusals
from masterystream.service.intake import Intake
from masterystream.service.log import Message
from masterystream.service.settings import Output

_ENTRIES_A_STEP = 1024  # so that a step's events are made and encoded within the processor's cache
_EVENTS: dict[Output, Callable[[Outputs], Iterable[Any]]] = {
    "beliefs": Outputs.beliefs,
    "mastery": Outputs.mastery,
    "recommendations": Outputs.recommendations,
}


class Work(NamedTuple):
    outputs: dict[Output, list[Message]]
    forwards: dict[int, list[Message]]
    keys: list[bytes]  # of the state records that changed
    values: list[bytes | None]
    answers: list[Array]  # the steps' results
    causes: list[str]  # of the dead letters


def compute(engine: Engine, students: Students, intake: Intake, wanted: Iterable[Output]) -> Work:
    """Apply the intake's entries to `students`, who must already hold all of them that are stored."""
    outputs: dict[Output, list[Message]] = {output: [] for output in wanted}
    want = Want.BELIEFS if outputs.keys() & {"beliefs", "mastery"} else Want.PREDICTIONS
    if "recommendations" in outputs:
        want |= Want.TASKS
    answers = []
    for first in range(0, len(intake.entries), _ENTRIES_A_STEP):
        batch = Batch.of(intake.entries[first : first + _ENTRIES_A_STEP])
        results = engine.step(students, batch, want)
        answers.append(results.answers)
        for number, refusal in refusals(results):
            intake.refuse(first + number, *refusal)
        events = Outputs(batch, results, engine.model.digest)
        for output, messages in outputs.items():
            if output in _EVENTS:
                messages += _messages(_EVENTS[output](events), keyed=True)
    if "dead-letters" in outputs:
        released = (letter.for_release(students) for letter in intake.letters)
        outputs["dead-letters"] = _messages(released, keyed=False)
    causes = [letter.body["cause"] for letter in intake.letters]
    return Work(outputs, intake.forwards, *pages.changes(students), answers, causes)


def _messages(events: Iterable[Any], *, keyed: bool) -> list[Message]:
    # orjson's result keeps a 4 KB block. Cutting off a last byte makes a copy of the right size.
    return [
        (event["student_id"].encode() if keyed else None, dumps(event, None, OPT_APPEND_NEWLINE)[:-1], ())
        for event in events
    ]
