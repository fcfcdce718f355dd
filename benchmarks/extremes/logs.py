"""The same answers in each format, and answers in unusual shapes."""

import gzip
from collections.abc import Iterator
from pathlib import Path

import orjson
import polars as pl

from benchmarks.speed.rows import Bench
from benchmarks.speed.workload import Course, Files


def shapes(bench: Bench) -> Iterator[tuple[str, Files, pl.DataFrame]]:
    files = bench.files
    yield "one very busy student", files, files.course.answers(bench.scaled(200_000), 1)
    count = bench.scaled(1_000_000)
    yield "students who answer once", files, files.course.answers(count, count)
    wide, count = bench.files_of(Course(items=5000, skills=500, run=2)), bench.scaled(200_000)
    yield "students with 500 skills", wide, wide.course.answers(count, count // 2000)


def formats(answers: pl.DataFrame, folder: Path) -> Iterator[tuple[str, Path]]:
    writers = {
        "csv": answers.write_csv,
        "csv.gz": lambda path: path.write_bytes(gzip.compress(answers.write_csv().encode(), 1)),
        "jsonl": answers.write_ndjson,
        "json": answers.write_json,
        "parquet": answers.write_parquet,
        "xlsx": answers.write_excel,
    }
    for extension, write in writers.items():
        write(path := folder / f"answers.{extension}")
        yield extension, path
    for name, event_of in {"xAPI": _xapi, "Caliper": _caliper, "Open edX": _openedx}.items():
        events = (orjson.dumps(event_of(**row)) for row in answers.drop("skills").iter_rows(named=True))
        (path := folder / "events.jsonl").write_bytes(b"\n".join(events))
        yield name, path


def _xapi(event_id: str, student_id: str, item_id: str, score: int, timestamp: str) -> dict:
    return {
        "id": event_id,
        "actor": {"account": {"homePage": "https://example.com", "name": student_id}},
        "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
        "object": {"id": item_id},
        "result": {"success": bool(score)},
        "timestamp": timestamp,
    }


def _caliper(event_id: str, student_id: str, item_id: str, score: int, timestamp: str) -> dict:
    return {
        "id": event_id,
        "type": "GradeEvent",
        "action": "Graded",
        "object": {"type": "Attempt", "assignee": student_id, "assignable": item_id},
        "generated": {"type": "Score", "scoreGiven": score, "maxScore": 1},
        "eventTime": timestamp,
    }


def _openedx(event_id: str, student_id: str, item_id: str, score: int, timestamp: str) -> dict:
    grading = {"correctness": "correct" if score else "incorrect"}
    return {
        "event_type": "problem_check",
        "event_source": "server",
        "username": student_id,
        "event": {"attempts": 1, "correct_map": {item_id: grading}},
        "time": timestamp,
    }
