"""Kinds of student whose verdicts a teacher must be able to sign, through `Tracer`, with every model."""

import logging
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from typer.testing import CliRunner

from benchmarks.verdicts import statuses
from masterystream import Catalog, Item, MasteryError, Model, Tracer, fit, replay
from masterystream.cli.main import app
from masterystream.core.models.registry import MODELS
from masterystream.core.state.layout import MASTERED, STUCK

START, HOUR, DAY = 1_800_000_000, 3_600, 86_400
CHANCES = {"hard": 0.15, "usual": 0.65, "easy": 0.97}
READING_SCORES = [name for name, row in MODELS.items() if row.reads_scores]
ids = count()


@cache
def uneven_log():
    """Skills from very hard to very easy, and one that is only ever tagged beside two others."""
    random, rows = np.random.default_rng(0), []
    for student in range(120):
        ability = random.normal(0, 0.6)
        for skills, chance in {**CHANCES, "A": 0.9, "C": 0.9, "A~~B~~C": 0.7}.items():
            p = expit(np.log(chance / (1 - chance)) + ability + random.normal(0, 0.4))
            rows += [(student, f"{skills}/{n}", skills, int(random.random() < p)) for n in range(10)]
    return pl.DataFrame(rows, ["student_id", "item_id", "skills", "score"], orient="row")


@cache
def fitted(name="adaptive"):
    return fit(uneven_log(), name)


@pytest.fixture(
    params=[(name, kind) for name in READING_SCORES for kind in ("built-in", "fitted")], ids="-".join
)
def model(request):
    name, kind = request.param
    return Model(name) if kind == "built-in" else fitted(name)


@pytest.fixture(params=["built-in", "fitted", "a file of version 1"])
def adaptive(request):
    if request.param == "a file of version 1":
        return Model.load(Path(__file__).parent / "offline" / "model_v1.json")
    return Model() if request.param == "built-in" else fitted()


class Student:
    """Answers half a minute apart, on distinct items unless one is named."""

    def __init__(self, tracer, dated=True):
        self.tracer, self.id, self.now, self.dated = tracer, f"s{next(ids)}", START, dated

    def answer(self, skill, scores, item=None, **fields):
        """Gives each verdict with the number of the answer that brought it, from 1."""
        verdicts = []
        for number, score in enumerate(scores, 1):
            self.now += 30
            self.events = self.tracer.observe(
                event_id=next(ids),
                student_id=self.id,
                item_id=item or f"new{next(ids)}",
                skills=[skill],
                score=float(score),
                timestamp=self.now if self.dated else None,
                **fields,
            )
            verdicts += [(event["type"].split(".")[1], number) for event in self.events[1:-1]]
        return verdicts

    def on(self, skill, now=None):
        return next(each for each in self.tracer.belief(self.id, now=now)["skills"] if each["skill"] == skill)

    def task(self, now=None):
        return self.tracer.next_tasks(self.id, now=now)[0]

    def follow(self, scores):
        """Answer what is recommended. Gives each task's skill, and the verdicts."""
        skills, verdicts = [], []
        for number, score in enumerate(scores, 1):
            if (task := self.task())["item_id"] is None:
                break
            skills.append(task["skill"])
            verdicts += [(kind, number) for kind, _ in self.answer(task["skill"], [score], task["item_id"])]
        return skills, verdicts


def course(first="usual", items=60, **fields):
    bank = [Item(f"{skill} {n}", (skill,), **fields) for skill in (first, "next") for n in range(items)]
    return Catalog(bank, {"next": [first]})


def kinds(verdicts):
    return [kind for kind, _ in verdicts]


# p_skill


def test_p_skill_moves_only_with_its_own_answers_and_never_against_them(model):
    tracer = Tracer(model)
    for seed in range(3):
        random, student, last = np.random.default_rng(seed), Student(tracer, dated=seed > 0), {}
        for _ in range(40 + 20 * seed):
            skill, score = random.choice([*CHANCES, "B"]).item(), random.random() < 0.3 + 0.25 * seed
            student.answer(skill, [score], item=f"{skill}/{random.integers(14)}")
            now = {each["skill"]: each["p_skill"] for each in tracer.belief(student.id)["skills"]}
            if skill in last:
                assert now[skill] >= last[skill] if score else now[skill] <= last[skill]
            assert last | {skill: now[skill]} == now
            last = now


