"""What the service assumes of a table, checked on Redis, on Valkey and in memory."""

import pytest

from masterystream.core.state.keys import MEMBERSHIP_TAG
from masterystream.service.backends.connections import redis_table
from masterystream.service.backends.redis_table import HASHES, keys_of
from masterystream.service.errors import Mismatch, Unavailable
from tests.service.live import answers


def enrolment(student, number=0):
    return b"E" + number.to_bytes(3, "little") + student.encode()


async def test_reads_give_the_position_with_the_values(table):
    assert await table.read(0, [b"H...a"]) == (None, [None])
    await table.wipe(0, None, b"1")
    await table.write(0, b"1", b"2", [b"H...a", b"H...b"], [b"\0\xff", b""])
    await table.write(0, b"2", b"3", [b"H...a", b"H...c"], [None, b"c"])
    assert await table.read(0, [b"H...a", b"H...b", b"H...c"]) == (b"3", [None, b"", b"c"])
    assert (await table.position(0), await table.position(1)) == (b"3", None)


@pytest.mark.parametrize("count", [1, 3000])
async def test_a_write_from_another_position_changes_nothing_and_a_repeat_is_success(table, count):
    keys, kept, stale = [b"H...%d" % n for n in range(count)], [b"kept"] * count, [b"stale"] * count
    await table.wipe(0, None, b"1")
    await table.write(0, b"1", b"2", keys, kept)
    await table.write(0, b"1", b"2", keys, kept)
    for old in (b"1", None):
        with pytest.raises(Mismatch):
            await table.write(0, old, b"3", keys, stale)
        with pytest.raises(Mismatch):
            await table.wipe(0, old, b"3")
    assert await table.read(0, keys) == (b"2", kept)
    with pytest.raises(Mismatch):
        await table.write(1, b"1", b"2", keys, stale)
    assert await table.position(1) is None


async def test_a_large_write_keeps_earlier_records_and_indexes_every_enrolment(table):
    students = [f"s{n:04}" for n in range(2100)]
    keys = [key for student in students for key in (enrolment(student), b"H..." + student.encode())]
    await table.wipe(0, None, b"1")
    await table.write(0, b"1", b"2", [b"H...old", enrolment("gone")], [b"old", b"art"])
    await table.write(0, b"2", b"3", [*keys, enrolment("gone")], [*[b"maths"] * len(keys), None])
    assert await table.read(0, [b"H...old", enrolment("gone"), keys[-1]]) == (b"3", [b"old", None, b"maths"])
    assert await table.courses(0) == (b"3", {"maths": len(students)})
    assert await table.enrolled(0, "maths", "", 9999) == (b"3", students)


async def test_one_write_takes_any_number_of_records(table):
    keys = [b"H...%d" % n for n in range(20_001)]
    await table.wipe(0, None, b"1")
    await table.write(0, b"1", b"2", keys, keys)
    assert await table.read(0, keys) == (b"2", keys)
    assert sorted([key async for some in table.keys(0) for key in some]) == sorted(keys)
    await table.write(0, b"2", b"3", keys, [None] * len(keys))
    assert set((await table.read(0, keys))[1]) == {None}


async def test_the_index_follows_enrolments(table):
    enrolments = {
        enrolment("b"): b"maths",
        enrolment("a"): b"maths",
        enrolment("a\1"): b"maths",
        enrolment("é"): b"maths",
        enrolment("a", 1): b"maths 2",
        enrolment("c"): b"",
    }
    await table.wipe(0, None, b"1")
    await table.write(0, b"1", b"2", [*enrolments], [*enrolments.values()])
    assert await table.courses(0) == (b"2", {"": 1, "maths": 4, "maths 2": 1})
    assert await table.enrolled(0, "maths", "", 2) == (b"2", ["a", "a\1"])
    assert await table.enrolled(0, "maths", "a", 9) == (b"2", ["a\1", "b", "é"])
    assert await table.enrolled(0, "", "", 9) == (b"2", ["c"])

    # Erased and back in the second course only, with the tombstone arriving in a later write.
    await table.write(0, b"2", b"3", [enrolment("a")], [b"maths 2"])
    await table.write(0, b"3", b"4", [enrolment("a", 1), enrolment("c")], [None, None])
    assert await table.courses(0) == (b"4", {"maths": 3, "maths 2": 1})
    await table.wipe(0, b"4", b"5")
    assert await table.courses(0) == (b"5", {})


