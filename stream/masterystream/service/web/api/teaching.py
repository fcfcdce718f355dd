"""Rosters, goals and a teacher's settings. Each becomes a record on the answers topic for each student."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import AfterValidator, Field

from masterystream.core.inputs.entry import NO_TIME, Entry
from masterystream.core.inputs.ids import skill_name
from masterystream.core.limits import MAX_SKILLS_PER_GOAL
from masterystream.events.inputs.parser import entry_of
from masterystream.events.inputs.rejections import Rejected, shown
from masterystream.events.inputs.values import Id, Time, microseconds
from masterystream.service.web import replies
from masterystream.service.web.api.operation import Call, Reply
from masterystream.service.web.api.parameters import IdOrEmpty, Named, PathId, Seconds, exact
from masterystream.service.web.bodies import Body
from masterystream.service.web.classes import Class
from masterystream.service.web.problems import Refused
from masterystream.service.web.submitting import MAX_ANSWERS_PER_WAIT, submit_and_wait

MAX_MEMBERS = 10_000  # that one request changes


class Change(Named):
    timeout: Seconds = 5


class GoalChange(Change):
    goal: PathId
    exact_goal: IdOrEmpty | None = Field(None, description="Like `exact_id`, for the goal.")

    @property
    def goal_id(self) -> str:
        return exact(self.goal, self.exact_goal)


class SkillChange(Change):
    skill: PathId
    exact_skill: IdOrEmpty | None = Field(None, description="Like `exact_id`, for the skill.")


class RosterEntry(Body):
    student_id: Id
    name: Id | Literal[""] | None = None
    """To show to teachers."""


def _each_once(students: list[RosterEntry]) -> list[RosterEntry]:
    for student_id, count in Counter(each.student_id for each in students).items():
        if count > 1:
            raise ValueError(f"{shown(student_id)} is listed {count} times")
    return students


class Roster(Body):
    students: Annotated[list[RosterEntry], Field(max_length=MAX_MEMBERS), AfterValidator(_each_once)]
    """All of them: a member who is not listed leaves."""


class Assignment(Body):
    skills: Annotated[list[Id], Field(min_length=1, max_length=MAX_SKILLS_PER_GOAL)]
    policy: Literal["practice", "assess", "place"] | None = None
    """`place` makes it a placement test."""
    due: Time | None = None


class SkillSetting(Body):
    state: Literal["mastered", "unlocked", "reset", "auto"]
    by: Id | None = None
    """Who decided. A token that has a name gives that."""
    event_id: Id | None = None
    """Give one if the request may be sent again, and it counts once."""


class _Records:
    """A request's records. They are dated as it begins, so that an erasure made meanwhile outranks them."""

    def __init__(self, call: Call, asked: Change) -> None:
        self._call, self._timeout, self._now = call, asked.timeout, datetime.now(UTC)
        self._entries: list[Entry] = []

    def add(self, kind: str, student_ids: Iterable[str], **fields: Any) -> None:
        common = {"type": kind, "event_id": uuid4().hex, "timestamp": self._now.isoformat(), **fields}
        try:
            self._entries += [
                entry_of({**common, "student_id": each}, microseconds(self._now)) for each in student_ids
            ]
        except Rejected as error:
            raise Refused(400, f"{error}. Nothing was accepted.", error.field) from None

    async def send(self) -> Reply:
        call, entries, size = self._call, self._entries, MAX_ANSWERS_PER_WAIT
        parts = await asyncio.gather(
            *(
                submit_and_wait(
                    call.api.outbox, call.api.worker.mailbox, entries[first : first + size], self._timeout
                )
                for first in range(0, len(entries), size)
            )
        )
        if None in parts:
            return 202, replies.Accepted(accepted=len(entries))
        rejected: list[replies.StudentRejection] = [
            {"student_id": result["student_id"], **result["rejection"]}
            for part in parts
            for result in part or ()
            if result["rejection"]
        ]
        return 200, replies.Changed(accepted=len(entries), rejected=rejected)


