"""Seconds until answers are served again after a SIGKILL and after a flush: python -m benchmarks.recovery

Two workers with their default settings hold twelve partitions. Each clock stops when Redis has a complete
copy of every partition that includes an answer published after the fault.
"""

import argparse
import os
import time

from tests.faults.load import AT_HOME, Answers
from tests.faults.rig import PlainRig
from tests.faults.servers import Servers


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100_000)
    parser.add_argument("--answers", type=int, default=10, help="for each student")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    answers = Answers(1)
    with Servers() as servers, PlainRig(servers, homes=12) as rig:
        rig.start(2)
        # A turn at a time, so that each answer leaves a record in the state topic, as live answers do.
        for _ in range(options.answers):
            for first in range(0, options.students, 50_000):
                numbers = range(first, min(first + 50_000, options.students))
                rig.load.publish([answers.by(f"{AT_HOME}{number}") for number in numbers], counted=False)
            rig.catch_up()
        print(
            f"{options.students:,} students; {sum(rig.ends('state').values()):,} offsets in the state topic"
        )

        def measure(name, fault):
            rig.until("the group settled", rig.settled)
            with rig.load.running():
                time.sleep(3)
                rig.catch_up()
                started = time.monotonic()
                fault()
                rig.load.pulse()
                rig.catch_up()
                seconds = time.monotonic() - started
            print(f"{name}: {seconds:.1f} s, at a load average of {os.getloadavg()[0]:.1f}", flush=True)

        def replace_the_only_worker():
            rig.kill(*rig.workers)
            rig.start()

        for _ in range(options.repeats):
            measure("SIGKILL, and the other worker takes over", lambda: rig.kill(rig.any_worker()))
            measure("SIGKILL of the only worker, and a new one starts", replace_the_only_worker)
            rig.start()
            measure("Redis flushed", servers.table.flushall)


if __name__ == "__main__":
    main()
