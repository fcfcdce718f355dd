"""Output files: written whole or not at all, and never over an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from masterystream.core.errors import MasteryError

STANDARD_OUTPUT = Path("-")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None] = ()) -> None:
    """Refuse, before any work, an output that is an input, another output, or in no folder."""
    taken = [(path, "an input") for path in inputs if path is not None]
    for output in filter(None, outputs):
        for other, role in taken:
            linked = output.exists() and other.exists() and output.samefile(other)
            if linked or output.resolve() == other.resolve():
                raise MasteryError(f"{output} is also {role}. Choose another name for the output.")
        if (output.exists() and not output.is_file()) or not output.resolve().parent.is_dir():
            raise MasteryError(f"{output} cannot be written: name an ordinary file in a folder that exists.")
        taken.append((output, "another output"))


@contextmanager
def whole_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A draft to write, alone in a scratch folder. It takes `path`'s place if no error ends the block."""
    check_outputs([Path(path)])
    if Path(path) == STANDARD_OUTPUT:
        raise MasteryError("This output cannot go to standard output. Name a file.")
    target = Path(path).resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".masterystream-") as folder:
        draft = Path(folder, target.name)
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
