"""Every event that goes out, as a row: its type, its topic and its builder.

The topics, the schemas, the columns of `replay` and `dump`, and `Tracer` all read this table.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from masterystream.core.jit import Array
from masterystream.core.results import Results, Want
from masterystream.events.outputs import builders, schemas
from masterystream.events.outputs.builders import Source


class Output(NamedTuple):
    shape: type
    topic: str  # after the app id
    build: Callable[[Source], list[Any]]  # structs, in the batch's order
    entries: Callable[[Results], Array]  # the entry that each of those comes of
    needs: Want


# An entry's events come in this order.
OUTPUTS = (
    Output(schemas.BeliefUpdated, "beliefs", builders.beliefs, builders.counted, Want.BELIEFS),
    Output(schemas.BeliefRevised, "beliefs", builders.revisions, builders.applied, Want.BELIEFS),
    Output(schemas.MasteryChanged, "mastery", builders.verdicts, builders.announcing, Want.BELIEFS),
    Output(schemas.GoalCompleted, "mastery", builders.completions, builders.completing, Want.PREDICTIONS),
    Output(schemas.StudentErased, "mastery", builders.erasures, builders.erased, Want.PREDICTIONS),
    Output(schemas.TaskRecommended, "recommendations", builders.tasks, builders.given_a_task, Want.TASKS),
)
BY_TOPIC = {row.topic: [each for each in OUTPUTS if each.topic == row.topic] for row in OUTPUTS}


def needed_for(topics: Iterable[str]) -> Want:
    """What the step must work out for the events of these topics."""
    want = Want.PREDICTIONS
    for topic in topics:
        for output in BY_TOPIC.get(topic, ()):
            want |= output.needs
    return want


def events_of(source: Source, outputs: Sequence[Output] = OUTPUTS) -> list[Any]:
    """A step's events in order, as structs for `builders.encode` or `builders.as_dicts`."""
    events: list[Any] = []
    present = []
    for output in outputs:
        if some := output.build(source):
            events += some
            present.append(output)
    if len(present) < 2 or len(source.student_ids) == 1:
        return events
    entries = np.concatenate([output.entries(source.results) for output in present])
    return [events[at] for at in np.argsort(entries, kind="stable").tolist()]
