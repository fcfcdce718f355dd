"""A text file, read in whole lines of bounded length."""

from collections.abc import Iterator
from typing import TextIO

from masterystream.core.errors import MasteryError

CHUNK_CHARACTERS = 4_000_000
MAX_LINE_CHARACTERS = 100_000_000


class Text:
    """Every read is bounded, as a small gzip file can hold a line that is larger than memory."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self.name = name
        self.is_lossy = stream.errors == "replace"
        self._stream = stream

    def line(self, begun: int = 0) -> str:
        """The next line, or the rest of one of which `begun` characters have been read. Empty at the end."""
        room = MAX_LINE_CHARACTERS - begun
        line = self._stream.readline(room + 1)
        if len(line) > room and not line.endswith("\n"):
            raise MasteryError(
                f"{self.name}: a line has more than {MAX_LINE_CHARACTERS:,} characters, the limit. "
                "Write a row, or a JSON record, a line."
            )
        return line

    def lines(self) -> Iterator[str]:
        return iter(self.line, "")

    def stretch(self) -> str:
        """The next lines, ending with a line's end. Empty at the end."""
        text = self._stream.read(CHUNK_CHARACTERS)
        text += self.line(len(text) - text.rfind("\n") - 1)
        return text + "\n" if text and not text.endswith("\n") else text
