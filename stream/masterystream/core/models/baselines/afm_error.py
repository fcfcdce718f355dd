"""`afm`, plus the student's decayed mean of score minus uncorrected chance."""

from masterystream.core.jit import kernel
from masterystream.core.models.baselines import afm
from masterystream.core.models.state import SubjectRow

MARGIN = 0.005  # a corrected chance stays this far from 0 and 1

chance = afm.chance


@kernel
def corrected(subject: SubjectRow, p: float) -> float:
    return min(max(p + subject.decayed_sum / subject.decayed_weight, MARGIN), 1.0 - MARGIN)
