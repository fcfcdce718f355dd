"""What each operation takes in its path and query."""

from datetime import datetime
from typing import Annotated, Any, Self, TypeAlias, get_origin
from unicodedata import normalize

from aiohttp import web
from pydantic import AfterValidator, BaseModel, Field, ValidationError

from masterystream.core.entry import NO_TIME
from masterystream.core.limits import ID_LENGTH, TASKS_A_REQUEST
from masterystream.events.contract import ID_PATTERN
from masterystream.events.native import microseconds
from masterystream.events.rejections import shown
from masterystream.service.web.problems import Refused

STUDENTS_A_PAGE = 500

_IdOrEmpty: TypeAlias = Annotated[str, Field(max_length=ID_LENGTH, pattern=ID_PATTERN)]
_Skill: TypeAlias = Annotated[_IdOrEmpty, AfterValidator(lambda name: normalize("NFC", name))]
_Seconds: TypeAlias = Annotated[float, Field(gt=0, le=30, description="How long to wait, in seconds.")]
_ID_IN_QUERY = 'Stands in for the id in the path, which cannot hold "", "." or "..".'


def _in_range(moment: datetime) -> datetime:
    microseconds(moment)
    return moment


class Parameters(BaseModel):
    @classmethod
    def of(cls, request: web.Request) -> Self:
        given: dict[str, Any] = dict(request.match_info)
        for name, field in cls.model_fields.items():
            if values := request.query.getall(name, None):
                given[name] = values if len(values) > 1 or get_origin(field.annotation) is list else values[0]
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            raise Refused(400, f"{name}: {fault['msg']}; got {shown(fault['input'])}.", name) from None


class Submission(Parameters):
    wait: bool = Field(False, description="Wait for the agents, and reply with what became of each answer.")
    timeout: _Seconds = 5


class OfStudent(Parameters):
    id: Annotated[_IdOrEmpty, Field(min_length=1, description=_ID_IN_QUERY)]


class Erasing(OfStudent):
    timeout: _Seconds = 5


class AsOf(Parameters):
    now: Annotated[datetime, AfterValidator(_in_range)] | None = Field(
        None, description="Allow for forgetting up to this time. Unset: each student's last answer."
    )

    @property
    def time(self) -> int:
        return NO_TIME if self.now is None else microseconds(self.now)


class StudentQuery(AsOf, OfStudent):
    pass


class TaskQuery(StudentQuery):
    k: int = Field(1, ge=1, le=TASKS_A_REQUEST, description="How many different items to give.")
    skills: list[_Skill] = Field([], description="Choose among these skills only. Repeat it, or use commas.")
    course_id: _IdOrEmpty = Field("", description="Unset: the course of the student's last answer.")


class CourseQuery(AsOf):
    id: Annotated[_IdOrEmpty, Field(description=_ID_IN_QUERY)]
    after: _IdOrEmpty = Field("", description="The `next_after` of the page before.")
    limit: int = Field(200, ge=1, le=STUDENTS_A_PAGE, description="The most students to give.")
