import math
import random
from collections import Counter
from itertools import count, groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import BACKFILL, RETRY
from masterystream.core.models.model import Model
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.policy.rules import Rules
from masterystream.events.outputs import views
from tests.core.support import DAY, START, Run, answer, bank, of_type

ids = count()


def task_after(run, scores, item=None, **fields):
    entries = [answer(n := next(ids), score, item=item or f"unlisted {n}", **fields) for score in scores]
    return run.events(entries)[-1]


def tasks(run, student="s", k=1, **options):
    return views.next_tasks(run.engine, run.students, student, k, **options)


def follow(run, answers, score, course=""):
    """Answer what is recommended. Yields each task, and the events that answering it gave."""
    (task,) = tasks(run, course_id=course)
    for _ in range(answers):
        if task["item_id"] is None:
            yield task, []
            return
        events = run.events([answer(next(ids), score(task), item=task["item_id"], skills=(), course=course)])
        yield task, events
        task = events[-1]


def test_assess_picks_the_most_informative_of_five_tasks_under_beta_7_4():
    difficulties = dict(zip("ABCDE", (0.2, 0.4, 0.6, 0.8, 0.95), strict=True))
    catalog = Catalog([Item(name, ("a",), 6 * (d - 0.5)) for name, d in difficulties.items()])
    run = Run("beta", catalog, policy="assess")
    assert task_after(run, [1, 1, 0, 1, 0, 1, 1, 0, 1])["item_id"] == "C"
    gains = {task["item_id"]: task["information_gain"] for task in tasks(run, k=5)}
    assert list(gains) == ["C", "D", "B", "E", "A"]
    assert gains == pytest.approx({"A": 0.04, "B": 0.0788, "C": 0.103, "D": 0.0836, "E": 0.053}, abs=5e-5)


@pytest.mark.parametrize("policy", ["practice", "assess"])
@pytest.mark.parametrize("model", ["adaptive", "beta", "ema", "pfa", "bkt"])
def test_the_stronger_student_gets_the_harder_item(model, policy):
    run = Run(model, Catalog(bank("a", (-2, 0, 2))), policy=policy, criterion=0.99999)
    strong, weak = task_after(run, [1] * 6, student="strong"), task_after(run, [0] * 6, student="weak")
    assert strong["item_id"] > weak["item_id"]


def test_practice_takes_the_hardest_likely_item_or_else_the_easiest():
    run = Run("beta", Catalog(bank("a", [n / 2 for n in range(-4, 5)])))
    assert 0.7 <= task_after(run, [1, 1, 0])["p_correct"] < 1 / (1 + math.exp(-0.85 - 0.5))
    assert task_after(run, [0] * 6)["item_id"] == "a0"


def test_recent_items_wait_and_then_the_longest_unseen_returns():
    run = Run("beta", Catalog(bank("a", range(7))))
    given_items = [task["item_id"] for task, _ in follow(run, 21, lambda task: 0)]
    assert len(set(given_items[:7])) == 7
    assert given_items == given_items[:7] * 3


def test_a_platform_that_marks_every_repeated_item_as_a_retry_is_not_sent_round_in_circles():
    run, seen = Run(catalog=Catalog(bank("ab"))), []
    (task,) = tasks(run)
    for _ in range(20):
        flags = RETRY if task["item_id"] in seen else 0
        seen.append(task["item_id"])
        task = task_after(run, [0], item=task["item_id"], skills=(), flags=flags)
    assert len(set(seen[3:6])) == 3
    assert len(set(seen)) == 6


def test_equal_items_are_spread_over_a_class():
    run = Run(catalog=Catalog(bank("a", [0.0] * 20)))
    exposure = Counter(tasks(run, f"s{n}")[0]["item_id"] for n in range(1_000))
    assert len(exposure) == 20 and max(exposure.values()) < 80
    assert len(run.students) == 0


def test_a_course_is_followed_in_order_to_its_end():
    run = Run(catalog=Catalog(bank("cba", [0] * 9), [("c", "b"), ("b", "a")]))
    path = [key for key, _ in groupby((t["skill"], t["reason"]) for t, _ in follow(run, 200, lambda task: 1))]
    assert [step for step in path if step[1] != "continue"] == [
        *((skill, "new_skill") for skill in "abc"),
        (None, "all_mastered"),
    ]


def test_with_no_item_to_give_the_skill_is_named():
    for catalog in (None, Catalog(bank("b"))):
        run = Run(catalog=catalog)
        task_after(run, [1] * 15, skills="b")
        task = task_after(run, [0])
        assert (task["item_id"], task["skill"], task["reason"]) == (None, "a", "no_eligible_item")
    assert [task["reason"] for task in tasks(Run(), k=3)] == ["no_eligible_item"]


@pytest.mark.parametrize("items", [[], [Item("ab", ("a", "b"))], bank("a", courses=("other",))])
def test_a_prerequisite_that_cannot_be_practised_locks_nothing(items):
    catalog = Catalog([*items, *bank("b", courses=("mine",))], [("b", "a")], {"a": 0.85})
    assert tasks(Run(catalog=catalog), course_id="mine")[0]["item_id"] is not None


def test_a_stuck_student_steps_back_to_a_weak_prerequisite_and_then_moves_on():
    run = Run("beta", Catalog(bank("abc"), [("b", "a")]))
    task_after(run, [1] * 6 + [0])
    task = task_after(run, [0] * 10, skills="b")
    assert (task["skill"], task["reason"]) == ("a", "prerequisite")
    assert task_after(run, [1])["skill"] == "c"
    task = task_after(run, [1] * 6, skills="c")
    assert (task["skill"], task["reason"]) == ("b", "resume")


