"""The skills of one goal, looked up into the workspace."""

from masterystream.core.catalog.tables import CatalogTables
from masterystream.core.inputs.entry import SKILL_SEPARATOR
from masterystream.core.jit import Array, Record, routine, wide
from masterystream.core.state.history.labels import label_span
from masterystream.core.state.layout import Student
from masterystream.core.state.workspace import find_skill, skill_row
from masterystream.core.text import ABSENT, key_of

_SEPARATOR = ord(SKILL_SEPARATOR)


@routine
def list_skills(tables: CatalogTables, student: Student, goal: Record, listed: Array) -> int:
    """Fill in a GOAL_SKILL for each of the goal's skills, a former name as its skill. Gives how many."""
    start, end = label_span(student, wide(goal.skills))
    count = 0
    for at in range(start, end + 1):
        if at == end or student.text[at] == _SEPARATOR:
            skill, key = listed[count], key_of(student.text, start, at)
            skill.name_at, skill.name_end, skill.row = start, at, skill_row(tables, key)
            skill.in_tables = skill.row < len(tables.skills) - 1
            skill.position = find_skill(student, tables.skills[skill.row].key if skill.in_tables else key)
            skill.status = 0 if skill.position == ABSENT else student.skills[skill.position].status
            start, count = at + 1, count + 1
    return count
