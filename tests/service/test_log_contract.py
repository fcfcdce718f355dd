"""What the service assumes of a log, checked on Kafka and in memory."""

import asyncio
import os

import pytest
from aiokafka import AIOKafkaConsumer
from aiokafka.errors import KafkaError
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy as PythonBuilder
from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewTopic

from masterystream.service.connections import kafka_log
from masterystream.service.errors import Unavailable
from masterystream.service.log import OutOfRange, Place, Unreadable, home_of
from tests.service.live import until


def messages(*values):
    return [(b"key", value, ()) for value in values]


async def send(writer, by_place):
    for place, some in by_place.items():
        writer.add(place, some)
    return await writer.flush()


async def values_at(log, place):
    return [record.value async for run in log.read(place, *await log.bounds(place)) for record in run]


@pytest.fixture
async def place(log, app_id):
    await log.create(app_id, 2)
    return Place(app_id, 1)


@pytest.fixture
async def subscription(log, place, app_id):
    shares = asyncio.Queue()
    subscription = await log.subscribe(app_id, [place.topic], shares.put)
    while (share := await shares.get()) is None:
        pass
    assert share == {0, 1}
    yield subscription
    await subscription.close()


async def first_poll(subscription, place, limit=100):
    while not (fetched := await subscription.poll([place], limit, 1)):
        pass
    return fetched[place]


async def test_topics_are_created_once_and_can_grow(log, app_id):
    await log.create(app_id, 2, compacted=True)
    await log.create(app_id, 5)
    await log.create(f"{app_id}.plain", 1)
    assert (await log.partitions())[app_id] == 2
    await log.grow(app_id, 3)
    assert (await log.partitions())[app_id] == 3
    assert await log.is_compacted(app_id)
    assert not await log.is_compacted(f"{app_id}.plain")


async def test_records_come_back_as_written_and_only_those_asked_for(log, place):
    written = [(b"a", b"1", ()), (None, b"2", (("name", b"value"),)), (b"a", None, ()), (b"b", b"4", ())]
    assert await log.append(place, written) == 4
    assert await log.bounds(place) == (0, 4)
    read = [record async for run in log.read(place, 1, 3) for record in run]
    assert [(record.key, record.value, tuple(record.headers)) for record in read] == written[1:3]
    assert [record.offset for record in read] == [1, 2]


async def test_a_transaction_shows_whole_or_not_at_all_whatever_its_size(log, place, app_id):
    other = Place(place.topic, 0)
    large = [os.urandom(300_000) for _ in range(12)]
    writer = await log.writer(app_id, [place.topic])
    ends = await send(writer, {place: messages(*large), other: messages(b"small")})
    assert ends == {place: 12, other: 1}
    assert await values_at(log, place) == []
    await writer.commit()
    successor = await log.writer(app_id, [place.topic])
    assert await values_at(log, place) == large
    assert await values_at(log, other) == [b"small"]
    await asyncio.gather(writer.close(), successor.close())


async def test_a_new_writer_aborts_and_fences_the_old(log, place, app_id):
    old = await log.writer(app_id, [place.topic])
    await send(old, {place: messages(b"lost")})
    new = await log.writer(app_id, [place.topic])
    with pytest.raises(Unavailable):
        await old.commit()
    await send(new, {place: messages(b"kept")})
    await new.commit()
    last = await log.writer(app_id, [place.topic])
    with pytest.raises(Unavailable):
        await send(new, {place: messages(b"late")})
    assert await values_at(log, place) == [b"kept"]
    await asyncio.gather(old.close(), new.close(), last.close())


async def test_a_subscription_reads_from_where_it_is_started_within_the_limit(log, place, subscription):
    await log.append(place, messages(b"0", b"1", b"2", b"3"))
    assert await subscription.poll([place], 10, 0.05) == {}
    subscription.start(place, 1)
    assert [record.value for record in await first_poll(subscription, place, limit=2)] == [b"1", b"2"]
    assert (await subscription.position(place), subscription.end(place)) == (3, 4)
    subscription.stop(place)
    assert await subscription.poll([place], 10, 0.05) == {}
    subscription.start(place, 0)
    assert len(await first_poll(subscription, place)) == 4


async def test_a_position_outside_the_log_is_an_error_and_never_a_reset(place, subscription):
    subscription.start(place, 7)
    with pytest.raises(OutOfRange) as raised:
        await first_poll(subscription, place)
    assert raised.value.place == place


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

    log, place = real.log, Place(app_id, 0)
    before, after = ([(b"%d" % n, b"%d" % n, ()) for n in range(*ends)] for ends in ((0, 37), (37, 50)))
    await log.append(place, before)
    fenced = await log.writer(app_id, [place.topic])
    await send(fenced, {place: messages(b"aborted")})
    successor = await log.writer(app_id, [place.topic])
    await log.append(place, after)

    async def aiokafka_cannot_read_it():
        await log.append(place, messages(b"filler"))
        options = {"isolation_level": "read_committed", "auto_offset_reset": "earliest"}
        async with AIOKafkaConsumer(app_id, bootstrap_servers=services.kafka, **options) as consumer:
            try:
                await consumer.getmany(timeout_ms=5000)
            except KafkaError:
                return True
        await asyncio.sleep(0.2)
        return False

    await until(aiokafka_cannot_read_it)
    values = [value for value in await values_at(log, place) if value != b"filler"]
    assert values == [value for _, value, _ in before + after]
    await asyncio.gather(fenced.close(), successor.close())


async def test_an_unreadable_header_stops_only_its_partition(real, app_id, monkeypatch):
    class Latin1(str):
        def encode(self, *_):
            return str.encode(self, "latin-1")

    # Only aiokafka's pure Python builder can be made to write what other clients can.
    monkeypatch.setattr("aiokafka.producer.message_accumulator.DefaultRecordBatchBuilder", PythonBuilder)
    log, bad, good, shares = real.log, Place(app_id, 0), Place(app_id, 1), asyncio.Queue()
    await log.create(app_id, 2)
    await log.append(bad, [*messages(b"0", b"1"), (b"key", b"2", [(Latin1("élève"), b"")])])
    await log.append(good, messages(b"a", b"b"))
    subscription, seen, faults = await log.subscribe(app_id, [app_id], shares.put), {bad: [], good: []}, []
    while await shares.get() is None:
        pass
    for place in seen:
        subscription.start(place, 0)
    while not faults or len(seen[good]) < 2:
        try:
            for place, records in (await subscription.poll([bad, good], 100, 0.1)).items():
                seen[place] += [record.value for record in records]
        except Unreadable as error:
            faults.append(str(error))
            subscription.stop(error.place)
    await subscription.close()
    assert seen == {bad: [b"0", b"1"], good: [b"a", b"b"]}
    assert f"offset 2 of {app_id} partition 0" in faults[0]
    with pytest.raises(Unreadable, match="offset 2"):
        await values_at(log, bad)
