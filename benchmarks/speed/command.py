"""The command line that a list of rows is run from."""

import argparse
import compileall
import os
import platform
import signal
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

import masterystream

from .rows import Bench, Row


def parser_for(rows: list[Row], description: str, repeats: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description,
        epilog="rows:\n" + "\n".join(f"  {row.__name__:<10}{row.__doc__}" for row in rows),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="default: all of them")
    parser.add_argument("--scale", type=float, default=1, help="of every size; 0.01 is a quick check")
    parser.add_argument("--repeats", type=int, default=repeats, help="runs to take the median of")
    parser.add_argument("--seconds", type=float, default=5, help="of each run at a steady rate")
    return parser


def run(rows: list[Row], parser: argparse.ArgumentParser, options: argparse.Namespace) -> None:
    """A row that fails does not cost the rows after it, but the exit status is then 1."""
    by_name = {row.__name__: row for row in rows}
    if unknown := set(options.rows) - set(by_name):
        parser.error(f"no row is called {', '.join(sorted(unknown))}")
    compileall.compile_dir(masterystream.__path__[0], quiet=1)  # as installing it would
    sys.stdout.reconfigure(line_buffering=True)
    print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}; medians of {options.repeats} at scale {options.scale:g}"
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that contestants are stopped
    failed = []
    with tempfile.TemporaryDirectory(prefix="masterystream-bench-") as folder, ExitStack() as stack:
        bench = Bench(options, Path(folder), stack)
        for name in options.rows or by_name:
            print(f"\n{name}: {by_name[name].__doc__}")
            start = time.monotonic()
            try:
                by_name[name](bench)
            except Exception:
                traceback.print_exc()
                failed.append(name)
            print(f"  ({time.monotonic() - start:.0f} s)")
    if failed:
        sys.exit(f"\nFailed: {', '.join(failed)}")
