"""The whole app, on both implementations of the log and the table."""

import orjson
import pytest

from masterystream.events.inputs.parser import encode_entry
from masterystream.service.backends.log import home_of
from tests.service.live import answer, answers


async def test_events_equal_a_replay_across_a_restart_and_with_no_cache(live):
    entries = answers(900)
    async with live.worker():
        await live.count(entries[:400])
    async with live.worker(cache_mb=0):
        for first in range(300, 900, 100):  # the first hundred a second time
            await live.count(entries[first : first + 100])
        await live.expect_replay(entries)
    assert await live.read("dead-letters") == []


async def test_records_on_the_wrong_partition_are_forwarded_in_order(live):
    entries = answers(300)
    async with live.worker() as worker:
        await live.put(1, *map(encode_entry, entries))
        await live.expect_replay(entries)
    strays = [entry for entry in entries if home_of(entry.student_id, 3) != 1]
    assert worker.counters.sums["forwarded"] == len(strays) > 0


async def test_a_bad_record_is_dead_lettered_and_holds_nothing_up(live):
    home = home_of("s1", 3)
    bad_score = orjson.dumps({"event_id": "x", "student_id": "s1", "item_id": "q1", "score": 7})
    async with live.worker():
        await live.put(home, b"\xff\xfe", b"x" * 70_000)
        await live.put((home + 1) % 3, bad_score)
        await live.count([answer("s1", 1)])
        letters = await live.expect("dead-letters", 3)
        await live.expect_replay([answer("s1", 1)])
    binary, long, forwarded = sorted(letters, key=lambda each: (each["partition"] != home, each["offset"]))
    assert (binary["cause"], binary["encoding"], binary["original"]) == ("not_json", "base64", "//4=")
    assert (long["length"], long["original"], long["offset"]) == (70_000, "x" * 65_536, 1)
    assert (forwarded["cause"], forwarded["field"]) == ("invalid_field", "score")
    assert (forwarded["topic"], forwarded["partition"]) == (live.settings.topic("answers"), (home + 1) % 3)
    assert forwarded["original"] == bad_score.decode()


@pytest.mark.parametrize("lead", range(4))
async def test_text_that_is_cut_inside_a_character_stays_text(memory, lead):
    text = "x" * lead + "𝒳" * 20_000
    async with memory.worker():
        await memory.put(0, text.encode(), text.encode()[: lead + 6])
        cut, broken = await memory.expect("dead-letters", 2)
    assert (cut["encoding"], cut["original"]) == ("utf-8", text[: lead + (65_536 - lead) // 4])
    assert broken["encoding"] == "base64"
