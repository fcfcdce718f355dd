"""Write the files in examples/course: the demo's fractions course, and two weeks of a simulated class."""

import csv
import random
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

from masterystream import Tracer
from masterystream.service.demo.classroom import Classroom
from masterystream.service.demo.course import fractions_course

STUDENTS, LESSONS, TURNS_A_LESSON = 20, 6, 10
FIRST_LESSON = datetime(2026, 9, 7, 9, tzinfo=UTC)


def write(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def answers(catalog):
    """Each student answers the task that is recommended to them."""
    tracer, classroom, clock = Tracer(catalog=catalog), Classroom(catalog, STUDENTS, seed=1), random.Random(1)
    skills = {item.item_id: "~~".join(item.skills) for item in catalog.items}
    for student_id in classroom.students:
        classroom.give(student_id, tracer.next_tasks(student_id)[0])
    for lesson in range(LESSONS):
        now = FIRST_LESSON + timedelta(weeks=lesson // 3, days=2 * (lesson % 3))
        for _ in range(TURNS_A_LESSON):
            for entry in classroom.turn(STUDENTS):
                student_id, event_id, item_id, score = (
                    entry.student_id,
                    entry.event_id,
                    entry.item_id,
                    entry.score,
                )
                now += timedelta(seconds=clock.randint(1, 12))
                answer = {"event_id": event_id, "student_id": student_id, "item_id": item_id, "score": score}
                classroom.give(student_id, tracer.observe(**answer, timestamp=now)[-1])
                timestamp = f"{now:%Y-%m-%dT%H:%M:%SZ}"
                yield event_id, student_id, entry.course_id, item_id, skills[item_id], int(score), timestamp


def main(folder):
    catalog = fractions_course()
    items = [(i.item_id, "~~".join(i.skills), i.difficulty, "~~".join(i.courses)) for i in catalog.items]
    write(folder / "catalog.csv", ["item_id", "skills", "difficulty", "course_id"], items)
    needs = [(skill, "~~".join(needed)) for skill, needed in catalog.prerequisites.items()]
    write(folder / "prerequisites.csv", ["skill", "prerequisites"], needs)
    header = ["event_id", "student_id", "course_id", "item_id", "skills", "score", "timestamp"]
    write(folder / "answers.csv", header, answers(catalog))


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("course"))
