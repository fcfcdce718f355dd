"""The app's topics: creating them, and the count of partitions that its students are spread over."""

from masterystream.service.backends import topic_options
from masterystream.service.backends.log import Log, TopicPartition
from masterystream.service.commit.checkpoint import Checkpoint, last_checkpoint
from masterystream.service.errors import NeedsOperator
from masterystream.service.settings import Topics


async def app_checkpoint(log: Log, topics: Topics) -> Checkpoint | None:
    """Partition 0's last checkpoint. Its count of homes is that of the whole app."""
    if topics.state not in await log.partitions():
        return None
    position = await last_checkpoint(log, TopicPartition(topics.state, 0))
    return position.checkpoint if position else None


async def count_homes(log: Log, topics: Topics, checkpoint: Checkpoint | None) -> int:
    if checkpoint:
        return checkpoint.homes
    counts = await log.partitions()
    if homes := counts.get(topics.forwarded) or counts.get(topics.answers):
        return homes
    raise NeedsOperator(
        f"Kafka has no topic {topics.answers}. Start a worker, which creates it, "
        "or check MASTERYSTREAM_APP_ID and MASTERYSTREAM_ANSWERS_TOPIC."
    )


async def ensure_topics(log: Log, topics: Topics, homes: int) -> dict[str, int]:
    """Create or grow the topics that the app writes, and give every topic's count of partitions."""
    for topic in topics.written:
        await log.create(topic, homes, compacted=topic == topics.state)
    counts = await log.partitions()
    inputs = counts.get(topics.answers, 0)
    if inputs < homes:
        raise NeedsOperator(
            f"{topics.answers} has {inputs} partitions, and the students are spread over {homes}. "
            f"Give it at least {homes}, or start a new app id."
        )
    # Every partition that is read keeps a checkpoint, even one that only forwards.
    for topic, needed in ((topics.forwarded, homes), (topics.state, max(inputs, counts[topics.forwarded]))):
        if counts[topic] < needed:
            await log.grow(topic, needed)
    if not await log.is_compacted(topics.state):
        raise NeedsOperator(
            f"{topics.state} would lose students when its records expire. Set its cleanup.policy to compact, "
            f"with: {topic_options.alter_command(topics.state, topic_options.compacted())}"
        )
    return await log.partitions()
