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
from contextlib import ExitStack
from itertools import count, islice

from tests.faults.catalogue import CLUSTER_FAULTS, FAULTS
from tests.faults.delays import Delays
from tests.faults.rig import TINY_CACHE_MB, Rig
from tests.faults.servers import Servers

FAULTS_PER_ROUND, RECORDS_PER_ROUND = 8, 200_000


class Soak:
    def __init__(self, options, faults):
        self.options, self.faults = options, faults
        self.random = random.Random(options.seed)
        self.injected, self.found, self.delays = Counter(), Counter(), {}
        self.records = self.rounds = self.failed = 0
        self._deck = (name for _ in count() for name in self.random.sample([*faults], len(faults)))
        self._deadline = time.monotonic() + 60 * options.minutes

    def is_over(self, unjudged=0):
        options = self.options
        return (
            time.monotonic() > self._deadline
            and self.injected.total() >= options.faults
            and self.records + unjudged >= options.records
        )

    def run(self):
        while not self.is_over():
            with Servers(cluster=self.options.cluster) as servers:
                # A round that failed may have left a server down, so the next gets new ones.
                while not self.is_over() and self._round(servers):
                    pass

    def _round(self, servers):
        self.rounds += 1
        seed, workers = self.random.random(), self.random.choice([2, 2, 3])
        cache_mb = self.random.choice([TINY_CACHE_MB, TINY_CACHE_MB, 512])
        print(f"Round {self.rounds}: {workers} workers with caches of {cache_mb} MB", flush=True)
        try:
            with (
                Rig(servers, seed, students=5000, rate=self.options.rate, cache_mb=cache_mb) as rig,
                ExitStack() as stack,
            ):
                verdict = rig.run(self._faults_of_a_round(rig, stack), workers)
                self.records += verdict.answers
                self.found += verdict.found
                verdict.check()
        except Exception:
            traceback.print_exc()
            self.failed += 1
            return False
        print(f"  {verdict.answers:,} records, as the replay has them", flush=True)
        return True

    def _faults_of_a_round(self, rig, stack):
        delays = stack.enter_context(Delays(rig).watching())
        for name in islice(self._deck, FAULTS_PER_ROUND):
            self.injected[name] += 1
            print(f"  {time.strftime('%X')} {name}", end="", flush=True)
            yield self.faults[name]  # the rig asks for the next once the workers have recovered
            delay = delays.take_worst()
            self.delays[name] = max(delay, self.delays.get(name, 0))
            print(f": {delay:.1f} s", flush=True)
            if self.is_over(len(rig.load.entries)) or len(rig.load.entries) > RECORDS_PER_ROUND:
                return

    def report(self):
        print("\n times  worst delay  fault")
        for name in self.faults:
            delay = f"{self.delays[name]:.1f} s" if name in self.delays else ""
            print(f"{self.injected[name]:6}  {delay:>11}  {name}")
        lost, doubled = self.found.pop("lost", 0), self.found.pop("doubled", 0)
        print(
            f"\n{self.injected.total()} faults over {self.records:,} records in {self.rounds} rounds, "
            f"of which {self.failed} failed.\n"
            f"Lost: {lost}. Doubled: {doubled}. Otherwise wrong: {self.found.total()}."
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="at least")
    parser.add_argument("--faults", type=int, default=1, help="at least")
    parser.add_argument("--records", type=int, default=0, help="at least")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--rate", type=int, default=6000, help="records a second")
    parser.add_argument("--cluster", action="store_true", help="on three brokers, and Redis under Sentinel")
    parser.add_argument(
        "--only", nargs="+", default=[""], metavar="TEXT", help="the faults whose names hold one"
    )
    options = parser.parse_args()
    known = FAULTS | CLUSTER_FAULTS if options.cluster else FAULTS
    if not (faults := {name: known[name] for name in known if any(text in name for text in options.only)}):
        parser.error(f"No fault's name holds that. They are: {', '.join(known)}.")

    soak = Soak(options, faults)
    try:
        soak.run()
    finally:  # so that an interrupted soak gives its figures too
        soak.report()
    return 1 if soak.failed else 0


if __name__ == "__main__":
    sys.exit(main())
