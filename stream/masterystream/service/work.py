"""The part of a batch that needs no server: the step, and everything that its transaction will hold."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import orjson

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

# orjson's result keeps a 4 KB block. Cutting off a last byte makes a copy of the right size.
_encode = partial(orjson.dumps, option=orjson.OPT_APPEND_NEWLINE)


class Work(NamedTuple):
    outputs: dict[Output, list[Message]]
    forwards: dict[int, list[Message]]
    keys: list[bytes]  # of the state records that changed
    values: list[bytes | None]
    answers: Array  # the step's results
    causes: list[str]  # of the dead letters


def compute(engine: Engine, students: Students, intake: Intake, wanted: Iterable[Output]) -> Work:
    """Apply the intake's entries to `students`, who must already hold all of them that are stored."""
    wanted = set(wanted)
    want = Want.BELIEFS if wanted & {"beliefs", "mastery"} else Want.PREDICTIONS
    if "recommendations" in wanted:
        want |= Want.TASKS
    batch = Batch.of(intake.entries)
    results = engine.step(students, batch, want)
    for number, refusal in refusals(results):
        intake.refuse(number, *refusal)

    events = Outputs(batch, results, engine.model.digest)
    kinds: dict[Output, Any] = {
        "beliefs": events.beliefs,
        "mastery": events.mastery,
        "recommendations": events.recommendations,
    }
    outputs: dict[Output, list[Message]] = {
        output: [(event["student_id"].encode(), _encode(event)[:-1], ()) for event in kind()]
        for output, kind in kinds.items()
        if output in wanted
    }
    if "dead-letters" in wanted:
        outputs["dead-letters"] = [
            (None, _encode(letter.for_release(students))[:-1], ()) for letter in intake.letters
        ]
    causes = [letter.body["cause"] for letter in intake.letters]
    return Work(outputs, intake.forwards, *pages.changes(students), results.answers, causes)