@pytest.mark.parametrize("wrong", [20, 57])
def test_wrong_answers_on_other_skills_leave_a_mastered_one_as_it_was(model, wrong):
    student = Student(Tracer(model))
    student.answer("usual", [1] * 8)
    before = student.on("usual")
    student.answer("hard", [0] * wrong)
    assert before["state"] == "mastered" and student.on("usual") == before


def test_a_skill_only_tagged_beside_others_has_the_chance_of_its_items():
    students = replay(uneven_log(), fitted(), events=False).students
    means = dict(students.group_by("skill").agg(pl.col("p_skill").mean()).rows())
    assert means["B"] == pytest.approx(0.7, abs=0.06)
    assert students.filter(skill="B")["stuck"].mean() < 0.15


def test_the_fit_gives_no_input_of_p_skill_a_negative_weight():
    weights = [value for name, value in fitted().settings.items() if name.endswith("_weight")]
    assert min(weights) >= 0 and fitted().skills["p_skill_offset"].any()


# Subjects


SUBJECTS = {
    "no catalog": (None, "French", "Maths"),
    "named": (
        Catalog([Item("f", ("hard",), subject="French"), Item("m", ("usual",), subject="Maths")]),
        None,
        None,
    ),
    "by course": (
        Catalog([Item("f", ("hard",), None, ("F",)), Item("m", ("usual",), None, ("M",))]),
        None,
        None,
    ),
}


@pytest.mark.parametrize("how", SUBJECTS)
def test_a_student_who_failed_french_is_new_to_maths(model, how):
    catalog, french, maths = SUBJECTS[how]
    tracer = Tracer(model, catalog)
    failed, new = Student(tracer), Student(tracer)
    failed.answer("hard", [0] * 45, course_id=french)
    for score in (1, 0, 1, 1, 1, 1):
        for student in (failed, new):
            student.answer("usual", [score], course_id=maths)
        assert failed.events[0]["skills"] == new.events[0]["skills"]
        assert failed.events[0]["p_correct"] == new.events[0]["p_correct"]


def test_courses_that_share_a_skill_are_one_subject():
    items = [("a", "one"), ("b", "one"), ("b", "two"), ("c", "two"), ("d", "three")]
    tracer = Tracer(catalog=Catalog(Item(skill + at, (skill,), None, (at,)) for skill, at in items))
    student = Student(tracer)
    student.answer("a", [0] * 20)
    student.answer("c", [1])
    student.answer("d", [1])
    assert student.on("c")["p_skill"] < student.on("d")["p_skill"] - 0.1


def test_the_fit_keeps_subjects_apart():
    """Each student is strong in one subject and weak in the other, so there is no ability across both."""
    random = np.random.default_rng(0)
    rows = [
        (student, f"{subject}{n}", f"{subject}{n % 5}", random.random() < expit(sign * ability))
        for student, ability in enumerate(random.normal(0, 1.5, 80))
        for subject, sign in (("f", 1), ("m", -1))
        for n in range(15)
    ]
    log = pl.DataFrame(rows, ["student_id", "item_id", "skills", "score"], orient="row").cast({"score": int})
    items = log.select("item_id", "skills").unique(maintain_order=True).rows()
    catalog = Catalog(Item(item, (skill,), subject=skill[0]) for item, skill in items)
    by_course = fit(log.with_columns(course_id=pl.col("skills").str.head(1)))
    assert fit(log, catalog=catalog).settings == by_course.settings != fit(log).settings


# Mastered


@pytest.mark.parametrize("elsewhere", [10, 60])
def test_two_right_answers_are_not_mastery_however_strong_the_student(model, elsewhere):
    for skill in CHANCES:
        student = Student(Tracer(model))
        student.answer("A", [1] * elsewhere)
        assert student.answer(skill, [0, 0, 1, 1]) == []


@pytest.mark.parametrize("dated", [True, False])
def test_one_item_repeated_is_not_mastery_unless_it_is_generated(model, dated):
    tracer = Tracer(model, Catalog([Item("same", ("usual",)), Item("made", ("usual",), generated=True)]))
    for times in (4, 9, 19):
        assert Student(tracer, dated).answer("usual", [1] * times, "same") == []
    for item in ("made", "usual"):
        assert kinds(Student(tracer, dated).answer("usual", [1] * 8, item)) == ["reached"]


