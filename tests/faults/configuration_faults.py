"""Faults during a change of configuration. Their oracle is the app's own dump, replayed as a user would."""

import json
import re
import signal
from collections import defaultdict
from functools import partial
from itertools import zip_longest

import psutil

from masterystream.core.batch import Batch
from masterystream.core.models.model import Model
from masterystream.core.results import Outcome
from masterystream.offline.choices import engine_for
from masterystream.offline.reading import read_log
from masterystream.offline.reading.entries import entries_of
from tests.faults.load import AT_HOME, ITEMS_A_SKILL, SKILLS
from tests.faults.oracle import EVENT_TOPICS, Verdict
from tests.offline.test_learning import class_log


def change(rig, meanwhile=lambda: None):
    """Apply a new model and catalog, and wait until every worker has said that they are in force."""
    draw, since = rig.random.random, rig.log_from_now()
    Model(start=round(draw() - 0.5, 3)).save(model := rig.folder / "model.json")
    rows = [
        f"q{n},skill {n // ITEMS_A_SKILL},{2 * draw() - 1:.2f},{draw() > 0.02}"
        for n in range(SKILLS * ITEMS_A_SKILL)
    ]
    (catalog := rig.folder / "items.csv").write_text("\n".join(["item_id,skills,difficulty,active", *rows]))
    rig.command("apply", "--model-file", model, "--catalog", catalog, meanwhile=meanwhile)
    (number,) = re.findall(r"Applied as revision (\d+)", since())
    rig.until("every worker switched", lambda: since().count(f"(revision {number},") >= len(rig.workers))


def killed_while_it_is_applied(rig):
    change(rig, meanwhile=lambda: rig.kill(rig.any_worker()))
    rig.start()


def killed_in_the_first_batch(rig, step):
    """With the load held, the next batch of each partition is the one that records its switch."""
    rig.until("the group settled", rig.settled)
    with rig.load.paused():
        rig.catch_up()
        change(rig)
        victim = rig.trap(step, signal.SIGKILL)
        rig.load.pulse()
        victim()
    rig.start()


def learner_killed_in_a_fit(rig):
    def fitting():
        found = [(each, child) for each in rig.workers for child in psutil.Process(each.pid).children()]
        assert len(found) <= 1, "Two fits ran at once."
        return found

    since = rig.log_from_now()
    rig.load.publish([*entries_of(read_log(class_log(100, name=AT_HOME, first=10**7)).frame)])
    ((worker, child),) = rig.until("a fit began", fitting)
    rig.kill(worker)
    rig.until("its child ended", lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE)
    rig.until(
        "a model took over", lambda: not fitting() and since().count("by the learner") >= len(rig.workers)
    )


CONFIGURATION_FAULTS = {
    "configuration changed": change,
    "worker killed while a change is applied": killed_while_it_is_applied,
    **{
        f"worker killed {step} of a switch": partial(killed_in_the_first_batch, step=step)
        for step in ("before the commit", "after the commit")
    },
}


def judge_by_dump(rig):
    """Gives the verdict, and the configurations that the events name."""
    dump, replayed = rig.folder / "dump.jsonl", rig.folder / "events.jsonl"
    rig.command("dump", "answers", "-o", dump)
    rig.command("replay", dump, "-o", replayed)
    committed = [json.loads(value) for topic in EVENT_TOPICS for _, value in rig.committed(topic)]
    live = _by_student(_since_erasure(committed))
    due = _by_student(map(json.loads, replayed.read_text().splitlines()))

    engine, verdict = engine_for(), Verdict()
    outcomes = engine.step(engine.new_students(), Batch.of(rig.load.entries)).answers["outcome"]
    verdict.answers = int((outcomes == Outcome.COUNTED).sum())
    counted = sum(event["type"] == "belief.updated" for event in committed)
    verdict.note("lost", range(verdict.answers - counted))
    verdict.note("doubled", range(counted - verdict.answers))
    # Answers that took several partitions have no one order, in the dump or anywhere.
    ordered = (key for key in live.keys() | due.keys() if key[0] not in rig.load.mixed)
    pairs = (pair for key in ordered for pair in zip_longest(live[key], due[key]))
    verdict.note("unlike the dump's replay", (pair for pair in pairs if pair[0] != pair[1]))
    return verdict, {event.get("config") for event in committed} - {None}


def _since_erasure(events):
    """A dump leaves out what was erased. An event's id begins with a hash that each erasure changes."""
    lives = {event["student_id"]: event["id"][:16] for event in events if event["type"] == "student.erased"}
    return [event for event in events if event["id"].startswith(lives.get(event["student_id"], ""))]


def _by_student(events):
    grouped = defaultdict(list)
    for event in events:
        grouped[event["student_id"], event["type"]].append(event)
    return grouped
