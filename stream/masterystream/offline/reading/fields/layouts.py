"""The table formats: how each is recognised, and which of its columns hold what."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from masterystream.core.errors import MasteryError
from masterystream.events.inputs.dumps import DUMP_COLUMNS, DUMP_MARKS
from masterystream.offline.reading.containers.tables import plain_name
from masterystream.offline.reading.fields.columns import (
    Names,
    Positions,
    find_columns,
    known_names,
    listing,
    named,
)
from masterystream.offline.reading.options import ENCODING_REMEDY, UNDECODED
from masterystream.offline.reading.report import FileReport

_USUAL_NAMES = {
    "student_id": "student_id user_id learner_id anon_student_id pupil_id student user learner username uid",
    "event_id": "event_id transaction_id",
    "item_id": "item_id problem_id question_id exercise_id task_id item problem question exercise task "
    "problem_name",
    "skills": "skills skill_names skill_name skill skill_ids skill_id kc_default kcs kc kc_id "
    "knowledge_component concepts concept concept_id",
    "score": "score",
    "correct": "correct is_correct answered_correctly correctness outcome success",
    "timestamp": "timestamp answered_at submitted_at event_time datetime start_time created_at time date",
    "course_id": "course_id course",
    "attempt": "attempt attempt_number attempt_no",
    "hint_used": "hint_used used_hint",
    "order": "order_id",
    "type": "type",
}
USUAL_NAMES: Names = {name: choices.split() for name, choices in _USUAL_NAMES.items()}
_KC_MODEL = re.compile(r"\s*KC\s*\((.*)\)", re.IGNORECASE)


@dataclass(frozen=True)
class Format:
    name: str
    marks: Sequence[str] = ()
    """The columns by which it is recognised."""

    names: Names = field(default_factory=lambda: USUAL_NAMES)
    ungraded: Sequence[str] = ()
    """Outcomes that are skipped, in lower case."""

    no_skill: str = ""


def _datashop(name: str, outcome: str, time: str, **others: Sequence[str]) -> Format:
    names = {"student_id": ["Anon Student Id"], "item_id": ["Problem Name"], "step": ["Step Name"]}
    return Format(
        name,
        ("Anon Student Id", "Problem Name", outcome),
        {**names, "correct": [outcome], "timestamp": [time], **others},
        ungraded=("", ".", "study", "unknown"),
        no_skill=".",
    )


TABLE = Format("table")
DUMP = Format("dump of answers", DUMP_MARKS, {name: [name] for name in DUMP_COLUMNS})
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
    format: Format
    columns: Positions
    report: FileReport


def header_names(chosen: Mapping[str, str]) -> set[str]:
    """The names that mark a row as a log's header."""
    return known_names(*(format.names for format in _FORMATS), {"chosen": list(chosen.values())})


def format_of(header: Sequence[str]) -> Format:
    present = set(map(plain_name, header))
    return next(format for format in _FORMATS if present.issuperset(map(plain_name, format.marks)))


def find_layout(header: Sequence[str], chosen: Mapping[str, str], where: str) -> Layout:
    """Where a table keeps each field. `chosen` are the user's --column options."""
    format = format_of(header)
    report = FileReport(where, format.name)
    names = _names(format, chosen)
    if format in _DATASHOP and "skills" not in chosen:
        names["skills"] = _kc_model(header, report)
    columns = find_columns(header, names, where)
    for name, column in chosen.items():
        if column and name not in columns:
            raise MasteryError(
                f"{where}: --column {name}={column} names no column. The columns are {listing(header)}."
            )
    if "timestamp" not in chosen and format is TABLE:
        _join_date_and_time(header, columns)
    used = {position for positions in columns.values() for position in positions}
    report.columns = {
        name: [header[position] for position in positions] for name, positions in columns.items()
    }
    report.unused_columns = [name for position, name in enumerate(header) if position not in used and name]
    return Layout(format, columns, report)


def missing_fields(header: Sequence[str], chosen: Mapping[str, str]) -> list[str]:
    """Which of student, item and score have no column."""
    names = _names(format_of(header), chosen)
    found = {field for field, choices in names.items() if any(named(header, name) for name in choices)}
    if "correct" in found:
        found.add("score")
    return [field for field in ("student_id", "item_id", "score") if field not in found]


def missing_columns_error(where: str, header: Sequence[str], missing: Sequence[str]) -> MasteryError:
    remedy = "Name it with " + " ".join(f"--column {name}=NAME" for name in missing)
    if UNDECODED in "".join(header):
        remedy = ENCODING_REMEDY
    return MasteryError(
        f"{where}: found no column for {', '.join(missing)} among {listing(header)}. {remedy}."
    )


def _names(format: Format, chosen: Mapping[str, str]) -> dict[str, Sequence[str]]:
    """The user's choice replaces every usual source of that field."""
    names = dict(format.names)
    companions = {"score": "correct", "correct": "score", "item_id": "step", "skills": "skill_number"}
    for name, column in chosen.items():
        if name not in USUAL_NAMES:
            raise MasteryError(f"--column: {name!r} is not a field. The fields are {', '.join(USUAL_NAMES)}.")
        if column and companions.get(name) not in chosen:
            names.pop(companions.get(name, ""), None)
        names[name] = [column] if column else []
    return names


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


def _join_date_and_time(header: Sequence[str], columns: Positions) -> None:
    date, time = named(header, "date"), named(header, "time")
    if len(date) == 1 and time == columns.get("timestamp"):
        columns["timestamp"] = date + time
