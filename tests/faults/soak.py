"""Every fault, in a seeded order, for as long as asked: python -m tests.faults.soak --minutes 30 --seed 1

Each round is a new app, whose topics and keys are deleted once the oracle has judged it. That keeps disk and
memory bounded however long the run is. A seed fixes the faults and the answers, though not their timing.
"""

import argparse
import random
import sys
import time
import traceback
from collections import Counter
from itertools import count, islice

from tests.faults.catalogue import FAULTS
from tests.faults.rig import TINY_CACHE_MB, Rig
from tests.faults.servers import Servers

FAULTS_A_ROUND, RECORDS_A_ROUND = 8, 200_000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rate", type=int, default=6000, help="records a second")
    parser.add_argument("--only", default="", metavar="TEXT", help="the faults whose names hold this")
    options = parser.parse_args()
    if not (names := [name for name in FAULTS if options.only in name]):
        parser.error(f"No fault's name holds {options.only!r}. They are: {', '.join(FAULTS)}.")

    choice = random.Random(options.seed)
    deck = (name for _ in count() for name in choice.sample(names, len(names)))
    deadline = time.monotonic() + 60 * options.minutes
    injected, found, answers, failed = Counter(), Counter(), 0, 0

    def faults(rig):
        for name in islice(deck, FAULTS_A_ROUND):
            injected[name] += 1
            print(f"  {time.strftime('%X')} {name}", flush=True)
            yield FAULTS[name]
            if time.monotonic() > deadline or len(rig.load.entries) > RECORDS_A_ROUND:
                return

    with Servers() as servers:
        for number in count(1):
            seed, workers = choice.random(), choice.choice([2, 2, 3])
            cache_mb = choice.choice([TINY_CACHE_MB, TINY_CACHE_MB, 512])
            print(f"Round {number}: {workers} workers with caches of {cache_mb} MB", flush=True)
            try:
                with Rig(servers, seed, students=5000, rate=options.rate, cache_mb=cache_mb) as rig:
                    verdict = rig.run(faults(rig), workers)
                    answers += verdict.answers
                    found += verdict.found
                    verdict.check()
                print(f"  {verdict.answers:,} answers, as the replay has them", flush=True)
            except Exception:
                traceback.print_exc()
                failed += 1
            if time.monotonic() > deadline:
                break

    print()
    for name in names:
        print(f"{injected[name]:6}  {name}")
    print(
        f"\n{injected.total()} faults over {answers:,} answers in {number} rounds, of which {failed} failed."
    )
    print(
        f"Lost: {found.pop('lost', 0)}. Doubled: {found.pop('doubled', 0)}. Otherwise wrong: {found.total()}."
    )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
