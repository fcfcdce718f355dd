"""Runs the `masterystream` command with its own methods wrapped, so that the product needs no hooks.

A trap is a file named after a step, which holds a signal's number. The first worker to reach that step
renames the file, and sends the signal to itself.
"""

import functools
import multiprocessing
import os
import sys
import threading
import time
from pathlib import Path

from masterystream.cli.main import app
from masterystream.offline.choices import engine_for
from masterystream.service import process, worker  # noqa: F401
from masterystream.service.backends.kafka import producer, reader
from masterystream.service.backends.kafka.metadata import MetadataRequest
from masterystream.service.commit import restore
from masterystream.service.commit.protocol import OwnedPartition
from masterystream.service.commit.restore import Restore
from masterystream.service.processing import agent
from masterystream.service.web.reading import Reader
from tests.faults.guards import GUARDS, replace

SLOW = "slow"  # while this file is among the traps, it holds the seconds that each answer takes
NO_TOPIC_IDS = "no topic ids"  # a worker that finds this file asks for metadata as of Kafka before 2.8

# Each step is the moment just before or just after one of the service's functions.
COMMIT_STEPS = {
    "before the read": (OwnedPartition, "load", "before"),
    "before the sends": (OwnedPartition, "commit", "before"),
    "after the sends": (producer, "send_batches", "after"),
    "before the commit": (producer.KafkaProducer, "commit", "before"),
    "after the commit": (OwnedPartition, "transact", "after"),
    "after the write to Redis": (OwnedPartition, "store", "after"),
}
# These are steps only while their condition holds.
IN_A_LARGE_BATCH, IN_A_SHARED_BATCH = "in a large batch", "in a shared batch"
BEFORE_NAMING_ITS_SHARED_PRODUCER = "before naming its shared producer"
CONDITIONS = {
    IN_A_LARGE_BATCH: lambda self: self.batch.is_partly_sent,
    IN_A_SHARED_BATCH: OwnedPartition.may_share,
    BEFORE_NAMING_ITS_SHARED_PRODUCER: lambda self: (
        self._shared_producer.name not in ("", self.position.checkpoint.shared_producer)
    ),
}
RESTORE_STEPS = {
    "after fencing": (OwnedPartition, "fence", "after"),
    "after the restore's wipe": (Restore, "wipe", "after"),
    "in the middle of a restore": (Restore, "copy", "after"),
}

# Processes are forked from one that has imported this module, which saves each of them seconds of loading.
worker._compile(engine_for())
Reader(engine_for(), store=None)


def launch(arguments, settings, log: Path, traps: Path | None, guard_off):
    """With no folder for traps, nothing is wrapped: the process becomes the installed command."""
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    for name in [name for name in os.environ if name.startswith("MASTERYSTREAM_")]:
        del os.environ[name]
    os.environ.update(settings)
    if traps is None:
        os.execv(sys.executable, [sys.executable, "-m", "masterystream", *arguments])
    threading.Thread(target=_end_with_the_suite, daemon=True).start()
    replace(reader, "_RUN_RECORDS", 1000)  # so that even a small restore has a middle
    replace(restore, "_KEYS_PER_WRITE", 1)
    if (traps / NO_TOPIC_IDS).exists():
        replace(MetadataRequest, "_CLASSES", MetadataRequest._CLASSES[:1])
    if guard_off:
        GUARDS[guard_off].switch_off()
    for step, (owner, name, when) in (COMMIT_STEPS | RESTORE_STEPS).items():
        setattr(owner, name, _trapped(getattr(owner, name), traps / step, when))
    for step, condition in CONDITIONS.items():
        OwnedPartition.commit = _trapped(OwnedPartition.commit, traps / step, "before", condition)
    replace(agent, "compute", _slowed(agent.compute, traps / SLOW))
    app(arguments)


def _slowed(compute, flag):
    def slowed(engine, students, decoder, wanted):
        if flag.exists():
            time.sleep(len(decoder.entries) * float(flag.read_text()))
        return compute(engine, students, decoder, wanted)

    return slowed


def _trapped(function, trap, when, condition=lambda self: True):
    @functools.wraps(function)
    async def trapped(*arguments):
        if when == "before" and condition(arguments[0]):
            _spring(trap)
        result = await function(*arguments)
        if when == "after":
            _spring(trap)
        return result

    return trapped


def _spring(trap):
    try:
        sprung = trap.rename(trap.with_name(f"{os.getpid()}.sprung"))
    except FileNotFoundError:
        return
    os.kill(os.getpid(), int(sprung.read_text()))


def _end_with_the_suite():
    multiprocessing.parent_process().join()
    os._exit(1)