def test_a_repeat_is_weak_evidence(adaptive):
    repeating, varied = Student(Tracer(adaptive)), Student(Tracer(adaptive))
    repeating.answer("usual", [1] * 4, "same")
    varied.answer("usual", [1] * 4)
    assert repeating.on("usual")["p_skill"] < varied.on("usual")["p_skill"]
    assert repeating.on("usual")["recent_results"] == [1]


def test_an_item_is_fresh_again_after_an_hour_or_without_times_after_twenty_answers():
    dated = Student(Tracer())
    for wait, fresh in ((0, 1), (HOUR - 31, 1), (HOUR - 30, 2)):
        dated.now += wait
        dated.answer("a", [1], "same")
        assert dated.on("a")["fresh_answers"] == fresh
    undated = Student(Tracer(), dated=False)
    for between, fresh in ((0, 1), (19, 1), (20, 2)):
        undated.answer("b", [1] * between)
        undated.answer("a", [1], "same")
        assert undated.on("a")["fresh_answers"] == fresh


@pytest.mark.parametrize("past", [[], [0] * 70, [0, 0, 1] * 9])
def test_a_student_who_is_always_right_masters_within_eight(model, past):
    tracer = Tracer(model)
    for skill in (*CHANCES, "B", "never fitted"):
        student = Student(tracer)
        student.answer("C", past)
        ((kind, number),) = student.answer(skill, [1] * 14)
        assert kind == "reached" and 3 <= number <= 8


def test_a_run_on_items_far_easier_than_usual_is_not_enough():
    catalog = Catalog(Item(f"easy {n}", ("hard",), -4.0) for n in range(9))
    student = Student(Tracer(fitted(), catalog))
    assert not any(student.answer("hard", [1], f"easy {n}") for n in range(9))


def test_a_coin_flipper_seldom_masters_and_less_often_on_items_that_can_be_guessed():
    flips = (np.random.default_rng(0).random((3_000, 25)) < 0.5).astype(float)
    assert (statuses(Model(), ["usual"], flips) & MASTERED).any(axis=2).mean() <= 0.16
    tracer = Tracer(catalog=Catalog([Item("true or false", ("usual",), guess=0.5, generated=True)]))
    verdicts = [kinds(Student(tracer).answer("usual", scores, "true or false")) for scores in flips[:600]]
    assert np.mean(["reached" in each for each in verdicts]) <= 0.06
    assert kinds(Student(tracer).answer("usual", [1] * 8, "true or false")) == ["reached"]


# Lost, stuck and plateaued


@pytest.mark.parametrize("right", [8, 20, 90])
def test_three_wrong_answers_are_not_stuck_and_five_lose_the_skill(model, right):
    for skill in CHANCES:
        student = Student(Tracer(model))
        student.answer(skill, [1] * right)
        ((kind, number),) = student.answer(skill, [0] * 5)
        assert kind == "lost" and number >= 3


def test_a_verdict_and_its_figure_do_not_contradict_each_other(adaptive):
    tracer, random = Tracer(adaptive), np.random.default_rng(2)
    for skill in list(CHANCES) * 5:
        student = Student(tracer)
        for chance in random.permutation([0.2, 0.5, 0.8, 1]).repeat(12):
            student.answer(skill, [random.random() < chance])
            standing = student.on(skill)
            assert standing["p_skill"] < 0.7 or not standing["stuck"]
            assert standing["p_skill"] > 0.65 or sum(standing["recent_results"]) < 8


def test_a_student_who_keeps_failing_one_item_loses_the_skill_and_is_stuck():
    student = Student(Tracer())
    student.answer("a", [1] * 6)
    assert kinds(student.answer("a", [0] * 50, "same")) == ["lost", "stuck"]


def test_bare_passes_lose_a_mastered_skill():
    student = Student(Tracer())
    student.answer("a", [1] * 8)
    assert kinds(student.answer("a", [0.55] * 20)) == ["lost"]


def test_a_slip_after_three_right_is_not_being_stuck():
    assert Student(Tracer()).answer("a", [0] * 6 + [1, 1, 1, 0]) == []


def test_few_students_at_80_percent_are_stuck_and_nearly_all_at_25(model):
    luck = np.random.default_rng(1).random((600, 25))
    steady, failing = (
        (statuses(model, list(CHANCES), scores.astype(float)) & STUCK).any(axis=2).mean(axis=1)
        for scores in (luck < 0.8, luck[:, :15] < 0.25)
    )
    assert steady.max() <= 0.06 and failing.min() >= 0.95


