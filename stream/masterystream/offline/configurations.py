"""A configuration's parts as compact bytes, as the configuration topic and a dump of answers hold them."""

import zlib
from typing import Any

import orjson

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.errors import MasteryError
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules


def packed(content: Any) -> bytes:
    return zlib.compress(orjson.dumps(content), 3)


def unpacked_model(data: bytes) -> Model:
    return Model.from_dict(_unpacked(data))


def unpacked_catalog(data: bytes) -> Catalog:
    return Catalog.from_dict(_unpacked(data))


def rules_as_dict(rules: Rules) -> dict[str, Any]:
    return {"criterion": rules.criterion, "policy": rules.policy, "criteria": dict(rules.criteria)}


def _unpacked(data: bytes) -> Any:
    try:
        return orjson.loads(zlib.decompress(data))
    except (zlib.error, ValueError) as error:
        raise MasteryError(f"A stored model or catalog is damaged ({error}).") from None
