"""What the service assumes of a table, checked on Redis and in memory."""

import pytest

from masterystream.service.backends.connections import redis_table
from masterystream.service.errors import Mismatch, Unavailable


def enrolment(student, position=0):
    return b"E" + position.to_bytes(3, "little") + student.encode()


async def test_reads_give_the_mark_with_the_values(table):
    assert await table.read(0, [b"H...a"]) == (None, [None])
    await table.wipe(0, None, b"1")
    await table.write(0, b"1", b"2", [b"H...a", b"H...b"], [b"\0\xff", b""])
    await table.write(0, b"2", b"3", [b"H...a", b"H...c"], [None, b"c"])
    assert await table.read(0, [b"H...a", b"H...b", b"H...c"]) == (b"3", [None, b"", b"c"])
    assert (await table.position(0), await table.position(1)) == (b"3", None)


@pytest.mark.parametrize("count", [1, 3000])
async def test_a_write_from_another_mark_changes_nothing_and_a_repeat_is_success(table, count):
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


@pytest.mark.parametrize("evicted", ["state", "courses"])
async def test_evicting_either_key_of_a_partition_voids_its_mark(real_settings, evicted):
    async with redis_table(real_settings) as table:
        await table.wipe(0, None, b"1")
        (key,) = await table.client.keys(f"{real_settings.app_id}:*:{evicted}")
        await table.client.delete(key)
        assert await table.position(0) is None
        assert (await table.courses(0))[0] is None
        with pytest.raises(Mismatch):
            await table.write(0, b"1", b"2", [], [])


async def test_a_large_write_that_a_wipe_overtakes_is_dropped(real_settings, monkeypatch):
    keys = [b"H...%d" % n for n in range(3000)]
    async with redis_table(real_settings) as table, redis_table(real_settings) as other:
        await table.wipe(0, None, b"1")
        read_mark = table._position

        async def overtaken(names):
            found = await read_mark(names)
            await other.wipe(0, b"1", b"other's")
            return found

        monkeypatch.setattr(table, "_position", overtaken)
        with pytest.raises(Unavailable):
            await table.write(0, b"1", b"2", keys, keys)
        assert await other.read(0, keys[:1]) == (b"other's", [None])
