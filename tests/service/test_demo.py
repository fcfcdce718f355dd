"""`masterystream demo`."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.request import urlopen

import polars as pl
from typer.testing import CliRunner

from masterystream import replay
from masterystream.cli.main import app
from masterystream.offline.choices import engine_for
from masterystream.service.demo.classroom import Classroom
from masterystream.service.demo.course import COURSE_ID, fractions_course
from masterystream.service.demo.sources import SimulatedClass, play_until
from masterystream.service.demo.stage import staged
from tests.offline.test_learning import class_log

LOG = Path(__file__).parents[2] / "examples" / "course" / "answers.csv"


def demo(*arguments):
    result = CliRunner().invoke(
        app, ["demo", "--http-port", "0", *map(str, arguments)], env={"COLUMNS": "80"}
    )
    assert result.exit_code == 0, result.output
    return result.stdout


def masteries_shown(output):
    return len(re.findall(r"\* \d+%", output))


def test_it_ends_by_itself_and_shows_who_masters_what():
    output = demo()
    reached, lost = map(int, re.search(r"1,200 answers: (\d+) skills mastered, (\d+) lost", output).groups())
    assert masteries_shown(output) == reached - lost > 20
    assert all(f"student-{number:02}" in output for number in range(1, 21))
    assert "Showing" not in output  # the whole class fits in 80 columns


def test_it_learns_from_a_log(tmp_path):
    class_log(40, 20).write_csv(tmp_path / "log.csv")
    assert re.search(r"Refits: 2\. Those that took over.*: [12]\.", demo(tmp_path / "log.csv", "--learn"))


def test_it_plays_exactly_the_answers_asked_for():
    assert "\n37 answers:" in demo("--answers", 37, "--model", "bkt")


async def test_students_answer_what_was_recommended_until_the_lesson_is_over():
    engine = engine_for(catalog=fractions_course())
    source = SimulatedClass(Classroom(engine.catalog, 3, seed=1))
    async with staged(engine, [*source.outputs, "beliefs"], http_port=0) as stage:
        await play_until(stage, source, 10_000, 10)
        beliefs = [event for event in await stage.take("beliefs") if event["type"] == "belief.updated"]
    assert 0 < len(beliefs) == stage.answers < 10_000

    log = pl.DataFrame(beliefs).select("student_id", "item_id", "score", "timestamp", event_id="answer_id")
    events = replay(log.with_columns(course_id=pl.lit(COURSE_ID)), catalog=engine.catalog).events
    tasks = events.filter(type="task.recommended").select("student_id", "sequence", "item_id")
    given = {(student, sequence + 1): item for student, sequence, item in tasks.iter_rows()}
    assert all(b["item_id"] == given[b["student_id"], b["sequence"]] for b in beliefs if b["sequence"] > 1)


def test_a_log_gives_what_replay_gives():
    assert masteries_shown(demo(LOG, "--no-learn")) == replay(LOG).summary.mastered > 0


def test_a_logs_text_cannot_steer_the_terminal(tmp_path):
    log = tmp_path / "log.jsonl"
    fields = {"student_id": "[red]\x1b[2J", "skills": ["[/b]\x1b]0;x\x07"], "score": 1}
    log.write_text("\n".join(json.dumps(fields | {"event_id": n, "item_id": n}) for n in range(30)))
    output = demo(log)
    assert "[red]?[2J mastered [/b]?]0;x?" in output
    assert "\x1b" not in output


def test_in_a_terminal_it_stays_up_with_its_dashboard_until_interrupted():
    def watch():
        with open(screen, "rb", buffering=0) as file:
            while True:
                try:
                    shown.extend(file.read(65_536))
                except OSError:  # the demo has closed its terminal
                    return

    def answers_of_the_class():
        with urlopen(f"{url}/v1/courses/{COURSE_ID}/students") as reply:
            return sum(skill["attempts"] for row in json.load(reply)["students"] for skill in row["skills"])

    (screen, terminal), shown = pty.openpty(), bytearray()
    command = [sys.executable, "-m", "masterystream", "demo", "--http-port", "0"]
    process = subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"})
    os.close(terminal)
    threading.Thread(target=watch, daemon=True).start()
    try:
        while not (found := re.search(rb"(http://127\.0\.0\.1:\d+)\D", bytes(shown))):
            assert process.poll() is None, shown.decode()
            time.sleep(0.1)
        url = found[1].decode()
        first = answers_of_the_class()
        while answers_of_the_class() == first:
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
        assert b"Traceback" not in shown
    finally:
        process.kill()
