"""Each thing that stops or stalls a partition is a problem that `doctor` names, and its advice works."""

import asyncio
import re
import shlex

import pytest
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import TopicAuthorizationFailedError
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy as PythonBuilder
from confluent_kafka import Consumer, Producer
from confluent_kafka import TopicPartition as Assigned
from confluent_kafka.admin import AdminClient, NewTopic

from deploy.local import Redis, free_port
from masterystream.core.errors import MasteryError
from masterystream.events.inputs.parser import encode_entry
from masterystream.service.backends import topic_options
from masterystream.service.backends.kafka.admin import Admin
from masterystream.service.backends.log import TopicPartition
from masterystream.service.commit.gaps import accept_gaps
from masterystream.service.ops.doctor import examine_servers, partitions
from masterystream.service.processing import runner
from masterystream.service.settings import Settings
from tests.service.live import answers, until


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(partitions, "_STALL_SECONDS", 1)


async def found(settings, level="problem"):
    return [finding.text async for finding in examine_servers(settings) if finding.level == level]


async def problem(settings, text):
    """Wait until that is the only problem."""
    problems = []

    async def is_named():
        problems[:] = await found(settings)
        return len(problems) == 1 and text in problems[0]

    try:
        await until(is_named)
    except TimeoutError:
        pytest.fail(f"Not just {text!r}: {problems}")
    return problems[0]


async def stalls(worker):
    async def has_stalled():
        return worker.consumer.statuses()[0].stalled_seconds > 2

    await until(has_stalled)


def create(settings, topic, partitions, options):
    admin = AdminClient({"bootstrap.servers": settings.kafka})
    admin.create_topics([NewTopic(topic, partitions, 1, config=options)])[topic].result()


async def test_an_app_that_is_well_has_no_problem_until_its_workers_are_gone(real):
    async with real.worker(partitions=1) as worker:
        await real.count(answers(10))
        await asyncio.sleep(3)
        assert worker.consumer.statuses()[0].stalled_seconds < 2
        assert await found(real.settings) == []
    await real.store.append(answers(10, first=10))
    await problem(real.settings, "Start a worker")


async def test_a_send_that_kafka_keeps_refusing(real):
    create(real.settings, real.settings.topic("beliefs"), 1, {"max.message.bytes": "200"})
    async with real.worker(partitions=1) as worker:
        await real.store.append(answers(10))
        await problem(real.settings, f"writing to {real.settings.topic('beliefs')}")
        await stalls(worker)


async def test_an_open_transaction_on_the_answers_topic(real):
    topic = real.settings.topics.answers
    async with real.worker(partitions=1) as worker:
        await worker.ready()
        producer = await real.log.producer(f"{topic}-platform", [topic])
        producer.add(TopicPartition(topic, 0), [(None, b"{}", ())])
        await producer.flush()
        ends = await real.store.append(answers(10))
        await problem(real.settings, f"An open transaction on {topic}")
        await stalls(worker)
        await producer.commit()
        await producer.close()
        assert await real.store.wait_for(ends, 60)
        assert await found(real.settings) == []


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["--replicaof", "127.0.0.1", str(free_port())], "read-only replica"),
        (["--min-replicas-to-write", "1"], "Not enough good replicas"),
        (["--maxmemory", "1"], "maxmemory"),
    ],
    ids=["a replica", "no replica", "full"],
)
async def test_a_redis_that_refuses_writes(real_settings, arguments, named):
    with Redis(*arguments) as server:
        problems = await found(
            Settings(kafka=real_settings.kafka, redis=server.url, app_id=real_settings.app_id)
        )
    assert named in problems[0]


class Latin1(str):
    def encode(self, *_):
        return str.encode(self, "latin-1")


