"""Shows that the suite can fail, by switching off each guard in turn: python -m tests.faults.unguarded

A guard's fault is run twice from one seed. It must pass with the guard on, and fail with it off.
"""

import argparse
import sys

from tests.faults.catalogue import FAULTS
from tests.faults.guards import GUARDS
from tests.faults.launcher import NO_TOPIC_IDS
from tests.faults.rig import Rig
from tests.faults.servers import Servers


def failure(servers, guard, guard_off, patience):
    """What went wrong, or None."""
    try:
        with Rig(servers, guard_off=guard_off, **guard.settings) as rig:
            if not guard.topic_ids:
                (rig.traps / NO_TOPIC_IDS).touch()
            rig.patience = patience
            rig.run([FAULTS[guard.fault]]).check()
    except AssertionError as error:
        return str(error).splitlines()[0]
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("guards", nargs="*", metavar="GUARD", help=f"unset: all of {', '.join(GUARDS)}")
    parser.add_argument("--patience", type=int, default=30, help="seconds to wait for a recovery")
    options = parser.parse_args()
    if unknown := set(options.guards) - GUARDS.keys():
        parser.error(f"There is no guard called {unknown.pop()!r}.")

    unproved = 0
    with Servers() as servers:
        for name in options.guards or GUARDS:
            guard = GUARDS[name]
            if guarded := failure(servers, guard, None, options.patience):
                outcome = f"FAILS WITH THE GUARD ON: {guarded}"
            else:
                outcome = failure(servers, guard, name, options.patience)
            unproved += bool(guarded or not outcome)
            print(f"{name} | {guard.fault} | {outcome or 'NOT CAUGHT'}", flush=True)
    return 1 if unproved else 0


if __name__ == "__main__":
    sys.exit(main())
