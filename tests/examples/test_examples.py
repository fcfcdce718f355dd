"""Each example, run as its README says."""

import asyncio
import json
import os
import re
import runpy
import sys
import uuid
from collections import Counter
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest
from aiokafka import AIOKafkaProducer

from masterystream import Catalog, replay
from masterystream.offline.choices import engine_for
from masterystream.service.backends.connections import kafka_log, redis_table
from masterystream.service.settings import Settings
from tests.service.live import Live

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
COURSE = EXAMPLES / "course"


@pytest.fixture
def catalog():
    return Catalog.load(COURSE / "catalog.csv", COURSE / "prerequisites.csv")


def test_the_course_is_what_its_script_writes(tmp_path, catalog):
    runpy.run_path(EXAMPLES / "make_course.py")["main"](tmp_path)
    for name in "catalog.csv", "prerequisites.csv":
        assert (tmp_path / name).read_text() == (COURSE / name).read_text()
    # The answers follow the recommendations, so they change with the built-in priors.
    summary = replay(tmp_path / "answers.csv", catalog=catalog).summary
    assert (summary.students, summary.unknown_items) == (20, 0)
    assert summary.mastered > 20


def test_the_term(capsys):
    found = runpy.run_path(EXAMPLES / "term.py")
    for student, knows in {"s2": {"Parts of a whole", "Add"}, "s3": {"Number line"}}.items():
        placement, homework = found["tracer"].goals(student)
        assert {*placement["placed"], *placement["mastered"]} == knows
        assert (homework["state"], homework["mastered"]) == ("completed", ["Subtract"])
    assert found["after"] > found["before"]
    assert "Cleo: open (Subtract remains)" in capsys.readouterr().out


def test_the_analysis(monkeypatch):
    monkeypatch.chdir(ROOT)
    found = runpy.run_path(EXAMPLES / "analysis.py")
    assert len(found["skills"]) == len(found["catalog"].skills)
    assert len(found["stuck"]) > 0
    assert found["calibration"]["answers"].sum() == len((COURSE / "answers.csv").read_text().splitlines()) - 1
    assert found["mastered"][0.75] > found["mastered"][0.85] > found["mastered"][0.95]


async def test_the_producers_answers_earn_badges_and_an_aborted_event_does_not(services, catalog, tmp_path):
    words = {"mastery.reached": "Badge", "student.stuck": "Help"}
    events = replay(COURSE / "answers.csv", catalog=catalog).events.select("type", "student_id", "skill")
    expected = [
        f"{words[kind]} for {who}: {skill}" for kind, who, skill in events.iter_rows() if kind in words
    ]
    app_id = f"test-{uuid.uuid4().hex[:10]}"
    settings = Settings(kafka=services.kafka, redis=services.redis, app_id=app_id, partitions=1, http_port=0)

    async def start(name, *arguments):
        env = os.environ | {"MASTERYSTREAM_KAFKA": services.kafka, "MASTERYSTREAM_APP_ID": app_id}
        command = sys.executable, EXAMPLES / name, *arguments
        return await asyncio.create_subprocess_exec(
            *command, env=env, cwd=tmp_path, stdout=PIPE, stderr=STDOUT
        )

    async with (
        kafka_log(settings) as log,
        redis_table(settings) as table,
        Live(settings, log, table).worker(engine_for(catalog=catalog)),
        AIOKafkaProducer(bootstrap_servers=services.kafka, transactional_id=f"{app_id}-aborter") as aborter,
    ):
        await aborter.begin_transaction()
        unearned = {"type": "mastery.reached", "student_id": "nobody", "skill": "Add"}
        await aborter.send_and_wait(f"{app_id}.mastery", json.dumps(unearned).encode(), b"nobody")
        await aborter.abort_transaction()

        badges, seen = await start("badges.py", "worker", "--without-web"), []
        try:
            assert await (await start("producer.py")).wait() == 0
            async with asyncio.timeout(90):
                while len(seen) < len(expected):
                    line = (await badges.stdout.readline()).decode()
                    assert line, "The app ended."
                    seen += re.findall(r"(?:Badge|Help) for .*\S", line)
        finally:
            badges.kill()
            await badges.wait()
    assert Counter(seen) == Counter(expected)