@pytest.mark.parametrize("others", [0, 3000])
async def test_the_index_follows_memberships_and_keeps_them_apart_from_courses(table, others):
    def membership(student, number=0):
        return bytes([MEMBERSHIP_TAG]) + enrolment(student, number)[1:]

    records = {
        membership("b"): "7B\0Zoë".encode(),
        membership("a"): b"7B\0",
        membership("a\1"): b"7B\0Al",
        membership("a", 1): b"7B2\0",
        enrolment("c"): b"7B",
        **{b"H...%d" % n: b"" for n in range(others)},
    }
    await table.wipe(0, None, b"1")
    await table.write(0, b"1", b"2", [*records], [*records.values()])
    assert await table.groups(0) == (b"2", {"7B": 3, "7B2": 1})
    assert await table.courses(0) == (b"2", {"7B": 1})
    assert await table.members(0, "7B", "", 9) == (b"2", [("a", None), ("a\1", "Al"), ("b", "Zoë")])
    assert await table.members(0, "7B", "a\1", 1) == (b"2", [("a\1", "Al")])

    # Renamed; moved; gone; and never there.
    changes = {membership("b"): b"7B\0Zo", membership("a"): b"8C\0A", membership("a\1"): None}
    await table.write(0, b"2", b"3", [*changes, membership("d")], [*changes.values(), None])
    assert await table.members(0, "7B", "", 9) == (b"3", [("b", "Zo")])
    assert await table.groups(0) == (b"3", {"7B": 1, "7B2": 1, "8C": 1})
    await table.wipe(0, b"3", b"4")
    assert await table.groups(0) == (b"4", {})


async def test_a_student_of_many_pages_and_a_repeated_key_are_read_in_the_order_asked(table):
    keys = [b"P" + n.to_bytes(3, "little") + student for n in range(9000) for student in (b"a", b"b")]
    await table.wipe(0, None, b"1")
    await table.write(0, b"1", b"2", keys, keys)
    assert await table.read(0, [*keys, keys[0]]) == (b"2", [*keys, keys[0]])
    assert await table.read(0, []) == (b"2", [])


async def test_a_failure_is_noted_and_taken_back(table):
    await table.note_failure(1, "Kafka è giù.")
    assert (await table.failure(0), await table.failure(1)) == ("", "Kafka è giù.")
    await table.note_failure(1, "")
    assert await table.failure(1) == ""


async def test_no_key_holds_much_more_than_its_share_of_a_partition(real_settings):
    keys = [b"H...student %d" % n for n in range(32_000)]
    async with redis_table(real_settings) as table:
        await table.wipe(0, None, b"1")
        await table.write(0, b"1", b"2", keys, keys)
        sizes = [await table.client.hlen(name) for name in keys_of(real_settings.app_id, 0).hashes]
    assert max(sizes) < 1.2 * len(keys) / HASHES


async def test_evicting_any_key_of_a_partition_voids_its_position(real_settings):
    keys = [b"H...%d" % n for n in range(500)]
    async with redis_table(real_settings) as table:
        await table.wipe(0, None, b"1")
        for name in await table.client.keys(f"{real_settings.app_id}:*"):
            await table.client.delete(name)
            assert await table.position(0) is None
            assert (await table.courses(0))[0] is None
            assert (await table.read(0, keys))[0] is None
            with pytest.raises(Mismatch):
                await table.write(0, b"1", b"2", [], [])
            await table.wipe(0, None, b"1")


async def test_a_copy_in_format_1_is_rebuilt_and_deleted(real):
    app_id, entries = real.settings.app_id, answers(100)
    old_name = f"{app_id}:{{{app_id}:0}}:state"
    async with real.worker(partitions=1):
        await real.count(entries[:50])
    await real.table.client.hset(old_name, mapping={"#": await real.table.position(0), "H...erased": "old"})
    async with real.worker():
        await real.count(entries[50:])
    assert not await real.table.client.exists(old_name)
    await real.expect_replay(entries)


async def test_a_large_write_that_a_wipe_overtakes_is_dropped(real_settings, monkeypatch):
    keys = [b"H...%d" % n for n in range(3000)]
    async with redis_table(real_settings) as table, redis_table(real_settings) as other:
        await table.wipe(0, None, b"1")
        read_position = table._position

        async def overtaken(names):
            found = await read_position(names)
            await other.wipe(0, b"1", b"other's")
            return found

        monkeypatch.setattr(table, "_position", overtaken)
        with pytest.raises(Unavailable):
            await table.write(0, b"1", b"2", keys, keys)
        assert await other.read(0, keys[:1]) == (b"other's", [None])


async def test_a_mailbox_gives_each_message_once_and_only_to_its_owner(table):
    for mailbox, message in [("a", b"1"), ("b", b"2"), ("a", b"\0")]:
        await table.post(mailbox, message)
    assert [await table.collect(name) for name in "aacb"] == [[b"1", b"\0"], [], [], [b"2"]]
