"""A small course on fractions. An item's id is its question, and larger numbers make it harder."""

from math import gcd

from masterystream.core.catalog.catalog import Catalog, Item

COURSE_ID = "Fractions"
ITEMS_A_SKILL = 30

# A skill's question, and its prerequisites.
_SKILLS = {
    "Parts of a whole": ("Shade {n}/{d} of the bar", []),
    "Number line": ("Mark {n}/{d} on the line", []),
    "Simplify": ("Simplify {tall}/{wide}", []),
    "Compare": ("Is {n}/{d} more than {m}/{next}?", ["Number line"]),
    "Add": ("Add {n}/{d} and 1/{next}", ["Parts of a whole"]),
    "Subtract": ("Take 1/{next} from {n}/{d}", ["Add"]),
    "Multiply": ("Multiply {n}/{d} by {m}/{next}", ["Simplify"]),
    "Divide": ("Divide {n}/{d} by {m}/{next}", ["Multiply"]),
}


def fractions_course() -> Catalog:
    fractions = [(n, d) for d in range(2, 13) for n in range(1, d) if gcd(n, d) == 1][:ITEMS_A_SKILL]
    items = [
        Item(
            question.format(n=n, d=d, m=d - n + 1, next=d + 1, tall=3 * n, wide=3 * d),
            (skill,),
            round(3 * place / (ITEMS_A_SKILL - 1) - 1.5, 2),
            (COURSE_ID,),
        )
        for skill, (question, _) in _SKILLS.items()
        for place, (n, d) in enumerate(fractions)
    ]
    return Catalog(items, [(skill, needed) for skill, (_, needs) in _SKILLS.items() for needed in needs])
