"""What can happen to Redis."""

import signal
import time
from contextlib import closing, contextmanager
from functools import partial

from confluent_kafka import TopicPartition

from tests.faults.input_faults import accept_gaps
from tests.faults.rig import Rig
from tests.faults.servers import done

_COMPACT_NOW = {"segment.ms": 200, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": 1000}


def restarted(rig):
    rig.servers.restart_redis()


def flushed(rig):
    rig.servers.table.flushall()


def frozen(rig):
    rig.servers.redis.freeze()
    time.sleep(rig.random.uniform(1, 12))  # either side of the workers' timeout
    rig.servers.redis.thaw()


def flushed_while_idle(rig):
    with rig.load.paused():
        rig.catch_up()
        flushed(rig)
        rig.catch_up()


def flushed_in_a_batch(rig):
    with _worker_held(rig, "before the read"):
        flushed(rig)


def rolled_back(rig):
    _take_a_snapshot_and_go_on(rig)
    restarted(rig)


def rolled_back_in_a_batch(rig, step):
    _take_a_snapshot_and_go_on(rig)
    with _worker_held(rig, step):
        restarted(rig)


def rolled_back_past_tombstones(rig):
    """The state topic no longer says that the pages which the snapshot has were deleted."""
    rig.load.publish(rig.load.fresh(5000))
    rig.catch_up()
    rig.servers.table.save()
    since = rig.ends("state")
    rig.load.publish(rig.load.erasures(100))
    rig.catch_up()
    state = rig.topic("state")

    def tombstones():
        return any(message.value() is None for message in rig.servers.read(state, since))

    assert tombstones()
    with rig.servers.configured(state, _COMPACT_NOW):
        rig.until("the tombstones expired", lambda: not tombstones())
    restarted(rig)


def flushed_after_expiry_and_compaction(rig):
    ends, state = rig.ends("answers"), rig.topic("state")
    rig.catch_up()
    expired = [TopicPartition(rig.topic("answers"), *end) for end in ends.items()]
    done(rig.servers.admin.delete_records(expired))
    checkpoint = rig.position(0).offset - 1

    def compacted():
        with closing(rig.servers.read(state, {0: checkpoint})) as messages:
            return next(messages).offset() != checkpoint

    with rig.servers.configured(state, _COMPACT_NOW):
        rig.until("the state topic was compacted", compacted)
    flushed(rig)


def short_of_memory(rig, policy, statistic):
    table = rig.servers.table
    table.config_resetstat()
    used = table.info("memory")
    limit = used["used_memory"] - int(used["used_memory_dataset"] * rig.random.uniform(0.2, 0.6))
    table.config_set("maxmemory-policy", policy, "maxmemory", limit)
    try:
        rig.until("Redis ran short", lambda: table.info("everything").get(statistic))
        time.sleep(2)
    finally:
        table.config_set("maxmemory", 0)


def one_key_evicted(rig):
    key = rig.random.choice(rig.copy_keys(rig.random.randrange(rig.homes)))
    assert rig.servers.table.delete(key)


def replaced_by_another_apps(rig):
    """As if the workers were pointed at the Redis of another cluster, which has an app of the same id."""
    with Rig(rig.servers, rig.random.random(), homes=rig.homes) as other:
        other.start()
        other.load.publish(other.load.fresh(30))
        other.catch_up()
        other.stop(*other.workers)
        logged = rig.log_from_now()
        with rig.servers.table.pipeline() as swap:
            for number in range(rig.homes):
                for theirs, ours in zip(other.copy_keys(number), rig.copy_keys(number), strict=True):
                    swap.rename(theirs, ours)
            swap.execute()
    accept_gaps(rig, logged, range(rig.homes))


def _take_a_snapshot_and_go_on(rig):
    rig.servers.table.save()
    rig.load.pulse()
    rig.catch_up()


@contextmanager
def _worker_held(rig, step):
    worker = rig.trap(step, signal.SIGSTOP)()
    yield
    rig.thaw(worker)


REDIS_FAULTS = {
    "Redis restarted": restarted,
    "Redis frozen": frozen,
    "Redis flushed": flushed,
    "Redis flushed while idle": flushed_while_idle,
    "Redis flushed before the read": flushed_in_a_batch,
    "Redis flushed after expiry and compaction": flushed_after_expiry_and_compaction,
    "Redis rolled back": rolled_back,
    **{
        f"Redis rolled back {step}": partial(rolled_back_in_a_batch, step=step)
        for step in ("before the read", "after the commit")
    },
    "Redis rolled back past expired tombstones": rolled_back_past_tombstones,
    "Redis out of memory": partial(short_of_memory, policy="noeviction", statistic="errorstat_OOM"),
    "Redis evicting": partial(short_of_memory, policy="allkeys-lru", statistic="evicted_keys"),
    "Redis loses one key": one_key_evicted,
    "Redis replaced by another app's": replaced_by_another_apps,
}
