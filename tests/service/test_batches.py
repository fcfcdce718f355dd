"""How answers are gathered into transactions."""

import asyncio

import pytest

from masterystream.service import store
from masterystream.service.backends.kafka import producer
from masterystream.service.backends.log import TopicPartition
from masterystream.service.commit import protocol, shared_producer
from masterystream.service.commit.checkpoint import Checkpoint, last_checkpoint
from masterystream.service.commit.topics import ensure_topics
from masterystream.service.errors import Unavailable
from masterystream.service.processing import agent, runner
from tests.service.live import answers, until


@pytest.fixture
def transactions(monkeypatch):
    """How many partitions each transaction was for."""
    sizes, transact = [], shared_producer.transact

    async def counted(producer, shares):
        sizes.append(len(shares))
        return await transact(producer, shares)

    for module in (shared_producer, protocol):
        monkeypatch.setattr(module, "transact", counted)
    return sizes


async def test_partitions_with_a_few_answers_each_share_a_transaction(live, transactions):
    entries = []

    async def shared():
        entries.extend(more := answers(30, first=len(entries)))
        await live.count(more)
        return max(transactions) > 1

    async with live.worker():
        await until(shared)
        await live.expect_replay(entries)


async def test_a_backlog_of_many_pieces_is_one_transaction(memory, transactions):
    entries = answers(6 * runner.CHUNK_RECORDS)
    async with memory.worker(partitions=1):
        await memory.count(entries)
    assert transactions == [1]
    await memory.expect_replay(entries)


async def test_a_worker_that_is_stopped_commits_the_pieces_in_hand(memory, monkeypatch):
    entries, begun = answers(500), asyncio.Event()
    compute = agent.compute
    monkeypatch.setattr(runner.PartitionRunner, "is_behind", lambda self: True)
    monkeypatch.setattr(agent, "compute", lambda *what: begun.set() or compute(*what))
    async with memory.worker(partitions=1):
        await memory.store.append(entries[:100])
        await begun.wait()
        assert await memory.read("beliefs") == []
    await memory.expect_replay(entries[:100])


async def test_a_shared_producer_that_a_checkpoint_names_is_fenced_and_then_takes_a_new_name(live):
    log, topics = live.log, live.settings.topics
    await log.create(topics.answers, 1)
    await ensure_topics(log, topics, 1)
    state, shared = (
        TopicPartition(topics.state, 0),
        shared_producer.SharedProducer(log, live.settings.app_id, topics),
    )

    async def started():
        return shared.name

    def share(homes):
        checkpoint = Checkpoint(lineage="a", homes=homes, model="beta", shared_producer=shared.name)
        return shared_producer.TransactionPart({state: [checkpoint.message()]}, lambda ends: None)

    await until(started)
    first_name = shared.name
    await shared.transact(share(1))
    await until(lambda: last_checkpoint(log, state))
    final = await shared_producer.final_checkpoint(
        log, state, lambda name: shared_producer.fence_shared_producer(log, topics, name)
    )
    with pytest.raises(Unavailable):
        await shared.transact(share(2))
    assert await last_checkpoint(log, state) == final
    await until(started)
    assert shared.name != first_name
    await shared.close()


async def test_a_shared_producer_that_fails_leaves_no_transaction_open(real):
    log, topics = real.log, real.settings.topics
    await log.create(topics.answers, 1)
    await ensure_topics(log, topics, 1)
    tp, shared = (
        TopicPartition(topics.forwarded, 0),
        shared_producer.SharedProducer(log, real.settings.app_id, topics),
    )

    def refuse(ends):
        raise Unavailable("refused")

    async def started():
        return shared.name

    async def readers_go_on():
        return (await log.bounds(tp))[1] > 0

    await until(started)
    with pytest.raises(Unavailable, match="refused"):
        await shared.transact(shared_producer.TransactionPart({tp: [(b"key", b"value", ())]}, refuse))
    await until(readers_go_on, seconds=30)  # half of the broker's own time limit
    await shared.close()


async def test_a_broker_that_takes_nothing_stops_the_reading_and_a_rebalance_then_crashes_nothing(
    real, monkeypatch
):
    entries, chunks, stuck = answers(40_000), [], asyncio.Event()
    send, compute = producer.send_batches, agent.compute

    async def held(producer, batches):
        if chunks and not stuck.is_set():
            stuck.set()
            await asyncio.Event().wait()
        return await send(producer, batches)

    await real.log.create(real.settings.topics.answers, 1)
    await store.append(real.log, real.settings.topics.answers, 1, entries)
    monkeypatch.setattr(producer, "send_batches", held)
    monkeypatch.setattr(producer, "_BATCHES_QUEUED", 1)
    monkeypatch.setattr(runner, "_FINISH_SECONDS", 0.1)
    monkeypatch.setattr(agent, "compute", lambda *what: chunks.append(1) or compute(*what))
    async with real.worker() as first:
        await stuck.wait()
        await asyncio.sleep(1)
        assert len(chunks) < 12
        async with real.worker():
            await real.count(answers(1, first=40_000))
        assert not first.app.crashed
