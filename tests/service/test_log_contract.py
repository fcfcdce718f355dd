"""What the service assumes of a log, checked on Kafka and in memory."""

import asyncio
import os
import socket
from base64 import b64decode
from contextlib import ExitStack

import pytest
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import KafkaError
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy as PythonBuilder
from confluent_kafka import Producer, TopicCollection
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from masterystream.service.backends.connections import kafka_log
from masterystream.service.backends.kafka.metadata import MetadataRequest
from masterystream.service.backends.log import OutOfRange, TopicPartition, Unreadable, home_of
from masterystream.service.errors import Unavailable
from tests.service.live import until


def messages(*values):
    return [(b"key", value, ()) for value in values]


async def send(producer, by_place):
    for tp, some in by_place.items():
        producer.add(tp, some)
    return await producer.flush()


async def values_at(log, tp):
    return [record.value async for run in log.read(tp, *await log.bounds(tp)) for record in run]


@pytest.fixture
async def tp(log, app_id):
    await log.create(app_id, 2)
    return TopicPartition(app_id, 1)


@pytest.fixture
async def subscription(log, tp, app_id):
    shares = asyncio.Queue()
    subscription = await log.subscribe(app_id, [tp.topic], shares.put)
    while (share := await shares.get()) is None:
        pass
    assert share == {0, 1}
    yield subscription
    await subscription.close()


async def first_poll(subscription, tp, limit=100):
    while not (fetched := await subscription.poll([tp], limit, 1)):
        pass
    return fetched[tp]


async def test_topics_are_created_once_and_can_grow(log, app_id):
    await log.create(app_id, 2, compacted=True)
    await log.create(app_id, 5)
    await log.create(f"{app_id}.plain", 1)
    assert (await log.partitions())[app_id] == 2
    await log.grow(app_id, 3)
    assert (await log.partitions())[app_id] == 3
    assert await log.is_compacted(app_id)
    assert not await log.is_compacted(f"{app_id}.plain")


async def test_records_come_back_as_written_and_only_those_asked_for(log, tp):
    written = [(b"a", b"1", ()), (None, b"2", (("name", b"value"),)), (b"a", None, ()), (b"b", b"4", ())]
    assert await log.append(tp, written) == 4
    assert await log.bounds(tp) == (0, 4)
    read = [record async for run in log.read(tp, 1, 3) for record in run]
    assert [(record.key, record.value, tuple(record.headers)) for record in read] == written[1:3]
    assert [record.offset for record in read] == [1, 2]


async def test_a_transaction_shows_whole_or_not_at_all_whatever_its_size(log, tp, app_id):
    other = TopicPartition(tp.topic, 0)
    large = [os.urandom(300_000) for _ in range(12)]
    producer = await log.producer(app_id, [tp.topic])
    ends = await send(producer, {tp: messages(*large), other: messages(b"small")})
    assert ends == {tp: 12, other: 1}
    assert await values_at(log, tp) == []
    await producer.commit()
    successor = await log.producer(app_id, [tp.topic])
    assert await values_at(log, tp) == large
    assert await values_at(log, other) == [b"small"]
    await asyncio.gather(producer.close(), successor.close())


async def test_a_new_writer_aborts_and_fences_the_old(log, tp, app_id):
    old = await log.producer(app_id, [tp.topic])
    await send(old, {tp: messages(b"lost")})
    new = await log.producer(app_id, [tp.topic])
    with pytest.raises(Unavailable):
        await old.commit()
    await send(new, {tp: messages(b"kept")})
    await new.commit()
    last = await log.producer(app_id, [tp.topic])
    with pytest.raises(Unavailable):
        await send(new, {tp: messages(b"late")})
    assert await values_at(log, tp) == [b"kept"]
    await asyncio.gather(old.close(), new.close(), last.close())


async def test_a_subscription_reads_from_where_it_is_started_within_the_limit(log, tp, subscription):
    await log.append(tp, messages(b"0", b"1", b"2", b"3"))
    assert await subscription.poll([tp], 10, 0.05) == {}
    subscription.start(tp, 1)
    assert [record.value for record in await first_poll(subscription, tp, limit=2)] == [b"1", b"2"]
    assert (await subscription.position(tp), subscription.end(tp)) == (3, 4)
    subscription.stop(tp)
    assert await subscription.poll([tp], 10, 0.05) == {}
    subscription.start(tp, 0)
    assert len(await first_poll(subscription, tp)) == 4


async def test_a_position_outside_the_log_is_an_error_and_never_a_reset(tp, subscription):
    subscription.start(tp, 7)
    with pytest.raises(OutOfRange) as raised:
        await first_poll(subscription, tp)
    assert raised.value.tp == tp


def test_homes_agree_with_an_independent_murmur2(services, app_id, real_settings):
    async def create():
        async with kafka_log(real_settings) as log:
            await log.create(app_id, 7)

    asyncio.run(create())
    chosen = {}
    producer = Producer({"bootstrap.servers": services.kafka, "partitioner": "murmur2"})
    students = ["a", "ab", "abc", "abcd", "007", "分数", *(f"student-{n}" for n in range(50))]
    for student in students:
        producer.produce(
            app_id, b"", student, on_delivery=lambda _, m: chosen.update({m.key(): m.partition()})
        )
    producer.flush(30)
    assert chosen == {student.encode(): home_of(student, 7) for student in students}


