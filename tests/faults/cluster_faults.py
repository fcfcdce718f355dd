"""What needs three brokers, or Redis with a replica and Sentinel."""

from contextlib import contextmanager

from confluent_kafka.admin import ConfigResource

from tests.faults.rig import Rig
from tests.faults.servers import done


def _serve_on(rig):
    """Answers that are published from now on are counted, while the fault lasts."""
    rig.load.pulse()
    rig.catch_up()


@contextmanager
def _away(rig, leave, come_back):
    broker = rig.random.choice(rig.servers.brokers)
    getattr(broker, leave)()
    try:
        yield
    finally:
        getattr(broker, come_back)()


def broker_down(rig):
    with _away(rig, "kill", "start"):
        _serve_on(rig)


def broker_left_frozen(rig):
    with _away(rig, "freeze", "thaw"):
        _serve_on(rig)


def workers_start_as_a_broker_freezes(rig):
    """The cluster still counts the broker as alive, and it is one of their bootstrap servers."""
    count = len(rig.workers)
    rig.stop(*rig.workers)
    with _away(rig, "freeze", "thaw"):
        rig.start(count)
        _serve_on(rig)


def rolling_restart(rig):
    for broker in rig.servers.brokers:
        broker.stop()
        broker.start()
        rig.await_health()


def first_start_with_a_broker_down(rig):
    admin = rig.servers.admin
    with Rig(rig.servers, rig.random.random()) as new, _away(rig, "stop", "start"):
        new.start()
        _serve_on(new)
        topics = [topic for name, topic in admin.list_topics(timeout=30).topics.items() if new.app_id in name]
        assert len(topics) > 3
        assert {len(each.replicas) for topic in topics for each in topic.partitions.values()} == {3}
        options = done(admin.describe_configs([ConfigResource("topic", topic.topic) for topic in topics]))
        assert {each["min.insync.replicas"].value for each in options} == {"2"}


def _await_promotion(rig, former):
    rig.until("Sentinel promoted the replica", lambda: rig.servers.redis is not former)
    rig.servers.table.connection_pool.disconnect()


def primary_killed(rig):
    primary = rig.servers.redis
    primary.kill()
    try:
        _await_promotion(rig, primary)
        _serve_on(rig)
    finally:
        rig.servers.replicated.restart(primary)


def primary_left_frozen(rig):
    """It wakes as a second primary, until Sentinel tells it otherwise."""
    primary = rig.servers.redis
    primary.freeze()
    try:
        _await_promotion(rig, primary)
        _serve_on(rig)
    finally:
        primary.thaw()


def failed_over(rig):
    """The former primary takes writes for some seconds more, and they are lost."""
    replicated, primary = rig.servers.replicated, rig.servers.redis
    rig.until(
        "Sentinel agreed",
        lambda: replicated.sentinels[0].ask(f"SENTINEL FAILOVER {replicated.name}")[0] == "+OK",
    )
    _await_promotion(rig, primary)


CLUSTER_FAULTS = {
    "one broker of three killed and left": broker_down,
    "one broker of three frozen and left": broker_left_frozen,
    "workers start as one broker of three freezes": workers_start_as_a_broker_freezes,
    "three brokers restarted in turn": rolling_restart,
    "first start with one broker of three down": first_start_with_a_broker_down,
    "Redis's primary killed and left": primary_killed,
    "Redis's primary frozen and left": primary_left_frozen,
    "Redis failed over by Sentinel": failed_over,
}
