"""What can happen to a worker."""

import signal
import socket
from contextlib import ExitStack, suppress
from functools import partial
from urllib.request import urlopen

import psutil

from tests.faults.launcher import (
    BEFORE_NAMING_ITS_SHARED_PRODUCER,
    COMMIT_STEPS,
    IN_A_LARGE_BATCH,
    IN_A_SHARED_BATCH,
    RESTORE_STEPS,
    SLOW,
)
from tests.faults.rig import SESSION_SECONDS


def killed(rig):
    rig.kill(rig.any_worker())
    rig.start()


def killed_in_a_batch(rig, step):
    rig.trap(step, signal.SIGKILL)()
    rig.start()


def killed_in_a_restore(rig, step):
    _caught_in_a_restore(rig, step, signal.SIGKILL)
    rig.start()


def _caught_in_a_restore(rig, step, signal_number):
    # So that the state topic is read in several runs, and a copy has a middle.
    rig.load.publish(rig.load.fresh(2000 * rig.homes))
    rig.catch_up()
    victim = rig.trap(step, signal_number)
    rig.servers.table.flushall()
    return victim()


def killed_with_its_commit_on_the_way(rig):
    """The request reaches the broker only after others have taken the partition over."""
    hold = rig.servers.proxy.hold("request")
    rig.until("a commit was sent", hold.caught.is_set)
    for worker in [*rig.workers]:
        rig.kill(worker)
        rig.start()
    rig.catch_up()
    hold.release()


def frozen_in_a_batch(rig, step):
    _thaw_as_a_zombie(rig, rig.trap(step, signal.SIGSTOP)())


def _caught_in_a_large_batch(rig, signal_number):
    victim = rig.trap(IN_A_LARGE_BATCH, signal_number)
    rig.load.publish(rig.load.fresh(8000 * rig.homes))
    return victim()


def killed_in_a_large_batch(rig):
    _caught_in_a_large_batch(rig, signal.SIGKILL)
    rig.start()


def frozen_in_a_large_batch(rig):
    _thaw_as_a_zombie(rig, _caught_in_a_large_batch(rig, signal.SIGSTOP))


def frozen_before_naming_its_shared_producer(rig):
    """A rebalance gives every worker a new shared producer, which no checkpoint names yet."""
    victim = rig.trap(BEFORE_NAMING_ITS_SHARED_PRODUCER, signal.SIGSTOP)
    rig.start()
    _thaw_as_a_zombie(rig, victim())
    rig.stop(rig.any_worker())


def frozen_in_a_restore(rig):
    _thaw_as_a_zombie(rig, _caught_in_a_restore(rig, "in the middle of a restore", signal.SIGSTOP))


def _thaw_as_a_zombie(rig, zombie):
    """Once its session has run out and another worker has done its work. It goes on where it was."""
    rig.catch_up()
    rig.thaw(zombie)
    rig.until("the thawed worker rejoined", rig.settled)


def too_slow_for_a_backlog(rig):
    """Taken as one batch, a partition's backlog would block a worker for two sessions."""
    backlog, count = 24_000, len(rig.workers)
    with rig.load.paused():
        rig.stop(*rig.workers)
        rig.load.publish(rig.load.fresh(backlog * rig.homes))
        (flag := rig.folder / SLOW).write_text(str(2 * SESSION_SECONDS / backlog))
        rig.start(count)
        rig.catch_up()
        flag.unlink()


def half_sent_requests(rig):
    """More of them than the worker may have files open."""
    worker, files = psutil.Process(rig.any_worker().pid), psutil.RLIMIT_NOFILE
    listeners = rig.until(
        "it listened", lambda: [each for each in worker.net_connections() if each.status == "LISTEN"]
    )
    address, (soft, hard) = tuple(listeners[0].laddr), worker.rlimit(files)
    psutil.Process().rlimit(files, (hard, hard))
    worker.rlimit(files, (1024, hard))
    with ExitStack() as stack:
        connections = [
            stack.enter_context(socket.create_connection(address, rig.patience)) for _ in range(1100)
        ]
        for connection in connections:
            with suppress(ConnectionError):
                connection.sendall(b"GET /v1/courses HTTP/1.1\r\nHost: localhost\r\n")
        with urlopen(f"http://{address[0]}:{address[1]}/health/live", timeout=rig.patience) as reply:
            assert reply.status == 200
        for connection in connections:
            with suppress(ConnectionError):
                assert connection.recv(1) == b""
    worker.rlimit(files, (soft, hard))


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
        f"worker frozen {step}": partial(frozen_in_a_batch, step=step)
        for step in ("before the read", "before the sends", "before the commit", "after the commit")
    },
    "worker killed in a large batch": killed_in_a_large_batch,
    "worker frozen in a large batch": frozen_in_a_large_batch,
    "worker frozen in a shared batch": partial(frozen_in_a_batch, step=IN_A_SHARED_BATCH),
    "worker frozen before naming its shared producer": frozen_before_naming_its_shared_producer,
    "worker frozen in the middle of a restore": frozen_in_a_restore,
    "workers too slow for a backlog": too_slow_for_a_backlog,
    "1,100 half-sent requests": half_sent_requests,
    "a worker joins and one leaves": joins_and_leaves,
}
