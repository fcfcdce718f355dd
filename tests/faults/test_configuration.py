"""Three workers, whose model and catalog change while some of them are killed."""

from tests.faults.configuration_faults import CONFIGURATION_FAULTS, judge_by_dump, learner_killed_in_a_fit
from tests.faults.rig import Rig


def test_the_dump_replays_to_the_committed_events_across_changes(servers):
    with Rig(servers, rate=200, students=300, learn="true") as rig:
        rig.start(3)
        rig.until("the group settled", rig.settled)
        learner_killed_in_a_fit(rig)
        rig.start()
        rig.load.pulse()
        rig.catch_up()
        with rig.load.running():
            for fault in CONFIGURATION_FAULTS.values():
                fault(rig)
                rig.load.pulse()
                rig.catch_up()
        rig.catch_up()
        rig.stop(*rig.workers)
        verdict, configurations = judge_by_dump(rig)
        verdict.check()
    assert len(configurations) >= 2 + len(CONFIGURATION_FAULTS)