async def test_a_header_name_that_is_not_utf_8_is_named_and_the_remedy_loses_nothing(real, monkeypatch):
    entries, settings = answers(60), real.settings
    source = TopicPartition(settings.topics.answers, 0)
    batch = [(None, encode_entry(entry), ()) for entry in entries[10:50]]
    batch[3] = (*batch[3][:2], [(Latin1("élève"), b"")])
    async with real.worker(partitions=1):
        await real.count(entries[:10])
        with monkeypatch.context() as patch:  # only aiokafka's Python builder can write what others can
            patch.setattr("aiokafka.producer.message_accumulator.DefaultRecordBatchBuilder", PythonBuilder)
            await real.log.append(source, batch)
        await real.store.append(entries[50:])
        advice = await problem(settings, "Offsets 13 to 49")
        assert "not UTF-8" in advice and "masterystream accept-gap 0" in advice

        with Consumer({"bootstrap.servers": settings.kafka, "group.id": "saving"}) as consumer:
            consumer.assign([Assigned(*source, 13)])
            saved = [message.value() for message in consumer.consume(37, 30)]
        await accept_gaps(real.log, real.table, settings, 0)
        await real.put(0, *saved)
        await real.expect_replay(entries[:13] + entries[50:] + entries[13:50])
        assert await found(settings) == []


async def test_a_topic_that_is_recreated_and_refilled_under_a_worker_is_known_by_its_id(real, monkeypatch):
    entries, topic = answers(40), real.settings.topics.answers
    monkeypatch.setattr(runner, "_AWAY_SECONDS", float("inf"))  # as if it took no time
    admin = AdminClient({"bootstrap.servers": real.settings.kafka})
    async with real.worker(partitions=1) as worker:
        await real.count(entries[:10])
        admin.delete_topics([topic])[topic].result()  # the worker's loop is held, and sees no empty topic
        create(real.settings, topic, 1, {})
        producer = Producer({"bootstrap.servers": real.settings.kafka})
        for entry in entries[10:]:
            producer.produce(topic, encode_entry(entry))
        assert not producer.flush(60)

        async def has_stopped():
            return any("another topic id" in each for each in worker.consumer.problems())

        await until(has_stopped)
        await problem(real.settings, "another topic id")
        await accept_gaps(real.log, real.table, real.settings, 0)
        beliefs = await real.expect("beliefs", len(entries))
    assert sorted(each["answer_id"] for each in beliefs) == sorted(entry.event_id for entry in entries)


async def test_a_state_topic_that_is_seldom_compacted(real):
    create(real.settings, real.settings.topics.state, 3, {"cleanup.policy": "compact"})
    async with real.worker():
        await problem(real.settings, "max.compaction.lag.ms=86400000")


async def test_topics_that_are_created_by_the_errors_advice_are_safe(real, monkeypatch):
    async def forbidden(*_, **__):
        return TopicAuthorizationFailedError()

    monkeypatch.setattr(Admin, "_create", forbidden)
    advised = set()
    while True:
        try:
            async with real.worker():
                break
        except MasteryError as error:
            words = shlex.split(re.search("kafka-topics .*", str(error))[0])
        topic, count = (words[words.index(flag) + 1] for flag in ("--topic", "--partitions"))
        if topic not in advised:  # the list of topics can be a second old
            create(real.settings, topic, int(count), dict(word.split("=") for word in words if "=" in word))
            advised.add(topic)
        real.log._metadata_expiry = 0
    assert real.settings.topics.state in advised
    assert await found(real.settings) == []
    assert not [text for text in await found(real.settings, "warning") if real.settings.app_id in text]


async def test_an_option_that_kafka_refuses_is_left_out_and_the_rest_are_set(real, monkeypatch, caplog):
    monkeypatch.setitem(topic_options._COMPACTED, "segment.bytes", -5)
    async with real.worker():
        assert await found(real.settings) == []
    assert f"refused segment.bytes for {real.settings.topics.state}" in caplog.text


async def test_options_that_a_broker_does_not_give_are_only_warned_of(real, monkeypatch):
    describe = AIOKafkaAdminClient.describe_configs

    async def terse(self, resources):
        (response,) = await describe(self, resources)
        for *_, entries in response.resources:
            entries[:] = [entry for entry in entries if entry[0] == "cleanup.policy"]
        return [response]

    monkeypatch.setattr(AIOKafkaAdminClient, "describe_configs", terse)
    async with real.worker():
        await real.count(answers(10))
        assert await found(real.settings) == []
    assert any("does not give" in text for text in await found(real.settings, "warning"))
