"""From the moment an answer is due to be produced until its output is readable under `read_committed`."""

import time
from typing import NamedTuple

import numpy as np
import orjson
import polars as pl
from confluent_kafka import Consumer

from . import topics
from .backlog import warm_up_answers
from .contestants import Running
from .timing import require
from .workload import Files, as_sent


class Latency(NamedTuple):
    p50: float  # milliseconds
    p99: float
    cores: float


def measure(running: Running, files: Files, rates: list[int], seconds: float, repeats: int) -> list[Latency]:
    """The medians of `repeats` spells at each rate."""
    output = "beliefs" if running.contestant.peer else "recommendations"
    results = []
    with topics.reader(running, output) as consumer:
        topics.warm_up(running, consumer, warm_up_answers(files))
        for rate in rates:
            # A student answers about every ten seconds. The first spell lets the broker's JIT settle.
            count = round(rate * seconds)
            answers = as_sent(
                files.course.answers(count * repeats + rate, rate * 10, seed=100 + rate), bad_share=0
            )
            _spell(running, consumer, answers.head(rate), rate)
            spells = [_spell(running, consumer, part, rate) for part in answers[rate:].iter_slices(count)]
            p50, p99, cores = result = Latency(*np.median(spells, axis=0))
            print(
                f"  {running.contestant.name:<44}{rate:>7,} a second   "
                f"p50 {p50:7.1f} ms   p99 {p99:7.1f} ms   {cores:.0%} of a core"
            )
            results.append(result)
    return results


def _spell(running: Running, consumer: Consumer, answers: pl.DataFrame, rate: int) -> Latency:
    """Answers go out on schedule however far behind the outputs are, so a stall cannot hide itself."""
    records = list(topics.records(answers))
    producer, topic = topics.producer(running, {"linger.ms": 1}), running.topic("answers")
    producer.list_topics(topic)
    cpu, start = running.cpu(), time.perf_counter()
    due = {event_id: start + number / rate for number, event_id in enumerate(answers["event_id"])}
    waits, sent = [], 0

    def all_answered() -> bool:
        nonlocal sent
        for key, value in records[sent : int((time.perf_counter() - start) * rate) + 1]:
            producer.produce(topic, value, key)
            sent += 1
        producer.poll(0)
        for message in consumer.consume(1000, 0.001):
            answer_id = orjson.loads(message.value())["answer_id"]
            require(answer_id in due, f"{running.contestant.name} answered {answer_id} twice")
            waits.append(time.perf_counter() - due.pop(answer_id))
        return not due

    running.wait_until(all_answered)
    cores = (running.cpu() - cpu) / (time.perf_counter() - start)
    return Latency(*np.percentile(waits, [50, 99]) * 1000, cores)
