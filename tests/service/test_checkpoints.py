"""Checkpoints that earlier and later releases wrote."""

from pathlib import Path

import orjson
import pytest

from masterystream.core.errors import MasteryError
from masterystream.service.backends.log import TopicPartition
from masterystream.service.commit.checkpoint import CHECKPOINT_KEY, CHECKPOINT_VERSION, last_checkpoint
from tests.service.live import answers

STATE = TopicPartition("state", 0)


def sample(version):
    return orjson.loads((Path(__file__).parent / f"checkpoint-{version}.json").read_bytes())


async def opened(log, fields):
    await log.create(STATE.topic, 1)
    await log.append(STATE, [(CHECKPOINT_KEY, orjson.dumps(fields), ()), *[(b"H...a", b"", ())] * 100])
    return (await last_checkpoint(log, STATE)).checkpoint


@pytest.mark.parametrize("version", range(1, CHECKPOINT_VERSION + 1))
async def test_each_format_opens_whole(memory, version):
    latest = sample(CHECKPOINT_VERSION)
    named = {"pool": latest["shared_producer"]} if version == 1 else {}  # which that sample lacks
    checkpoint = await opened(memory.log, sample(version) | named)
    assert latest.items() <= orjson.loads(checkpoint.message()[1]).items()


async def test_missing_fields_take_their_defaults_and_unknown_ones_are_ignored(memory):
    checkpoint = await opened(
        memory.log, {"version": 1, "lineage": "a", "homes": 3, "model": "bkt", "new": 1}
    )
    assert (checkpoint.offsets, checkpoint.deletions, checkpoint.shared_producer) == ({}, 0, "")


@pytest.mark.parametrize("version", [CHECKPOINT_VERSION + 1, 0, "1", None, []])
async def test_an_unknown_format_is_refused(memory, version):
    with pytest.raises(MasteryError, match="release that wrote it"):
        await opened(memory.log, sample(1) | {"version": version})


async def test_a_table_whose_position_is_in_format_1_is_kept(memory):
    entries = answers(100)
    async with memory.worker(partitions=1):
        await memory.count(entries[:50])
    copy = memory.table.copies[0]
    position = orjson.loads(copy.position)
    position["checkpoint"] |= {"version": 1, "pool": position["checkpoint"].pop("shared_producer")}
    copy.position = orjson.dumps(position)
    async with memory.worker():
        await memory.count(entries[50:])
    assert memory.table.copies[0] is copy  # a wipe replaces it
    await memory.expect_replay(entries)