def test_a_faded_skill_comes_back_for_review_and_is_not_lost():
    run = Run(catalog=Catalog(bank("ab")))
    while task_after(run, [1], time=START)["skill"] == "a":
        pass
    assert tasks(run, now=START + 60)[0]["reason"] == "new_skill"
    (task,) = tasks(run, now=START + 300 * DAY)
    assert (task["skill"], task["reason"]) == ("a", "review")
    assert views.belief(run.engine, run.students, "s", START + 300 * DAY)["skills"][0]["mastered"]


def test_a_review_goes_on_until_a_right_answer_or_the_loss_of_the_skill():
    run = Run("beta", Catalog(bank("ab")))
    reasons = [task_after(run, scores)["reason"] for scores in ([1] * 7, [0], [0], [1], [0], [0])]
    assert reasons == ["new_skill", "new_skill", "review", "new_skill", "continue", "continue"]


def test_mastery_reached_in_backfill_is_brought_up_so_that_it_gets_announced():
    run = Run(catalog=Catalog(bank("ab", [0] * 9)))
    task_after(run, [1] * 15, flags=BACKFILL)
    steps = list(follow(run, 100, lambda task: 1))
    assert steps[0][0]["reason"] == "confirm"
    assert [e["skill"] for _, events in steps for e in of_type(events, "mastery.reached")] == ["a", "b"]


def test_an_item_names_the_course_of_a_student_who_has_none():
    run = Run(catalog=Catalog([*bank("a", courses=("french",)), *bank("b", courses=("maths",))]))
    assert task_after(run, [1], item="b0", skills=())["skill"] == "b"
    assert task_after(run, [1] * 8, skills="b")["reason"] == "all_mastered"
    assert tasks(run, course_id="unlisted")[0]["reason"] == "no_eligible_item"


def test_next_tasks_agree_with_the_event_and_keep_to_the_skills_asked_for():
    run = Run(catalog=Catalog(bank("abc"), [("c", "b")]))
    event = task_after(run, [1, 0])
    listed = tasks(run, k=10)
    assert listed[0].items() <= event.items()
    assert sorted(task["item_id"] for task in listed) == ["a0", "a1", "a2", "b0", "b1", "b2"]
    assert {(task["skill"], task["reason"]) for task in tasks(run, k=5, skills=["b"])} == {("b", "requested")}
    (locked,) = tasks(run, skills=["c"])
    assert (locked["item_id"], locked["skill"], locked["reason"]) == (None, "c", "no_eligible_item")


def random_course(rng):
    skills = list("abcdefg")
    items = bank(skills, courses=("mine",)) + bank("xy", courses=("other",)) + bank("z")
    for number in range(8):
        items.append(
            Item(f"m{number}", rng.sample(skills, 2), rng.uniform(-2, 2), (rng.choice(["mine", "other"]),))
        )
    pairs = [
        (later, earlier) for n, later in enumerate(skills) for earlier in skills[:n] if rng.random() < 0.2
    ]
    return Catalog([item._replace(generated=True) for item in rng.sample(items, len(items))], pairs)


@settings(max_examples=60)
@given(st.sampled_from(MODEL_NAMES), st.sampled_from(["practice", "assess"]), st.integers(0, 10**6))
def test_recommendations_are_always_eligible_and_reach_every_open_skill(model, policy, seed):
    rng = random.Random(seed)
    catalog = random_course(rng)
    items = {item.item_id: item for item in catalog.items if "other" not in item.courses}
    chance = {skill: rng.choice([0.1, 0.7, 0.97]) for skill in catalog.skills}
    mastered, plateaued, waiting = set(), set(), Counter()

    def is_unlocked(skill):
        return (mastered | plateaued).issuperset(catalog.prerequisites.get(skill, ()))

    run = Run(model, catalog, policy=policy)
    for task, events in follow(run, 700, lambda task: rng.random() < chance[task["skill"]], "mine"):
        open_skills = {skill for skill in "abcdefgz" if skill not in mastered and is_unlocked(skill)}
        if task["item_id"] is None:
            assert not open_skills and task["reason"] == "all_mastered"
            break
        skills = items[task["item_id"]].skills
        assert task["skill"] in skills and all(map(is_unlocked, skills))
        waiting = Counter({skill: waiting[skill] + 1 for skill in open_skills.difference(skills)})
        assert max(waiting.values(), default=0) < 400
        for event in of_type(events, "mastery.reached", "mastery.lost"):
            mastered ^= {event["skill"]}
        plateaued = (
            plateaued | {event["skill"] for event in of_type(events, "student.plateaued")}
        ) - mastered


def test_new_items_get_a_share_of_practice_even_where_known_ones_suit_better():
    known = [Item(f"q{n}", ("k",), n / 100 - 2.5) for n in range(500)]
    new = {f"new {n}" for n in range(50)}
    catalog = Catalog([*known, *(Item(name, ("k",)) for name in sorted(new))])
    shown = {}
    for policy in ("practice", "assess"):
        engine = Engine(Model(start=-0.5), catalog, Rules(policy=policy))
        first = (views.next_tasks(engine, engine.new_students(), f"s{n}")[0] for n in range(2000))
        shown[policy] = Counter(task["item_id"] for task in first if task["item_id"] in new)
    assert shown["practice"].keys() == new
    assert 0.15 < shown["practice"].total() / 2000 < 0.22
    assert not shown["assess"]
