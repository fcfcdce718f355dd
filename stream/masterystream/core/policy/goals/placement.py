"""A placement test: a belief over which of a goal's skills are known, and where to ask next.

The student has one of a few levels. Given the level, a skill is known only if its parent is, and then with a
chance that falls as its depth passes the level. Its parent is its deepest prerequisite in the goal, which
makes a forest, so one pass up and one down give exact chances (Pearl's belief propagation). The chances are
then made consistent with the other prerequisites too.

Nothing is stored: the belief is worked out from the history, so a regrade during the test counts.
"""

import math

from masterystream.core.catalog.tables import CatalogTables
from masterystream.core.inputs.entry import BACKFILL
from masterystream.core.jit import Array, Record, kernel, routine, wide
from masterystream.core.limits import MAX_PLACEMENT_ANSWERS
from masterystream.core.policy.eligibility import course_of, unit_anywhere
from masterystream.core.state.layout import MASTERED, Student
from masterystream.core.state.opening import is_evidence
from masterystream.core.state.workspace import Workspace, item_row_of, take_row_skills
from masterystream.core.text import ABSENT

SLIP, GUESS = 0.1, 0.2  # an item's own `guess` counts where it is greater
PLACED_ABOVE = 0.6  # to skip what is unknown does more harm than to repeat what is known
SURE_WITHIN = 0.5  # skills expected to be misjudged, in all
SURE_OF_ONE = 0.04  # the chance that a skill is misjudged
_LEVELS = 8
_SPREAD, _SHALLOW_SPREAD = 0.08, 0.2  # of a level, as a share of the greatest depth
_MASTERY_EVIDENCE = 8.0  # log odds


@kernel
def _entropy(p: float) -> float:
    return -p * math.log2(p) - (1 - p) * math.log2(1 - p)


@kernel
def expected_information(known: float) -> float:
    """In bits, from one answer on a skill that is known with this chance: H(answer) - H(answer | state)."""
    right = GUESS + known * (1 - SLIP - GUESS)
    return _entropy(right) - known * _entropy(SLIP) - (1 - known) * _entropy(GUESS)


@kernel
def _begin(nodes: Array, listed: Array) -> tuple[int, int]:
    """Clear the nodes from the goal's first row to its last, which are in the order of teaching."""
    first, end = len(nodes), 0
    for skill in listed:
        if skill.in_tables:
            first, end = min(first, skill.row), max(end, skill.row + 1)
    for node in nodes[first:end]:
        node.in_goal, node.asked, node.evidence, node.known = False, 0, 0.0, 0.0
    for skill in listed:
        if skill.in_tables:
            node = nodes[skill.row]
            node.in_goal, node.evidence = True, _MASTERY_EVIDENCE if skill.status & MASTERED else 0.0
    return first, end


@kernel
def _gather(
    tables: CatalogTables, work: Workspace, student: Student, goal: Record, first: int, end: int
) -> int:
    """Add up the evidence of the answers that came after the goal, and give how many there were."""
    scratch, answers = work.scratch[0], 0
    passed_over = BACKFILL & ~student.history[goal.set_at - 1].flags
    for placed in student.timeline[: student.head.timeline]:
        row = student.history[placed.row]
        if placed.row < goal.set_at or row.flags & passed_over or answers == MAX_PLACEMENT_ANSWERS:
            continue
        item_row = item_row_of(tables, row.target)
        if not is_evidence(tables, row, item_row):
            continue
        is_fresh = True
        for earlier in range(0 if tables.items[item_row].always_fresh else answers):
            is_fresh &= scratch.tested[earlier] != row.target
        take_row_skills(work, tables, student, row, item_row)
        counts, guess = False, min(max(tables.items[item_row].guess, GUESS), 1 - SLIP)
        right, wrong = math.log((1 - SLIP) / guess), math.log(SLIP / (1 - guess))
        for reference in work.references[: scratch.skill_count]:
            if first <= reference.row < end and work.nodes[reference.row].in_goal:
                node, counts = work.nodes[reference.row], True
                # A right answer speaks for each of its skills, and they share the blame for a wrong one.
                blame = (1 - placed.score) * wrong / scratch.skill_count
                node.evidence += is_fresh * (placed.score * right + blame)
                node.asked += is_fresh
        scratch.tested[answers] = row.target
        answers += counts
    return answers


