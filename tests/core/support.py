"""Short ways to build entries and run them through the step."""

import random

from masterystream.core.batch import Batch
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import BACKFILL, NO_TIME, RETRY, SKILL_SEPARATOR, Entry, Kind
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.core.results import Outcome
from masterystream.core.state import pages
from masterystream.events.outputs.builders import Source, as_dicts
from masterystream.events.outputs.table import events_of

SECOND = 1_000_000
DAY = 86_400 * SECOND
START = 1_700_000_000 * SECOND


def answer(event_id, score=1, *, student="s", item="q", skills=("a",), course="", time=NO_TIME, flags=0):
    return Entry(
        student, str(event_id), item, course, SKILL_SEPARATOR.join(skills), float(score), time, flags
    )


def erasure(time, student="s"):
    return Entry(student, time=time, kind=Kind.ERASURE)


def bank(skills, difficulties=(-1, 0, 1), courses=()):
    return [Item(f"{s}{n}", (s,), d, courses) for s in skills for n, d in enumerate(difficulties)]


class Run:
    """An engine and its students, with the table that a worker would keep."""

    def __init__(self, model="adaptive", catalog=None, **rules):
        self.engine = Engine(Model.prior(model), catalog, Rules(**rules))
        self.students = self.engine.new_students()
        self.table = {}

    def events(self, entries):
        batch = Batch.of(entries)
        return as_dicts(events_of(Source(batch, self.engine.step(self.students, batch), self.engine)))

    def outcomes(self, entries):
        return [
            Outcome(code) for code in self.engine.step(self.students, Batch.of(entries)).answers["outcome"]
        ]

    def store(self):
        """Write the changes to the table, and give their size."""
        changes = dict(zip(*pages.changes(self.students), strict=True))
        self.table = {key: value for key, value in (self.table | changes).items() if value is not None}
        return sum(len(key) + len(value or b"") for key, value in changes.items())

    def reload(self):
        self.store()
        self.students = self.engine.new_students()
        pages.load(self.students, self.table)


def of_type(events, *types):
    return [event for event in events if event["type"] in types]


MIXED_CATALOG = Catalog(
    [*bank("abcd", courses=("x",)), *bank("efgh", courses=("y",)), *bank("ij"), Item("ab", ("a", "b"), 0.5)],
    [("b", "a"), ("d", "c"), ("f", "e")],
)


def mixed_entries(seed, count, students=3):
    """A stream with everything in it: duplicates, retries, backfill, erasures, odd times and names."""
    rng, entries = random.Random(seed), []
    for number in range(count):
        student, time = f"s{rng.randrange(students)}", START + number * 3_600 * SECOND
        if rng.random() < 2 / count:
            entries.append(erasure(time, student))
        elif entries and rng.random() < 0.05:
            entries.append(rng.choice(entries))
        else:
            entries.append(
                answer(
                    number,
                    rng.choice([0, 0.4, 1, 1, 1, 1]),
                    student=student,
                    item=rng.choice(
                        [*(item.item_id for item in MIXED_CATALOG.items), "a long unlisted item"]
                    ),
                    skills=rng.choice([(), (), (), rng.sample(["a", "b", "分数", "k" * 200], 2)]),
                    course=rng.choice(["", "", "", "", "x", "y", f"unlisted {rng.randrange(12)}"]),
                    time=rng.choice([time] * 12 + [NO_TIME, 0, time + 5_000 * DAY]),
                    flags=rng.choice([0] * 8 + [RETRY, BACKFILL]),
                )
            )
    return entries
