"""The service's commands, run as a user would, on real Kafka and Redis."""

import asyncio
import json
import os
import socket
import subprocess
import sys

import polars as pl
import pytest
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from tests.service.live import answer, answers, engine, events_in, replayed, save


async def test_a_published_log_gives_replays_events_once_and_the_worker_stops_cleanly(
    command, environment, real, tmp_path
):
    save(tmp_path / "log.jsonl", answers(400))
    await command("publish", "log.jsonl")
    await command("publish", "log.jsonl")
    arguments = [sys.executable, "-m", "masterystream", "worker"]
    with subprocess.Popen(
        arguments, env=os.environ | environment, stderr=subprocess.PIPE, text=True
    ) as worker:
        try:
            while "ok       0 records" not in (await command("doctor")).stdout:
                assert worker.poll() is None
                await asyncio.sleep(0.3)
            await real.expect("recommendations", 400)
        finally:
            worker.terminate()
        lines = [json.loads(line) for line in worker.stderr if line.startswith("{")]
    assert worker.returncode == 0
    assert {line["level"] for line in lines} == {"info"}
    assert lines[-1]["message"] == "Stopped."

    for topic in ("beliefs", "mastery", "recommendations"):
        await command("dump", topic, "-o", f"live-{topic}.jsonl")
    await command("replay", "log.jsonl", "-o", "replayed.jsonl")
    assert events_in(*tmp_path.glob("live-*")) == events_in(tmp_path / "replayed.jsonl")
    await command("dump", "beliefs", "-o", "beliefs.parquet")
    assert pl.read_parquet(tmp_path / "beliefs.parquet").height == 400


async def test_export_shows_a_student_until_they_are_erased(command, real):
    entries = [answer("a/b é", n, item=n % 2) for n in range(12)]
    async with real.worker(engine("bkt")):
        await real.count(entries)
        exported = json.loads((await command("export", "a/b é")).stdout)
        assert "check the id" in (await command("erase", "a/b e")).stderr
        assert "check the id" not in (await command("erase", "a/b é")).stderr
        assert "unknown, or erased" in (await command("export", "a/b é", status=1)).stderr
    last = replayed(entries, engine("bkt"))["a/b é", "belief.updated"][-1]
    assert exported["skills"][1]["p_skill"] == last["skills"][0]["p_skill"]
    assert (len(exported["recent"]), exported["courses"]) == (12, ["maths"])
    assert "takes effect when" in (await command("erase", "other", "--wait", "0.1", status=1)).stderr


async def test_doctor_names_each_fault_with_its_fix(command, real, services, app_id):
    assert "Start a worker" in (await command("doctor")).stdout
    async with real.worker() as worker:
        await worker.ready()

    admin = AIOKafkaAdminClient(bootstrap_servers=services.kafka)
    await admin.start()
    unsafe = {"retention.ms": "-1", "unclean.leader.election.enable": "true"}
    other = f"{app_id}-other"
    await admin.create_topics(
        [
            NewTopic(f"{other}.answers", 4, 1, topic_configs={"cleanup.policy": "compact"}),
            NewTopic(f"{other}.forwarded", 2, 1, topic_configs=unsafe),
            NewTopic(f"{other}.state", 2, 1),
        ]
    )
    await admin.close()
    await real.log.create(f"{other}.beliefs", 3)
    report = (await command("doctor", "--app-id", other, "--catalog", "absent.csv", status=1)).stdout
    for expected in (
        "absent.csv",
        "only forward",
        "Set cleanup.policy to delete",
        "Set it to compact",
        "Set retention.ms",
        "Set unclean.leader.election.enable",
        "Recreate it with 2",
    ):
        assert expected in report


@pytest.mark.parametrize(
    ("flag", "scheme", "server"), [("--kafka", "", "Kafka"), ("--redis", "redis://", "Redis")]
)
async def test_a_server_that_is_not_there_is_one_line(command, flag, scheme, server):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unanswered.getsockname()[1]}"
        result = await command("worker", flag, scheme + address, status=1)
    (line,) = result.stderr.splitlines()
    assert f"{server} at {address}" in line


async def test_dump_leaves_no_file_for_a_topic_that_is_absent(command, tmp_path):
    assert "no topic" in (await command("dump", "mastery", "-o", "out.csv", status=1)).stderr
    assert "Give answers" in (await command("dump", "state", status=1)).stderr
    assert list(tmp_path.iterdir()) == []
