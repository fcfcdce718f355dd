"""The configuration and the learner in a worker's metrics. Every worker tells of the same fits."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric

from masterystream.service.learning.follower import Follower
from masterystream.service.learning.learner import Learner
from masterystream.service.learning.records import FitOutcome


class LearningMetrics:
    def __init__(self, follower: Follower, learner: Learner) -> None:
        self._follower, self._learner = follower, learner

    def collect(self) -> Iterator[Metric]:
        (revision, engine), fits = self._follower.in_force, self._follower.topic.fits
        labels = {"digest": engine.config, "learning": revision.learning}
        yield InfoMetricFamily("masterystream_config", "The configuration in force.", labels)
        yield GaugeMetricFamily("masterystream_config_revision", "Its number.", revision.number)
        yield GaugeMetricFamily(
            "masterystream_fitting", "1 while this worker fits.", self._learner.is_fitting
        )
        counts = GaugeMetricFamily("masterystream_fits", "The app's fits on record.", labels=["outcome"])
        times = GaugeMetricFamily(
            "masterystream_last_fit_timestamp_seconds", "When a fit last ended so.", labels=["outcome"]
        )
        for outcome in get_args(FitOutcome):
            ended = [fit.time for fit in fits if fit.outcome == outcome]
            counts.add_metric([outcome], len(ended))
            times.add_metric([outcome], max(ended, default=0))
        scores = GaugeMetricFamily(
            "masterystream_last_fit_score", "Of the last model tried, on held-out students.", labels=["score"]
        )
        for name, value in next((fit.scores for fit in reversed(fits) if fit.scores), {}).items():
            if value is not None:
                scores.add_metric([name], value)
        yield from (counts, times, scores)
