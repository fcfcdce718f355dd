"""Which columns of a table are questions, and what each is marked out of."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from masterystream.core.limits import MAX_ID_LENGTH
from masterystream.offline.reading.containers.tables import Table, plain_name
from masterystream.offline.reading.fields import cells, scores
from masterystream.offline.reading.fields.columns import known_names, positions_for
from masterystream.offline.reading.fields.layouts import USUAL_NAMES

_NUMBER = r"\d+(?:[.,]\d+)?"
_MAXIMUM_IN_HEADING = [
    re.compile(pattern, re.IGNORECASE | re.DOTALL)
    for pattern in (
        rf"(.*[^\d\s]\d*|.*\S(?= )) */ *({_NUMBER})",  # Moodle's "Q. 1 /2.00"
        rf"(.*\S) *[(\[](?:/|out of|max\w*[.:]?) *({_NUMBER}) *\w*[)\]]",  # "Q1 (out of 2)"
        rf"(.*\S) *[(\[]({_NUMBER}) *(?:pts?|points?|marks?)[)\]]",  # Gradescope's "1: Sums (2.0 pts)"
    )
]
_BRACKETED = re.compile(r"(.*\S) *\[[^\[\]]+\]", re.DOTALL)  # Google Forms' "Sums [Score]", in any language
_POINTS_FOR = re.compile(r"points ?[-\u2013:] (.+)", re.IGNORECASE | re.DOTALL)
_CANVAS_QUESTION = re.compile(r"(\d+):(?:\s|$)")
_CANVAS_POINTS = re.compile(rf"({_NUMBER})(?:\.\d+|_duplicated_\d+)?")
_TOTAL = re.compile(
    r"(?:overall|final|current|raw|quiz|test|exam|n|num|number)?"
    r"(?:total|sum|average|mean|percent(?:age)?|grade|score|points|marks?|result|correct|incorrect|%)"
    r"(?:score|points|marks?|correct)?"
)
_PERSONAL = (
    "id name full_name first_name last_name surname class section group form year age sex gender male female "
    "school teacher country condition treatment weight fold status state duration"
)
_ABOUT_THE_STUDENT = known_names(USUAL_NAMES, {"others": _PERSONAL.split()})
_QUESTIONS_A_REMARK = 3
_MAXIMA_LABELS = known_names({"max_score": USUAL_NAMES["max_score"]})


class Question(NamedTuple):
    position: int
    item_id: str
    maximum: float = math.nan
    answer_position: int | None = None
    """Of the column that holds what the student wrote."""


class Questions(NamedTuple):
    found: list[Question]
    lack_maxima: bool = False
    """Whether these are known to be marks, in an export that never gives their maxima."""

    maxima_row: int | None = None


def find_questions(table: Table, pattern: str | None) -> Questions | None:
    """`pattern` is the user's, such as Q*. Without one, the first way of heading questions that fits."""
    if pattern:
        fitting = (
            at for at in _candidates(table) if fnmatchcase(_folded(table.header[at]), _folded(pattern))
        )
        in_row = _from_maxima_row(table)
        marked = {question.position: question for question in in_row.found}
        return _distinct(in_row._replace(found=[marked.get(at) or _headed(table, at) for at in fitting]))
    finders: list[Callable[[Table], Questions]] = [_bracketed, _after_ids, _after_answers]
    if not positions_for(table.header, "item_id", USUAL_NAMES["item_id"]):
        finders += [_with_maxima, _from_maxima_row, _numbered, _named]
    return next(filter(None, (_distinct(find(table)) for find in finders)), None)


def _folded(name: str) -> str:
    return name.strip().casefold().replace("[", "(").replace("]", ")")


def _distinct(questions: Questions) -> Questions | None:
    """With usable ids. Two questions may have the same words."""
    seen: Counter[str] = Counter()
    found = []
    for question in questions.found:
        name = " ".join(question.item_id.split())[: MAX_ID_LENGTH - 300]  # leaves room for a file's name
        seen[name] += 1
        found.append(question._replace(item_id=name if seen[name] == 1 else f"{name} ({seen[name]})"))
    return questions._replace(found=found) if found else None


def _bracketed(table: Table) -> Questions:
    """Google Forms: the cells are such as `1.00 / 2`, and `-- / 0` for a question that is not marked."""
    found = []
    for at, heading in enumerate(table.header):
        if named := _BRACKETED.fullmatch(heading.strip()):
            marks = [scores.OUT_OF.fullmatch(cells.unguarded(cell)) for cell in table.filled(at)]
            if any(mark and cells.or_none(cells.number, mark["maximum"]) for mark in marks) and _most(marks):
                found.append(Question(at, named[1], answer_position=at - 1))
            elif (
                not marks
                and found
                and heading.endswith(table.header[found[0].position][len(found[0].item_id) :])
            ):
                found.append(Question(at, named[1], answer_position=at - 1))  # added to the form later
    return Questions(found)


