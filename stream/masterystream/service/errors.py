"""What can go wrong in the service, by what the caller should do about it."""

from masterystream.core.errors import MasteryError


class Unavailable(MasteryError):
    """Kafka or Redis did not do what was asked. Trying again later is safe."""


class Outage(Unavailable):
    """A broker is down or silent, which is likely to pass."""


class Restoring(Unavailable):
    """The table holds no complete copy of a partition, so it cannot say who exists."""

    def __init__(self, partition: int) -> None:
        super().__init__(
            f"Partition {partition} is being rebuilt in Redis, or no worker has opened it yet. "
            "Make sure that a worker is running, and try again shortly."
        )


class Mismatch(Unavailable):
    """The table is not where its owner left it."""

    def __init__(self, partition: int) -> None:
        super().__init__(f"Redis's copy of partition {partition} was wiped, rolled back or taken over.")


class NeedsOperator(MasteryError):
    """Going on would lose or corrupt something. The message says what a person must do."""
