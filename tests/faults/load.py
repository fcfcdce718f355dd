"""Seeded records, published by librdkafka, with a record of all that was sent for the oracle to replay."""

import random
import threading
from collections import deque
from contextlib import contextmanager
from itertools import count

from confluent_kafka import Producer
from msgspec.structs import replace

from masterystream.core.inputs.entry import NO_TIME, RETRY, SKILL_SEPARATOR, Entry, Kind
from masterystream.events.inputs.parser import encode_entry, entry_of
from masterystream.service.backends.log import home_of

SKILLS, ITEMS_A_SKILL = 12, 20
PULSE_SECONDS = 0.25
FLUSH_SECONDS = 120
IN_2099 = 4_070_908_800_000_000

# A student's id begins with the way that their producer chooses partitions.
AT_HOME, LIBRDKAFKA, UNKEYED = "h", "k", "u"


class Answers:
    def __init__(self, seed):
        self._random = random.Random(seed)
        self._numbers = count()

    def by(self, student_id, flags=0):
        draw, number = self._random.random, next(self._numbers)
        item = int(draw() * SKILLS * ITEMS_A_SKILL)
        skills = f"skill {item // ITEMS_A_SKILL}" + (f"{SKILL_SEPARATOR}reading" if item % 7 == 0 else "")
        course, score = f"course {int(draw() ** 8 * 3)}", float(draw() < 0.8)
        return Entry(student_id, f"e{number}", f"q{item}", course, skills, score, _time(number), flags)

    def erasure(self, student_id):
        return Entry(student_id, time=_time(next(self._numbers)), kind=Kind.ERASURE)

    def of_every_sort(self, earlier):
        """Each way to follow up an `earlier` answer, but for an answer in order."""
        student, pick = earlier.student_id, self._random.choice
        skills = [f"skill {self._random.randrange(SKILLS)}" for _ in range(3)]
        goal, group, early, passer = f"goal {pick('ab')}", f"7{pick('ABC')}", self.by(student), self._passer()

        def record(type_name, **fields):
            number = next(self._numbers)
            common = {"type": type_name, "event_id": f"r{number}", "student_id": student}
            return replace(entry_of(common | fields, NO_TIME), time=pick([NO_TIME, _time(number)]))

        return [
            [replace(self.by(student), time=earlier.time - pick([1, 10**7, 10**11]))],
            [replace(self.by(student), time=NO_TIME)],
            [replace(self.by(student), time=IN_2099)],
            [replace(self.by(student), context='{"lesson":1}', note=goal)],
            [replace(earlier, score=0.5)],
            [record("answer.corrected", answer_id=earlier.event_id, score=pick([0, 0.5, 1]))],
            [record("answer.voided", answer_id=earlier.event_id)],
            [record("answer.corrected", answer_id=early.event_id, score=0.25), early],
            [record("answer.voided", answer_id=early.event_id, report_if_unknown=True), early],
            [record("skill.set", skill=skills[0], state=pick(["mastered", "unlocked", "reset", "auto"]))],
            [record("student.recompute")],
            [record("goal.set", goal_id=goal, skills=skills, policy=pick([None, "assess", "place"]))],
            [record("goal.cleared", goal_id=goal)],
            [record("group.joined", group_id=group, name=pick([None, "Ada", "Bo"]))],
            [record("group.left", group_id=group)],
            [self.by(passer), replace(self.erasure(passer), choice=pick([1, 2]))],
        ]

    def _passer(self):
        """A student who is seen only once."""
        return f"{AT_HOME}-{next(self._numbers)}"


def _time(number):
    return 1_736_154_000_000_000 + 100_000 * number


