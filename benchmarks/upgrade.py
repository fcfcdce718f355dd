"""A rolling upgrade from an earlier release, on a log: python -m benchmarks.upgrade RELEASE LOG

RELEASE is a checkout of that release. Two of its workers count the first third of the log, and are replaced
one at a time while the rest comes. Each line that is printed is a check, and a failed one ends the run.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlopen

import polars as pl
from msgspec.structs import replace

from deploy.local import free_port
from masterystream.core.inputs.entry import RETRY, Entry, Kind
from masterystream.core.state.keys import HEAD_TAG, ITEM_TAG
from masterystream.offline.reading import read_log
from masterystream.offline.reading.entries import entries_of
from masterystream.service.commit.checkpoint import CHECKPOINT_KEY
from tests.faults.load import AT_HOME
from tests.faults.rig import PlainRig
from tests.faults.servers import Servers

KEPT = ("skill", "attempts", "mastered", "stuck")


class Worker:
    def __init__(self, rig, release=None):
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        environment = os.environ | rig.settings | {"MASTERYSTREAM_HTTP_PORT": str(port)}
        if release:
            paths = [str(release / "stream"), *filter(None, [os.environ.get("PYTHONPATH")])]
            environment["PYTHONPATH"] = os.pathsep.join(paths)
        with rig.log.open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "masterystream", "worker"],
                env=environment,
                stderr=log,
                cwd=tempfile.gettempdir(),
            )

    def get(self, path):
        try:
            with urlopen(self.url + path) as reply:
                return reply.read()
        except OSError:
            return None

    def student(self, student_id):
        return json.loads(self.get(f"/v1/students/{quote(student_id, safe='')}") or "null")

    def stop(self):
        self.process.terminate()
        return self.process.wait()


def check(holds, what):
    print("ok    " if holds else "FAILED", what, flush=True)
    if not holds:
        raise SystemExit(1)


def catch_up(rig):
    """By the state topic, since the releases differ in what they keep in Redis."""
    ends, topic = rig.ends("answers"), rig.topic("answers")

    def reached():
        found = {
            message.partition(): json.loads(message.value())["offsets"].get(topic, 0)
            for message in rig.servers.read(rig.topic("state"))
            if message.key() == CHECKPOINT_KEY
        }
        return found == ends or time.sleep(1)

    rig.until("the lag was zero", reached)


def erasures(students):
    return [Entry(student, time=time.time_ns() // 1000, kind=Kind.ERASURE) for student in students]


def events(rig, role):
    return [json.loads(value) for _, value in rig.committed(role)]


def compare(before, after):
    pairs = [
        pair for name in before for pair in zip(before[name]["skills"], after[name]["skills"], strict=True)
    ]
    check(
        all(before[name]["sequence"] == after[name]["sequence"] for name in before)
        and all(old[field] == new[field] for old, new in pairs for field in KEPT),
        f"{len(before):,} students have their counts, and {len(pairs):,} skills their attempts and verdicts",
    )
    moves = sorted(abs(old["p_skill"] - new["p_skill"]) for old, new in pairs)
    print(f"       p_skill moved by a median of {moves[len(moves) // 2]:.3f}, and at most {moves[-1]:.3f}")


def upgrade(rig, release, entries, start):
    first, third = entries[: len(entries) // 3], entries[2 * len(entries) // 3 :]
    students = list(dict.fromkeys(entry.student_id for entry in first))
    erased, idle = students[:3], set(students[3::2])
    second, third = (
        [entry for entry in part if entry.student_id not in idle]
        for part in (entries[len(first) : -len(third)], third)
    )
    old = [start(release), start(release)]
    rig.load.publish(first + erasures(erased))
    catch_up(rig)
    before = {name: rig.until("a student was read", lambda name=name: old[0].student(name)) for name in idle}

    new = [start()]
    rig.load.publish(second)
    time.sleep(10)  # three workers of two releases share the partitions
    check(old[0].stop() == 0, "an old worker stops cleanly beside a new one")
    rig.load.publish(third)
    time.sleep(10)  # the other old worker is given partitions that the new one has written
    new.append(start())
    check(old[1].stop() == 0, "so does the last")
    catch_up(rig)
    refusals = rig.log.read_text().count("The checkpoint at")
    check(refusals > 0, f"old workers stopped at a newer checkpoint {refusals} times")
    compare(
        before, {name: rig.until("a student was read", lambda n=name: new[0].student(n)) for name in idle}
    )

    sent = first + second + third
    due = Counter((entry.student_id, entry.event_id) for entry in sent if not entry.flags & RETRY)
    due -= Counter(
        (entry.student_id, entry.event_id) for entry in second + third if entry.student_id in erased
    )
    rig.load.publish(sent)
    catch_up(rig)
    counted = Counter((event["student_id"], event["answer_id"]) for event in events(rig, "beliefs"))
    check(counted == due, f"each of {due.total():,} answers has one event, though all were sent again")
    told = defaultdict(list)
    for event in events(rig, "mastery"):
        if event["type"].startswith("mastery."):
            told[event["student_id"], event["skill"]].append(event["type"])
    check(
        all(a != b for types in told.values() for a, b in pairwise(["mastery.lost", *types])),
        f"the mastery events of {len(told):,} skills alternate",
    )
    check(not any(map(new[0].student, erased)), "students erased under the old release stay erased")

    rig.load.publish(erasures({entry.student_id for entry in sent}))
    catch_up(rig)
    rig.catch_up()
    state = {key for key, value in dict(rig.committed("state")).items() if value is not None}
    left = {key[0] for key in state - {CHECKPOINT_KEY} | rig.redis_contents()[0].keys()}
    check(left == {HEAD_TAG, ITEM_TAG}, "erasing everyone leaves only markers and the names of items")
    former = [rig.keys(number).format_1 for number in range(rig.homes)]
    check(not rig.servers.table.exists(*former), "Redis has no key of the old layout")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("log")
    options = parser.parse_args()
    progress = (pl.int_range(pl.len()) / pl.len()).over("student_id")
    frame = read_log(options.log).frame.sort(progress, maintain_order=True)  # the students side by side
    entries = [replace(entry, student_id=AT_HOME + entry.student_id) for entry in entries_of(frame)]
    with Servers() as servers, PlainRig(servers, homes=6, learn=False) as rig, ExitStack() as stack:
        rig.patience = 600  # a release compiles at its first start

        def start(release=None):
            stack.callback((worker := Worker(rig, release)).stop)
            rig.until("a worker was up", lambda: worker.get("/health/live"))
            return worker

        upgrade(rig, options.release, entries, start)


if __name__ == "__main__":
    main()
