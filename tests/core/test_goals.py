"""Goals: what is recommended for them, and when they are completed."""

import random
from collections import Counter
from itertools import count

import pytest

from masterystream import Catalog, Item, MasteryError, Tracer
from masterystream.core.inputs.entry import BACKFILL
from masterystream.events.inputs.parser import entry_of, fields_of
from masterystream.events.outputs import history, views
from masterystream.events.outputs.assignments import goals_of, groups_of, name_of
from tests.core.support import MIXED_CATALOG, START, Run, answer, bank, mixed_entries, of_type, record

CHAIN = Catalog(bank("abcdef", [0] * 40), list(zip("bcdef", "abcde", strict=True)))


class Student:
    def __init__(self, catalog=CHAIN):
        self.tracer, self.ids, self.events = Tracer(catalog=catalog), count(), []

    def send(self, **fields):
        events = self.tracer.observe(student_id="s", event_id=next(self.ids), **fields)
        self.events += events
        return events

    def set(self, goal_id, skills, **fields):
        return self.send(type="goal.set", goal_id=goal_id, skills=list(skills), **fields)

    def next(self, *arguments, **keywords):
        return self.tracer.next_tasks("s", *arguments, **keywords)

    def work(self, score=lambda task: 1, most=200, **fields):
        """Answer what is recommended until a goal is completed. Gives the tasks answered."""
        task, tasks = self.next(goal_id=fields.get("goal_id"))[0], []
        while len(tasks) < most:
            tasks.append(task)
            *events, task = self.send(item_id=task["item_id"], score=score(task), **fields)
            if of_type(events, "goal.completed"):
                break
        return tasks

    def completed(self):
        names = ("goal_id", "mastered", "plateaued", "placed")
        return [tuple(map(event.get, names)) for event in of_type(self.events, "goal.completed")]

    def states(self):
        return {skill["skill"]: skill["state"] for skill in self.tracer.belief("s")["skills"]}


def test_homework_on_locked_skills_is_served_in_order_and_completed_once():
    student = Student()
    student.set("hw", "ec")
    tasks = student.work()
    assert list(dict.fromkeys((task["goal_id"], task["skill"]) for task in tasks)) == [
        ("hw", "c"),
        ("hw", "e"),
    ]
    assert student.events[-1]["goal_id"] is None
    student.set("hw", "ec", due="2030-01-01")
    student.send(type="skill.set", skill="c", state="reset")
    student.send(type="skill.set", skill="c", state="mastered")
    assert student.completed() == [("hw", ["e", "c"], [], [])]
    (goal,) = student.tracer.goals("s")
    assert (goal["state"], goal["due"], goal["remaining"]) == ("completed", "2030-01-01T00:00:00Z", [])
    assert student.next(goal_id="hw")[0]["reason"] == "goal_completed"


def test_tasks_follow_the_named_goal_or_else_the_one_due_first():
    student = Student()
    student.set("some day", "b")
    student.set("June", "c", due="2027-06-01")
    student.set("May", "d", due="2027-05-01")
    named = [student.send(item_id="a0", score=0, goal_id=goal)[-1] for goal in (None, "some day", "no such")]
    assert [(task["goal_id"], task["skill"]) for task in named] == [
        ("May", "d"),
        ("some day", "b"),
        ("May", "d"),
    ]
    student.send(type="goal.cleared", goal_id="May")
    assert student.next()[0]["goal_id"] == "June"
    with pytest.raises(MasteryError, match="no goal 'May'"):
        student.next(goal_id="May")


def test_the_task_after_an_answer_is_the_one_in_its_events():
    run = Run(catalog=CHAIN)
    run.events([record("goal.set", goal, goal_id=goal, skills=[goal]) for goal in "bc"])
    for n, goal in enumerate(["c", "no such", None]):
        entry = record("answer", n, item_id="a0", score=0, goal_id=goal)
        assert run.events([entry])[-1].items() >= views.task_after(run.engine, run.students, entry).items()


def test_a_goal_with_other_skills_is_a_new_goal_and_one_already_met_is_completed_at_once():
    student = Student()
    for skill in "ab":
        student.send(type="skill.set", skill=skill, state="mastered")
    student.set("hw", "a")
    student.set("hw", "ab")
    assert student.completed() == [("hw", ["a"], [], []), ("hw", ["a", "b"], [], [])]
    assert len(student.tracer.goals("s")) == 1


