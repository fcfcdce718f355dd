"""The quick part of the fault suite. `make soak` runs all of it."""

import pytest

from masterystream.core.inputs.entry import Kind
from tests.faults import oracle
from tests.faults.catalogue import FAULTS
from tests.faults.guards import GUARDS
from tests.faults.rig import Rig

QUICK = {
    "kills": [
        "worker killed in a large batch",
        "worker killed before the commit",
        "worker killed in the middle of a restore",
        "worker killed after the commit",
    ],
    "zombies": [
        "worker frozen in a shared batch",
        "worker frozen in a large batch",
        "worker frozen before naming its shared producer",
        "a worker joins and one leaves",
    ],
    "broker": [
        "send rejected for its time",
        "commit's reply dropped",
        "commit's request arrives in the next transaction",
        "broker killed",
    ],
    "redis": [
        "Redis flushed while idle",
        "Redis flushed before the read",
        "Redis out of memory",
        "Redis rolled back after the commit",
    ],
    "input": [
        "input aborted",
        "input duplicated",
        *(f"input in {codec}" for codec in ("gzip", "snappy", "lz4", "zstd")),
        "students erased and published again",
        "input keyed by librdkafka",
        "topic recreated under frozen workers",
    ],
}


@pytest.mark.parametrize("kind", QUICK)
def test_the_result_equals_a_replay_after_faults(servers, kind):
    with Rig(servers) as rig:
        verdict = rig.run([FAULTS[name] for name in QUICK[kind]])
        verdict.check()
    assert verdict.answers > 500


def test_a_dump_replays_to_the_live_events_after_faults(servers):
    faults = ["worker killed before the commit", "students erased and published again"]
    with Rig(servers) as rig:
        rig.run([FAULTS[name] for name in faults]).check()
        verdict = oracle.judge_dump(rig, rig.load.mixed)
    verdict.check()
    assert verdict.answers > 500
    assert {entry.kind for entry in rig.load.entries} == {kind for kind in Kind if kind < Kind.READ}


def test_the_oracle_notices_a_guard_that_is_off(servers):
    with Rig(servers, guard_off="read_committed") as rig:
        verdict = rig.run([FAULTS[GUARDS["read_committed"].fault]], workers=1)
    assert verdict.found["unexpected"] > 0
    assert verdict.found["records wrong in Redis"] > 0
    assert verdict.found["records wrong in the state topic"] > 0


@pytest.mark.parametrize("name", GUARDS)
def test_each_guard_names_a_fault(name):
    assert GUARDS[name].fault in FAULTS
