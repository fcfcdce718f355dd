"""Operations on one student."""

from typing import Literal

from pydantic import Field

from masterystream.core.limits import MAX_TASKS_PER_REQUEST
from masterystream.events.inputs.contract import ERASURE_TYPE
from masterystream.events.inputs.records import parse_fields
from masterystream.service.web import replies
from masterystream.service.web.api.operation import Call, Reply
from masterystream.service.web.api.parameters import AsOf, AsOfNow, IdOrEmpty, Named, Seconds, Skill
from masterystream.service.web.problems import Refused


class Erasing(Named):
    timeout: Seconds = 5


class TaskQuery(AsOfNow):
    k: int = Field(1, ge=1, le=MAX_TASKS_PER_REQUEST, description="How many different items to give.")
    skills: list[Skill] = Field([], description="Choose among these skills only. Repeat it, or use commas.")
    course_id: IdOrEmpty = Field("", description="Unset: the course of the student's last answer.")
    goal_id: IdOrEmpty = Field("", description="Serve this goal. Unset: the open one that is due first.")
    policy: Literal["practice", "assess"] | None = Field(None, description="Unset: the goal's, or the app's.")
    exclude: list[IdOrEmpty] = Field([], description="Items not to give. Repeat it, or use commas.")


async def get_student(call: Call, asked: AsOf) -> Reply:
    """A student's belief in each skill, their recent answers, and their name, groups and goals."""
    if (student := await call.reader.student(asked.name, asked.time)) is None:
        raise Refused(404, f"No answer of student {asked.name!r} has been counted.", "id")
    student["groups"] = [*filter(call.caller.sees, student["groups"])]
    return 200, student


async def erase_student(call: Call, asked: Erasing) -> Reply:
    """Erase all that is known of a student, and wait until it is gone."""
    if not asked.name:
        raise Refused(400, "exact_id is empty, and a student's id never is.", "exact_id")
    erasures = [parse_fields({"type": ERASURE_TYPE, "student_id": asked.name})]
    if await call.store.wait_for(await call.api.outbox.append(erasures), asked.timeout, erasures):
        return 204, None
    return 202, replies.Accepted(accepted=1)


async def get_next_tasks(call: Call, asked: TaskQuery) -> Reply:
    """What to give a student next, even one who has answered nothing."""
    tasks = await call.reader.tasks(
        asked.name,
        asked.k,
        asked.skills,
        asked.course_id,
        asked.time,
        asked.goal_id,
        asked.policy or "",
        asked.exclude,
    )
    return 200, replies.Tasks(tasks=tasks, titles=call.reader.titles(task["item_id"] for task in tasks))
