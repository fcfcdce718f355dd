"""Which of a skill's items to give.

Information about the student peaks where the chance of success is a half, and falls away on both sides.
A unit's offers are sorted by easiness, so the best is found by bisection, however many there are.
"""

import math
from typing import Any

import numpy as np

from masterystream.core.inputs.entry import Policy
from masterystream.core.jit import Array, Record, inlined, kernel, routine, wide
from masterystream.core.models.interface import information
from masterystream.core.policy.eligibility import UNSEEN, Situation, answers_since, is_fresh, may_offer
from masterystream.core.text import ABSENT, mix

PRACTICE_LOGIT = math.log(0.7 / 0.3)
NEAR_TIE = 0.1  # logits
TRY_NEW_EVERY = 5  # practice tasks
CALIBRATED = 0.1  # the variance of an item's easiness after about fifty answers
_DRAWS = 32


@kernel
def _first_unseen(here: Situation, start: int, stop: int, step: int) -> int:
    for offer in range(start, stop, step):
        if answers_since(here, offer) == UNSEEN and may_offer(here, offer):
            return offer
    return ABSENT


@kernel
def _longest_unseen(here: Situation, start: int, end: int) -> int:
    """Fresh items first. Retries are not among the recent answers, so each passes the turn to the next."""
    best, longest = ABSENT, -1
    for offer in range(start, end):
        since = answers_since(here, offer) + UNSEEN * is_fresh(here, offer)
        if since > longest and may_offer(here, offer):
            best, longest = offer, since
    best = start + (best - start + here.student.head.retries) % (end - start)
    while not may_offer(here, best):
        best = best + 1 if best + 1 < end else start
    return best


@kernel
def _first_as_easy(offers: Array, start: int, end: int, easiness: float) -> int:
    while start < end:
        middle = (start + end) // 2
        if offers[middle].easiness < easiness:
            start = middle + 1
        else:
            end = middle
    return start


@kernel
def _tells_more(params: Any, skill: Record, view: Any, first: Record, second: Record, peak: float) -> bool:
    margin = information(params, skill, view, wide(first.item))
    margin -= information(params, skill, view, wide(second.item))
    if abs(margin) > 0:  # not so for a model without uncertainty, where the nearer is the better
        return margin > 0
    return abs(first.easiness - peak) < abs(second.easiness - peak)


@routine
def _merge(offers: Array, own: Record, shared: Record) -> tuple[int, int]:
    """Put two units' offers in order in the spare rows, and give where they are."""
    first, second = wide(own.start), wide(shared.start)
    start = len(offers) - (own.end - first) - (shared.end - second)
    for at in range(start, len(offers)):
        if second == shared.end or (first < own.end and offers[first].easiness <= offers[second].easiness):
            offers[at], first = offers[first], first + 1
        else:
            offers[at], second = offers[second], second + 1
    return start, len(offers)


@routine
def _uncalibrated(items: Array, here: Situation, start: int, end: int, usual: int, lot: Any) -> int:
    """An offer that is known far less well than the usual choice and may be as suitable; else that choice.

    New items all have one easiness, which in a large bank is seldom the nearest to any aim.
    """
    offers = here.tables.offers
    least = max(CALIBRATED, 2 * items[offers[usual].item].variance)
    for draw in range(_DRAWS):
        offer = start + wide(mix(lot, draw) % np.uint64(end - start))
        variance = items[offers[offer].item].variance
        distance = offers[offer].easiness - offers[usual].easiness
        is_wanted = variance > least and distance**2 < 9 * variance
        if is_wanted and answers_since(here, offer) == UNSEEN and may_offer(here, offer):
            return offer
    return usual


@inlined
def choose_item(
    params: Any, here: Situation, unit: int, skill: Record, view: Any, policy: int, lot: Any
) -> int:
    """The row of the item to give from an open unit. `lot` settles near-ties."""
    offers = here.tables.offers
    start, end = wide(here.tables.units[unit].start), wide(here.tables.units[unit].end)
    if here.tables.units[unit].shared != ABSENT:
        start, end = _merge(
            offers, here.tables.units[unit], here.tables.units[here.tables.units[unit].shared]
        )
    assess = policy != Policy.PRACTICE.value
    aim = ((0.0 if assess else PRACTICE_LOGIT) - view.logit) / (view.slope if view.slope > 0 else 1.0)
    if policy == Policy.PLACE.value:  # it asks whether the skill is known, which a typical item tells best
        aim = float(offers[(start + end) // 2].easiness)
    split = _first_as_easy(offers, start, end, aim)
    easier = _first_unseen(here, split, end, wide(1))
    harder = _first_unseen(here, split - 1, start - 1, wide(-1)) if assess or easier == ABSENT else ABSENT
    if easier == ABSENT and harder == ABSENT:
        return offers[_longest_unseen(here, start, end)].item

    pool_start, pool_end = start, end
    if easier == ABSENT or (
        harder != ABSENT and _tells_more(params, skill, view, offers[harder], offers[easier], aim)
    ):
        start, end = _first_as_easy(offers, start, harder, offers[harder].easiness - NEAR_TIE), harder + 1
    else:
        start, end = easier, _first_as_easy(offers, easier + 1, end, offers[easier].easiness + NEAR_TIE)
    drawn = start + wide(lot % np.uint64(end - start))
    offer = _first_unseen(here, drawn, end, wide(1))
    offer = _first_unseen(here, start, drawn, wide(1)) if offer == ABSENT else offer
    if not assess and (lot >> np.uint64(32)) % np.uint64(TRY_NEW_EVERY) == 0:
        offer = _uncalibrated(params.items, here, pool_start, pool_end, offer, lot)
    return offers[offer].item