def test_a_student_who_gets_no_further_plateaus_out_of_a_goal():
    student = Student()
    student.set("hw", "d")
    assert len(student.work(lambda task: 0.7)) <= 30
    assert student.completed() == [("hw", [], ["d"], [])]


@pytest.mark.parametrize("items", [1, 3, 40])
@pytest.mark.parametrize("chance", [0, 0.3, 0.6, 1])
def test_no_goal_holds_a_student_long_without_word(items, chance):
    student, rng = Student(Catalog(bank("ab", [0] * items), [("b", "a")])), random.Random(items)
    student.set("hw", "b")
    student.work(lambda task: rng.random() < chance, most=35, goal_id="hw")
    assert of_type(student.events, "goal.completed", "student.stuck")


def test_a_stuck_student_is_given_other_work_and_comes_back():
    student = Student()
    student.set("hw", "d")
    tasks = student.work(lambda task: task["skill"] != "d", most=60)
    goals = [task["goal_id"] for task in tasks]
    assert tasks[goals.index(None)]["skill"] == "a"
    assert "hw" in goals[goals.index(None) :]
    assert student.tracer.goals("s")[0]["stuck"] == ["d"]


def test_a_goal_with_no_items_says_so_and_holds_up_nothing():
    student = Student()
    student.set("typo", "z", due=0)
    student.set("test", "z", policy="place")
    student.set("hw", "c")
    assert student.next()[0]["goal_id"] == "hw"
    for goal in ("typo", "test"):
        (task,) = student.next(goal_id=goal)
        assert (task["reason"], task["skill"], task["obstacle"]) == ("no_eligible_item", "z", "no_items")
    assert student.tracer.goals("s")[0]["without_items"] == ["z"]


def test_with_no_catalog_a_goal_names_its_next_skill():
    student = Student(None)
    student.set("hw", "xy")
    named = [student.send(item_id=f"q{n}", skills=["x"], score=1)[-1]["skill"] for n in range(15)]
    assert list(dict.fromkeys(named)) == ["x", "y"]


def test_a_goal_reaches_another_course_a_former_name_and_items_with_other_locked_skills():
    items = [*bank("a", courses=("x",)), *bank("bc", courses=("y",)), Item("cd", ("c", "d"), courses=("y",))]
    student = Student(Catalog(items, [("c", "b")], former_names={"d": ["old"]}))
    student.set("hw", ["old"])
    assert student.send(item_id="a0", score=1, course_id="x")[-1]["item_id"] == "cd"


def test_a_backfill_completes_nothing_until_the_next_live_record():
    run = Run(catalog=CHAIN)
    history = [answer(n, item=f"a{n}", flags=BACKFILL) for n in range(15)]
    events = run.events([record("goal.set", "g", goal_id="hw", skills=["a"]), *history])
    assert not of_type(events, "goal.completed")
    assert of_type(run.events([record("student.recompute", "r")]), "goal.completed")


def test_a_placement_allows_for_items_that_are_easy_to_guess():
    def placed_by_luck(guess):
        items, draw = [item._replace(guess=guess) for item in CHAIN.items], random.Random(0)
        catalog, placed = Catalog(items, CHAIN.prerequisites), 0
        for _ in range(40):
            student = Student(catalog)
            student.set("test", "abcdef", policy="place")
            student.work(lambda task: draw.randrange(2))
            placed += len(student.completed()[0][3])
        return placed

    assert placed_by_luck(0.5) < placed_by_luck(None) / 2


def placed_student():
    student = Student()
    student.set("test", "abcdef", policy="place")
    tasks = student.work(lambda task: task["skill"] <= "c")
    assert {(task["reason"], task["goal_id"]) for task in tasks} == {("placement", "test")}
    return student


def test_placed_skills_are_passed_over_and_lock_nothing_but_are_not_mastered():
    student = placed_student()
    assert student.completed() == [("test", [], [], ["a", "b", "c"])]
    assert [student.states()[skill] for skill in "abc"] == ["placed"] * 3
    assert not of_type(student.events, "mastery.reached")
    assert {task["skill"] for task in student.next(5)} == {"d"}


