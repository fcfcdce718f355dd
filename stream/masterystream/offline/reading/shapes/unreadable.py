"""What to say of a table that cannot be read as answers: what it looks like, and what could work."""

import re
from collections.abc import Sequence

from masterystream.core.errors import MasteryError
from masterystream.offline.reading.containers.tables import Table, plain_name
from masterystream.offline.reading.fields import scores
from masterystream.offline.reading.fields.columns import listing, positions_for
from masterystream.offline.reading.fields.layouts import USUAL_NAMES, header_names
from masterystream.offline.reading.options import ENCODING_REMEDY, UNDECODED
from masterystream.offline.reading.shapes.questions import holds_marks, lacks_header

# By the plain names of some of their columns.
_KNOWN_FILES = {
    ("cid", "ease", "ivl"): (
        "Anki's review log, which names no student and has a button in place of a score. Add the columns "
        "student_id and correct (1 where ease is above 1), and pass --column item_id=cid "
        "--column timestamp=id"
    ),
    ("response1", "response2"): (
        "Moodle's report of responses, which has no marks for the questions. Download the quiz's Grades "
        "report, with marks for each question"
    ),
    ("questiontitle", "answeredstudentcount"): (
        "Canvas's item analysis, which has no row for a student. Download the quiz's student analysis"
    ),
}


def unreadable_error(table: Table, missing: Sequence[str]) -> MasteryError:
    remedy = ENCODING_REMEDY if UNDECODED in "".join(table.header) else _remedy(table, missing)
    return MasteryError(
        f"{table.name}: found no column for {', '.join(missing)} among {listing(table.header)}. {remedy}."
    )


def _remedy(table: Table, missing: Sequence[str]) -> str:
    if looks_like := _looks_like(table, missing):
        return f"It looks like {looks_like}"
    known = header_names({})
    free = [at for at, name in enumerate(table.header) if plain_name(name) not in known and table.filled(at)]
    nameable = [name for name in missing if any(name != "score" or _may_be_marks(table, at) for at in free)]
    if len(nameable) < len(missing) or len(free) < len(missing):
        lacking = [name for name in missing if name not in nameable] or missing
        needed = " and ".join(name.removesuffix("_id") for name in lacking)
        return f"A log needs each answer's {needed}: export or add that too"
    options = " ".join(f"--column {name}=NAME" for name in missing)
    remedy = (
        f"If other columns hold {'them' if len(missing) > 1 else 'it'}, pass {options}; else add the column"
    )
    if {"item_id", "score"} <= set(missing) and sum(_may_be_marks(table, at) for at in free) > 1:
        remedy += ". If each question has a column of marks, give their pattern, as in --column 'score=Q*'"
    return remedy


def _may_be_marks(table: Table, at: int) -> bool:
    is_other = re.search(r"(?i)([\W_]id|time|date)$|^id$", table.header[at].strip())
    return not is_other and holds_marks(table, at)


def _looks_like(table: Table, missing: Sequence[str]) -> str | None:
    if lacks_header(table):
        return "a table without a header. Add a first row that names its columns"
    names = set(map(plain_name, table.header))
    for marks, description in _KNOWN_FILES.items():
        if names.issuperset(marks):
            return description
    if list(missing) == ["student_id", "score"] and positions_for(
        table.header, "skills", USUAL_NAMES["skills"]
    ):
        return "a catalog, which goes after --catalog. A log has students and scores"
    if "item_id" not in missing:
        return None
    for at in positions_for(table.header, "score", ["score", "total_score"]):
        if "timestamp" in names and table.filled(at) and all(map(scores.OUT_OF.fullmatch, table.filled(at))):
            return (
                "the sheet of a Google Forms quiz, which has only each student's total. In the form's "
                "Responses tab, download the responses as CSV, and unpack them"
            )
    numbered = [at for at, name in enumerate(table.header) if re.search(r"\d", name)]
    if sum(not holds_marks(table, at) for at in numbered) > max(1, len(numbered) // 2):
        return "a column a question, with what students answered in place of marks. Mark them as 1 or 0 first"
    return None
