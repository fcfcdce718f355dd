import pytest

from masterystream.core.errors import MasteryError
from masterystream.core.state import pages
from masterystream.core.state.keys import ENROLMENT_TAG, NO_STUDENT, head_key, page_keys, student_of
from masterystream.events.outputs import views
from tests.core.support import MIXED_CATALOG, START, Run, answer, erasure, mixed_entries


def test_bytes_written_for_an_answer_do_not_grow_with_history():
    run = Run()

    def mean_size(first):
        sizes = []
        for n in range(first, first + 128):
            run.events([answer(n, n % 3 > 0, item=f"q{n}", skills=[f"skill {n % 9}"])])
            sizes.append(run.store())
        return sum(sizes) / len(sizes)

    early = mean_size(0)
    run.events([answer(f"x{n}", skills=[f"skill {n % 500}"]) for n in range(20_000)])
    run.store()
    late = mean_size(128)
    assert late < 1_300
    assert late < early * 1.15


def test_a_duplicate_writes_nothing():
    run = Run()
    run.events([answer(1)])
    run.store()
    run.events([answer(1)])
    assert run.store() == 0


def test_erasure_deletes_every_page_and_enrolment():
    run = Run()
    run.events([answer(n, skills=[f"secret {n % 40}"], course=f"c{n % 9}", time=START) for n in range(600)])
    run.store()
    enrolled = {value for key, value in run.table.items() if key[0] == ENROLMENT_TAG}
    assert enrolled == {b"c%d" % n for n in range(9)}
    run.events([erasure(START + 1)])
    run.store()
    assert [key for key in run.table if student_of(key) != NO_STUDENT] == [head_key("s")]
    assert len(run.table[head_key("s")]) < 300


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table, head: table.pop(page_keys(head, table[head])[0]), "page is missing"),
        (lambda table, head: table.update({head: table[head][:-1]}), "cut short"),
        (lambda table, head: table.update({head: b""}), "damaged"),
        (lambda table, head: table.update({head: table[head][:20]}), "damaged"),
        (lambda table, head: table.update({head: b"\x63" + table[head][1:]}), "newer release"),
    ],
)
def test_damaged_state_is_refused_and_never_read_as_a_new_student(damage, message):
    run = Run()
    run.events([answer(n) for n in range(50)])
    run.store()
    damage(run.table, head_key("s"))
    students = run.engine.new_students()
    with pytest.raises(MasteryError, match=message):
        pages.load(students, run.table)
    assert "s" not in students


def test_beliefs_of_another_layout_are_recomputed_and_their_pages_replaced():
    run, entries = Run(catalog=MIXED_CATALOG), mixed_entries(3, 900, students=1)
    run.events(entries)
    run.store()
    expected, key = dict(run.table), head_key("s0")
    before = views.belief(run.engine, run.students, "s0")
    for page in run.table:
        if page[:1] in b"SU":
            run.table[page] = b"rows of another size"
    run.table[key] = run.table[key][:4] + b"next" + run.table[key][8:] + b"and more fields"
    run.students = run.engine.new_students()
    pages.load(run.students, run.table)
    assert views.belief(run.engine, run.students, "s0") == before
    run.store()
    assert run.table.keys() == expected.keys()
    assert b"rows of another size" not in run.table.values()


def test_beliefs_are_read_without_the_history_only_while_they_are_up_to_date():
    run, other = Run(), Run("bkt")
    run.events([answer(n, n % 4 > 0, skills=[f"skill {n % 9}"]) for n in range(500)])
    other.events([answer(n, n % 4 > 0, skills=[f"skill {n % 9}"]) for n in range(500)])
    run.store()
    key, counts = head_key("s"), []
    for reader in (run, other):
        students, config = reader.engine.new_students(), reader.engine.config_key
        keys = page_keys(key, run.table[key], config)
        pages.load(students, {each: run.table[each] for each in [key, *keys]}, config)
        figures = [views.belief(reader.engine, held, "s")["skills"] for held in (students, reader.students)]
        assert [skill["p_skill"] for skill in figures[0]] == [skill["p_skill"] for skill in figures[1]]
        counts.append(len(keys))
    assert counts[0] < 10 < 30 < counts[1]
