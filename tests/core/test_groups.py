"""Groups and names: who is in what, and the records from which a table builds its index."""

from itertools import permutations

from masterystream.core.limits import MAX_GROUPS_PER_STUDENT
from masterystream.core.results import Outcome
from masterystream.core.state import pages
from masterystream.core.state.keys import MEMBERSHIP_TAG, student_of
from masterystream.events.outputs.assignments import goals_of, groups_of, name_of
from tests.core.support import DAY, START, Run, answer, erasure, record


def joined(event_id, group, name=None, **more):
    return record("group.joined", event_id, group_id=group, name=name, **more)


def left(event_id, group, **more):
    return record("group.left", event_id, group_id=group, **more)


def index(run):
    run.store()
    return sorted(
        (student_of(k), *v.decode().split("\0")) for k, v in run.table.items() if k[0] == MEMBERSHIP_TAG
    )


def test_the_index_follows_joining_renaming_and_leaving():
    run = Run()
    run.events([joined(1, "7B", "Zoë"), joined(2, "chess"), joined(1, "7B", student="t")])
    assert index(run) == [("s", "7B", "Zoë"), ("s", "chess", "Zoë"), ("t", "7B", "")]
    run.events([joined(3, "chess", "Zoë Ng"), left(2, "7B", student="t")])
    assert index(run) == [("s", "7B", "Zoë Ng"), ("s", "chess", "Zoë Ng")]
    run.events([left(4, "7B")])
    assert (groups_of(run.students, "s"), name_of(run.students, "s")) == (["chess"], "Zoë Ng")


def test_the_latest_record_stands_in_any_order_of_arrival():
    records = [joined(1, "7B", time=START), left(2, "7B", time=START + 1), joined(3, "8B", time=START + 1)]
    for order in permutations(records):
        run = Run()
        run.events(order)
        assert index(run) == [("s", "8B", "")]


def test_an_erasure_leaves_no_name_group_or_goal():
    run = Run()
    run.events([joined(n, f"class {n}", "Zoë Ng", time=START) for n in range(9)])
    run.events([record("goal.set", "g", goal_id="homework", skills=["a"], time=START)])
    run.store()
    run.events([erasure(START + DAY)])
    assert index(run) == []
    assert not any(word in value for value in run.table.values() for word in (b"Ng", b"class", b"homework"))


def test_groups_and_goals_are_read_without_the_history():
    run = Run()
    run.events(
        [joined("j", "7B", "Ann"), record("goal.set", "g", goal_id="hw", skills=["a", "b"], due=86_400)]
    )
    run.events([answer(n, item=f"q{n}") for n in range(40)])
    run.store()
    brief = run.engine.new_students()
    pages.load(brief, run.table, run.engine.config_key)
    assert brief.view("s").head["is_brief"]
    assert (groups_of(brief, "s"), name_of(brief, "s")) == (["7B"], "Ann")
    (goal,) = goals_of(run.engine, brief, "s")
    assert (goal["mastered"], goal["remaining"], goal["due"]) == (["a"], ["b"], "1970-01-02T00:00:00Z")


def test_a_record_counts_once_and_its_id_cannot_be_reused():
    goals = [record("goal.cleared", 2, goal_id=goal) for goal in ("x", "x", "y")]
    outcomes = Run().outcomes([joined(1, "7B"), joined(1, "7B"), joined(1, "8B"), *goals])
    assert outcomes == [Outcome.APPLIED, Outcome.DUPLICATE, Outcome.CONFLICT] * 2


def test_a_student_at_the_limit_of_groups_can_still_leave_one():
    records = [joined(n, n) for n in range(MAX_GROUPS_PER_STUDENT + 1)]
    assert Run().outcomes([*records, left("l", 0)])[-3:] == [
        Outcome.APPLIED,
        Outcome.PAST_A_LIMIT,
        Outcome.APPLIED,
    ]
