"""Small formulas that several models share."""

import math

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.jit import kernel
from masterystream.core.models.state import SubjectRow

NEAREST = 1e-6  # no probability comes closer than this to 0 or 1
BREAK_SECONDS = 600.0
Z_90 = 1.6448536269514722  # nine tenths of a normal distribution lie within this many deviations


@kernel
def sigmoid(x: float) -> float:
    return 1.0 / (1.0 + math.exp(-x))


@kernel
def clip(p: float) -> float:
    return min(max(p, NEAREST), 1.0 - NEAREST)


@kernel
def logit(p: float) -> float:
    p = clip(p)
    return math.log(p / (1.0 - p))


@kernel
def damping(variance: float) -> float:
    """kappa, such that the mean of sigmoid(x) over x ~ N(mean, variance) is near sigmoid(kappa mean)."""
    return 1.0 / math.sqrt(1.0 + math.pi * variance / 8.0)


@kernel
def forgetting_time(clock: int, now: int) -> int:
    """The time to compute forgetting at: `now` after a break, or else that of the student's last answer.

    A short gap is mostly the time that the answer in hand took, and slow answers are more often wrong:
    it would be taken for forgetting.
    """
    return now if seconds_between(clock, now) >= BREAK_SECONDS else min(clock, now)


@kernel
def seconds_between(then: int, now: int) -> float:
    if then == NO_TIME or now <= then:
        return 0.0
    return (float(now) - float(then)) * 1e-6


@kernel
def add_to_decayed_mean(subject: SubjectRow, decay: float, value: float) -> None:
    """Update the student's mean across skills, which is `decayed_sum / decayed_weight`."""
    subject.decayed_sum = decay * subject.decayed_sum + value
    subject.decayed_weight = decay * subject.decayed_weight + 1.0
