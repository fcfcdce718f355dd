"""What all of a worker's partitions share."""

from dataclasses import dataclass

from masterystream.core.engine import Engine
from masterystream.service.backends.log import Log
from masterystream.service.backends.table import Table
from masterystream.service.ops.metrics import Counters
from masterystream.service.settings import Settings


@dataclass(frozen=True)
class WorkerContext:
    settings: Settings
    engine: Engine
    log: Log
    table: Table
    homes: int  # the count of partitions that students are spread over
    counters: Counters