async def test_a_marker_that_compaction_has_emptied_is_read_past(services, real, app_id):
    admin = AdminClient({"bootstrap.servers": services.kafka})
    sooner = ConfigEntry("log.cleaner.backoff.ms", "100", incremental_operation=AlterConfigOpType.SET)
    broker = ConfigResource("broker", str(min(admin.list_topics().brokers)), incremental_configs=[sooner])
    admin.incremental_alter_configs([broker])[broker].result()
    eager = {"segment.ms": "100", "delete.retention.ms": "100", "min.cleanable.dirty.ratio": "0"}
    admin.create_topics([NewTopic(app_id, 1, 1, config={"cleanup.policy": "compact", **eager})])[
        app_id
    ].result()

    log, tp = real.log, TopicPartition(app_id, 0)
    before, after = ([(b"%d" % n, b"%d" % n, ()) for n in range(*ends)] for ends in ((0, 37), (37, 50)))
    await log.append(tp, before)
    fenced = await log.producer(app_id, [tp.topic])
    await send(fenced, {tp: messages(b"aborted")})
    successor = await log.producer(app_id, [tp.topic])
    await log.append(tp, after)

    async def aiokafka_cannot_read_it():
        await log.append(tp, messages(b"filler"))
        options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(app_id, bootstrap_servers=services.kafka, **options) as consumer:
            try:
                await consumer.getmany(timeout_ms=5000)
            except KafkaError:
                return True
        await asyncio.sleep(0.2)
        return False

    await until(aiokafka_cannot_read_it)
    values = [value for value in await values_at(log, tp) if value != b"filler"]
    assert values == [value for _, value, _ in before + after]
    await asyncio.gather(fenced.close(), successor.close())


async def test_an_unreadable_header_stops_only_its_partition(real, app_id, monkeypatch):
    class Latin1(str):
        def encode(self, *_):
            return str.encode(self, "latin-1")

    # Only aiokafka's pure Python builder can be made to write what other clients can.
    monkeypatch.setattr("aiokafka.producer.message_accumulator.DefaultRecordBatchBuilder", PythonBuilder)
    log, bad, good, shares = real.log, TopicPartition(app_id, 0), TopicPartition(app_id, 1), asyncio.Queue()
    await log.create(app_id, 2)
    await log.append(bad, [*messages(b"0", b"1"), (b"key", b"2", [(Latin1("élève"), b"")])])
    await log.append(good, messages(b"a", b"b"))
    subscription, seen, faults = await log.subscribe(app_id, [app_id], shares.put), {bad: [], good: []}, []
    while await shares.get() is None:
        pass
    for tp in seen:
        subscription.start(tp, 0)
    while not faults or len(seen[good]) < 2:
        try:
            for tp, records in (await subscription.poll([bad, good], 100, 0.1)).items():
                seen[tp] += [record.value for record in records]
        except Unreadable as error:
            faults.append(str(error))
            subscription.stop(error.tp)
    await subscription.close()
    assert seen == {bad: [b"0", b"1"], good: [b"a", b"b"]}
    assert f"offset 2 of {app_id} partition 0" in faults[0]
    with pytest.raises(Unreadable, match="offset 2"):
        await values_at(log, bad)


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd", "none"])
async def test_each_compression_reaches_the_broker_and_reads_back(real_settings, app_id, codec, monkeypatch):
    codecs, send_batch = [], AIOKafkaProducer.send_batch

    async def watched(self, batch, *where, **more):
        delivery = await send_batch(self, batch, *where, **more)
        await delivery
        codecs.append(["none", "gzip", "snappy", "lz4", "zstd"][batch._build()[22] & 7])
        return delivery

    monkeypatch.setattr(AIOKafkaProducer, "send_batch", watched)
    async with kafka_log(real_settings.model_copy(update={"kafka_compression": codec})) as log:
        await log.create(app_id, 1)
        await log.append(TopicPartition(app_id, 0), messages(b"x" * 1000))
        assert await values_at(log, TopicPartition(app_id, 0)) == [b"x" * 1000]
    assert codecs == [codec]


async def test_bootstrap_servers_that_accept_and_say_nothing_are_passed_over(real_settings, app_id):
    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(5)]
        servers = ",".join([*(f"127.0.0.1:{each.getsockname()[1]}" for each in silent), real_settings.kafka])
        async with kafka_log(real_settings.model_copy(update={"kafka": servers})) as log:
            tp = TopicPartition(app_id, 0)
            await log.create(app_id, 1)
            producer = await log.producer(app_id, [app_id])
            await send(producer, {tp: messages(b"a")})
            await producer.commit()
            await producer.close()
            await log.append(tp, messages(b"b"))
            await until(lambda: values_at(log, tp))


async def test_topics_ids_are_kafkas_own_and_asking_creates_no_topic(services, real, app_id):
    await real.log.create(app_id, 1)
    admin = AdminClient({"bootstrap.servers": services.kafka})
    theirs = admin.describe_topics(TopicCollection([app_id]))[app_id].result().topic_id
    assert await real.log.topic_ids([app_id, "absent"]) == {app_id: b64decode(f"{theirs}==").hex()}
    assert "absent" not in admin.list_topics().topics


async def test_a_broker_from_before_topic_ids_still_lists_its_topics(real, app_id, monkeypatch):
    monkeypatch.setattr(MetadataRequest, "_CLASSES", MetadataRequest._CLASSES[:1])
    await real.log.create(app_id, 2)
    assert ((await real.log.partitions())[app_id], await real.log.topic_ids([app_id])) == (2, {})
