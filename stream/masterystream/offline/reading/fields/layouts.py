"""The formats with a row an answer: how each is recognised, and which of its columns hold what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from masterystream.core.errors import MasteryError
from masterystream.events.inputs.dumps import DUMP_COLUMNS, DUMP_MARKS
from masterystream.events.inputs.kinds import SHAPES, shape_for
from masterystream.events.inputs.rejections import Rejected
from masterystream.offline.reading.containers.tables import Table, plain_name
from masterystream.offline.reading.entries import PUBLISHED
from masterystream.offline.reading.fields import scores, times
from masterystream.offline.reading.fields.columns import (
    Names,
    Positions,
    find_columns,
    known_names,
    listing,
    named,
    positions_for,
)
from masterystream.offline.reading.report import FileReport

# A name's rank decides which column is read, and so the ids derived for a file's rows: add names last.
_MARK_NAMES = (
    "points_given points_earned points_awarded points_received earned_points points marks_awarded "
    "marks_obtained marks mark raw_score score_given item_score question_score grade p_recall"
)
_SUBMISSION_NAMES = "submission_date submission_time submitted submitted_on date_submitted"
_USUAL_NAMES = {
    "student_id": "student_id user_id learner_id anon_student_id pupil_id student user learner username uid "
    "student_number player_id player participant_id participant pupil email_address email student_email "
    "student_name",
    "event_id": "event_id transaction_id",
    "item_id": "item_id problem_id question_id exercise_id task_id item problem question exercise task "
    "problem_name qid content_id question_number question_no lexeme_id",
    "skills": "skills skill_names skill_name skill skill_ids skill_id kc_default kcs kc kc_id "
    "knowledge_component concepts concept concept_id",
    "score": f"score {_MARK_NAMES}",
    "max_score": "max_score maximum_score score_max possible_score score_possible out_of max_points "
    "maximum_points points_max possible_points points_possible points_available max_marks max_mark "
    "maximum_marks maximum_mark marks_available marks_possible max_grade grade_max maximum max possible",
    "correct": "correct is_correct answered_correctly correctness outcome success",
    "timestamp": "timestamp answered_at submitted_at event_time datetime start_time created_at time date "
    + _SUBMISSION_NAMES,
    "course_id": "course_id course",
    "attempt": "attempt attempt_number attempt_no",
    "hint_used": "hint_used used_hint",
    "order": "order_id",
    "type": "type",
    "context": "context",
    "goal_id": "goal_id",
}
USUAL_NAMES: Names = {name: choices.split() for name, choices in _USUAL_NAMES.items()}
RECORD_FIELDS = tuple(
    dict.fromkeys(name for shape in SHAPES for name in shape.model_fields if name != "max_score")
)
"""The fields of the kinds of record other than an answer. A table's marks are divided as it is read."""

_DUMP_FIELDS = (*USUAL_NAMES, *DUMP_MARKS, PUBLISHED)
_KC_MODEL = re.compile(r"\s*KC\s*\((.*)\)", re.IGNORECASE)
_UNITS = ("point", "mark", "grade")


@dataclass(frozen=True)
class Format:
    name: str
    marks: Sequence[str] = ()
    """The columns by which it is recognised."""

    names: Names = field(default_factory=lambda: USUAL_NAMES)
    ungraded: Sequence[str] = ()
    """Its own words for no score, in lower case."""

    no_skill: str = ""


def _datashop(name: str, outcome: str, time: str, **others: Sequence[str]) -> Format:
    names = {"student_id": ["Anon Student Id"], "item_id": ["Problem Name"], "step": ["Step Name"]}
    return Format(
        name,
        ("Anon Student Id", "Problem Name", outcome),
        {**names, "correct": [outcome], "timestamp": [time], "sample": ["Sample", "Sample Name"], **others},
        ungraded=("study", "unknown"),
        no_skill=".",
    )


