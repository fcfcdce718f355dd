"""What can happen to a worker."""

import signal
from functools import partial

from tests.faults.launcher import COMMIT_STEPS, RESTORE_STEPS


def killed(rig):
    rig.kill(rig.any_worker())
    rig.start()


def killed_in_a_batch(rig, step):
    rig.trap(step, signal.SIGKILL)()
    rig.start()


def killed_in_a_restore(rig, step):
    # So that the state topic is read in several runs, and a copy has a middle.
    rig.load.publish(rig.load.fresh(6000 * rig.homes))
    rig.catch_up()
    victim = rig.trap(step, signal.SIGKILL)
    rig.servers.table.flushall()
    victim()
    rig.start()


def killed_with_its_commit_on_the_way(rig):
    """The request reaches the broker only after others have taken the partition over."""
    hold = rig.servers.proxy.hold("request")
    rig.until("a commit was sent", hold.caught.is_set)
    for worker in [*rig.workers]:
        rig.kill(worker)
        rig.start()
    rig.catch_up()
    hold.release()


def frozen(rig, step):
    """Until its session has run out and another worker has done its work. It then goes on where it was."""
    zombie = rig.trap(step, signal.SIGSTOP)()
    rig.catch_up()
    rig.thaw(zombie)
    rig.until("the thawed worker rejoined", rig.settled)


def joins_and_leaves(rig):
    rig.start()
    rig.until("the new worker joined", rig.settled)
    rig.catch_up()
    rig.stop(rig.any_worker())


WORKER_FAULTS = {
    "worker killed": killed,
    **{f"worker killed {step}": partial(killed_in_a_batch, step=step) for step in COMMIT_STEPS},
    **{f"worker killed {step}": partial(killed_in_a_restore, step=step) for step in RESTORE_STEPS},
    "workers killed with a commit on the way": killed_with_its_commit_on_the_way,
    **{
        f"worker frozen {step}": partial(frozen, step=step)
        for step in ("before the read", "before the sends", "before the commit", "after the commit")
    },
    "a worker joins and one leaves": joins_and_leaves,
}
