"""The service's guards, each with a way to switch it off in a worker and the fault that it is there for."""

from collections.abc import Callable
from secrets import token_hex
from typing import NamedTuple

import msgspec

from masterystream.service.backends import redis_table
from masterystream.service.backends.kafka import clients, producer
from masterystream.service.commit import gaps, protocol, shared_producer
from masterystream.service.commit.protocol import OwnedPartition
from masterystream.service.commit.restore import Restore
from masterystream.service.errors import Unavailable
from masterystream.service.processing import agent, consumer, runner, work
from masterystream.service.processing.decoding import Decoder


class Guard(NamedTuple):
    switch_off: Callable[[], None]
    fault: str
    topic_ids: bool  # false for a guard that matters only where Kafka gives none
    settings: dict


GUARDS: dict[str, Guard] = {}


def guard(name, *, fault, topic_ids=True, **settings):
    def register(switch_off):
        GUARDS[name] = Guard(switch_off, fault, topic_ids, settings)

    return register


def replace(owner, name, value):
    getattr(owner, name)  # one that was renamed must not seem to have been replaced
    setattr(owner, name, value)


async def _nothing(*_):
    pass


@guard("fencing", fault="worker frozen in a large batch")
def _():
    replace(protocol, "transactional_id", lambda *_: token_hex(8))


@guard("fencing the shared producer", fault="worker frozen in a shared batch")
def _():
    replace(shared_producer, "fence_shared_producer", _nothing)


@guard("only a shared producer that is named", fault="worker frozen before naming its shared producer")
def _():
    replace(
        OwnedPartition, "may_share", lambda self: self._shared_producer.name and not self.batch.is_partly_sent
    )


@guard("one transaction", fault="worker killed before the commit")
def _():
    transact, commit = shared_producer.transact, producer.KafkaProducer.commit

    async def outputs_first(holder, parts):
        for part in parts:
            for tp in [tp for tp in part.messages if not tp.topic.endswith(".state")]:
                holder.add(tp, part.messages.pop(tp))
        await holder.flush()
        await commit(holder)
        return await transact(holder, parts)

    shared_producer.transact = protocol.transact = outputs_first


@guard("awaiting sends", fault="send rejected for its time")
def _():
    send_batches = producer.send_batches

    async def heedless(producer, batches):
        ends = {}
        for tp, batch in batches.items():
            try:
                ends |= await send_batches(producer, {tp: batch})
            except Unavailable as error:
                print(error, flush=True)  # the fault waits for this
        return ends

    producer.send_batches = heedless


@guard("a new epoch after a repeated commit", fault="commit's request arrives in the next transaction")
def _():
    replace(producer.KafkaProducer, "refuse_after_repeat", lambda self: None)


@guard("read_committed", fault="input aborted")
def _():
    consumer = clients.AIOKafkaConsumer
    uncommitted = {"isolation_level": "read_uncommitted"}
    clients.AIOKafkaConsumer = lambda **options: consumer(**options | uncommitted)


@guard("compare-and-set", fault="Redis rolled back after the commit")
def _():
    replace(redis_table, "_COMPARE", "")


@guard("checked reads", fault="Redis flushed before the read")
def _():
    read = protocol.read_students
    protocol.read_students = lambda table, number, ids, _: read(table, number, ids, lambda position: None)


@guard("idle check", fault="Redis flushed while idle")
def _():
    replace(OwnedPartition, "check_table", _nothing)


@guard("copying the tail", fault="worker killed after the commit")
def _():
    async def position_only(self, progress):
        await self._write(self._goal.encode())

    replace(Restore, "run", position_only)


@guard("the restoring position", fault="worker killed in the middle of a restore")
def _():
    replace(Restore, "_progress_position", lambda self, offset: self._goal.encode())


@guard("missed tombstones", fault="Redis rolled back past expired tombstones")
def _():
    replace(Restore, "can_extend", lambda self, copy, start: start <= copy.offset < self._goal.offset)


@guard("lineage", fault="Redis replaced by another app's")
def _():
    replace(protocol, "lineage_gap", lambda *_: None)


@guard("topic ids", fault="topic recreated and expired")
def _():
    replace(gaps, "_has_another_id", _nothing)


@guard("fingerprints", fault="topic recreated and refilled", topic_ids=False)
def _():
    replace(gaps, "_was_replaced", _nothing)


# A pause that outlasted the session would reopen the partitions, and so check them anyway.
@guard(
    "checking inputs after a pause",
    fault="topic recreated under frozen workers",
    topic_ids=False,
    session_timeout=30,
)
def _():
    replace(runner, "_AWAY_SECONDS", float("inf"))


@guard("chunks", fault="workers too slow for a backlog")
def _():
    for module in (runner, consumer):
        replace(module, "CHUNK_RECORDS", 50_000)


@guard("forwarding", fault="input keyed by librdkafka")
def _():
    route = Decoder.route
    Decoder.route = lambda self, number, homes, held: route(self, 0, 1, held)  # as if all were at home


@guard("duplicate ids", fault="input duplicated")
def _():
    """The check is compiled into the step, so a repeated id is disguised on its way in."""
    compute, seen = work.compute, set()

    def disguised(entry):
        repeated = (entry.student_id, entry.event_id) in seen
        seen.add((entry.student_id, entry.event_id))
        return msgspec.structs.replace(entry, event_id=f"{entry.event_id}-again") if repeated else entry

    def forgetful(engine, students, decoder, wanted):
        decoder.entries[:] = map(disguised, decoder.entries)
        return compute(engine, students, decoder, wanted)

    replace(agent, "compute", forgetful)
