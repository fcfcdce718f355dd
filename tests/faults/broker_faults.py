"""What can happen to the broker, and on the way to it."""

import time
from functools import partial

from masterystream.service.kafka.clients import DEADLINE
from tests.faults.rig import SESSION_SECONDS


def killed(rig):
    rig.servers.kafka.restart()


def frozen(rig):
    rig.servers.kafka.freeze()
    time.sleep(SESSION_SECONDS + 1)
    rig.servers.kafka.thaw()


def send_rejected(rig, settings):
    topic = rig.topic(rig.random.choice(["beliefs", "recommendations"]))
    logged = rig.log_from_now()
    with rig.servers.configured(topic, settings):
        rig.until("a send was rejected", lambda: f"writing to {topic}" in logged())


def commit_lost(rig, part):
    _held(rig, part).drop()


def commit_delayed(rig, part, seconds):
    hold = _held(rig, part)
    time.sleep(seconds)
    hold.release()


def _held(rig, part):
    hold = rig.servers.proxy.hold(part)
    rig.until("a commit was sent", hold.caught.is_set)
    return hold


BROKER_FAULTS = {
    "broker killed": killed,
    "broker frozen": frozen,
    "send rejected for its size": partial(send_rejected, settings={"max.message.bytes": 100}),
    "send rejected for its time": partial(send_rejected, settings={"message.timestamp.before.max.ms": 0}),
    "commit's request dropped": partial(commit_lost, part="request"),
    "commit's reply dropped": partial(commit_lost, part="reply"),
    "commit's reply delayed": partial(commit_delayed, part="reply", seconds=2),
    "commit's reply delayed past the deadline": partial(commit_delayed, part="reply", seconds=DEADLINE + 1),
    "commit's request delayed past the deadline": partial(
        commit_delayed, part="request", seconds=DEADLINE + 1
    ),
}
