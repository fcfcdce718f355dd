import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import masterystream

SOURCE = """
from enum import IntEnum
import numpy as np
from masterystream.core.jit import dispatch, entry_point, kernel

class Colour(IntEnum):
    RED = 1
    BLUE = 2

ROW = np.dtype([("a", "f4"), ("b", "f4")])
TABLE = np.zeros(2, "i8")

@kernel
def times(x, by=2):
    return by * x

@kernel
def double(x):
    return times(x)

@kernel
def halve(x):
    return x / 2

@kernel
def negate(x):
    return -x

scale = dispatch({0: double, 7: halve, 200: double, 3: negate})

@entry_point
def run(code, numbers):
    return scale(code, numbers.view(ROW)[0].a) + Colour.RED.value + TABLE[0]
"""

EDITS = {
    "an enum's value": ("RED = 1", "RED = 3"),
    "a field's type": ('("b", "f4")', '("b", "i4")'),
    "the order of fields": ('("a", "f4"), ("b", "f4")', '("b", "f4"), ("a", "f4")'),
    "an array's type": ('"i8"', '"f8"'),
    "a dispatched kernel": ("x / 2", "x / 4"),
    "a default argument": ("by=2", "by=3"),
    "a code": ("7: halve", "8: halve"),
    "which kernel a code shares": ("200: double", "200: halve"),
}


def entry_of(source, folder):
    path = folder / "kernels.py"
    path.write_text(source)
    names = {"__name__": "kernels"}
    exec(compile(source, path, "exec"), names)
    return names["run"]


@pytest.mark.parametrize("edit", EDITS)
def test_the_cache_is_keyed_on_all_that_compiling_freezes(edit, tmp_path):
    before, again, after = (
        entry_of(source, tmp_path).__qualname__ for source in (SOURCE, SOURCE, SOURCE.replace(*EDITS[edit]))
    )
    assert before == again != after


CALL = """
import numpy, kernels
print([kernels.run(code, numpy.float32([6, 0])) for code in (0, 7, 200, 3)])
print(len(kernels.run.stats.cache_hits), kernels.run.stats.cache_path is not None)
"""


def python(program, folder, **variables):
    environment = {key: value for key, value in os.environ.items() if not key.startswith("NUMBA_")}
    command = [sys.executable, "-B", "-c", program]
    done = subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_dispatch_is_cached_until_an_enum_in_another_file_changes(tmp_path):
    enum = SOURCE[SOURCE.index("class Colour") : SOURCE.index("ROW =")]
    (tmp_path / "kernels.py").write_text(SOURCE.replace(enum, "from colours import Colour\n"))
    (tmp_path / "colours.py").write_text("from enum import IntEnum\n" + enum)
    assert python(CALL, tmp_path) == ["[13.0, 4.0, 13.0, -5.0]", "0 True"]
    assert python(CALL, tmp_path) == ["[13.0, 4.0, 13.0, -5.0]", "1 True"]
    (tmp_path / "colours.py").write_text("from enum import IntEnum\n" + enum.replace("RED = 1", "RED = 0"))
    assert python(CALL, tmp_path) == ["[12.0, 3.0, 12.0, -6.0]", "0 True"]


def test_with_no_writable_folder_the_package_imports_and_compiles_without_a_cache(tmp_path):
    package = Path(masterystream.__file__).parent
    shutil.copytree(package, tmp_path / "masterystream", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "kernels.py").write_text(SOURCE)
    # Permissions do not stop root, but a file where a folder is wanted does.
    for folder in {path.parent for path in tmp_path.rglob("*.py")}:
        (folder / "__pycache__").touch()
    nowhere = str(tmp_path / "__pycache__")
    imported, *printed = python(
        "import masterystream.service.worker\nfrom masterystream import Tracer, core; print(core.__file__)"
        + CALL,
        tmp_path,
        HOME=nowhere,
        XDG_CACHE_HOME=nowhere,
    )
    assert Path(imported).is_relative_to(tmp_path.resolve())
    assert printed == ["[13.0, 4.0, 13.0, -5.0]", "0 False"]
