"""The main job as a user does it: `publish` to two plain workers gives the events of `replay`."""

from collections import defaultdict

import orjson
import pytest

from masterystream.offline.choices import engine_for
from masterystream.offline.reading import read_log
from masterystream.offline.reading.entries import entries_of
from masterystream.offline.simulation import Simulation
from tests.faults import oracle
from tests.faults.rig import SESSION_SECONDS, PlainRig

STUDENTS, ANSWERS = 500, 40
TOPIC_OF = {"belief.updated": "beliefs", "task.recommended": "recommendations"}

FAULTS = {
    "a worker is killed": lambda rig: rig.kill(rig.any_worker()),
    "Redis is flushed": lambda rig: rig.servers.table.flushall(),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_live_events_equal_a_replay_when_half_way(servers, tmp_path, fault):
    log, catalog, events = tmp_path / "log.csv", tmp_path / "items.csv", tmp_path / "events.jsonl"
    simulation = Simulation(students=STUDENTS, answers=ANSWERS)
    simulation.write(log)
    simulation.course.table().write_csv(catalog)
    half = tmp_path / "half.csv"
    simulation.frame().head(STUDENTS * ANSWERS // 2).write_csv(half)

    with PlainRig(servers, homes=4, session_timeout=SESSION_SECONDS, catalog=catalog) as rig:
        rig.start(2)
        rig.command("replay", log, "-o", events)
        rig.until("both workers had joined", rig.settled)
        rig.command("publish", half)
        half_way = rig.ends("answers")

        def strike_as_the_rest_comes():
            rig.until("more was published", lambda: rig.ends("answers") != half_way)
            FAULTS[fault](rig)

        rig.command("publish", log, meanwhile=strike_as_the_rest_comes)  # the first half is sent twice
        rig.catch_up()

        replayed, live = defaultdict(list), defaultdict(list)
        for event in map(orjson.loads, events.read_bytes().splitlines()):
            replayed[TOPIC_OF.get(event["type"], "mastery"), event["student_id"]].append(event)
        for topic in oracle.EVENT_TOPICS:
            for key, value in rig.committed(topic):
                live[topic, key.decode()].append(orjson.loads(value))
        assert {topic for topic, _ in live} == set(oracle.EVENT_TOPICS)
        assert live == replayed

        rig.command("publish", log)
        rig.catch_up()
        verdict = oracle.judge(rig, engine_for(catalog=catalog), [*entries_of(read_log(log).frame)])
        verdict.check()
        assert verdict.answers == STUDENTS * ANSWERS