@pytest.mark.parametrize("pattern", [[1, 1, 0], [0, 1, 1], [1, 0, 1], [0.8]])
def test_a_student_who_neither_masters_nor_fails_a_prerequisite_plateaus_and_moves_on(adaptive, pattern):
    student = Student(Tracer(adaptive, course()))
    skills, verdicts = student.follow((pattern * 30)[:30])
    ((kind, number),) = verdicts
    assert kind == "plateaued" and skills[number - 1 : number + 1] == ["usual", "next"]
    assert (student.on("usual")["state"], student.on("usual")["decided_by"]) == ("plateaued", "long_practice")
    assert "usual" in student.follow([1] * 15)[0]


@pytest.mark.parametrize("chance", [0.1, 0.4, 0.55, 0.7])
@pytest.mark.parametrize("items", [1, 4, 60])
def test_nobody_is_held_on_a_skill_without_the_platform_being_told(model, chance, items):
    student = Student(Tracer(model, course(items=items)), dated=items != 4)
    skills, verdicts = student.follow(np.random.default_rng(items).random(31) < chance)
    assert verdicts or "next" in skills


def test_a_skill_with_no_fresh_item_left_locks_nothing_and_comes_back_when_it_has():
    student = Student(Tracer(catalog=course(items=2)))
    assert student.follow([1, 1, 1])[0] == ["usual", "usual", "next"]
    student.now += 2 * HOUR
    assert student.task(student.now)["skill"] == "usual"


def test_a_stuck_prerequisite_stays_locked_even_with_no_fresh_item():
    assert set(Student(Tracer(catalog=course(items=11))).follow([0] * 30)[0]) == {"usual"}


# Time and assessment


@pytest.mark.parametrize("right", [8, 12, 30])
@pytest.mark.parametrize("elsewhere", [0, 40])
def test_a_mastered_skill_is_reviewed_at_lengthening_gaps(right, elsewhere):
    student, gaps = Student(Tracer(catalog=course())), []
    student.answer("other", [1] * elsewhere)
    student.answer("usual", [1] * right)
    for _ in range(3):
        gaps.append(
            next(d for d in range(1, 2_000) if student.task(student.now + d * DAY)["reason"] == "review")
        )
        student.now += gaps[-1] * DAY
        assert student.on("usual", student.now)["review_due"]
        assert student.answer("usual", [1]) == []
    assert 1 < gaps[0] <= 60 and gaps[0] < gaps[1] < gaps[2]


def test_p_correct_does_not_see_how_long_the_answer_took():
    from tests.offline.fitted import fitted as fitted_with_times

    tracer, predictions = Tracer(fitted_with_times("adaptive")), set()
    assert len(tracer.model.network)
    for seconds in (-29, 0, 90, 569):
        student = Student(tracer)
        student.answer("skill-1", [1, 0, 1], "q1")
        student.now += seconds
        student.answer("skill-1", [1], "q1")
        predictions.add(student.events[0]["p_correct"])
    assert len(predictions) == 1


@pytest.mark.parametrize("ability", [-1.5, 0, 1.5])
def test_assess_does_not_take_a_fixed_ability_for_learning(ability):
    difficulty = {f"q{n}": value for n, value in enumerate(np.linspace(-4, 4, 200).tolist())}
    catalog = Catalog(Item(item, ("a",), value) for item, value in difficulty.items())
    tracer, random = Tracer(catalog=catalog, criterion=0.999, policy="assess"), np.random.default_rng(0)
    estimates = []
    for _ in range(120):
        student = Student(tracer)
        item = student.task()["item_id"]
        for _ in range(24):
            student.answer("a", [random.random() < expit(ability - difficulty[item])], item)
            item = student.events[-1]["item_id"]
        estimates.append(student.on("a")["p_skill"])
    assert np.mean(estimates) == pytest.approx(expit(ability), abs=0.03)


# Explanations


@pytest.mark.parametrize("past", [[1], [0, 0], [1, 0, 1, 0, 0], [0] * 14, [1] * 9 + [0] * 5])
def test_the_right_answers_needed_are_those_that_it_then_takes(model, past):
    for skill in CHANCES:
        student = Student(Tracer(model))
        student.answer(skill, past)
        needed = student.on(skill)["right_answers_needed"]
        assert student.answer(skill, [1] * needed)[-1:] == [("reached", needed)]
        assert student.on(skill)["right_answers_needed"] == 0


