"""The benchmark's own Kafka client: answers in, committed outputs back."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

import polars as pl
from confluent_kafka import OFFSET_BEGINNING, Consumer, IsolationLevel, Producer, TopicPartition
from confluent_kafka.admin import OffsetSpec

from .contestants import Running


def records(answers: pl.DataFrame) -> Iterator[tuple[str, str]]:
    """Each answer's key and JSON."""
    value = pl.struct(pl.all()).struct.with_fields(pl.field("skills").str.split("~~")).struct.json_encode()
    return answers.select("student_id", value=value).iter_rows()


def producer(running: Running, settings: dict[str, object]) -> Producer:
    # Java's hash, as masterystream's own `publish` has.
    return Producer({"bootstrap.servers": running.bootstrap, "partitioner": "murmur2_random", **settings})


def load_unseen(running: Running, answers: pl.DataFrame) -> Producer:
    """Write answers in an open transaction. Committing it puts the whole backlog in view at once."""
    settings = {"transaction.timeout.ms": 600_000, "queue.buffering.max.messages": 0, "linger.ms": 50}
    loader = producer(running, {"transactional.id": running.topic("loader"), "log_level": 3, **settings})
    loader.init_transactions()
    loader.begin_transaction()
    topic = running.topic("answers")
    for part in answers.iter_slices(200_000):
        for key, value in records(part):
            loader.produce(topic, value, key)
        loader.flush()
    return loader


def partitions_of(running: Running, name: str) -> list[TopicPartition]:
    """The partitions of an output topic, once the contestant has created it."""
    topic = running.topic(name)
    running.wait_until(lambda: topic in running.admin.list_topics().topics, pause=0.1)
    numbers = running.admin.list_topics().topics[topic].partitions
    return [TopicPartition(topic, number, OFFSET_BEGINNING) for number in numbers]


def committed_offsets(running: Running, partitions: list[TopicPartition]) -> int:
    """At least the number of committed records: transaction markers take offsets too."""
    wanted = {partition: OffsetSpec.latest() for partition in partitions}
    ends = running.admin.list_offsets(wanted, isolation_level=IsolationLevel.READ_COMMITTED)
    return sum(end.result().offset for end in ends.values())


@contextmanager
def reader(running: Running, name: str) -> Iterator[Consumer]:
    settings = {
        "bootstrap.servers": running.bootstrap,
        "group.id": running.topic("reader"),
        "enable.auto.commit": False,
        "isolation.level": "read_committed",
        "fetch.wait.max.ms": 50,
        "fetch.queue.backoff.ms": 10,
    }
    with closing(Consumer(settings)) as consumer:
        consumer.assign(partitions_of(running, name))
        yield consumer


def read(running: Running, consumer: Consumer, count: int, schema: dict) -> tuple[pl.DataFrame, float]:
    """The next `count` events or more, and the time at which the broker took the last of them."""
    frames, last = [], 0

    def enough() -> bool:
        nonlocal last, count
        if messages := consumer.consume(100_000, 0.1):
            frames.append(pl.read_ndjson(b"\n".join([each.value() for each in messages]), schema=schema))
            last = max(last, max([each.timestamp()[1] for each in messages]))
            count -= len(messages)
        return count <= 0

    running.wait_until(enough)
    return pl.concat(frames), last / 1000


def warm_up(running: Running, consumer: Consumer, answers: pl.DataFrame) -> None:
    """Put answers of other students through every partition, so that start-up is behind the contestant."""
    load_unseen(running, answers).commit_transaction()
    read(running, consumer, len(answers), {"answer_id": pl.String})
