"""What all of a worker's partitions share."""

from dataclasses import dataclass

from masterystream.core.engine import Engine
from masterystream.service.backends.log import Log
from masterystream.service.backends.table import Table
from masterystream.service.learning.follower import Follower
from masterystream.service.mailbox import Mailbox
from masterystream.service.ops.metrics import Counters
from masterystream.service.settings import Settings


@dataclass(frozen=True)
class WorkerContext:
    settings: Settings
    follower: Follower
    log: Log
    table: Table
    homes: int  # the count of partitions that students are spread over
    counters: Counters
    mailbox: Mailbox

    @property
    def engine(self) -> Engine:
        """The one now in force."""
        return self.follower.engine