class Load:
    """While `running`, publishes `rate` records a second of every sort, so that each fault meets them all."""

    def __init__(self, bootstrap, topic, homes, seed, students, rate):
        self.entries = []  # those that count, in the order sent
        self.malformed = []
        self.mixed = set()  # students whose answers took several partitions, and so have no one order
        self.partitions = homes
        self._bootstrap, self._topic, self._homes = bootstrap, topic, homes
        self._students, self._rate = students, rate
        self._random, self._answers = random.Random(seed), Answers(seed)
        self._producer = self.producer()
        self._recent = deque(maxlen=1000)
        self._sorts = count()
        self._turn = threading.RLock()
        self._failures = []

    def producer(self, **settings):
        return Producer(
            {
                "bootstrap.servers": self._bootstrap,
                "enable.idempotence": True,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: self._failures.append(error),
                "reconnect.backoff.max.ms": 500,
                "topic.metadata.refresh.interval.ms": 2000,
                "socket.timeout.ms": 5000,  # so that a frozen broker does not hold the load up for a minute
                "request.timeout.ms": 5000,
                "log_level": 0,
                **settings,
            }
        )

    def reconnect(self):
        """After the topic has changed, as its producers would be restarted."""
        self._producer = self.producer()

    def student(self, route=AT_HOME):
        # A few answer often, and so fill pages and master skills; most are seldom seen, and so go cold.
        return f"{route}{int(self._random.random() ** 2 * self._students)}"

    def fresh(self, number, route=AT_HOME):
        return [self._answers.by(self.student(route)) for _ in range(number)]

    def erasures(self, number):
        return [self._answers.erasure(self.student()) for _ in range(number)]

    def follow_ups(self, number):
        """Of students whose records have one order. Every sort comes in turn."""
        earlier = [
            entry
            for entry in self._recent
            if entry.kind == Kind.ANSWER and entry.student_id[0] == AT_HOME and NO_TIME < entry.time < IN_2099
        ]
        choices = (self._answers.of_every_sort(self._random.choice(earlier)) for _ in range(number))
        return (
            [entry for sorts in choices for entry in sorts[next(self._sorts) % len(sorts)]] if earlier else []
        )

    def repeats(self, number):
        return self._random.choices(self._recent, k=number)

    def publish(self, entries, producer=None, *, counted=True):
        """`counted` is false for records that no worker should ever read."""
        producer = self._producer if producer is None else producer
        with self._turn:
            for entry in entries:
                self._produce(producer, entry.student_id, encode_entry(entry))
            self._flush(producer)
            if counted:
                self.entries += entries
                self._recent += entries

    def _produce(self, producer, student_id, value):
        route = student_id[0]
        if route == UNKEYED or (route == LIBRDKAFKA and self.partitions != self._homes):
            self.mixed.add(student_id)
        if route == UNKEYED:
            producer.produce(self._topic, value, partition=self._random.randrange(self.partitions))
        elif route == LIBRDKAFKA:
            producer.produce(self._topic, value, student_id)
        else:
            producer.produce(self._topic, value, student_id, home_of(student_id, self._homes))

    def _flush(self, producer):
        if producer.flush(FLUSH_SECONDS) or self._failures:
            raise RuntimeError(f"The load could not be published: {self._failures[:1]}")

    def pulse(self):
        with self._turn:
            share = max(1, int(self._rate * PULSE_SECONDS / 50))
            entries = [
                *self.fresh(39 * share),
                *self.follow_ups(4 * share),
                *self.fresh(3 * share, LIBRDKAFKA),
                *self.fresh(2 * share, UNKEYED),
                *(self._answers.by(self.student(), RETRY) for _ in range(share)),
            ]
            # A repeated answer is dropped by its id, but a dead letter would show a batch done twice.
            for home in range(self._homes):
                self.malformed.append(b'{"cut short": %d' % len(self.malformed))
                self._producer.produce(self._topic, self.malformed[-1], partition=home)
            self.publish(entries + self._random.choices(self._recent or entries, k=share))

    @contextmanager
    def running(self):
        stop = threading.Event()

        def pump():
            try:
                while not stop.wait(PULSE_SECONDS):
                    self.pulse()
            except Exception as error:
                self._failures.append(error)

        thread = threading.Thread(target=pump, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        self._flush(self._producer)

    def paused(self):
        return self._turn
