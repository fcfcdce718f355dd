"""Bayesian knowledge tracing (Corbett and Anderson, 1995): a skill is known or not, and is learnt at once."""

from masterystream.core.jit import Record, kernel


@kernel
def chance(curve: Record, known: float) -> float:
    return known * (1.0 - curve.slip) + (1.0 - known) * curve.guess


@kernel
def known_after(curve: Record, known: float, answers: float) -> float:
    """P(known) after that many answers whose results are not seen."""
    return 1.0 - (1.0 - known) * (1.0 - curve.learn) ** answers if answers else known


@kernel
def after(curve: Record, known: float, score: float) -> float:
    """P(known) after an answer and the chance to learn from it. Partial credit mixes right and wrong."""
    p = chance(curve, known)
    known *= score * (1.0 - curve.slip) / p + (1.0 - score) * curve.slip / (1.0 - p)
    # A belief that reached 1 could never be corrected, however many wrong answers came.
    return min(known + (1.0 - known) * curve.learn, 0.9999)
