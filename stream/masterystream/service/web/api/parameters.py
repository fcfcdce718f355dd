"""What operations take in their path and query. Anything else in a query is refused."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self, TypeAlias, get_origin

from aiohttp import web
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from masterystream.core.inputs.entry import NO_TIME
from masterystream.core.inputs.ids import skill_name
from masterystream.core.limits import MAX_ID_LENGTH
from masterystream.events.inputs.rejections import shown
from masterystream.events.inputs.values import ID_PATTERN, microseconds
from masterystream.service.web.problems import Refused

IdOrEmpty: TypeAlias = Annotated[str, Field(max_length=MAX_ID_LENGTH, pattern=ID_PATTERN)]
PathId: TypeAlias = Annotated[IdOrEmpty, Field(min_length=1, description="Percent-encoded.")]
Skill: TypeAlias = Annotated[IdOrEmpty, AfterValidator(skill_name)]
Seconds: TypeAlias = Annotated[float, Field(gt=0, le=30, description="How long to wait, in seconds.")]


def _iso_time(text: object) -> datetime:
    moment = datetime.fromisoformat(str(text))
    microseconds(moment)  # refuses what is out of range
    return moment


def exact(in_path: str, in_query: str | None) -> str:
    return in_query if in_path == "-" and in_query is not None else in_path


class Parameters(BaseModel):
    @classmethod
    def of(cls, request: web.Request) -> Self:
        taken = [name for name in cls.model_fields if name not in request.match_info]
        for name in request.query:
            if name not in taken:
                remedy = f"This operation takes {', '.join(taken) or 'none'}."
                raise Refused(400, f"There is no query parameter {shown(name)}. {remedy}", name)
        given: dict[str, Any] = {}
        for name, field in cls.model_fields.items():
            if values := request.query.getall(name, None):
                given[name] = values if len(values) > 1 or get_origin(field.annotation) is list else values[0]
        try:
            return cls.model_validate(given | dict(request.match_info))
        except ValidationError as error:
            fault = error.errors()[0]
            name = str(fault["loc"][0])
            raise Refused(400, f"{name}: {fault['msg']}; got {shown(fault['input'])}.", name) from None


class Named(Parameters):
    id: PathId
    exact_id: IdOrEmpty | None = Field(
        None, description='Read only when the id in the path is "-". A path cannot hold "", "." or "..".'
    )

    @property
    def name(self) -> str:
        return exact(self.id, self.exact_id)


class AsOf(Named):
    now: Annotated[datetime, BeforeValidator(_iso_time)] | None = Field(
        None, description="Allow for forgetting up to this time. Unset: each student's last answer."
    )

    @property
    def time(self) -> int:
        return NO_TIME if self.now is None else microseconds(self.now)


class AsOfNow(AsOf):
    now: Annotated[datetime, BeforeValidator(_iso_time)] | None = Field(
        default_factory=lambda: datetime.now(UTC),
        description="Allow for forgetting up to this time. Unset: now.",
    )