TABLE = Format("table")
WIDE = Format("a column a question")
SEQUENCES = Format("sequences")
DUMP = Format("dump of answers", DUMP_MARKS, {name: [name] for name in DUMP_COLUMNS if name in _DUMP_FIELDS})
ASSISTMENTS = Format(
    "ASSISTments",
    ("order_id", "user_id", "problem_id", "correct"),
    {
        "student_id": ["user_id"],
        "event_id": ["order_id"],
        "item_id": ["problem_id"],
        "skills": ["skill_name", "skill", "skill_id"],
        "skill_number": ["skill_id"],
        "correct": ["correct"],
        "timestamp": ["start_time", "timestamp"],
        "order": ["order_id"],
        **{name: USUAL_NAMES[name] for name in ("course_id", "attempt", "hint_used")},
    },
    no_skill="NA",
)
_DATASHOP = (
    _datashop("DataShop student-step", "First Attempt", "First Transaction Time"),
    _datashop("KDD Cup", "Correct First Attempt", "First Transaction Time"),
    _datashop(
        "DataShop transactions",
        "Outcome",
        "Time",
        event_id=["Transaction Id"],
        attempt=["Attempt At Step"],
        time_zone=["Time Zone"],
    ),
)
_FORMATS = (DUMP, *_DATASHOP, ASSISTMENTS, TABLE)


@dataclass
class Layout:
    table: Table
    """With a row an answer, whatever shape the file had."""

    format: Format
    columns: Positions
    report: FileReport
    record_columns: dict[str, int] = field(default_factory=dict)
    """By field, for rows whose `type` is another kind of record."""

    def heading(self, field: str) -> str:
        """Of a field's column or columns, for a message. Empty if it has none."""
        return " ".join(
            dict.fromkeys(self.table.header[position] for position in self.columns.get(field, ()))
        )


def header_names(chosen: Mapping[str, str]) -> set[str]:
    """The names that mark a row as a log's header."""
    return known_names(*(format.names for format in _FORMATS), {"chosen": list(chosen.values())})


def format_of(header: Sequence[str]) -> Format:
    present = set(map(plain_name, header))
    return next(format for format in _FORMATS if present.issuperset(map(plain_name, format.marks)))


def names_another_kind(type_name: object) -> bool:
    """Whether a record with this `type` is for the contract's parser, which may well reject it."""
    try:
        return shape_for(type_name) is not None
    except Rejected:
        return True


def find_layout(table: Table, chosen: Mapping[str, str]) -> Layout:
    """Where a table keeps each field. `chosen` are the user's --column options."""
    header, format = table.header, format_of(table.header)
    report = FileReport(table.name, format.name)
    names = _names(format, chosen)
    if format in _DATASHOP and "skills" not in chosen:
        names["skills"] = _kc_model(header, report)
    if format is TABLE:
        _choose_by_content(table, names, chosen)
    columns = find_columns(header, names, table.name)
    check_chosen(table, chosen, columns)
    if "timestamp" not in chosen and format is TABLE:
        join_date_and_time(header, columns)
    own = {name: at for name in RECORD_FIELDS for at in named(header, name)[:1]} if "type" in columns else {}
    describe(report, header, columns, set(own.values()))
    return Layout(table, format, columns, report, own)


def check_chosen(table: Table, chosen: Mapping[str, str], columns: Positions) -> None:
    for name, column in chosen.items():
        if column and name not in columns:
            raise MasteryError(
                f"{table.name}: --column {name}={column} names no column. "
                f"The columns are {listing(table.header)}."
            )


def describe(report: FileReport, header: Sequence[str], columns: Positions, also_used: set[int]) -> None:
    used = also_used.union(*columns.values())
    report.columns = {name: [header[at] for at in positions] for name, positions in columns.items()}
    report.unused_columns = [name for at, name in enumerate(header) if at not in used and name]


