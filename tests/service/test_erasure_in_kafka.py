"""An erased student's pages leave Kafka and Redis, whatever compaction does. Days pass in moments."""

import asyncio

import pytest
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from masterystream.core.state.keys import head_key
from masterystream.service.backends.kafka import reader
from masterystream.service.backends.log import TopicPartition
from masterystream.service.commit import protocol
from masterystream.service.commit.checkpoint import last_checkpoint
from masterystream.service.commit.restore import Restore
from tests.service.live import answer, answers, until
from tests.service.test_students_lives import erasure

HISTORY = [answer("gone", n, item=n % 18) for n in range(300)]
HEAD = head_key("gone")


@pytest.fixture
def configure(services):
    admin = AdminClient({"bootstrap.servers": services.kafka})

    def configure(kind, name, options):
        entries = [
            ConfigEntry(*each, incremental_operation=AlterConfigOpType.SET) for each in options.items()
        ]
        resource = ConfigResource(kind, name, incremental_configs=entries)
        admin.incremental_alter_configs([resource])[resource].result()

    configure("broker", str(min(admin.list_topics().brokers)), {"log.cleaner.backoff.ms": "100"})
    return lambda topic, options: configure("topic", topic, options)


async def records_of_the_student(live):
    state = TopicPartition(live.settings.topics.state, 0)
    runs = live.log.read(state, *await live.log.bounds(state))
    return [record async for run in runs for record in run if record.key.endswith(b"gone")]


async def test_they_leave_the_state_topic_of_an_idle_partition(real, configure, monkeypatch):
    async def only_the_marker_is_left():
        return [record.key for record in await records_of_the_student(real) if record.value is not None] == [
            HEAD
        ]

    async with real.worker(partitions=1):
        await real.count(HISTORY)
        await real.count([erasure("gone")])
        configure(real.settings.topics.state, {"max.compaction.lag.ms": "200"})
        await asyncio.sleep(1.5)
        assert not await only_the_marker_is_left()  # so Kafka does need the commits
        monkeypatch.setattr(protocol, "_IDLE_COMMIT_SECONDS", 0)
        await until(only_the_marker_is_left)


async def test_a_rebuild_that_outlasts_their_tombstones_leaves_none_in_redis(real, configure, monkeypatch):
    state, others = real.settings.topics.state, answers(300)
    async with real.worker(partitions=1):
        await real.count(HISTORY)
        for first in range(0, 300, 30):
            await real.count(others[first : first + 30])
        await real.count([erasure("gone")])
    before = {key async for keys in real.table.keys(0) for key in keys}
    await real.table.client.delete(*await real.table.client.keys(f"{real.settings.app_id}:*"))
    copy, copied = Restore.copy, []

    async def tombstones_are_gone():
        await real.log.append(TopicPartition(state, 0), [(b"#", checkpoint, ())])  # begins a new segment
        return len(await records_of_the_student(real)) == 1

    async def slow_copy(self, records):
        keys = [record.key for record in records if record.key.endswith(b"gone") and record.key != HEAD]
        if keys and not copied:
            copied.extend(keys)
            configure(state, {"max.compaction.lag.ms": "100", "delete.retention.ms": "100"})
            await until(tombstones_are_gone)
        await copy(self, records)

    checkpoint = (await last_checkpoint(real.log, TopicPartition(state, 0))).checkpoint.message()[1]
    read = reader.read
    monkeypatch.setattr(Restore, "copy", slow_copy)
    monkeypatch.setattr(reader, "read", lambda *what: read(*what) if copied else in_small_fetches(*what))

    async def in_small_fetches(options, tp, start, end):
        """As a partition of gigabytes is read: its end is fetched long after its start."""
        for first in range(start, end, 4):
            async for records in read(options, tp, first, min(end, first + 4)):
                yield records

    async with real.worker() as worker:
        await worker.ready()
    assert copied
    assert {key async for keys in real.table.keys(0) for key in keys} == before
    assert "gone" not in await real.store.enrolled("maths")
