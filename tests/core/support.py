"""Short ways to build entries and run them through the step."""

import random
from itertools import repeat

from masterystream.core.batch import Batch
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import BACKFILL, NO_TIME, RETRY, SKILL_SEPARATOR, Entry, Kind, Setting
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.core.results import Outcome
from masterystream.core.state import pages
from masterystream.events.inputs.parser import entry_of
from masterystream.events.inputs.values import iso_time
from masterystream.events.outputs import views
from masterystream.events.outputs.builders import Source, as_dicts
from masterystream.events.outputs.table import events_of

SECOND = 1_000_000
DAY = 86_400 * SECOND
START = 1_700_000_000 * SECOND
SENT = START + 1_000 * DAY


def answer(event_id, score=1, *, student="s", item="q", skills=("a",), course="", time=NO_TIME, flags=0):
    return Entry(
        student, str(event_id), item, course, SKILL_SEPARATOR.join(skills), float(score), time, flags
    )


def erasure(time, student="s"):
    return Entry(student, time=time, kind=Kind.ERASURE)


def correction(answer_id, score, event_id=None, *, student="s", time=NO_TIME):
    event_id = event_id or f"regrade {answer_id}"
    return Entry(
        student, event_id, score=float(score), time=time, kind=Kind.CORRECTION, target=str(answer_id)
    )


def void(answer_id, *, student="s", flags=0):
    return Entry(student, f"void {answer_id}", flags=flags, kind=Kind.VOID, target=str(answer_id))


def setting(event_id, state, skill="a", *, student="s", time=NO_TIME):
    choice = Setting[state.upper()]
    return Entry(
        student, str(event_id), skills=skill, time=time, kind=Kind.SETTING, note="Teacher", choice=choice
    )


def recompute(event_id="again", student="s"):
    return Entry(student, str(event_id), kind=Kind.RECOMPUTE)


def record(kind, event_id, *, student="s", time=NO_TIME, **fields):
    """Any kind of record, from the fields that a platform would send."""
    sent = {"type": kind, "event_id": event_id, "student_id": student, "timestamp": iso_time(time)}
    return entry_of(sent | fields, NO_TIME)


def bank(skills, difficulties=(-1, 0, 1), courses=()):
    return [Item(f"{s}{n}", (s,), d, courses) for s in skills for n, d in enumerate(difficulties)]


class Run:
    """An engine and its students, with the table that a worker would keep."""

    def __init__(self, model="adaptive", catalog=None, **rules):
        self.engine = Engine(Model(model) if isinstance(model, str) else model, catalog, Rules(**rules))
        self.students = self.engine.new_students()
        self.table = {}

    def events(self, entries, published=SENT):
        batch = Batch.of(entries, repeat(published))
        return as_dicts(events_of(Source(batch, self.engine.step(self.students, batch), self.engine)))

    def outcomes(self, entries, published=SENT):
        return [
            Outcome(code)
            for code in self.engine.step(self.students, Batch.of(entries, repeat(published))).answers[
                "outcome"
            ]
        ]

    def belief(self, student="s"):
        return views.belief(self.engine, self.students, student)

    def under(self, model="adaptive", catalog=None, **rules):
        """The same students, stored and then loaded under another configuration."""
        self.store()
        other = Run(model, catalog, **rules)
        other.table = dict(self.table)
        other.reload()
        return other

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


def _assignment(rng, number, student, time):
    group, goal = f"class {rng.randrange(6)}", f"goal {rng.randrange(4)}"
    terms = {
        "skills": rng.choice([["a", "b"], ["j"], list("abcdefgh"), rng.sample([*"abcdij", "分数"], 3)]),
        "policy": rng.choice([None, "assess", "place"]),
        "due": rng.choice([None, 0, 1_800_000_000 + number]),
    }
    kind, fields = rng.choice(
        [
            *[("goal.set", {"goal_id": goal, **terms})] * 3,
            ("goal.cleared", {"goal_id": goal}),
            ("group.joined", {"group_id": group, "name": rng.choice([None, "Zoë", "Ann"])}),
            ("group.joined", {"group_id": group}),
            ("group.left", {"group_id": group}),
        ]
    )
    return record(kind, number, student=student, time=time, **fields)


def mixed_entries(seed, count, students=3):
    """A stream with every kind of record, and with duplicates, retries, backfill, odd times and names."""
    rng, entries = random.Random(seed), []
    for number in range(count):
        student, time = f"s{rng.randrange(students)}", START + number * 3_600 * SECOND
        if rng.random() < 2 / count:
            entries.append(erasure(time, student))
        elif entries and rng.random() < 0.05:
            entries.append(rng.choice(entries))
        elif rng.random() < 0.08:
            entries.append(_assignment(rng, number, student, rng.choice([time, time - DAY, NO_TIME])))
        elif rng.random() < 0.1:
            about, when = number + rng.randrange(-12, 4), rng.choice([time, time - DAY, NO_TIME])
            state = rng.choice(["mastered", "unlocked", "reset", "auto"])
            others = [
                correction(about, rng.choice([0, 1]), f"regrade {number}", student=student, time=when),
                void(about, student=student),
                setting(number, state, rng.choice("abce"), student=student, time=when),
                recompute(number, student),
            ]
            entries.append(rng.choice(others))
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
                    time=rng.choice([time] * 12 + [NO_TIME, 0, time - DAY, time + 5_000 * DAY]),
                    flags=rng.choice([0] * 8 + [RETRY, BACKFILL]),
                )
            )
            entries[-1].note = rng.choice(["", "", "", f"goal {number % 5}"])
    return entries