def missing_fields(table: Table, chosen: Mapping[str, str]) -> list[str]:
    """Which of student, item and score have no column. Records that are no answers need only a student."""
    names = _names(format_of(table.header), chosen)
    found = {
        name: at for name, choices in names.items() if (at := positions_for(table.header, name, choices))
    }
    if "correct" in found:
        found["score"] = found["correct"]
    missing = [name for name in ("student_id", "item_id", "score") if name not in found]
    types = table.filled(found["type"][0]) if missing and "type" in found else []
    if types and all(map(names_another_kind, types)):
        return [name for name in missing if name == "student_id"]
    return missing


def _names(format: Format, chosen: Mapping[str, str]) -> dict[str, Sequence[str]]:
    """The user's choice replaces every usual source of that field."""
    names = dict(format.names)
    companions = {"score": "correct", "correct": "score", "item_id": "step", "skills": "skill_number"}
    for name, column in chosen.items():
        if name not in USUAL_NAMES:
            raise MasteryError(f"--column: {name!r} is not a field. The fields are {', '.join(USUAL_NAMES)}.")
        if column and companions.get(name) not in chosen and plain_name(column) != "skillid":
            names.pop(companions.get(name, ""), None)
        names[name] = [column] if column else []
    return names


def _choose_by_content(table: Table, names: dict[str, Sequence[str]], chosen: Mapping[str, str]) -> None:
    """Drop the usual names whose columns turn out to hold something else, or nothing."""
    present = {
        name: {choice: at for choice in choices if (at := positions_for(table.header, name, [choice]))}
        for name, choices in names.items()
        if name not in chosen
    }
    for name, found in present.items():
        best = next(iter(found), None)
        if name == "timestamp":
            found = {
                choice: at
                for choice, at in found.items()
                if (choice == best and choice not in _SUBMISSION_NAMES.split())
                or times.may_be_times(table.filled(at[0]))
            }
        # A row without an event_id gets one derived, which another column must not take the place of.
        if len(found) > 1 and name != "event_id":
            full = (choice for choice, at in found.items() if not all(map(table.is_empty, at)))
            found = {choice: found[choice] for choice in [next(full, next(iter(found)))]}
        names[name] = list(found)
    if "score" in present and "max_score" not in chosen and _has_values(table, names.get("correct", ())):
        names["score"] = [choice for choice in names["score"] if choice == "score"]
    if "max_score" in present:
        marks = positions_for(table.header, "score", names.get("score", ()))
        names["max_score"] = [
            choice
            for choice, at in present["max_score"].items()
            if marks and _is_maximum(table, at[0], marks[0])
        ]


def _has_values(table: Table, choices: Sequence[str]) -> bool:
    """Beside a column of right and wrong, `points` may be a game's and `grade` a school year."""
    return any(named(table.header, name) for name in _MARK_NAMES.split()) and any(
        not table.is_empty(at) for choice in choices for at in named(table.header, choice)
    )


def _is_maximum(table: Table, position: int, marks: int) -> bool:
    """In `Score, Question points, Max points`, the maximum is that of the points and not of the score."""
    headings = [*map(plain_name, table.header)]
    for unit in _UNITS:
        if unit in headings[position] and unit not in headings[marks]:
            others = (heading for heading in headings if "max" not in heading and "possible" not in heading)
            if any(heading.endswith((unit, f"{unit}s")) and heading != "grade" for heading in others):
                return False
    cells = table.filled(position)
    return not table.is_empty(position) and (not cells or any(map(scores.mark_or_none, cells)))


def _kc_model(header: Sequence[str], report: FileReport) -> list[str]:
    models = {found[1]: found[0] for found in map(_KC_MODEL.match, header) if found}
    if not models:
        return list(USUAL_NAMES["skills"])
    model = next((model for model in models if model.casefold() == "default"), next(iter(models)))
    if len(models) > 1:
        report.notes.append(
            f"Skills are those of the KC model {model!r}, one of {len(models)}; "
            "--column 'skills=KC (NAME)' takes another."
        )
    return [models[model]]


def join_date_and_time(header: Sequence[str], columns: Positions) -> None:
    date, time = named(header, "date"), named(header, "time")
    if len(date) == 1 and time == columns.get("timestamp"):
        columns["timestamp"] = date + time