@kernel
def _link(tables: CatalogTables, nodes: Array, first: int, end: int) -> int:
    """Set each parent and depth, looking through skills outside the goal. Gives how many depths there are."""
    depths = 1
    for row in range(first, end):
        node = nodes[row]
        node.parent, node.depth = ABSENT, 0
        for earlier in tables.links[tables.skills[row].needs_start : tables.skills[row].needs_end]:
            if earlier >= first:
                parent = earlier if nodes[earlier].in_goal else nodes[earlier].parent
                if parent != ABSENT and nodes[parent].depth >= node.depth:
                    node.parent, node.depth = parent, nodes[parent].depth + 1
        depths = max(depths, node.depth + 1 if node.in_goal else 0)
    return depths


@kernel
def _at_level(nodes: Array, first: int, end: int, level: float, depths: int) -> float:
    """Give each node its `chance` at one level. Gives the evidence's log likelihood, plus a constant."""
    spread, total = _SPREAD + _SHALLOW_SPREAD / depths, 0.0
    for node in nodes[first:end]:
        if node.in_goal:
            node.prior = 1 / (1 + math.exp(((node.depth + 0.5) / depths - level) / spread))
            node.subtree = node.evidence
    for row in range(end - 1, first - 1, -1):
        node = nodes[row]
        if node.in_goal:
            prior = node.prior if node.parent == ABSENT else node.prior / nodes[node.parent].prior
            scale = max(node.subtree, 0.0)  # so that nothing overflows
            known, unknown = prior * math.exp(node.subtree - scale), (1 - prior) * math.exp(-scale)
            node.chance, message = known / (known + unknown), scale + math.log(known + unknown)
            if node.parent == ABSENT:
                total += message
            else:
                nodes[node.parent].subtree += message
    for node in nodes[first:end]:
        if node.in_goal and node.parent != ABSENT:
            node.chance *= nodes[node.parent].chance
    return total


@kernel
def _average_levels(nodes: Array, first: int, end: int, depths: int) -> None:
    total = -math.inf
    for level in range(_LEVELS):
        weight = _at_level(nodes, first, end, (level + 0.5) / _LEVELS, depths)
        total = max(total, weight) + math.log1p(math.exp(-abs(total - weight)))
        share = math.exp(weight - total)
        for node in nodes[first:end]:
            if node.in_goal:
                node.known += share * (node.chance - node.known)


@kernel
def _make_consistent(tables: CatalogTables, nodes: Array, first: int, end: int) -> None:
    """No skill may be likelier than a prerequisite: meet halfway between lowering it and raising that."""
    for row in range(first, end):
        node = nodes[row]
        node.lowered = node.known if node.in_goal else 1.0
        for earlier in tables.links[tables.skills[row].needs_start : tables.skills[row].needs_end]:
            if earlier >= first:
                node.lowered = min(node.lowered, nodes[earlier].lowered)
    for row in range(end - 1, first - 1, -1):
        node = nodes[row]
        for earlier in tables.links[tables.skills[row].needs_start : tables.skills[row].needs_end]:
            if earlier >= first:
                nodes[earlier].known = max(nodes[earlier].known, node.known)
        node.known = (node.known + node.lowered) / 2


@kernel
def _has_a_question(tables: CatalogTables, course: int, row: int, asked: int) -> bool:
    unit, items = unit_anywhere(tables, course, tables.skills[row].key), 0
    while unit != ABSENT:
        for offer in tables.offers[tables.units[unit].start : tables.units[unit].end]:
            items += 1
            if items > asked or tables.items[offer.item].always_fresh:
                return True
        unit = wide(tables.units[unit].shared)
    return False


@routine
def weigh(
    tables: CatalogTables, work: Workspace, student: Student, goal: Record, count: int
) -> tuple[int, bool]:
    """Give each of the `count` listed skills its chance of being `known`, and the `gain` of asking about it.

    Gives the answers counted, and whether the test is over. With no evidence at all, it never is.
    """
    nodes, listed = work.nodes, work.goal_skills[:count]
    first, end = _begin(nodes, listed)
    answers = _gather(tables, work, student, goal, first, end)
    _average_levels(nodes, first, end, _link(tables, nodes, first, end))
    _make_consistent(tables, nodes, first, end)

    course, doubt, can_ask, has_mastery = course_of(tables, student), 0.0, False, False
    for skill in listed:
        skill.known = skill.gain = 0.0
        has_mastery |= skill.status & MASTERED != 0
        if skill.in_tables:
            skill.known = nodes[skill.row].known
            own_doubt = min(skill.known, 1 - skill.known)
            doubt += own_doubt
            if _has_a_question(tables, course, wide(skill.row), wide(nodes[skill.row].asked)):
                skill.gain = expected_information(skill.known)
                can_ask |= own_doubt > SURE_OF_ONE
    is_sure = doubt <= min(SURE_WITHIN, SURE_OF_ONE * count) or not can_ask
    return answers, answers == MAX_PLACEMENT_ANSWERS or (is_sure and (answers > 0 or has_mastery))
