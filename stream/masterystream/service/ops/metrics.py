"""What a worker tells Prometheus. A batch adds to plain sums, and the metrics are built when scraped."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric

from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.core.results import ANSWER_RESULT, Outcome
from masterystream.core.results import Cause as Change
from masterystream.events.inputs.outcomes import REJECTIONS
from masterystream.events.inputs.rejections import Cause

Phase = Literal["opening", "restoring", "serving", "failing", "stopped"]

_LATENCY_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600)
_STEPS_SUMMED_TOGETHER = 64
_CAUSES = (*get_args(Cause), *(refusal.cause for refusal in REJECTIONS.values()), "failed")
_SUMS = {
    "forwarded": "Records passed on to their student's home partition.",
    "late_answers": "Counted answers that were dated before others of their student, who was recomputed.",
    "unknown_items": "Counted answers to an item that neither the model nor the catalog knows.",
    "unknown_skills": "Skills of counted answers that neither the model nor the catalog knows.",
    "score": "The sum of counted answers' scores.",
    "predicted": "The sum of their predictions, which a calibrated model keeps near the scores'.",
    "squared_error": "The sum of their squared errors.",
    "reopenings": "Times that a partition failed and had to be opened again.",
}


@dataclass
class PartitionStatus:
    phase: Phase = "opening"
    reason: str = ""
    to_restore: int = 0
    lag: int | None = None
    stalled_seconds: float = 0
    cache_bytes: int = 0

    def restoring(self, remaining: int) -> None:
        self.phase, self.to_restore = "restoring", remaining


class ChunkCounts(NamedTuple):
    """What a chunk adds to the counters, once it is committed."""

    answers: Array  # the step's results
    causes: list[str]  # of the dead letters
    forwarded: int


class Counters:
    def __init__(self) -> None:
        self.outcomes = np.zeros(len(Outcome), np.int64)
        self._unsummed: list[bytes] = []
        self.causes: Counter[str] = Counter()
        self.sums = dict.fromkeys(_SUMS, 0.0)
        self.latency = Histogram(
            "masterystream_latency_seconds",
            "From the publishing of a batch's first record until its results are committed and stored.",
            buckets=_LATENCY_BUCKETS,
            registry=None,
        )

    def add(self, chunks: Sequence[ChunkCounts], published: float | None) -> None:
        """Count a committed batch, whose first record was published at this time."""
        for answers, causes, forwarded in chunks:
            self._unsummed.append(answers.tobytes())
            self.causes.update(causes)
            self.sums["forwarded"] += forwarded
        # A trickle's batches are tiny and numpy's calls are not, so results are summed many at a time.
        if len(self._unsummed) >= _STEPS_SUMMED_TOGETHER:
            self.settle()
        if published:
            self.latency.observe(max(0, time.time() - published))

    def settle(self) -> None:
        """Bring `outcomes` and `sums` up to date."""
        answers = np.frombuffer(b"".join(self._unsummed), ANSWER_RESULT)
        self._unsummed, sums = [], self.sums
        self.outcomes += np.bincount(answers["outcome"], minlength=len(Outcome))
        counted = answers["outcome"] == Outcome.COUNTED.value
        scores, predictions = answers["score"][counted], answers["p_correct"][counted]
        sums["score"] += scores.sum()
        sums["predicted"] += predictions.sum()
        sums["squared_error"] += np.square(scores - predictions).sum()
        sums["late_answers"] += np.count_nonzero(answers["cause"][counted] == Change.LATE.value)
        sums["unknown_items"] += answers["unknown_item"][counted].sum()
        sums["unknown_skills"] += answers["unknown_skills"][counted].sum()


class Metrics:
    def __init__(
        self,
        model: Callable[[], Model],
        counters: Counters,
        statuses: Callable[[], Mapping[int, PartitionStatus]],
    ) -> None:
        self._model, self._counters, self._statuses = model, counters, statuses
        self.registry = CollectorRegistry()
        self.registry.register(self)
        self.registry.register(counters.latency)
        ProcessCollector(registry=self.registry)

    def collect(self) -> Iterator[Metric]:
        model = {"name": self._model().name, "digest": self._model().digest}
        yield InfoMetricFamily("masterystream_model", "The model in force.", model)
        yield from self._counter_families()
        yield from self._gauge_families()

    def _counter_families(self) -> Iterator[Metric]:
        self._counters.settle()
        answers = CounterMetricFamily("masterystream_answers", "Well-formed records.", labels=["outcome"])
        for outcome in Outcome:
            answers.add_metric([outcome.name.lower()], self._counters.outcomes[outcome])
        letters = CounterMetricFamily("masterystream_dead_letters", "Records not counted.", labels=["cause"])
        # A counter that first appears above zero shows no increase, and an alert would miss it.
        for cause in dict.fromkeys([*_CAUSES, *self._counters.causes]):
            letters.add_metric([cause], self._counters.causes[cause])
        yield from (answers, letters)
        for name, meaning in _SUMS.items():
            yield CounterMetricFamily(f"masterystream_{name}", meaning, self._counters.sums[name])

    def _gauge_families(self) -> Iterator[Metric]:
        statuses = self._statuses()
        lag = GaugeMetricFamily("masterystream_lag_records", "Offsets yet to commit.", labels=["partition"])
        restore = GaugeMetricFamily(
            "masterystream_restore_remaining_records", "Offsets yet to copy to Redis.", labels=["partition"]
        )
        phases = GaugeMetricFamily(
            "masterystream_partition_phase", "1 for the phase that it is in.", labels=["partition", "phase"]
        )
        stalled = GaugeMetricFamily(
            "masterystream_stalled_seconds",
            "Since it last committed or had nothing to.",
            labels=["partition"],
        )
        for number, status in statuses.items():
            stalled.add_metric([str(number)], status.stalled_seconds)
            if status.lag is not None:
                lag.add_metric([str(number)], status.lag)
            restore.add_metric([str(number)], status.to_restore)
            for phase in get_args(Phase):
                phases.add_metric([str(number), phase], status.phase == phase)
        cached = sum(status.cache_bytes for status in statuses.values())
        yield from (lag, restore, phases, stalled)
        yield GaugeMetricFamily("masterystream_cache_bytes", "Students held in memory.", cached)
