"""One worker's resident memory under a steady load: python -m benchmarks.memory

Every student answers once in turn, and then they answer at random. The worker has its default settings.
"""

import argparse
import random
import time
from itertools import chain, islice

import psutil

from tests.faults.load import AT_HOME, Answers
from tests.faults.rig import PlainRig
from tests.faults.servers import Servers

MEGABYTE = 2**20


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--students", type=int, default=1_000_000)
    parser.add_argument("--rate", type=int, default=2000, help="answers a second")
    options = parser.parse_args()

    answers, choice = Answers(1), random.Random(1)
    students = chain(range(options.students), iter(lambda: choice.randrange(options.students), None))
    with Servers() as servers, PlainRig(servers, homes=12) as rig:
        rig.start()
        rig.catch_up()
        worker, started, peaks = psutil.Process(rig.workers[0].pid), time.monotonic(), []
        print("minute    answers   lag  worker's peak MB  Redis MB")
        for minute in range(options.minutes):
            peak = 0
            for second in range(60 * minute, 60 * minute + 60):
                entries = [answers.by(f"{AT_HOME}{number}") for number in islice(students, options.rate)]
                rig.load.publish(entries, counted=False)
                time.sleep(max(0, started + second + 1 - time.monotonic()))
                peak = max(peak, worker.memory_info().rss / MEGABYTE)
            peaks.append(peak)
            published = sum(rig.ends("answers").values())
            read = sum(rig.position(n).checkpoint.offsets[rig.topic("answers")] for n in range(rig.homes))
            redis = servers.table.info("memory")["used_memory"] / MEGABYTE
            print(
                f"{minute + 1:6} {published:10,} {published - read:5} {peak:17.0f} {redis:9.0f}", flush=True
            )
        rig.catch_up()
    quarter = max(1, len(peaks) // 4)
    before, last = max(peaks[:-quarter], default=peaks[0]), max(peaks[-quarter:])
    print(f"The peak was {last:.0f} MB in the last {quarter} minutes, and {before:.0f} MB before them.")


if __name__ == "__main__":
    main()
