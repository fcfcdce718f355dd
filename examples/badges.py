"""An ordinary Faust app that follows the mastery events: it awards badges, and calls the teacher.

Run it with `python examples/badges.py worker --without-web`.
"""

import os

import faust

KAFKA = os.environ.get("MASTERYSTREAM_KAFKA", "localhost:9092")
APP_ID = os.environ.get("MASTERYSTREAM_APP_ID", "masterystream")

app = faust.App(
    f"{APP_ID}-badges",
    broker=[f"kafka://{server}" for server in KAFKA.split(",")],
    # This makes Faust read with read_committed. Without it, the app would also see the events of
    # transactions that were aborted, and award badges that were never earned.
    processing_guarantee="exactly_once",
)
mastery = app.topic(f"{APP_ID}.mastery", key_type=str, value_serializer="json")


@app.agent(mastery)
async def follow(events):
    # After a crash of this app an event can come again. Its id is the same, so store badges under it.
    async for event in events:
        if event["type"] == "mastery.reached":
            print(f"Badge for {event['student_id']}: {event['skill']}")
        elif event["type"] == "student.stuck":
            print(f"Help for {event['student_id']}: {event['skill']}")


if __name__ == "__main__":
    app.main()
