"""The one oracle: the committed events and the final state equal a single replay of the input."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import repeat

import orjson

from masterystream.core.batch import Batch
from masterystream.core.errors import MasteryError
from masterystream.core.state import pages
from masterystream.core.state.keys import ENROLMENT_TAG, MEMBERSHIP_TAG, student_of
from masterystream.events.inputs.outcomes import rejections
from masterystream.events.outputs.builders import Source, as_dicts, encode
from masterystream.events.outputs.table import BY_TOPIC, events_of
from masterystream.service.commit.checkpoint import CHECKPOINT_KEY

EVENT_TOPICS = ("beliefs", "mastery", "recommendations")
INDEX_PREFIXES = {ENROLMENT_TAG: b"", MEMBERSHIP_TAG: b"\xff"}


@dataclass
class Verdict:
    answers: int = 0  # that the replay counted
    found: Counter = field(default_factory=Counter)
    examples: dict = field(default_factory=dict)

    def note(self, kind, instances):
        if instances := list(instances):
            self.found[kind] += len(instances)
            self.examples.setdefault(kind, instances[0])

    def __str__(self):
        return ", ".join(f"{number:,} {kind}" for kind, number in self.found.items())

    def check(self):
        if self.found:
            examples = "".join(f"\n  {kind}: {example!r:.400}" for kind, example in self.examples.items())
            raise AssertionError(f"{self}{examples}")


def judge(rig, engine, entries, mixed=frozenset(), malformed=()):
    """`mixed` names the students whose order is taken from `sequence`."""
    verdict = Verdict()
    committed = {topic: _by_key(rig.committed(topic)) for topic in EVENT_TOPICS}
    published = repeat(time.time_ns() // 1000)  # the load's dates are years from it, so any hour will do
    batch = Batch.of(_in_applied_order(entries, mixed, committed["beliefs"]), published)
    students = engine.new_students()
    results = engine.step(students, batch)
    source = Source(batch, results, engine)
    for topic in EVENT_TOPICS:
        events = as_dicts(events_of(source, BY_TOPIC[topic]))
        due = _by_key((event["student_id"].encode(), encode(event)) for event in events)
        if topic == "beliefs":
            verdict.answers = sum(map(len, due.values()))
        for student in due.keys() | committed[topic].keys():
            if due[student] != committed[topic][student]:
                _compare_events(verdict, due[student], committed[topic][student])

    letters = Counter(_letter_name(orjson.loads(value)) for _, value in rig.committed("dead-letters"))
    _compare_counts(verdict, Counter([*malformed, *(why.cause for _, why in rejections(results))]), letters)

    state = pages.everything(students)
    latest = dict(rig.committed("state"))
    _compare_state(verdict, "the state topic", engine, state, latest)
    records, index = rig.redis_contents()
    _compare_state(verdict, "Redis", engine, state, records)
    indexed = {
        (INDEX_PREFIXES[key[0]] + value.split(b"\0")[0], student_of(key).encode())
        for key, value in state.items()
        if key[0] in INDEX_PREFIXES
    }
    verdict.note("wrong in the index", indexed ^ index)
    return verdict


def judge_dump(rig, mixed):
    """As a user would check: the dumped answers replay to the dumped events. `mixed` have no one order."""
    verdict, events = Verdict(), {}
    for topic in ("answers", *EVENT_TOPICS):
        rig.command("dump", topic, "-o", rig.folder / f"{topic}.jsonl")
    rig.command("replay", rig.folder / "answers.jsonl", "-o", rig.folder / "replayed.jsonl")
    for name in ("replayed", *EVENT_TOPICS):
        lines = (rig.folder / f"{name}.jsonl").read_bytes().splitlines()
        events[name] = [event for event in map(orjson.loads, lines) if event["student_id"] not in mixed]
    due, dumped = (
        Counter(orjson.dumps(event) for name in names for event in events[name])
        for names in (["replayed"], EVENT_TOPICS)
    )
    _compare_counts(verdict, due, dumped)
    verdict.answers = len(events["beliefs"])
    return verdict


def _by_key(records):
    values = defaultdict(list)
    for key, value in records:
        values[key].append(value)
    return values


def _in_applied_order(entries, mixed, beliefs):
    """The output is trusted for the order alone: an answer that it lacks goes last, and is missed there."""
    sequences = {
        (student, event["answer_id"]): event["sequence"]
        for student in mixed
        for event in map(orjson.loads, beliefs[student.encode()])
    }
    unordered = [entry for entry in entries if entry.student_id in mixed]
    unordered.sort(key=lambda entry: sequences.get((entry.student_id, entry.event_id), len(entries)))
    return [entry for entry in entries if entry.student_id not in mixed] + unordered


def _compare_events(verdict, due, committed):
    due_ids, committed_ids = ([orjson.loads(value)["id"] for value in values] for values in (due, committed))
    _compare_counts(verdict, Counter(due_ids), Counter(committed_ids))
    right = dict(zip(due_ids, due, strict=True))
    pairs = zip(committed_ids, committed, strict=True)
    verdict.note("wrong", ((value, right[name]) for name, value in pairs if right.get(name, value) != value))
    if sorted(due) == sorted(committed):
        verdict.note("students out of order", [committed[0]])


def _compare_counts(verdict, due, committed):
    surplus = list((committed - due).elements())
    verdict.note("lost", (due - committed).elements())
    verdict.note("doubled", (name for name in surplus if name in due))
    verdict.note("unexpected", (name for name in surplus if name not in due))


def _letter_name(letter):
    return letter["original"].encode() if letter["cause"] == "not_json" else letter["cause"]


def _compare_state(verdict, where, engine, due, stored):
    stored = {key: value for key, value in stored.items() if value is not None and key != CHECKPOINT_KEY}
    verdict.note(f"records missing from {where}", due.keys() - stored.keys())
    verdict.note(f"records left over in {where}", stored.keys() - due.keys())
    # A page's bytes depend on where batches were cut, so students are compared once they are loaded.
    students = engine.new_students()
    try:
        pages.load(students, stored)
    except MasteryError as error:
        verdict.note(f"unreadable in {where}", [error])
        return
    loaded = pages.everything(students) | {k: v for k, v in stored.items() if k[0] in INDEX_PREFIXES}
    verdict.note(f"records wrong in {where}", (key for key in due if loaded.get(key, due[key]) != due[key]))
