"""A platform's producer: it puts each answer on the answers topic, keyed by student.

    python examples/producer.py [answers.csv]

Running it twice is harmless, because an event_id counts once for each student.
"""

import asyncio
import csv
import json
import os
import sys
from pathlib import Path

from aiokafka import AIOKafkaProducer

KAFKA = os.environ.get("MASTERYSTREAM_KAFKA", "localhost:9092")
TOPIC = os.environ.get("MASTERYSTREAM_APP_ID", "masterystream") + ".answers"


def answer_from(row):
    return {
        "event_id": row["event_id"],  # the platform's own id for the attempt, the same on every try
        "student_id": row["student_id"],
        "course_id": row["course_id"],
        "item_id": row["item_id"],
        "skills": row["skills"].split("~~"),
        "score": float(row["score"]),
        "timestamp": row["timestamp"],
    }


async def publish(answers):
    # Idempotence keeps each student's answers in order through retries.
    async with AIOKafkaProducer(bootstrap_servers=KAFKA, enable_idempotence=True) as producer:
        deliveries = [
            await producer.send(TOPIC, key=answer["student_id"].encode(), value=json.dumps(answer).encode())
            for answer in answers
        ]
        await asyncio.gather(*deliveries)
    print(f"Kafka has {len(deliveries):,} answers on {TOPIC}.")


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / "course" / "answers.csv"
    with path.open(newline="", encoding="utf-8") as file:
        asyncio.run(publish(map(answer_from, csv.DictReader(file))))
