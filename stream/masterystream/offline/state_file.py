"""Students on disk: the records that the live service keeps, in one SQLite file."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from masterystream.core.errors import MasteryError
from masterystream.core.state import pages
from masterystream.core.state.keys import NO_STUDENT, student_of
from masterystream.core.state.layout import STATE_VERSION
from masterystream.core.state.students import Students
from masterystream.offline.files import whole_file

_APPLICATION_ID = int.from_bytes(b"MSTR")
_CREATE = f"""
    PRAGMA application_id = {_APPLICATION_ID};
    CREATE TABLE records (student TEXT, key BLOB, value BLOB, UNIQUE (student, key));
"""


class StateFile:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def student_ids(self) -> list[str]:
        owners = self._connection.execute("SELECT DISTINCT student FROM records ORDER BY 1")
        return [owner for (owner,) in owners if owner != NO_STUDENT]

    def load(self, students: Students, student_ids: Sequence[str]) -> None:
        records: dict[bytes, bytes] = {}
        for student_id in student_ids:
            records.update(
                self._connection.execute("SELECT key, value FROM records WHERE student = ?", [student_id])
            )
        pages.load(students, records)

    def store(self, keys: Sequence[bytes], values: Sequence[bytes | None]) -> None:
        rows = [(student_of(key), key, value) for key, value in zip(keys, values, strict=True)]
        self._connection.executemany(
            "REPLACE INTO records VALUES (?, ?, ?)", (r for r in rows if r[2] is not None)
        )
        self._connection.executemany(
            "DELETE FROM records WHERE student = ? AND key = ?", (row[:2] for row in rows if row[2] is None)
        )


@contextmanager
def state_file(path: Path, *, write: bool, anew: bool = False) -> Iterator[StateFile]:
    """Open a state file. What is stored counts only if no error ends the block."""
    if not write and not path.is_file():
        raise MasteryError(f"There is no state file at {path}.")
    anew = anew or not path.exists()
    try:
        with ExitStack() as stack:
            opened = stack.enter_context(whole_file(path)) if anew else path
            connection = stack.enter_context(closing(sqlite3.connect(opened, isolation_level=None)))
            if anew:
                connection.executescript(_CREATE)
            _check_format(connection, path)
            connection.execute("PRAGMA secure_delete = ON")  # an erased student leaves no bytes behind
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if write:  # so that a release which cannot read what is written refuses the whole file
                connection.execute(f"PRAGMA user_version = {STATE_VERSION}")
            yield StateFile(connection)
            connection.execute("COMMIT")
    except sqlite3.Error as error:
        raise MasteryError(
            f"{path} cannot be used as a state file ({error}). "
            "Name a file saved by masterystream that no other run is using, or a new name."
        ) from error


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    if connection.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise MasteryError(f"{path} is not a masterystream state file. Name one, or a new name.")
    if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > STATE_VERSION:
        raise MasteryError(
            f"{path} has state format {version}, and this release reads up to {STATE_VERSION}. "
            "Upgrade masterystream."
        )
