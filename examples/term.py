"""A term in one class: the roster, a placement test, homework, a regrade and a teacher's override.

Each `send` is a record that a platform could as well put on the answers topic, or post to /v1/answers.
"""

from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from masterystream import Catalog, Tracer

COURSE = Path(__file__).with_name("course")
catalog = Catalog.load(COURSE / "catalog.csv", COURSE / "prerequisites.csv")
tracer = Tracer(catalog=catalog)

# Three made-up students, each of whom answers rightly on just the skills that they know.
NAMES = {"s1": "Ada", "s2": "Ben", "s3": "Cleo"}
KNOWS = {
    "s1": {"Parts of a whole", "Number line", "Compare", "Add", "Subtract", "Simplify"},
    "s2": {"Parts of a whole", "Add"},
    "s3": {"Number line"},
}
FIRST_DAY, numbers = datetime(2026, 9, 7, 9, tzinfo=UTC), count(1)


def send(student, day, **record):
    """Gives the record's events, and prints those that a teacher would want to hear of."""
    number = next(numbers)
    when = FIRST_DAY + timedelta(days=day, seconds=20 * number)
    events = tracer.observe(event_id=f"e{number}", student_id=student, timestamp=when, **record)
    for event in events:
        if event["type"] == "goal.completed":
            lists = [
                f"{how} {', '.join(event[how])}" for how in ("mastered", "plateaued", "placed") if event[how]
            ]
            print(f"  {NAMES[student]} completed {event['goal_id']}: {'; '.join(lists) or 'nothing placed'}")
        elif event["type"] == "student.stuck":
            print(f"  {NAMES[student]} is stuck on {event['skill']}")
    return events


def work_on(goal, student, day):
    """Answer the goal's tasks, until it is completed or the student is stuck."""
    while (task := tracer.next_tasks(student, goal_id=goal)[0])["item_id"]:
        score = task["skill"] in KNOWS[student]
        events = send(student, day, item_id=task["item_id"], score=score, goal_id=goal)
        if task["reason"] != "placement" and any(event["type"] == "student.stuck" for event in events):
            break


def show_homework():
    for student, name in NAMES.items():
        goal = tracer.goals(student)[-1]
        print(f"  {name}: {goal['state']}", *(f"({skill} remains)" for skill in goal["remaining"]))


print("The roster")
for student, name in NAMES.items():
    send(student, 0, type="group.joined", group_id="7B", name=name)
    print(f"  {name} is in {tracer.groups(student)[0]}")

print("Week 1: a placement test")
for student, name in NAMES.items():
    send(student, 1, type="goal.set", goal_id="placement", skills=catalog.skills, policy="place")
    work_on("placement", student, 1)
    answers, task = tracer.goals(student)[0]["answers"], tracer.next_tasks(student)[0]
    print(f"  {name} took {answers} answers, and goes on to {task['skill']}")

print("Week 2: homework on Subtract, after a lesson that Cleo missed")
KNOWS["s2"].add("Subtract")
for student in NAMES:
    send(
        student,
        7,
        type="goal.set",
        goal_id="homework",
        skills=["Subtract"],
        due=FIRST_DAY + timedelta(days=11),
    )
    work_on("homework", student, 8)
show_homework()

print("Week 3: Ben's quiz was marked wrong by mistake, and is regraded")
quiz = next(item.item_id for item in catalog.items if item.skills == ("Compare",))
marked = send("s2", 14, item_id=quiz, score=0)[0]
regraded = send("s2", 15, type="answer.corrected", answer_id=marked["answer_id"], score=1)[0]
before, after = (
    next(s for s in e["skills"] if s["skill"] == "Compare")["p_skill"] for e in (marked, regraded)
)
print(f"  Compare goes from {before:.0%} to {after:.0%}")

print("Week 4: Cleo shows the teacher on paper that she can subtract")
send("s3", 21, type="skill.set", skill="Subtract", state="mastered", by="teacher")
show_homework()