def _check_skills(call: Call, skills: Iterable[str], field: str, met: Iterable[str] = ()) -> None:
    """A mistyped skill would become a new one, which no item could ever finish."""
    if catalog := (engine := call.reader.engine).catalog:
        known = engine.offered_skills.union(catalog.skills, met)
        for skill in skills:
            if skill_name(skill) not in known:
                raise Refused(400, f"The catalog has no skill {shown(skill)}. Nothing was accepted.", field)


async def _assignment(call: Call) -> Assignment:
    goal = await Assignment.of(call.request)
    _check_skills(call, goal.skills, "skills")
    return goal


async def _check_id_is_free(call: Call, asked: GoalChange, goal: Assignment, members: int) -> None:
    """A different goal of this id that only some members have is someone else's, and must not be lost."""
    page = await call.reader.classes.goals(Class("group", asked.name), "", members, NO_TIME)
    held = [each for each in page["goals"] if each["goal_id"] == asked.goal_id]
    wanted = {*map(skill_name, goal.skills)}, goal.policy
    if len(held) < members and any(({*each["skills"]}, each["policy"]) != wanted for each in held):
        message = "Some members have another goal of this id, perhaps from another group. Choose another id."
        raise Refused(409, message, "goal")


async def _members(call: Call, group_id: str) -> list[str]:
    members = await call.store.members(group_id, limit=MAX_MEMBERS + 1)
    if len(members) > MAX_MEMBERS:
        raise Refused(
            413, f"The group has over {MAX_MEMBERS:,} members. Send a record for each instead.", "id"
        )
    return [member.student_id for member in members]


async def set_members(call: Call, asked: Change) -> Reply:
    """Make these students a group's members, and give them their names."""
    records, roster = _Records(call, asked), await Roster.of(call.request)
    # Even those who seem to be members join, as the table may not yet show that they left.
    for each in roster.students:
        records.add("group.joined", [each.student_id], group_id=asked.name, name=each.name)
    leaving = set(await _members(call, asked.name)) - {each.student_id for each in roster.students}
    records.add("group.left", sorted(leaving), group_id=asked.name)
    return await records.send()


async def set_group_goal(call: Call, asked: GoalChange) -> Reply:
    """Set a goal for each member of a group. Setting it again moves `due`, and reaches new members."""
    records, goal = _Records(call, asked), await _assignment(call)
    if not (members := await _members(call, asked.name)):
        raise Refused(404, f"The group {shown(asked.name)} has no members. Put its roster first.", "id")
    await _check_id_is_free(call, asked, goal, len(members))
    records.add("goal.set", members, goal_id=asked.goal_id, **goal.model_dump(mode="json"))
    return await records.send()


async def clear_group_goal(call: Call, asked: GoalChange) -> Reply:
    """Withdraw a goal from each member of a group."""
    records = _Records(call, asked)
    records.add("goal.cleared", await _members(call, asked.name), goal_id=asked.goal_id)
    return await records.send()


async def set_goal(call: Call, asked: GoalChange) -> Reply:
    """Set a goal for one student."""
    records, goal = _Records(call, asked), await _assignment(call)
    records.add("goal.set", [asked.name], goal_id=asked.goal_id, **goal.model_dump(mode="json"))
    return await records.send()


async def clear_goal(call: Call, asked: GoalChange) -> Reply:
    """Withdraw a goal from one student."""
    records = _Records(call, asked)
    records.add("goal.cleared", [asked.name], goal_id=asked.goal_id)
    return await records.send()


async def set_skill(call: Call, asked: SkillChange) -> Reply:
    """Override a verdict: mark a skill mastered, unlock what follows, start afresh, or end a setting."""
    records, setting = _Records(call, asked), await SkillSetting.of(call.request)
    if call.caller.name:
        setting.by = call.caller.name
    skill = exact(asked.skill, asked.exact_skill)
    student = await call.reader.student(asked.name, NO_TIME)
    _check_skills(call, [skill], "skill", [each["skill"] for each in student["skills"]] if student else [])
    records.add("skill.set", [asked.name], skill=skill, **setting.model_dump(exclude_none=True))
    return await records.send()
