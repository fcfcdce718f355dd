import pytest

from masterystream.core.errors import MasteryError
from masterystream.core.state import pages
from tests.core.support import START, Run, answer, erasure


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
    assert late < 1_400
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
    enrolled = {value for key, value in run.table.items() if key[0] == pages.ENROLMENT_TAG}
    assert enrolled == {b"c%d" % n for n in range(9)}
    run.events([erasure(START + 1)])
    run.store()
    assert list(run.table) == [pages.head_key("s")]
    assert len(run.table[pages.head_key("s")]) < 300


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda table, head: table.pop(pages.page_keys(head, table[head])[0]), "page is missing"),
        (lambda table, head: table.update({head: table[head][:-1]}), "cut short"),
        (lambda table, head: table.update({head: b""}), "damaged"),
        (lambda table, head: table.update({head: b"\x63" + table[head][1:]}), "newer release"),
    ],
)
def test_damaged_state_is_refused_and_never_read_as_a_new_student(damage, message):
    run = Run()
    run.events([answer(n) for n in range(50)])
    run.store()
    damage(run.table, pages.head_key("s"))
    students = run.engine.new_students()
    with pytest.raises(MasteryError, match=message):
        pages.load(students, run.table)
    assert "s" not in students


def test_state_of_another_kind_of_model_is_refused():
    run = Run("beta")
    run.events([answer(1)])
    run.store()
    with pytest.raises(MasteryError, match="another kind of model"):
        pages.load(Run("bkt").students, run.table)
