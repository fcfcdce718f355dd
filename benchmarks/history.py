"""What keeping a history costs: python -m benchmarks.history

Times are of the step alone, with every event's figures worked out, and each is the best of several runs.
"""

import time

from msgspec.structs import replace

from benchmarks.speed.workload import Course
from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import BACKFILL, Entry, Kind
from masterystream.core.models.model import Model
from masterystream.core.state import pages
from masterystream.offline.reading import read_log
from masterystream.offline.reading.entries import entries_of

RUNS = 5
SAMPLE = 200  # the answers whose writes are averaged, each written alone
LIVE = 10


def answers(each: int, students: int = 1) -> list[list[Entry]]:
    """Each student's answers, in time order."""
    frame = read_log(Course().answers(each * students, students)).frame
    return [[*entries_of(rows)] for rows in frame.partition_by("student_id")]


def bytes_written(engine: Engine, histories: list[list[Entry]], after: int) -> tuple[float, int]:
    """The mean and the most, of keys and values."""
    students, sizes = engine.new_students(), []
    engine.step(students, Batch.of([entry for history in histories for entry in history[:after]]))
    pages.changes(students)
    for entry in (entry for history in histories for entry in history[after:]):
        engine.step(students, Batch.of([entry]))
        sizes.append(sum(len(part or b"") for column in pages.changes(students) for part in column))
    return sum(sizes) / len(sizes), max(sizes)


def seconds(engine: Engine, before: list[Entry], timed: list[Entry], at_once: int) -> float:
    batches, best = [Batch.of(timed[at : at + at_once]) for at in range(0, len(timed), at_once)], float("inf")
    for _ in range(RUNS):
        students = engine.new_students()
        engine.step(students, Batch.of(before))
        started = time.perf_counter()
        for batch in batches:
            engine.step(students, batch)
        best = min(best, time.perf_counter() - started)
    return best


def main() -> None:
    engine = Engine(Model.prior())
    for after, histories in (10, answers(11, SAMPLE)), (50_000, answers(50_000 + SAMPLE)):
        mean, most = bytes_written(engine, histories, after)
        print(f"Written for an answer in order after {after:,}: {mean:,.0f} bytes, and at most {most:,}")

    (history,) = answers(2000)
    regrade = Entry(history[0].student_id, "r", kind=Kind.CORRECTION, target=history[0].event_id, score=0.5)
    print(f"Recomputing 2,000 answers: {1000 * seconds(engine, history, [regrade], 1):.1f} ms")

    histories = answers(1000 + LIVE, 50)
    live = [entry for history in histories for entry in history[-LIVE:]]
    past = [entry for history in histories for entry in history[:-LIVE]]
    backfill = [replace(entry, flags=BACKFILL) for entry in past]
    usual, alone, behind = (
        len(past) / seconds(engine, before, timed, 1000)
        for before, timed in (([], past), ([], backfill), (live, backfill))
    )
    print(
        f"Answers a second: {usual:,.0f} live, {alone:,.0f} as backfill, and {behind:,.0f} as backfill "
        f"behind {LIVE} live answers, which is {behind / usual:.0%} and {behind / alone:.0%} of those"
    )
    print(f"1,000 answers in reverse order: {seconds(engine, [], history[999::-1], 1):.2f} s")


if __name__ == "__main__":
    main()