def test_a_standing_says_what_decided_it():
    student = Student(Tracer("beta"))
    steps = [
        ([1, 0], "too_little_evidence", None),
        ([1], "learning", None),
        ([1] * 7, "mastered", "long_right_run"),
        ([0] * 3, "learning", "fell_below_criterion"),
        ([0] * 3, "stuck", "mostly_wrong"),
        ([1] * 3, "learning", "recovered"),
    ]
    for scores, *expected in steps:
        student.answer("a", scores)
        assert [student.on("a")[key] for key in ("state", "decided_by")] == expected
    standing = student.on("a")
    assert standing["recent_results"] == [1, 0, 0, 0, 0, 0, 0, 1, 1, 1]
    assert standing["last_answered"] == student.events[0]["timestamp"]
    for state in ("unlocked", "mastered"):
        setting = {"type": "skill.set", "skill": "a", "state": state, "by": "the form tutor"}
        student.tracer.observe(event_id=state, student_id=student.id, **setting)
        found = [student.on("a")[key] for key in ("state", "decided_by", "set_by")]
        assert found == [state, "teacher", "the form tutor"]


@pytest.mark.parametrize(
    ("name", "scores", "state"),
    [
        ("beta", [0, 0], "too_little_evidence"),
        ("beta", [0, 0, 0], "struggling"),
        ("ema", [0, 0, 1], "struggling"),
        ("beta", [0, 1, 0, 1], "learning"),
    ],
)
def test_a_low_figure_is_struggling_only_with_evidence(name, scores, state):
    student, lenient = Student(Tracer(name)), Student(Tracer("beta", criterion=0.7))
    student.answer("a", scores)
    lenient.answer("a", [0, 0, 1])  # its interval still reaches that criterion
    assert (student.on("a")["state"], lenient.on("a")["state"]) == (state, "too_little_evidence")


def test_beta_and_bkt_give_their_own_figures_and_a_replay_gives_the_same_standing():
    scores = [1, 1, 0, 1, 0, 1, 1, 0, 1]
    log = pl.DataFrame({"student_id": "s", "item_id": range(9), "skills": "a", "score": scores})
    found = {}
    for name in ("beta", "bkt"):
        student = Student(Tracer(name), dated=False)
        student.answer("a", scores)
        found[name] = student.on("a")
        assert found[name].items() <= replay(log, name).students.row(0, named=True).items()
    assert [found["beta"][key] for key in ("alpha", "beta", "sd")] == [7, 4, 0.138866]
    assert found["bkt"]["p_skill"] == pytest.approx(0.25 + 0.65 * found["bkt"]["p_known"], abs=1e-5)


def test_the_rate_of_ema_and_the_decay_of_the_error_can_be_set():
    student = Student(Tracer(Model("ema", ema_rate=0.5)))
    student.answer("a", [1, 1])
    assert student.on("a")["p_skill"] == 0.875
    figures = []
    for decay in (0.5, 0.95):
        student = Student(Tracer(fitted("afm-error").with_settings(error_decay=decay)))
        student.answer("usual", [1] * 10 + [0] * 3)
        figures.append(student.on("usual")["p_skill"])
    assert figures[0] < figures[1]
    with pytest.raises(MasteryError, match="ema_rate is 10"):
        Model("ema", ema_rate=10)


def test_the_command_line_sets_the_rate_of_ema_and_of_no_other_model(tmp_path):
    (tmp_path / "log.csv").write_text("student_id,item_id,skills,score\ns,q1,a,1\n")
    command = [
        "replay",
        str(tmp_path / "log.csv"),
        "--students",
        str(tmp_path / "s.csv"),
        "--ema-rate",
        "0.5",
    ]
    assert CliRunner().invoke(app, [*command, "--model", "ema"]).exit_code == 0
    assert pl.read_csv(tmp_path / "s.csv")["p_skill"].item() == 0.75
    assert CliRunner().invoke(app, command).exit_code != 0


def test_fit_warns_of_skills_that_a_typical_student_cannot_master(caplog):
    single = uneven_log().filter(skills="A").with_columns(item_id=pl.lit("only"), skills=pl.lit("single"))
    with caplog.at_level(logging.WARNING):
        fit(pl.concat([uneven_log(), single]))
    hard, few = (record.getMessage() for record in caplog.records[-2:])
    assert "'hard' (0%)" in hard and "criterion" in hard and "'easy'" not in hard and "'A'" not in hard
    assert "'single'" in few and "generated" in few
