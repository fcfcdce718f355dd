"""The network's inputs: what the student's last answers say beyond the belief."""

import math

from masterystream.core.jit import Array, kernel
from masterystream.core.models.maths import BREAK_SECONDS, forgetting_time, seconds_between
from masterystream.core.models.parameters import Features, ItemParameters, Settings
from masterystream.core.models.question import Question
from masterystream.core.models.state import Head, SkillRow, SubjectRow
from masterystream.core.state.layout import RECENT_ANSWERS

REPEATS_READ = 6


@kernel
def describe(
    settings: Settings,
    head: Head,
    subject: SubjectRow,
    recent: Array,
    question: Question,
    item: ItemParameters,
    features: Features,
) -> None:
    answers = int(head.sequence)
    features.student_fast, features.student_medium = subject.error_fast, subject.error_medium
    features.student_slow = subject.error_slow
    features.streak = subject.streak / (3.0 + abs(subject.streak))
    features.answers = math.log(1.0 + subject.answers)
    features.last_score = subject.last_score
    features.previous_row = question.previous_row if subject.answers else -1
    # A shorter gap is mostly the time that this answer took, which no tutor knows when setting the task.
    after_break = subject.answers > 0 and seconds_between(head.clock, question.now) >= BREAK_SECONDS
    features.pause = after_break + 2 * (features.last_score > 0)
    now = forgetting_time(head.clock, question.now)
    nearest = _describe_skills(settings, answers, question, now, features)
    _describe_item(settings, answers, recent, question, now, nearest, features)
    features.easiness, features.item_variance, features.item_sharpness = (
        item.easiness,
        item.variance,
        item.sharpness,
    )
    features.item_guess = item.guess
    features.item_error = item.first_error if features.item_is_new else item.repeat_error


@kernel
def _gap(settings: Settings, then: int, now: int, lag: float) -> float:
    """Log seconds since an answer `lag` answers ago; without times, what the log's usual pace would give."""
    if not settings.pace_seconds:
        return 0.0
    return math.log(
        settings.pace_seconds + (seconds_between(then, now) or (lag - 1.0) * settings.pace_seconds) + 1.0
    )


@kernel
def _result(skill: SkillRow, back: int) -> float:
    """1 if that earlier answer was right, -1 if wrong, 0 if there was none."""
    return 2.0 * (skill.history >> back & 1) - 1.0 if skill.attempts > back else 0.0


@kernel
def _describe_skills(
    settings: Settings, answers: int, question: Question, now: int, features: Features
) -> int:
    """Fill in the skills' features. Gives the least lag at which the item can have been seen before."""
    count = len(question.skills)
    share = 1.0 / max(count, 1)
    fast = slow = successes = failures = new = latest = lags = gaps = first = second = third = 0.0
    nearest = 1
    for k in range(count):
        skill = question.skills[k]
        if skill.attempts == 0:
            new += share
            nearest = RECENT_ANSWERS + 1
            continue
        lag = 1 + answers - int(skill.sequence)
        nearest = max(nearest, lag)
        fast += share * skill.error_fast
        slow += share * skill.error_slow
        successes += share * skill.successes
        failures += share * skill.failures
        latest += share * (lag == 1)
        lags += share * lag
        gaps += share * _gap(settings, skill.time, now, float(lag))
        first += share * _result(skill, 0)
        second += share * _result(skill, 1)
        third += share * _result(skill, 2)
    features.skill_fast, features.skill_slow, features.skill_count = fast, slow, count
    features.successes, features.failures = math.log(1.0 + successes), math.log(1.0 + failures)
    features.skill_is_new, features.skill_is_last = new, latest
    features.skill_lag, features.skill_gap = math.log(max(lags, 1.0)), gaps
    features.skill_last, features.skill_second_last, features.skill_third_last = first, second, third
    return nearest


@kernel
def _describe_item(
    settings: Settings,
    answers: int,
    recent: Array,
    question: Question,
    now: int,
    nearest: int,
    features: Features,
) -> None:
    features.item_is_last = features.item_lag = features.item_gap = features.item_last = (
        features.item_second_last
    ) = 0.0
    repeats, successes = 0, 0.0
    for lag in range(nearest, min(answers, RECENT_ANSWERS) + 1):
        earlier = recent[(answers - lag) & (RECENT_ANSWERS - 1)]
        if earlier.item != question.item_key:
            continue
        if repeats == 0:
            features.item_is_last, features.item_lag = lag == 1, math.log(float(lag))
            features.item_gap = _gap(settings, earlier.time, now, float(lag))
            features.item_last = 2.0 * earlier.score - 1.0
        elif repeats == 1:
            features.item_second_last = 2.0 * earlier.score - 1.0
        repeats += 1
        successes += earlier.score
        if repeats == REPEATS_READ:
            break
    features.item_is_new = repeats == 0
    features.item_successes, features.item_failures = (
        math.sqrt(successes),
        math.sqrt(max(0.0, repeats - successes)),
    )
