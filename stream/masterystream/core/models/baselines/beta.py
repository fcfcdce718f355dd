"""The chance on a skill is t ~ Beta(1 + successes, 1 + failures)."""

import math

import numpy as np

from masterystream.core.jit import kernel
from masterystream.core.models.maths import Z_90, clip, sigmoid
from masterystream.core.models.parameters import QUANTILES_KEPT, ItemParameters, Settings, SkillParameters
from masterystream.core.models.question import SkillEstimate
from masterystream.core.models.state import SkillRow, SubjectRow

TAIL = 0.05
NEARLY_NORMAL = 100.0  # with both counts past this, the first guess at a quantile is right to six places
STEEPNESS = 6.0  # on an item of known difficulty, p = sigmoid(6 (t - 1/2) + easiness)
NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(20)


@kernel
def mean(skill: SkillRow) -> float:
    return (1.0 + skill.successes) / (2.0 + skill.successes + skill.failures)


@kernel
def chance(settings: Settings, skill_params: SkillParameters, subject: SubjectRow, skill: SkillRow) -> float:
    return mean(skill)


@kernel
def chance_without_skills(settings: Settings) -> float:
    return 0.5


@kernel
def skill_estimate(skill_params: SkillParameters, skill: SkillRow, p: float) -> SkillEstimate:
    return SkillEstimate(p, p, STEEPNESS * (p - 0.5), 1.0, float(skill.error_slow), 0.0, 0.0)


@kernel
def on_item(t: float, item: ItemParameters) -> float:
    return sigmoid(STEEPNESS * (t - 0.5) + item.easiness) if item.rated else t


@kernel
def _tail_ratio(a: float, b: float, x: float) -> float:
    """The distribution function over the density, by the continued fraction of DLMF 8.17.22."""
    numerator, denominator = 1.0, 1.0 / (1.0 - (a + b) * x / (a + 1.0))
    fraction = denominator
    for m in range(1, 200):
        even = m * (b - m) * x / ((a + 2 * m - 1.0) * (a + 2 * m))
        odd = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1.0))
        for term in (even, odd):
            denominator = 1.0 / (1.0 + term * denominator)
            numerator = 1.0 + term / numerator
            fraction *= numerator * denominator
        if abs(numerator * denominator - 1.0) < 1e-9:
            break
    return fraction * x * (1.0 - x) / a


@kernel
def _low_quantile(a: float, b: float) -> float:
    """The 5th percentile: Abramowitz and Stegun 26.5.22, polished by Halley's method."""
    shape = (Z_90**2 - 3.0) / 6.0
    over_a, over_b = 1.0 / (2.0 * a - 1.0), 1.0 / (2.0 * b - 1.0)
    h = 2.0 / (over_a + over_b)
    w = Z_90 * math.sqrt(h + shape) / h - (over_b - over_a) * (shape + 5.0 / 6.0 - 2.0 / (3.0 * h))
    x = a / (a + b * math.exp(2.0 * w))
    if min(a, b) > NEARLY_NORMAL:
        return x
    log_scale = math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    for _ in range(8):
        density = math.exp(log_scale + (a - 1.0) * math.log(x) + (b - 1.0) * math.log(1.0 - x))
        newton = _tail_ratio(a, b, x) - TAIL / density
        step = newton / (1.0 - 0.5 * newton * ((a - 1.0) / x - (b - 1.0) / (1.0 - x)))
        x -= step
        if abs(step) < 1e-3 * x * (1.0 - x):
            break
    return x


@kernel
def interval(settings: Settings, skill: SkillRow, estimate: SkillEstimate) -> tuple[float, float]:
    """The 5th and 95th percentiles. Those for small whole counts are cached in the settings."""
    a, b = 1.0 + skill.successes, 1.0 + skill.failures
    i, j = int(a), int(b)
    cached = i == a and j == b and max(i, j) < QUANTILES_KEPT
    if cached and settings.quantiles[i, j, 1] > 0.0:
        return settings.quantiles[i, j, 0], settings.quantiles[i, j, 1]
    low, high = _low_quantile(a, b), 1.0 - _low_quantile(b, a)
    if cached:
        settings.quantiles[i, j, 0], settings.quantiles[i, j, 1] = low, high
    return low, high


@kernel
def _entropy(p: float) -> float:
    p = clip(p)
    return -p * math.log2(p) - (1.0 - p) * math.log2(1.0 - p)


@kernel
def information(settings: Settings, skill: SkillRow, estimate: SkillEstimate, item: ItemParameters) -> float:
    """The mutual information of t ~ Beta(a, b) and the answer, H(E p) - E H(p), in bits."""
    a, b = 1.0 + skill.successes, 1.0 + skill.failures
    middle = a / (a + b)
    reach = 6.0 * math.sqrt(middle * (1.0 - middle) / (a + b + 1.0))
    low, high = max(0.0, middle - reach), min(1.0, middle + reach)
    mass = right = entropy = 0.0
    for n in range(len(NODES)):
        t = low + (high - low) * (NODES[n] + 1.0) / 2.0
        log_density = (a - 1.0) * math.log(t / middle) + (b - 1.0) * math.log((1.0 - t) / (1.0 - middle))
        weight, p = NODE_WEIGHTS[n] * math.exp(log_density), on_item(t, item)
        mass += weight
        right += weight * p
        entropy += weight * _entropy(p)
    return max(0.0, _entropy(right / mass) - entropy / mass)
