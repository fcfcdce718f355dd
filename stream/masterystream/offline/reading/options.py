"""What a user can say about a log that the log does not say itself."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from masterystream.core.errors import MasteryError

TIME_UNITS = {"seconds": 1_000_000, "milliseconds": 1_000, "spreadsheet-days": 86_400_000_000}
"""Each in microseconds."""

MINUS_ONE = ("wrong", "ungraded")

UNDECODED = "\ufffd"
"""What stands for bytes that are not UTF-8, when no encoding was named."""

SAVE_AS_UTF8 = "Save the file as UTF-8"
ENCODING_REMEDY = (
    f"{SAVE_AS_UTF8}, or name a log's encoding: --encoding cp1252 for Western Windows, "
    "--encoding utf-16 for Excel's Unicode text"
)


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column that holds a field, such as {"student_id": "Pupil"}. An empty name means that none does."""

    skip_bad_rows: bool = False
    """Keep malformed rows in the report instead of stopping at the first."""

    day_first: bool | None = None
    """How to read 01/02/2027. Left as None, the column's other dates must settle it."""

    time_unit: str | None = None
    """What a time given as a number counts: one of TIME_UNITS."""

    encoding: str | None = None
    """Of text files, if not UTF-8."""

    max_score: float | None = None
    """The maximum of marks for which the file gives none."""

    minus_one: str | None = None
    """What a score of -1 means: one of MINUS_ONE. Left as None, it is ungraded if the column also has 0."""

    separate_quizzes: bool = False
    """Put the name of its file before each question that is a column, as every quiz has a `Q. 1`."""

    keep: Sequence[str] = ()
    """Further columns, or fields of JSON events, to give back in `Log.kept`."""

    source_rows: bool = False
    """Give each entry's file and row in `Log.sources`."""

    merge_dumps: bool = False
    """Beside other logs, read a dump as one more of them instead of rejecting it."""

    def __post_init__(self) -> None:
        if self.minus_one not in (None, *MINUS_ONE):
            raise MasteryError(f"--minus-one: expected {' or '.join(MINUS_ONE)}, got {self.minus_one!r}.")
        if self.max_score is not None and not 0 < self.max_score < math.inf:
            raise MasteryError(f"--max-score: expected a number above 0, got {self.max_score!r}.")
        if isinstance(self.keep, str):
            object.__setattr__(self, "keep", (self.keep,))
        if self.time_unit not in (None, *TIME_UNITS):
            raise MasteryError(
                f"--time-unit: expected one of {', '.join(TIME_UNITS)}, got {self.time_unit!r}."
            )
