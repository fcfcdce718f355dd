"""What producers and operators can do to the answers topic."""

import re
import time
from functools import partial

from confluent_kafka import ConsumerGroupTopicPartitions, TopicPartition
from confluent_kafka.admin import NewPartitions

from tests.faults.load import LIBRDKAFKA, UNKEYED
from tests.faults.servers import PATIENCE, done

BURST = 2000


def aborted(rig):
    """Between two transactions that commit, and last of all, so that the log ends in nothing to read."""
    load = rig.load
    producer = load.producer(**{"transactional.id": f"{rig.app_id}-load", "message.timeout.ms": 60_000})
    producer.init_transactions(PATIENCE)
    with load.paused():
        for commits in (True, False, True, False):
            producer.begin_transaction()
            load.publish(load.fresh(BURST // 4), producer, counted=commits)
            (producer.commit_transaction if commits else producer.abort_transaction)(PATIENCE)
        rig.catch_up()


def duplicated(rig):
    with rig.load.paused():
        rig.load.publish(rig.load.repeats(BURST))


def misplaced(rig, route):
    rig.load.publish(rig.load.fresh(BURST, route))


def compressed(rig, codec):
    rig.load.publish(rig.load.fresh(BURST), rig.load.producer(**{"compression.type": codec}))


def erased_and_published_again(rig):
    with rig.load.paused():
        earlier = rig.load.repeats(BURST)
        rig.load.publish(rig.load.erasures(100) + earlier)


def partitions_added(rig):
    load, topic = rig.load, rig.topic("answers")
    with load.paused():
        load.partitions += 1
        done(rig.servers.admin.create_partitions([NewPartitions(topic, load.partitions)]))
        rig.until("the partition was added", lambda: len(rig.ends("answers")) == load.partitions)
        load.reconnect()
    misplaced(rig, LIBRDKAFKA)


def group_offsets_reset(rig, to):
    """Kafka allows it only for an empty group. To the end, it would skip answers that are waiting."""
    admin, topic, count = rig.servers.admin, rig.topic("answers"), len(rig.workers)
    rig.stop(*rig.workers)
    with rig.load.paused():
        rig.load.pulse()
        ends = rig.ends("answers")
        offsets = [TopicPartition(topic, number, end if to == "end" else 0) for number, end in ends.items()]
        request = [ConsumerGroupTopicPartitions(rig.app_id, offsets)]

        def reset():
            (result,) = done(admin.alter_consumer_group_offsets(request))
            return not any(place.error for place in result.topic_partitions)

        def reported():
            (result,) = done(admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(rig.app_id)]))
            return {
                each.partition: each.offset for each in result.topic_partitions if each.topic == topic
            } == ends

        rig.until("the group's offsets were reset", reset)
        rig.start(count)
        rig.until("the group's offsets showed no lag", reported)


def expired_unread(rig):
    load, count = rig.load, len(rig.workers)
    with load.paused():
        rig.catch_up()
        rig.stop(*rig.workers)
        load.publish(load.fresh(BURST), counted=False)
        ends = rig.ends("answers")
        expired = [TopicPartition(rig.topic("answers"), *end) for end in ends.items()]
        done(rig.servers.admin.delete_records(expired))
    logged = rig.log_from_now()
    rig.start(count)
    accept_gaps(rig, logged, range(rig.homes))


def recreated(rig):
    logged = rig.log_from_now()
    with rig.load.paused():
        rig.catch_up()
        _recreate(rig)
        rig.load.publish(rig.load.fresh(10 * rig.homes))
        accept_gaps(rig, logged, rig.ends("answers"))


def recreated_and_refilled(rig):
    """While no worker runs, and to beyond where they were, so that their offsets still look right."""
    logged, count = rig.log_from_now(), len(rig.workers)
    with rig.load.paused():
        rig.catch_up()
        rig.stop(*rig.workers)
        _refill(rig, _recreate(rig))
        rig.start(count)
        accept_gaps(rig, logged, rig.ends("answers"))


def recreated_and_expired(rig):
    """Filled and expired up to where the workers were, so that only its id shows it to be another."""
    logged, count, topic = rig.log_from_now(), len(rig.workers), rig.topic("answers")
    with rig.load.paused():
        rig.catch_up()
        rig.stop(*rig.workers)
        ends, producer = _recreate(rig), rig.load.producer(**{"queue.buffering.max.messages": 0})
        for number, end in ends.items():
            for _ in range(end):
                producer.produce(topic, b"", partition=number)
        assert not producer.flush(PATIENCE)
        done(rig.servers.admin.delete_records([TopicPartition(topic, *end) for end in ends.items()]))
        rig.start(count)
        accept_gaps(rig, logged, ends)


def recreated_under_frozen_workers(rig):
    """For less than a session, so that they go on fetching, but for as long as a worker is sure to notice."""
    logged = rig.log_from_now()
    with rig.load.paused():
        rig.catch_up()
        for worker in rig.workers:
            rig.freeze(worker)
        thaw_at = time.monotonic() + 2
        _refill(rig, _recreate(rig))
        time.sleep(max(0, thaw_at - time.monotonic()))
        for worker in rig.workers:
            rig.thaw(worker)
        accept_gaps(rig, logged, rig.ends("answers"))


def _recreate(rig):
    ends, topic = rig.ends("answers"), rig.topic("answers")
    done(rig.servers.admin.delete_topics([topic]))
    rig.until("the topic was deleted", lambda: not rig.servers.partitions(topic))
    rig.create_answers_topic(len(ends))
    rig.load.reconnect()
    return ends


def _refill(rig, former_ends):
    while any(end <= former_ends[number] for number, end in rig.ends("answers").items()):
        rig.load.publish(rig.load.fresh(BURST) + rig.load.fresh(BURST // 4, UNKEYED))


def accept_gaps(rig, logged, partitions):
    """The one kind of fault that needs a person: run the command that each stopped partition names."""

    def named():
        return {int(number): line for line, number in re.findall(r"(accept-gap (\d+) [\w -]+)", logged())}

    rig.until("every partition had stopped at the gap", lambda: named().keys() >= set(partitions))
    for line in named().values():
        rig.command(*line.split())


INPUT_FAULTS = {
    "input aborted": aborted,
    "input duplicated": duplicated,
    "input unkeyed": partial(misplaced, route=UNKEYED),
    "input keyed by librdkafka": partial(misplaced, route=LIBRDKAFKA),
    **{f"input in {codec}": partial(compressed, codec=codec) for codec in ("gzip", "snappy", "lz4", "zstd")},
    "students erased and published again": erased_and_published_again,
    "partitions added": partitions_added,
    **{f"group offsets reset to the {to}": partial(group_offsets_reset, to=to) for to in ("start", "end")},
    "input expired unread": expired_unread,
    "topic recreated": recreated,
    "topic recreated and refilled": recreated_and_refilled,
    "topic recreated and expired": recreated_and_expired,
    "topic recreated under frozen workers": recreated_under_frozen_workers,
}