def _after_ids(table: Table) -> Questions:
    """Canvas: a column headed `3101: Which is prime?`, then one headed by the maximum."""
    found = []
    seen: Counter[str] = Counter()
    for at, heading in enumerate(table.header[1:], 1):
        question, points = (
            _CANVAS_QUESTION.match(table.header[at - 1]),
            _CANVAS_POINTS.fullmatch(heading.strip()),
        )
        if question and points:
            whole, _, fraction = points[1].partition(".")
            is_renamed = seen[whole] and fraction == str(seen[whole])  # pandas calls the second "1" "1.1"
            seen[maximum := whole if is_renamed else points[1]] += 1
            found.append(Question(at, question[1], cells.number(maximum), at - 1))
    return Questions(found)


def _after_answers(table: Table) -> Questions:
    """Microsoft Forms has `Sums`, then `Points - Sums` in any language. New Quizzes has `EarnedPoints`."""
    found = []
    for at, heading in enumerate(table.header[1:], 1):
        heading, before = heading.strip(), table.header[at - 1].strip()
        follows = before and re.fullmatch(r"\w+ ?[-\u2013:] ", heading.removesuffix(before))
        if follows or re.fullmatch(r"earnedpoints\d*", plain_name(heading)):
            question = Question(at, before, answer_position=at - 1)
        elif named := _POINTS_FOR.fullmatch(heading):
            question = Question(at, named[1])
        else:
            continue
        if not table.is_empty(at) and holds_marks(table, at):
            found.append(question)
    is_one_of_many = len(found) == 1 and positions_for(table.header, "item_id", USUAL_NAMES["item_id"])
    return Questions([] if is_one_of_many else found, lack_maxima=True)


def _headed(table: Table, at: int) -> Question:
    heading = table.header[at].strip()
    if len(heading) <= MAX_ID_LENGTH:
        for pattern in _MAXIMUM_IN_HEADING:
            if found := pattern.fullmatch(heading):
                return Question(at, found[1].strip(), cells.number(found[2]))
    return Question(at, heading)


def _with_maxima(table: Table) -> Questions:
    """Moodle and hand-made sheets. `Q1` beside `Q2 /4` is a question too."""
    columns = [_headed(table, at) for at in range(len(table.header))]
    marked = [it for it in columns if not math.isnan(it.maximum) and not _is_total(it.item_id)]
    marked = [it for it in marked if holds_marks(table, it.position)]
    # Moodle's total, in any language, is the only one without a number, and has no space before its maximum.
    unnumbered = [it for it in marked if not _has_number(it.item_id)]
    for total in unnumbered if len(unnumbered) < len(marked) else ():
        others = [it for it in marked if it is not total]
        is_spaced = [" /" in table.header[it.position] for it in (total, others[0])]
        if is_spaced == [False, True] or (
            len(others) > 1 and total.maximum == sum(it.maximum for it in others)
        ):
            marked = others
            break
    stems = {_stem(it.item_id) for it in marked if _has_number(it.item_id)}
    alike = (it for it in columns if _stem(it.item_id) in stems and holds_marks(table, it.position))
    return Questions(sorted({it.position: it for it in (*marked, *alike)}.values()))


def _from_maxima_row(table: Table) -> Questions:
    """A row labelled such as `Points possible`, as gradebooks have."""
    for row, label in enumerate(table.sample(0) if table.header else ()):
        name = plain_name(label)
        if name in _MAXIMA_LABELS:
            given = {at: cells.or_none(scores.maximum, table.sample(at)[row]) for at in _candidates(table)}
            found = [Question(at, table.header[at], most) for at, most in given.items() if most and most > 0]
            if name != "max" or _are_maxima(table, row, found):
                return Questions(found, maxima_row=row)
    return Questions([])


def _are_maxima(table: Table, row: int, found: list[Question]) -> bool:
    """Max is also a name."""
    marks = [(it, scores.mark_or_none(cell) or 0) for it in found for cell in table.filled(it.position)]
    return (
        row in (0, len(table.sample(0)) - 1)
        and any(it.maximum > 1 for it in found)
        and not any(mark > it.maximum for it, mark in marks)
    )


def _numbered(table: Table) -> Questions:
    """A matrix with headings such as `q1` or `item_07`."""
    if _is_no_matrix(table):
        return Questions([])
    numbered = [at for at in _candidates(table) if _has_number(table.header[at])]
    marks, rest = _marks_among_answers(table, numbered)
    found = [
        Question(at, table.header[at], answer_position=rest.get(at)) for at in marks if holds_marks(table, at)
    ]
    is_matrix = len(found) > 1 and any(table.filled(it.position) for it in found)
    others = [at for at in _candidates(table) if at not in numbered and holds_scores(table, at)]
    return Questions(found if is_matrix and len(others) <= len(found) else [])


