"""A student is their history: order of arrival, corrections and past configurations leave no trace."""

import random
from collections import defaultdict
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from masterystream import Model
from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.inputs.entry import BACKFILL, EXPECTS_ANSWER, NO_TIME, RETRY, Kind
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.results import Outcome
from masterystream.events.outputs import history, views
from tests.core.support import (
    DAY,
    MIXED_CATALOG,
    SECOND,
    START,
    Run,
    answer,
    bank,
    correction,
    mixed_entries,
    of_type,
    recompute,
    setting,
    void,
)

WITH_A_NETWORK = Model.load(Path(__file__).parents[1] / "offline" / "model_v1.json")
every_model = pytest.mark.parametrize("model", [*MODEL_NAMES, WITH_A_NETWORK], ids=str)
SEEDS = st.integers(0, 10**6)
VERDICTS = ("mastery.reached", "mastery.lost")


def dated_log(rng, count=90):
    """Runs of good and bad form, with gaps from seconds to years."""
    time, entries = START, []
    for n in range(count):
        time += rng.choice([1, 20, 40, 40, 700, 90_000, 4 * 10**7 * (rng.random() < 0.02) + 1]) * SECOND
        right = rng.random() < (0.25 if n // 30 == 1 else 0.92)
        item, skills = (
            rng.choice(["a0", "a1", "a2", "ab", "e0", f"new {n}"]),
            rng.choice([(), (), ("a",), ("z", "b")]),
        )
        course, flags = rng.choice(["", "", "x", "y"]), RETRY * (rng.random() < 0.05)
        entries.append(
            answer(
                n,
                right * rng.choice([1, 1, 0.7]),
                item=item,
                skills=skills,
                course=course,
                time=time,
                flags=flags,
            )
        )
    return entries


def ended(model, entries, catalog=MIXED_CATALOG):
    run = Run(model, catalog)
    return run, run.events(entries)


def assert_announcements_agree(run, events):
    told = defaultdict(list)
    for event in of_type(events, *VERDICTS):
        told[event["skill"]].append(event["type"])
    for kinds in told.values():
        assert kinds == [VERDICTS[n % 2] for n in range(len(kinds))]
    mastered = {skill["skill"] for skill in run.belief()["skills"] if skill["mastered"]}
    assert {skill for skill, kinds in told.items() if kinds[-1] == "mastery.reached"} == mastered


def figures(run):
    """The beliefs less the verdicts, which an earlier configuration may have left standing."""
    names = ("skill", "p_skill", "low", "high", "attempts", "signed_error")
    return [[skill[name] for name in names] for skill in run.belief()["skills"] if skill["attempts"]]


@every_model
@settings(max_examples=12)
@given(SEEDS)
def test_any_order_of_arrival_ends_as_time_order_does(model, seed):
    rng = random.Random(seed)
    entries = dated_log(rng)
    shuffled = rng.choice([rng.sample(entries, len(entries)), entries[::-1], entries[70:] + entries[:70]])
    run, events = ended(model, shuffled)
    in_order = ended(model, entries)[0]
    assert run.belief() == in_order.belief()
    assert_announcements_agree(run, events)


@every_model
@settings(max_examples=12)
@given(SEEDS)
def test_corrections_and_voids_before_or_after_their_answers_end_as_the_mended_log_does(model, seed):
    rng = random.Random(seed)
    entries = dated_log(rng)
    entries = [replace(entry, time=NO_TIME) if rng.random() < 0.2 else entry for entry in entries]
    mended, sent = dict(enumerate(entries)), list(entries)
    for n in rng.sample(range(len(entries)), 25):
        amendments = [
            correction(n, rng.random(), f"{n} again {k}", time=START + k) for k in range(rng.randrange(3))
        ]
        if amendments:
            mended[n] = replace(mended[n], score=amendments[-1].score)
        if rng.random() < 0.4:
            amendments.append(void(n))
            del mended[n]
        for amendment in amendments:
            sent.insert(rng.randrange(len(sent) + 1), amendment)
    run, events = ended(model, sent)
    assert run.belief() == ended(model, list(mended.values()))[0].belief()
    assert_announcements_agree(run, events)


OTHER_CATALOG = Catalog(
    [
        *bank("c"),
        Item("a0", ["c"], 1.5),
        Item("a1", ["a"], void=True),
        Item("a2", ["sums"]),
        Item("ab", ["a"]),
        Item("e0", ["e"]),
    ],
    former_names={"sums": ["z"]},
)


@every_model
@settings(max_examples=8)
@given(SEEDS, st.sampled_from(MODEL_NAMES), st.sampled_from([MIXED_CATALOG, OTHER_CATALOG]))
def test_a_student_read_under_a_new_configuration_has_the_beliefs_of_a_replay_under_it(
    model, seed, first, catalog
):
    entries = dated_log(random.Random(seed))
    before, events = ended(first, entries[:70])
    told = {skill["skill"] for skill in before.belief()["skills"] if skill["mastered"]} - {"z"}
    run = before.under(model, catalog)
    assert figures(run) == figures(ended(model, entries[:70], catalog)[0])
    assert told <= {skill["skill"] for skill in run.belief()["skills"] if skill["mastered"]}
    events += run.events(entries[70:])
    assert figures(run) == figures(ended(model, entries, catalog)[0])
    if catalog is MIXED_CATALOG:
        assert_announcements_agree(run, events)


@every_model
@settings(max_examples=6)
@given(SEEDS)
def test_mastery_events_alternate_and_agree_with_the_state_whatever_is_sent(model, seed):
    entries = [each for each in mixed_entries(seed, 300, students=1) if each.kind != Kind.ERASURE]
    run, events = ended(model, [replace(each, student_id="s") for each in [*entries, recompute()]])
    assert_announcements_agree(run, events)


@settings(max_examples=20)
@given(SEEDS)
def test_an_exported_history_is_the_same_records(seed):
    entries = [
        replace(each, student_id="s") for each in mixed_entries(seed, 200) if each.kind != Kind.ERASURE
    ]
    run = ended("adaptive", entries)[0]
    student = run.students.view("s")
    exported = history.entries_of(
        run.engine, run.students, "s", student.history[history.record_numbers(student)]
    )
    assert set(run.outcomes(exported)) == {Outcome.DUPLICATE}
    copy = ended("adaptive", exported)[0]
    assert copy.belief() == run.belief()
    assert Outcome.COUNTED not in copy.outcomes(entries)


def right_answers(count, first=0, day=1, **fields):
    return [
        answer(n, item=f"q{n}", time=START + day * DAY + n * 30 * SECOND, **fields)
        for n in range(first, first + count)
    ]


def test_mondays_tablet_may_sync_last():
    monday = [replace(entry, score=0.0) for entry in right_answers(5, first=100, day=0)]
    run, events = ended("adaptive", [*right_answers(12), *monday], None)
    assert run.belief() == ended("adaptive", [*monday, *right_answers(12)], None)[0].belief()
    assert [event["type"] for event in of_type(events, *VERDICTS, "student.stuck")] == ["mastery.reached"]


def test_each_recomputation_announces_the_difference_with_its_cause():
    run = Run()
    run.events(right_answers(9))

    def news(entries):
        return [(event["type"], event["cause"]) for event in of_type(run.events(entries), *VERDICTS)]

    assert news([correction(n, 0) for n in range(9)]) == [("mastery.lost", "corrected")]
    assert news([void(n) for n in range(9)]) == []
    assert news([answer("last", time=START + 2 * DAY), *right_answers(9, first=20)]) == [
        ("mastery.reached", "late")
    ]
    assert news([void(n) for n in range(20, 29)]) == [("mastery.lost", "voided")]
    assert news([setting("t", "mastered")]) == [("mastery.reached", "teacher")]


def test_a_revision_lists_the_skills_that_changed_and_a_skill_with_no_answer_left_is_gone():
    run = Run("beta")
    run.events([answer(1, skills="ab"), answer(2, skills="c"), answer(3, skills="b")])
    (revised,) = run.events([void(1)])
    assert (revised["type"], revised["cause"], revised["sequence"]) == ("belief.revised", "voided", 2)
    assert [(each["skill"], each["attempts"]) for each in revised["skills"]] == [("a", 0), ("b", 1)]
    assert [skill["skill"] for skill in run.belief()["skills"]] == ["c", "b"]
    assert run.events([recompute()])[0]["skills"] == []


def test_an_answer_that_a_record_waited_for_is_never_seen_as_it_was_sent():
    run = Run("beta")
    assert run.outcomes([correction(1, 0.25), void(2, flags=EXPECTS_ANSWER)]) == [
        Outcome.APPLIED,
        Outcome.UNKNOWN_ANSWER,
    ]
    assert run.belief() is None
    (belief,) = of_type(run.events([answer(1), answer(2)]), "belief.updated")
    assert (belief["score"], run.belief()["sequence"]) == (0.25, 1)


def test_a_backfill_behind_live_answers_counts_and_is_announced_by_the_next_live_answer():
    run, backfill = Run(), right_answers(50, day=0, flags=BACKFILL)
    run.events([answer("live", time=START + DAY)])
    assert [event["type"] for event in run.events(backfill)] == ["belief.updated"] * 50
    assert len(of_type(run.events([answer("next", item="r", time=START + DAY + 1)]), "mastery.reached")) == 1
    assert run.belief()["sequence"] == 52


def test_a_new_configuration_never_takes_away_an_announced_mastery_but_the_student_can():
    run = Run(criterion=0.7)
    assert of_type(run.events(right_answers(5)), "mastery.reached")
    run = run.under(criterion=0.999)
    late = answer("late", 0, time=START)
    assert not of_type(run.events([recompute(), late, void(0)]), *VERDICTS)
    run = run.under("beta", criterion=0.999)
    assert run.belief()["skills"][0]["mastered"]
    wrong = [replace(entry, score=0.0) for entry in right_answers(5, first=10)]
    assert [event["cause"] for event in of_type(run.events(wrong), "mastery.lost")] == ["answer"]


@pytest.mark.parametrize("record", [recompute(), answer("other", skills="b", time=START + 2 * DAY)])
def test_what_a_new_configuration_gives_is_announced_once_even_if_the_student_was_read_first(record):
    run = Run(criterion=0.999)
    run.events(right_answers(6))
    run = run.under(criterion=0.7)
    assert run.belief()["skills"][0]["mastered"]
    (reached,) = of_type(run.events([record, recompute("once more")]), *VERDICTS)
    assert (reached["skill"], reached["cause"], reached["config"]) == (
        "a",
        "configuration",
        run.engine.config,
    )


def test_a_row_keeps_its_skills_when_its_item_leaves_the_catalog_and_a_renamed_skill_its_announcement():
    run = Run(catalog=Catalog([Item(f"q{n}", ["a"]) for n in range(9)]))
    run.events(right_answers(9, skills=()))
    run = run.under(catalog=Catalog([Item("other", ["sums"])], former_names={"sums": ["a"]}))
    assert not of_type(run.events([recompute()]), *VERDICTS)
    assert [(s["skill"], s["attempts"], s["mastered"]) for s in run.belief()["skills"]] == [("sums", 9, True)]


class TestATeachersSettings:
    @pytest.fixture
    def run(self):
        run = Run(catalog=Catalog(bank("ab", range(-9, 9)), [("b", "a")]))
        run.events([answer(n, 0, item=f"a{n}", time=START + n) for n in range(3)])
        return run

    @staticmethod
    def next_skill(run):
        return views.next_tasks(run.engine, run.students, "s")[0]["skill"]

    def test_mastered_stands_until_it_is_set_again(self, run):
        assert len(of_type(run.events([setting("t1", "mastered")]), "mastery.reached")) == 1
        events = run.events([answer(n, 0, item=f"a{n}", time=START + n) for n in range(3, 18)])
        assert not of_type(events, "mastery.lost", "student.stuck")
        assert self.next_skill(run) == "b"
        events = run.events([setting("t2", "auto")])
        assert [event["type"] for event in events] == ["belief.revised", "mastery.lost", "student.stuck"]

    def test_unlocked_lets_the_student_past_with_no_claim_of_mastery(self, run):
        assert self.next_skill(run) == "a"
        assert [event["type"] for event in run.events([setting("t", "unlocked")])] == ["belief.revised"]
        assert self.next_skill(run) == "b"

    def test_a_skill_never_answered_can_be_set(self):
        run = Run(catalog=Catalog(bank("ab"), [("b", "a")]))
        run.events([setting("t", "mastered")])
        assert self.next_skill(run) == "b"
        assert [(s["skill"], s["attempts"], s["mastered"]) for s in run.belief()["skills"]] == [
            ("a", 0, True)
        ]

    def test_reset_starts_afresh_and_what_was_answered_before_it_stays_behind_it(self, run):
        def wrong(first):
            return [
                answer(n, 0, item=f"a{n % 18}", time=START + n * 7_200 * SECOND)
                for n in range(first, first + 15)
            ]

        assert of_type(run.events(wrong(3)), "student.stuck")
        run.events([setting("t", "reset", time=START + 2 * DAY), answer("late", time=START + DAY)])
        assert [(s["attempts"], s["stuck"]) for s in run.belief()["skills"]] == [(0, False)]
        assert self.next_skill(run) == "a"
        assert of_type(run.events(wrong(30)), "student.stuck")
