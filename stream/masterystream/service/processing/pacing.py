"""How long the consumer rests after a poll. A commit costs as much as hundreds of answers, so a short rest
that lets more of them share one saves most of the CPU at a steady rate.
"""

import math

_SECONDS_PER_RATE = 12e-6  # of rest, for each record a second: 1 ms at 100, and the longest from 2,000 up
_SHORTEST_REST, _LONGEST_REST = 0.002, 0.025
_MEMORY_SECONDS = 0.25


class Pacer:
    def __init__(self) -> None:
        self._rate, self._last = 0.0, 0.0  # records a second lately, and when the last came

    def rest_after(self, records: int, now: float) -> float:
        """Seconds, which are 0 where too little would be saved."""
        self._rate = self._rate * math.exp((self._last - now) / _MEMORY_SECONDS) + records / _MEMORY_SECONDS
        self._last = now
        rest = min(self._rate * _SECONDS_PER_RATE, _LONGEST_REST)
        return rest if rest >= _SHORTEST_REST else 0.0
