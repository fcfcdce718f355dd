"""A plain Faust app: one event a record, and a Table in memory with its changelog. At least once."""

import asyncio

import faust
import orjson
import uvloop
from beta_job import ANSWERS, APP, BELIEFS, FOLDER, KAFKA, update

asyncio.set_event_loop(uvloop.new_event_loop())
app = faust.App(
    APP,
    broker=f"kafka://{KAFKA}",
    datadir=FOLDER,
    web_enabled=False,
    key_serializer="raw",
    topic_partitions=12,
    topic_disable_leader=True,
    stream_buffer_maxsize=100_000,
    stream_recovery_delay=0,
    producer_linger=0.1,
    producer_max_batch_size=1 << 18,
)
answers = app.topic(ANSWERS, value_serializer="raw")
beliefs = app.topic(BELIEFS, value_serializer="raw")
students = app.Table("students", key_type=str)


@app.agent(answers)
async def trace(stream):
    async for key, value in stream.items():
        answer = orjson.loads(value)
        counts = students.get(answer["student_id"]) or {}
        output = update(counts, answer)
        students[answer["student_id"]] = counts
        if output:
            await beliefs.send(key=key, value=orjson.dumps(output))


faust.Worker(app, loglevel="error", quiet=True).execute_from_commandline()
