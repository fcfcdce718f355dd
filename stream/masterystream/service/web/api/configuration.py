"""The catalog in force, changing it, and the learner's review of its items."""

import asyncio
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import orjson
from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.errors import MasteryError
from masterystream.service.learning.changes import Change, change, with_skills_kept
from masterystream.service.learning.preview import Preview, preview
from masterystream.service.web.api.operation import Call, Reply
from masterystream.service.web.api.parameters import Parameters
from masterystream.service.web.bodies import read_body
from masterystream.service.web.problems import Refused

MAX_CATALOG_BYTES = 64 << 20
_JSON, _CSV = "application/json", "text/csv"


class CatalogDocument(TypedDict):
    items: list[dict[str, Any]]
    """In the order of teaching. Each has `item_id` and `skills`, and may have a catalog's other fields."""
    prerequisites: dict[str, list[str]]
    criteria: dict[str, float]
    former_names: dict[str, list[str]]


class CatalogChange(Preview):
    applied: bool
    """False for a dry run, and for a catalog that is in force already."""


class ItemReview(TypedDict):
    """What `masterystream review` finds, with more fields than are listed here."""

    made_at: str | None
    """Null until the learner's first review."""
    items: list[dict[str, Any]]
    skills: list[dict[str, Any]]
    curves: list[dict[str, Any]]


class Trying(Parameters):
    dry_run: bool = Field(False, description="Check the catalog and say what it would change, and no more.")


CATALOG_BODY = {
    "required": True,
    "description": f"The whole catalog, of up to {MAX_CATALOG_BYTES >> 20} MB. Only `items` is required.",
    "content": {
        _JSON: {"schema": {"type": "object", "required": ["items"]}},
        _CSV: {"schema": {"type": "string", "description": "A table of items."}},
    },
}


async def get_catalog(call: Call, asked: Parameters) -> Reply:
    """The catalog in force, as PUT takes it."""
    catalog = call.reader.engine.catalog or Catalog()
    return 200, _json(await asyncio.to_thread(lambda: orjson.dumps(catalog.to_dict())))


async def put_catalog(call: Call, asked: Trying) -> Reply:
    """Replace the catalog on every worker. One with any fault is refused whole."""
    if (kind := call.request.content_type) not in (_JSON, _CSV):
        raise Refused(415, f'Send the catalog with "Content-Type: {_JSON}" or "{_CSV}".', "Content-Type")
    body, follower = await read_body(call.request, MAX_CATALOG_BYTES), call.api.worker.follower
    await follower.catch_up()
    before = follower.engine
    try:
        wanted = Change(
            catalog=await asyncio.to_thread(
                _from_json if kind == _JSON else _from_table, body, before.catalog
            )
        )
        after = await asyncio.to_thread(wanted.applied_to, before)
    except MasteryError as error:
        raise Refused(400, f"{error}\nThe catalog in force stays.") from None
    found = await preview(before, after, call.store)
    if not asked.dry_run:
        await change(follower.topic, "PUT /v1/catalog", lambda base: wanted)
        await follower.catch_up(after)
    return 200, CatalogChange(**found, applied=not asked.dry_run and after.config != before.config)


async def get_items(call: Call, asked: Parameters) -> Reply:
    """The learner's latest review of the items and skills."""
    if review := await call.api.worker.follower.topic.review():
        return 200, _json(await asyncio.to_thread(zlib.decompress, review))
    return 200, ItemReview(made_at=None, items=[], skills=[], curves=[])


def _json(body: bytes) -> web.Response:
    return web.Response(body=body, content_type=_JSON)


def _from_json(body: bytes, old: Catalog | None) -> Catalog:
    try:
        content = orjson.loads(body)
    except ValueError as error:
        raise MasteryError(f"The body is not JSON: {error}.") from None
    if not (catalog := Catalog.from_dict(content)).items:
        raise MasteryError("The catalog has no items.")
    return with_skills_kept(catalog, old, content.keys())


def _from_table(body: bytes, old: Catalog | None) -> Catalog:
    with TemporaryDirectory() as folder:
        (path := Path(folder, "catalog.csv")).write_bytes(body)
        try:
            return with_skills_kept(Catalog.load(path), old)
        except MasteryError as error:
            raise MasteryError(str(error).replace(str(path), "the body")) from None