def test_a_placement_survives_recomputation_and_yields_to_a_reset(tmp_path):
    student = placed_student()
    student.send(type="answer.voided", answer_id=1)
    student.tracer.save(tmp_path / "state")
    student.tracer = Tracer.load(tmp_path / "state", "bkt", CHAIN)
    assert student.states()["a"] == "placed"
    student.send(type="skill.set", skill="a", state="reset")
    assert student.next(skills=["b"])[0]["blocked_by"] == "a"


def test_a_regrade_during_a_placement_counts():
    student = Student()
    student.set("test", "abcdef", policy="place")
    (first,) = student.work(lambda task: 0, most=1)
    assert student.next()[0]["skill"] < first["skill"]
    student.send(type="answer.corrected", answer_id=1, score=1)
    assert student.next()[0]["skill"] > first["skill"]


def test_a_placement_looks_through_skills_outside_it_and_never_repeats_an_item():
    student = Student(Catalog(bank("abcde", [0, 0]), list(zip("bcde", "abcd", strict=True))))
    student.set("test", "eca", policy="place")
    items = [task["item_id"] for task in student.work()]
    assert len(set(items)) == len(items) < 6
    assert student.completed() == [("test", [], [], ["e", "c", "a"])]


def test_several_tasks_mix_their_skills():
    student = Student(Catalog(bank("abcd"), [("d", "c")]))
    assert "".join(task["skill"] for task in student.next(7)) == "abcabca"
    assert "".join(task["skill"] for task in student.next(4, ["c", "a"])) == "caca"
    student.set("hw", "bd")
    assert "".join(task["skill"] for task in student.next(8)) == "bdbdbdac"
    assert len(student.next(8, goal_id="hw")) == 6


def test_policy_and_exclude_choose_the_item():
    student = Student(Catalog(bank("a", [n / 2 for n in range(-8, 9)])))
    (practice,), (assess,) = student.next(), student.next(policy="assess")
    assert abs(assess["p_correct"] - 0.5) < abs(practice["p_correct"] - 0.5)
    assert student.next(exclude=[practice["item_id"]])[0]["item_id"] not in (practice["item_id"], None)
    student.set("quiz", "a", policy="assess")
    assert student.next()[0]["item_id"] == assess["item_id"]
    assert student.next(policy="practice")[0]["item_id"] == practice["item_id"]


@pytest.mark.parametrize(
    "asked", [{"policy": "place"}, {"goal_id": "g", "skills": ["a"]}, {"exclude": list(range(1_001))}]
)
def test_a_request_that_makes_no_sense_is_refused(asked):
    with pytest.raises(MasteryError, match=next(iter(asked))):
        Student().next(**asked)


@pytest.mark.parametrize(
    ("skill", "obstacle", "blocked_by"),
    [
        ("c", "locked", "a"),
        ("d", "locked", "a"),
        ("e", "other_course", None),
        ("z", "no_items", None),
        ("a", "excluded", None),
    ],
)
def test_no_eligible_item_names_what_is_in_the_way(skill, obstacle, blocked_by):
    items = [*bank("abc", [0], ("x",)), Item("bd", ("b", "d")), *bank("e", courses=("y",))]
    student = Student(Catalog(items, [("b", "a"), ("c", "b")]))
    (task,) = student.next(skills=[skill], course_id="x", exclude=["a0"])
    assert (task["reason"], task["skill"]) == ("no_eligible_item", skill)
    assert (task["obstacle"], task.get("blocked_by")) == (obstacle, blocked_by)


@pytest.mark.parametrize("seed", range(6))
def test_completions_are_recalled_and_an_exported_history_gives_the_same_goals(seed):
    run, completed = Run(catalog=MIXED_CATALOG), Counter()
    for entry in mixed_entries(seed, 500, students=1):
        if events := of_type(run.events([entry]), "goal.completed"):
            run.reload()
            assert of_type(views.recall(run.engine, run.students, entry), "goal.completed") == events
            completed.update(event["id"] for event in events)
    assert set(completed.values()) == {1}

    again = Run(catalog=MIXED_CATALOG)
    student = run.students.view("s0")
    records = history.entries_of(
        run.engine, run.students, "s0", student.history[history.record_numbers(student)]
    )
    again.events([entry_of(fields_of(entry), START, entry.flags & BACKFILL) for entry in records])
    assert goals_of(again.engine, again.students, "s0") == goals_of(run.engine, run.students, "s0")
    for view in (groups_of, name_of):
        assert view(again.students, "s0") == view(run.students, "s0")