def _marks_among_answers(table: Table, numbered: list[int]) -> tuple[list[int], dict[int, int]]:
    """Of `Q1 answer` and `Q1 score`, the second, with the place of the first: an answer may be 0 or 1 too."""
    numbers = {at: tuple(re.findall(r"\d+", table.header[at])) for at in numbered}
    for word in ("score", "point", "mark", "correct"):
        worded = [at for at in numbered if word in table.header[at].casefold()]
        marks = [at for at in worded if not re.search(r"(?i)max|possible", table.header[at])]
        others = {numbers[at]: at for at in numbered if at not in marks}
        if len(marks) > 1 and all(numbers[at] in others for at in marks):
            return marks, {at: others[numbers[at]] for at in marks}
    return numbered, {}


def _named(table: Table) -> Questions:
    """A matrix with any headings. Little marks it out, so it may have few other columns, and no numbers."""
    candidates = list(_candidates(table))
    found = [at for at in candidates if holds_scores(table, at) or not table.filled(at)]
    students = positions_for(table.header, "student_id", USUAL_NAMES["student_id"]) or [0]
    others = set(candidates) - {*found, *students}
    ids = [] if students[0] in found else table.filled(students[0])
    is_matrix = (
        sum(bool(table.filled(at)) for at in found) > 1
        and not any(holds_marks(table, at) for at in others)
        and _QUESTIONS_A_REMARK * len(others) <= len(found)
        and len(set(ids)) == len(ids)
        and not _is_no_matrix(table)
    )
    return Questions([Question(at, table.header[at]) for at in found if is_matrix])


def _is_no_matrix(table: Table) -> bool:
    """A log with a row an answer, or Moodle's report of what students typed, which may well be numbers."""
    outcomes = positions_for(table.header, "correct", USUAL_NAMES["correct"])
    return (
        lacks_header(table)
        or any(holds_scores(table, at) for at in outcomes)
        or (
            "response1" in map(plain_name, table.header)
            and any(not math.isnan(_headed(table, at).maximum) for at in range(len(table.header)))
        )
    )


def lacks_header(table: Table) -> bool:
    """Whether what was taken for the header is a row like the others, whose numbers could pass for names."""
    numbers = [at for at, name in enumerate(table.header) if re.fullmatch(_NUMBER, name.strip())]
    if len(numbers) < max(2, len(table.header) - 1):
        return False
    are_repeated = len({table.header[at] for at in numbers}) < len(numbers)
    is_numbering = any(all(table.header[at].strip() == str(at + first) for at in numbers) for first in (0, 1))
    return are_repeated or (
        len(numbers) == len(table.header) and not is_numbering and not holds_scores(table, 0)
    )


def _candidates(table: Table) -> Iterator[int]:
    for at, heading in enumerate(table.header):
        name = plain_name(heading)
        if name and name not in _ABOUT_THE_STUDENT and not _is_total(heading) and name != "unnamed0":
            yield at


def overlooked(table: Table, used: set[int]) -> list[str]:
    """The headings of other columns that could be questions too."""
    unused = (at for at in _candidates(table) if at not in used)
    return [table.header[at] for at in unused if holds_scores(table, at) and len(set(table.filled(at))) > 1]


def holds_marks(table: Table, at: int) -> bool:
    """Whether most of a column's cells are marks, or none are filled."""
    filled = table.filled(at)
    is_mark = {cell: scores.mark_or_none(cell) is not None for cell in set(filled)}
    return not filled or _most([is_mark[cell] for cell in filled])


def holds_scores(table: Table, at: int) -> bool:
    """Whether nearly all of a column's cells are scores, which allows for a row of totals."""
    filled = table.filled(at)
    marks = {cell: scores.mark_or_none(cell) for cell in set(filled)}
    others = sum((mark := marks[cell]) is None or abs(mark) > 1 for cell in filled)
    return bool(filled) and others <= (len(filled) > 3) + len(filled) // 50


def _most(answers: Sequence[object]) -> bool:
    return 2 * sum(map(bool, answers)) >= len(answers)


def _is_total(heading: str) -> bool:
    name = re.sub(r"[(\[/].*", "", heading).strip()
    return bool(_TOTAL.fullmatch(plain_name(name)) or re.fullmatch(r"(?i)[^\W\d]+ total", name))


def _has_number(heading: str) -> bool:
    return any(map(str.isdigit, heading))


def _stem(heading: str) -> str:
    return re.sub(r"\d+[a-z]?", "#", plain_name(heading))
