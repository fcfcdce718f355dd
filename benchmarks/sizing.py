"""Bytes a student and bytes an answer: python -m benchmarks.sizing"""

from benchmarks.speed.workload import Course
from deploy.local import Redis
from masterystream.core.batch import Batch
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from masterystream.core.state import pages
from masterystream.events.outputs.builders import Source, encode
from masterystream.events.outputs.table import events_of
from masterystream.offline.reading import read_log
from masterystream.offline.reading.entries import entries_of
from masterystream.service.backends.connections import redis_table, run
from masterystream.service.settings import Settings

STUDENTS = 100
SAMPLE = 1000  # the last answers, each written alone as on a quiet topic


async def main(redis_url: str) -> None:
    engine, settings = Engine(Model.prior()), Settings.load(redis=redis_url)
    print(
        "answers  Redis bytes a student  cache bytes a student  state bytes an answer  event bytes an answer"
    )
    async with redis_table(settings) as table:
        for each in (40, 400, 4000, 8000):
            entries = [*entries_of(read_log(Course().answers(each * STUDENTS, STUDENTS)).frame)]
            students = engine.new_students()
            engine.step(students, Batch.of(entries[:-SAMPLE]))
            pages.changes(students)
            state = events = 0
            for entry in entries[-SAMPLE:]:
                batch = Batch.of([entry])
                source = Source(batch, engine.step(students, batch), engine)
                events += sum(len(encode(event)) for event in events_of(source))
                state += sum(len(part or b"") for column in pages.changes(students) for part in column)
            records = pages.everything(students)
            await table.wipe(0, None, b"empty")
            await table.write(0, b"empty", b"full", [*records], [*records.values()])
            keys = await table.client.keys(f"{settings.app_id}:*")
            stored = sum([await table.client.memory_usage(key, samples=0) for key in keys])
            await table.client.delete(*keys)
            sizes = stored // STUDENTS, students.size // STUDENTS, state // SAMPLE, events // SAMPLE
            print(f"{each:7}", *(f"{size:22,}" for size in sizes))


if __name__ == "__main__":
    with Redis() as server:
        run(main(server.url))
