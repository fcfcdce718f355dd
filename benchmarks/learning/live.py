"""Latency through a fit and a switch, and how fast a change spreads: python -m benchmarks.learning.live

Workers with their default settings hold the students. Answers from all of them then go out on a fixed
schedule, and learning is switched on. An answer's wait lasts until its recommendation can be read under
`read_committed`.
"""

import argparse
import os
import re
import time
from datetime import datetime
from itertools import count

import numpy as np
import orjson
from confluent_kafka import Consumer, TopicPartition

from masterystream.core.inputs.entry import Entry
from masterystream.events.inputs.parser import encode_entry
from masterystream.service.backends.log import home_of
from tests.faults.load import AT_HOME
from tests.faults.rig import PlainRig
from tests.faults.servers import Servers

HOMES, SKILLS, BEFORE, AFTER = 12, 50, 8, 10  # the last two are seconds


def answers(student_numbers, items):
    random = np.random.default_rng(0)
    chances = (1 / (1 + np.exp(random.normal(-0.7, 1, items)))).tolist()
    for number, student in enumerate(student_numbers):
        item = int(random.integers(items))
        score, now = float(random.random() < chances[item]), time.time_ns() // 1000
        yield Entry(f"{AT_HOME}{student}", f"e{number}", f"q{item}", "", f"k{item % SKILLS}", score, now)


def logged(text, pattern):
    """When workers logged a message that matches."""
    lines = [
        orjson.loads(line) for line in text.splitlines() if re.search(pattern, line) and line.endswith("}")
    ]
    return [datetime.fromisoformat(line["time"]).timestamp() for line in lines]


def measure(rig, coming, rate, patience):
    """Each answer's due time and wait, until some seconds after the last worker has switched."""
    topic, since = rig.topic("recommendations"), rig.log_from_now()
    consumer = Consumer(
        {"bootstrap.servers": rig.servers.direct, "group.id": "latency", "fetch.wait.max.ms": 10}
    )
    consumer.assign(
        [TopicPartition(topic, number, end) for number, end in rig.ends("recommendations").items()]
    )
    producer = rig.load.producer(**{"linger.ms": 1})
    producer.list_topics(rig.topic("answers"))
    consumer.poll(1)
    start, due, waits, sent = time.time(), {}, [], 0
    end, next_look, switching_on = start + patience, start + BEFORE, None
    while (now := time.time()) < end or due:
        assert now < end + 60, f"{len(due)} answers were never answered."
        while start + sent / rate <= min(now, end):
            entry, sent = next(coming), sent + 1
            due[entry.event_id] = start + (sent - 1) / rate
            producer.produce(
                rig.topic("answers"), encode_entry(entry), entry.student_id, home_of(entry.student_id, HOMES)
            )
        for message in consumer.consume(1000, 0.002):
            at = due.pop(orjson.loads(message.value())["answer_id"])
            waits.append((at, time.time() - at))
        if now > next_look:
            next_look, switching_on = now + 1, switching_on or rig._launch("models", "learn")
            if len(switched := logged(since(), "by the learner")) == len(rig.workers):
                end = min(end, max(switched) + AFTER)
    consumer.close()
    return np.array(waits), since()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=100_000)
    parser.add_argument("--answers", type=int, default=2, help="stored for each student")
    parser.add_argument("--items", type=int, default=2_000)
    parser.add_argument("--rate", type=int, default=500)
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--patience", type=float, default=300, help="seconds to wait for the switch")
    options = parser.parse_args()

    stored, draw = options.students * options.answers, np.random.default_rng(1)
    order = (n % options.students if n < stored else draw.integers(options.students) for n in count())
    coming = answers(order, options.items)
    with Servers() as servers, PlainRig(servers, homes=HOMES) as rig:
        rows = [f"q{item},k{item % SKILLS}" for item in range(options.items)]
        (catalog := rig.folder / "items.csv").write_text("\n".join(["item_id,skills", *rows]))
        rig.start(options.workers, "--catalog", catalog)
        for first in range(0, stored, 50_000):
            rig.load.publish([next(coming) for _ in range(min(50_000, stored - first))], counted=False)
        rig.until("the group settled", rig.settled)
        rig.catch_up()
        waits, text = measure(rig, coming, options.rate, options.patience)

    began, switched = logged(text, "has begun a fit"), logged(text, "by the learner")
    assert began and len(switched) == options.workers, f"No model took over:\n{text}"
    print(*re.findall(r"The new model [^\"]*", text), sep="\n")
    print(f"The fit took {min(switched) - began[0]:.0f} s, at a load average of {os.getloadavg()[0]:.1f}.")
    print(f"The last worker switched {max(switched) - logged(text, 'is better')[0]:.1f} s after its end.")
    spans = {
        "before the fit": (waits[:, 0].min() + 3, began[0]),  # past the broker's warming up
        "during the fit": (began[0], min(switched) - 1),
        f"the switch and {AFTER} s": (min(switched) - 1, np.inf),
        "fit and switch": (began[0], np.inf),
    }
    for name, (start, end) in spans.items():
        some = 1000 * waits[(waits[:, 0] >= start) & (waits[:, 0] < end), 1]
        p50, p99, worst = np.percentile(some, [50, 99, 100])
        print(
            f"{name:22}{len(some):8,} answers   p50 {p50:5.0f} ms   p99 {p99:5.0f} ms   worst {worst:5.0f} ms"
        )


if __name__ == "__main__":
    main()
