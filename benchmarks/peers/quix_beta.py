"""Quix Streams, exactly once, with RocksDB state and its changelog. Argument: the commit interval."""

import sys

from beta_job import ANSWERS, APP, BELIEFS, FOLDER, KAFKA, update
from quixstreams import Application

interval = float(sys.argv[1])
hurried = interval < 1
app = Application(
    KAFKA,
    consumer_group=APP,
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    commit_interval=interval,
    consumer_poll_timeout=min(interval / 2, 0.1),
    consumer_extra_config={"fetch.queue.backoff.ms": 10, "fetch.wait.max.ms": 50},
    producer_extra_config={"linger.ms": 1 if hurried else 100, "retry.backoff.ms": 10},
    state_dir=FOLDER,
    loglevel="WARNING",
)


def step(answer, state):
    counts = state.get("counts") or {}
    output = update(counts, answer)
    state.set("counts", counts)
    return output


app.dataframe(app.topic(ANSWERS)).apply(step, stateful=True).filter(bool).to_topic(app.topic(BELIEFS))
app.run()
