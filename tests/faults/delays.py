"""How long answers wait during a fault, as a reader of Redis sees it."""

import threading
import time
from contextlib import contextmanager

from redis import RedisError

_SAMPLE_SECONDS = 0.1


class Delays:
    """The longest that any partition went without a commit, from the sending of records to it."""

    def __init__(self, rig):
        self._rig, self._worst = rig, 0.0
        self._waiting_since = {}  # by partition
        self._offsets = {}

    def take_worst(self):
        """In seconds, since the last call."""
        assert self._thread.is_alive(), "The delays are no longer being measured."
        worst, self._worst = self._worst, 0.0
        return worst

    @contextmanager
    def watching(self):
        stop = threading.Event()
        self._thread = thread = threading.Thread(target=self._watch, args=[stop], daemon=True)
        thread.start()
        try:
            yield self
        finally:
            stop.set()
            thread.join()

    def _watch(self, stop):
        rig, pulses = self._rig, 0
        while not stop.wait(_SAMPLE_SECONDS):
            # Each pulse of the load sends a malformed record to every partition.
            if (sent := len(rig.load.malformed)) != pulses:
                pulses = sent
                for number in range(rig.homes):
                    self._waiting_since.setdefault(number, time.monotonic())
            for number, since in [*self._waiting_since.items()]:
                offset = self._offset(number)
                self._worst = max(self._worst, time.monotonic() - since)
                if offset not in (None, self._offsets.get(number)):
                    self._offsets[number] = offset
                    del self._waiting_since[number]

    def _offset(self, number):
        try:
            position = self._rig.position(number)
        except RedisError:
            return None
        return (
            position.checkpoint.offsets.get(self._rig.topic("answers"))
            if position and not position.restoring
            else None
        )
