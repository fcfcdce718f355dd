"""What was read, and what was left out and why."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from masterystream.core.errors import MasteryError
from masterystream.offline.reading.options import SAVE_AS_UTF8

BAD_ROW = "bad row"
EMPTY_ROW = "empty row"
ANOTHER_SKILL = "another skill of the same answer"
REPEATED_HEADER = "repeated header"
_ROWS_A_BAD_ROW = 5
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BadRow:
    file: str
    place: str  # "line 7" of a text file, "row 7" of a sheet, "record 7" of a JSON array
    column: str | None
    problem: str
    original: str

    def __str__(self) -> str:
        column = f", column {self.column!r}" if self.column else ""
        return f"{self.file}, {self.place}{column}: {self.problem}"


@dataclass
class FileReport:
    """How one file, sheet or frame was understood."""

    file: str
    format: str
    columns: dict[str, list[str]] = field(default_factory=dict)
    unused_columns: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_elapsed_times: bool = False
    """Whether its times count from some start, such as the student's, and so are no dates."""


@dataclass
class Report:
    """rows = answers + duplicates + all of skipped. Each part of a multi-part event is a row."""

    skip_bad_rows: bool = False
    files: list[FileReport] = field(default_factory=list)
    rows: int = 0
    answers: int = 0
    students: int = 0
    items: int = 0
    skills: int = 0
    score_sum: float = 0.0
    duplicates: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    first_time: str | None = None
    last_time: str | None = None
    warnings: list[str] = field(default_factory=list)
    bad_rows: list[BadRow] = field(default_factory=list)

    @property
    def format(self) -> str:
        return ", ".join(dict.fromkeys(file.format for file in self.files))

    @property
    def or_a_skills_column(self) -> str:
        """The end of the advice on missing skills. Empty unless an unused column may hold them."""
        may_hold = any("item_id" in file.columns and file.unused_columns for file in self.files)
        return ", or --column skills=NAME" if may_hold else ""

    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[reason] += count

    def reject(self, row: BadRow, remedy: str | None = None) -> None:
        """`remedy` is for a fault that many rows share, where skipping them would leave a distorted log."""
        if not self.skip_bad_rows:
            if SAVE_AS_UTF8 in row.problem:
                raise MasteryError(f"{row}.")
            skip = "Correct it, or pass --skip-bad-rows to go on without such rows"
            raise MasteryError(f"{row}. {remedy or skip}.")
        self.bad_rows.append(row)
        self.skip(BAD_ROW)

    def warn(self, warnings: Iterable[str]) -> None:
        self.warnings += logged(warnings)

    def as_dict(self) -> dict[str, Any]:
        counts = ("format", "rows", "answers", "students", "items", "skills", "score_sum", "duplicates")
        return {
            **{name: getattr(self, name) for name in counts},
            "skipped": dict(self.skipped.most_common()),
            "first_time": self.first_time,
            "last_time": self.last_time,
            "warnings": self.warnings,
            "files": [asdict(file) for file in self.files],
        }


def logged(warnings: Iterable[str]) -> list[str]:
    """Logged as warnings, which reach standard error unless the program says otherwise."""
    listed = list(warnings)
    for warning in listed:
        _logger.warning("Warning: %s", warning)
    return listed


def are_common(bad_rows: int, rows: int) -> bool:
    """Whether so many rows are bad that the file has likely been misunderstood."""
    return bad_rows > 1 and bad_rows * _ROWS_A_BAD_ROW > rows
