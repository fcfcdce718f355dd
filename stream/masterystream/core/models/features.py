"""The network's inputs: what the student's last answers say beyond the belief."""

import math

from masterystream.core.jit import Array, Record, kernel
from masterystream.core.models.maths import BREAK_SECONDS, seconds_between, settled
from masterystream.core.models.parameters import PAUSE_CLASSES
from masterystream.core.models.question import Question
from masterystream.core.state.layout import RECENT_ANSWERS

REPEATS_READ = 6
NO_PAUSE, BREAK = 0, PAUSE_CLASSES - 1
PAUSE_WIDTH = 1 / 6  # of the classes between those two, in the logarithm of the time


@kernel
def describe(
    shared: Record, head: Record, recent: Array, question: Question, item: Record, seen: Record
) -> None:
    answers = int(head.sequence)
    seen.student_fast, seen.student_medium = head.error_fast, head.error_medium
    seen.student_slow = head.error_slow
    seen.streak = head.streak / (3.0 + abs(head.streak))
    seen.answers = math.log(1.0 + answers)
    seen.last_score = 2.0 * recent[(answers - 1) % RECENT_ANSWERS].score - 1.0 if answers else 0.0
    seen.previous_row = question.previous_row
    seen.pause = _pause_class(shared, seconds_between(head.clock, question.now))
    seen.pause += PAUSE_CLASSES * (seen.last_score > 0)
    now = settled(head.clock, question.now)
    nearest = _describe_skills(shared, answers, question, now, seen)
    _describe_item(shared, answers, recent, question, now, nearest, seen)
    seen.easiness, seen.item_variance, seen.item_sharpness = item.easiness, item.variance, item.sharpness
    seen.item_error = item.first_error if seen.item_is_new else item.repeat_error


@kernel
def _pause_class(shared: Record, seconds: float) -> int:
    """The time since the last answer, against the log's usual pace. A task being recommended has none yet."""
    if not (seconds and shared.pace_seconds):
        return NO_PAUSE
    if seconds >= BREAK_SECONDS:
        return BREAK
    middle = PAUSE_CLASSES / 2
    return int(min(max(middle + math.log(seconds / shared.pace_seconds) / PAUSE_WIDTH, 1.0), BREAK - 1.0))


@kernel
def _gap(shared: Record, then: int, now: int, lag: float) -> float:
    """Log seconds since an answer `lag` answers ago; without times, what the log's usual pace would give."""
    if not shared.pace_seconds:
        return 0.0
    return math.log(
        shared.pace_seconds + (seconds_between(then, now) or (lag - 1.0) * shared.pace_seconds) + 1.0
    )


@kernel
def _result(skill: Record, back: int) -> float:
    """1 if that earlier answer was right, -1 if wrong, 0 if there was none."""
    return 2.0 * (skill.history >> back & 1) - 1.0 if skill.attempts > back else 0.0


@kernel
def _describe_skills(shared: Record, answers: int, question: Question, now: int, seen: Record) -> int:
    """Gives how many answers ago the item can last have been seen, going by its skills."""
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
        gaps += share * _gap(shared, skill.time, now, float(lag))
        first += share * _result(skill, 0)
        second += share * _result(skill, 1)
        third += share * _result(skill, 2)
    seen.skill_fast, seen.skill_slow, seen.skill_count = fast, slow, count
    seen.successes, seen.failures = math.log(1.0 + successes), math.log(1.0 + failures)
    seen.skill_is_new, seen.skill_is_last = new, latest
    seen.skill_lag, seen.skill_gap = math.log(max(lags, 1.0)), gaps
    seen.skill_last, seen.skill_second_last, seen.skill_third_last = first, second, third
    return nearest


@kernel
def _describe_item(
    shared: Record, answers: int, recent: Array, question: Question, now: int, nearest: int, seen: Record
) -> None:
    seen.item_is_last = seen.item_lag = seen.item_gap = seen.item_last = seen.item_second_last = 0.0
    repeats, successes = 0, 0.0
    for lag in range(nearest, min(answers, RECENT_ANSWERS) + 1):
        earlier = recent[(answers - lag) & (RECENT_ANSWERS - 1)]
        if earlier.item != question.item_key:
            continue
        if repeats == 0:
            seen.item_is_last, seen.item_lag = lag == 1, math.log(float(lag))
            seen.item_gap = _gap(shared, earlier.time, now, float(lag))
            seen.item_last = 2.0 * earlier.score - 1.0
        elif repeats == 1:
            seen.item_second_last = 2.0 * earlier.score - 1.0
        repeats += 1
        successes += earlier.score
        if repeats == REPEATS_READ:
            break
    seen.item_is_new = repeats == 0
    seen.item_successes, seen.item_failures = math.sqrt(successes), math.sqrt(max(0.0, repeats - successes))
