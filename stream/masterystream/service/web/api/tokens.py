"""Minting tokens, and telling a caller what theirs is."""

from datetime import UTC, datetime
from time import time
from typing import Annotated, Literal

from pydantic import Field
from typing_extensions import TypedDict

from masterystream.events.inputs.values import Id
from masterystream.service.web.access.roles import Caller, Role
from masterystream.service.web.api.operation import Call, Reply
from masterystream.service.web.api.parameters import Parameters
from masterystream.service.web.bodies import Body
from masterystream.service.web.problems import Refused

MAX_TOKEN_SECONDS = 366 * 24 * 3600
MAX_TOKEN_LENGTH = 8_000  # aiohttp, like most proxies, takes a header of 8,190 bytes


class TokenRequest(Body):
    role: Literal["teacher", "reader", "producer"]
    groups: list[Id] = Field([], description="A teacher's groups. No other role has any.")
    name: Id | None = None
    """Whose token it is. A teacher's settings are recorded under this name."""
    expires_in: Annotated[int, Field(ge=1, le=MAX_TOKEN_SECONDS, strict=True)] = 3600
    """In seconds."""


class Token(TypedDict):
    token: str
    expires_at: datetime


class Identity(TypedDict):
    role: Role
    name: str | None
    groups: list[str]
    """A teacher's."""


async def mint_token(call: Call, asked: Parameters) -> Reply:
    """Make a token for a teacher, a reader or a producer."""
    wanted = await TokenRequest.of(call.request)
    if (wanted.role == "teacher") != bool(wanted.groups):
        raise Refused(400, "A teacher's token needs groups, and no other can be limited to any.", "groups")
    if call.api.tokens is None:
        raise Refused(409, "Tokens are signed with the main token. Set MASTERYSTREAM_HTTP_TOKEN first.")
    expires_at = int(time()) + wanted.expires_in
    token = call.api.tokens.mint(
        Caller(wanted.role, (*dict.fromkeys(wanted.groups),), wanted.name), expires_at
    )
    if len(token) > MAX_TOKEN_LENGTH:
        raise Refused(400, f"The token would pass {MAX_TOKEN_LENGTH:,} bytes. Name fewer groups.", "groups")
    return 200, Token(token=token, expires_at=datetime.fromtimestamp(expires_at, UTC))


async def get_identity(call: Call, asked: Parameters) -> Reply:
    """The role, name and groups of the token that was sent."""
    return 200, Identity(role=call.caller.role, name=call.caller.name, groups=[*call.caller.groups])
