"""The Faust agent: decode, load students, step, commit, store."""

import faust

from masterystream.service.backends.log import TopicPartition
from masterystream.service.processing.chunk import Chunk
from masterystream.service.processing.decoding import Decoder
from masterystream.service.processing.isolation import TooHeavy, blaming_content
from masterystream.service.processing.work import compute
from masterystream.service.store import STUDENTS_PER_READ


async def trace_answers(chunks: faust.StreamT[Chunk]) -> None:
    async for chunk in chunks:
        with chunk.acknowledging():
            await process(chunk)


async def process(chunk: Chunk) -> None:
    partition = chunk.partition
    topics = partition.context.settings.topics

    # Decode the records, and set aside those whose students live on another partition.
    with blaming_content():
        decoder = Decoder(topics)
        for fetch in chunk.fetches:
            if chunk.failure:
                decoder.give_up(fetch.records[0], chunk.failure)
            else:
                decoder.read(fetch)
        uncached = decoder.route(partition.number, partition.position.checkpoint.homes, partition.students)

    # Load the students who are not in the cache.
    for first in range(0, len(uncached), STUDENTS_PER_READ):
        if first and partition.is_over_memory and chunk.is_divisible:
            raise TooHeavy
        await partition.load(uncached[first : first + STUDENTS_PER_READ])

    # Step: update the students under the configuration in force, and encode the events that come of it.
    revision, engine = partition.context.follower.in_force
    with blaming_content():
        work = compute(engine, partition.students, decoder, partition.outputs)
    messages = {partition.outputs[output]: some for output, some in work.outputs.items()}
    messages |= {TopicPartition(topics.forwarded, home): some for home, some in work.forwards.items()}
    messages |= partition.switch_to(revision.number)
    partition.batch.add(chunk.fetches, messages, work.counts)
    partition.batch.receipts += work.receipts

    # Commit to Kafka, and store in Redis. A partition that is behind does so once for many chunks.
    if chunk.more and not partition.is_over_memory:
        await partition.send_ahead()
    else:
        await partition.commit()
