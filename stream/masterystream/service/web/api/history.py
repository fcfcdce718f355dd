"""A student's history, a page at a time."""

from typing import Any

from pydantic import Field

from masterystream.core.limits import MAX_RECORDS_PER_STUDENT
from masterystream.events.outputs.history import page
from masterystream.service.web.api.operation import Call, Reply
from masterystream.service.web.api.parameters import Named
from masterystream.service.web.problems import Refused

RECORDS_A_PAGE = 10_000


class HistoryQuery(Named):
    after: int = Field(
        0, ge=0, le=MAX_RECORDS_PER_STUDENT, description="The `next_after` of the page before."
    )
    limit: int = Field(500, ge=1, le=RECORDS_A_PAGE, description="The most records to give.")


async def get_history(call: Call, asked: HistoryQuery) -> Reply:
    """A page of a student's records in order of arrival, each with what became of it."""
    engine = call.reader.engine
    students = await call.store.load(engine.new_students(), [asked.name])
    await call.store.name_items_of(engine, students, asked.name)
    if (found := page(engine, students, asked.name, asked.after, asked.limit)) is None:
        raise Refused(404, f"No record of student {asked.name!r} is held.", "id")
    records: list[Any] = found["records"]
    found["records"] = [
        each for each in records if "group_id" not in each or call.caller.sees(each["group_id"])
    ]
    return 200, found
