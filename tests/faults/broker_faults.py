"""What can happen to the broker, and on the way to it."""

import time
from contextlib import contextmanager
from functools import partial
from itertools import count

from confluent_kafka.admin import AdminClient

from deploy.local import Kafka
from masterystream.service.backends.kafka.clients import DEADLINE
from tests.faults.proxy import is_commit, is_send, writer_of
from tests.faults.rig import SESSION_SECONDS, Rig


def killed(rig):
    rig.random.choice(rig.servers.brokers).restart()
    rig.servers.reconnect()


def frozen(rig):
    broker = rig.random.choice(rig.servers.brokers)
    broker.freeze()
    time.sleep(SESSION_SECONDS + 1)
    broker.thaw()


def first_start_before_the_other_brokers(rig):
    """A broker of its own, set up as one of three, of which the others have never started."""
    with (
        Kafka({"offsets.topic.replication.factor": 3}) as lone,
        Rig(rig.servers, kafka=lone.bootstrap) as new,
    ):
        logged = new.log_from_now()
        new.start()
        new.until("the worker said why it waits", lambda: "Start the others" in logged())
        assert AdminClient({"bootstrap.servers": lone.bootstrap}).list_topics(timeout=30).topics == {}


def send_too_large(rig):
    with _rejecting(rig, {"max.message.bytes": 30_000}):
        rig.load.publish(rig.load.fresh(2000 * rig.homes))


def send_too_late(rig):
    """With no allowance at all, the broker would reject its own markers and never end the transaction."""
    with _rejecting(rig, {"message.timestamp.before.max.ms": 2000}) as topic:
        send = rig.servers.proxy.hold("request", lambda sent: is_send(sent) and topic.encode() in sent)
        rig.load.publish(rig.load.fresh(2000 * rig.homes))
        rig.until("events were sent", send.caught.is_set)
        time.sleep(2.5)
        send.release()


@contextmanager
def _rejecting(rig, settings):
    topic = rig.topic(rig.random.choice(["beliefs", "recommendations"]))
    logged = rig.log_from_now()
    with rig.servers.configured(topic, settings):
        yield topic
        rig.until("a send was rejected", lambda: f"writing to {topic} partition" in logged())


def commit_lost(rig, part):
    _held(rig, part).drop()


def commit_delayed(rig, part, seconds):
    hold = _held(rig, part)
    time.sleep(seconds)
    hold.release()


def commit_arrives_in_the_next_transaction(rig):
    """The client sends a lost commit again. Should the first then arrive, it would commit half a batch."""
    proxy = rig.servers.proxy
    commit = proxy.hold(
        "request", lambda request: is_commit(request) and b"-shared-" not in writer_of(request)
    )
    rig.load.publish(rig.load.fresh(5000 * rig.homes))  # too many for the shared producer
    rig.until("a partition's own producer committed", commit.caught.is_set)
    rig.load.publish(rig.load.fresh(8000 * rig.homes))  # so that the next batch takes several requests
    time.sleep(1)
    sends = count(1)

    def is_second_send(request):
        return is_send(request) and writer_of(request) == writer_of(commit.request) and next(sends) == 2

    send = proxy.hold("request", is_second_send)
    commit.drop()
    rig.until("the next batch was half sent", send.caught.is_set)
    proxy.deliver_late(commit)
    send.release()


def _held(rig, part):
    hold = rig.servers.proxy.hold(part)
    rig.until("a commit was sent", hold.caught.is_set)
    return hold


BROKER_FAULTS = {
    "broker killed": killed,
    "broker frozen": frozen,
    "first start before the other brokers": first_start_before_the_other_brokers,
    "send rejected for its size": send_too_large,
    "send rejected for its time": send_too_late,
    "commit's request dropped": partial(commit_lost, part="request"),
    "commit's request arrives in the next transaction": commit_arrives_in_the_next_transaction,
    "commit's reply dropped": partial(commit_lost, part="reply"),
    "commit's reply delayed": partial(commit_delayed, part="reply", seconds=2),
    "commit's reply delayed past the deadline": partial(commit_delayed, part="reply", seconds=DEADLINE + 1),
    "commit's request delayed past the deadline": partial(
        commit_delayed, part="request", seconds=DEADLINE + 1
    ),
}
