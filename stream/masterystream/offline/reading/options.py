"""What a user can say about a log that the log does not say itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from masterystream.core.errors import MasteryError

TIME_UNITS = {"seconds": 1_000_000, "milliseconds": 1_000, "spreadsheet-days": 86_400_000_000}
"""Each in microseconds."""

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

    def __post_init__(self) -> None:
        if self.time_unit not in (None, *TIME_UNITS):
            raise MasteryError(
                f"--time-unit: expected one of {', '.join(TIME_UNITS)}, got {self.time_unit!r}."
            )
