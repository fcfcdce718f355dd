"""A configuration's parts as compact bytes, as the configuration topic and a dump of answers hold them."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import orjson

from masterystream.core.catalog.catalog import Catalog
from masterystream.core.errors import MasteryError
from masterystream.core.models.model import Model
from masterystream.core.policy.rules import Rules
from masterystream.events.inputs.dumps import CONFIGURATION


class Configuration(NamedTuple):
    model: Model
    catalog: Catalog | None
    rules: Rules


def packed(content: Any) -> bytes:
    return zlib.compress(orjson.dumps(content), 3)


def unpacked_model(data: bytes) -> Model:
    return Model.from_dict(_unpacked(data))


def unpacked_catalog(data: bytes) -> Catalog:
    return Catalog.from_dict(_unpacked(data))


def rules_as_dict(rules: Rules) -> dict[str, Any]:
    return {"criterion": rules.criterion, "policy": rules.policy, "criteria": dict(rules.criteria)}


def cell_of(model: str, catalog: str | None, rules: Mapping[str, Any], parts: Mapping[str, bytes]) -> str:
    """A dump's cell. It names the model and the catalog by digest, and holds any that is new."""
    held = {digest: b64encode(data).decode() for digest, data in parts.items()}
    return orjson.dumps({"model": model, "catalog": catalog, "rules": rules, "parts": held}).decode()


def read_cells(cells: Iterable[str]) -> Iterator[Configuration | None]:
    """Each cell's configuration; None if one of its parts is in no cell."""
    try:
        read = [*map(orjson.loads, cells)]
        parts = {digest: b64decode(text) for cell in read for digest, text in cell["parts"].items()}
        models = {name: unpacked_model(parts[name]) for name in {c["model"] for c in read} & parts.keys()}
        catalogs: dict[str | None, Catalog | None] = {None: None}
        catalogs |= {
            name: unpacked_catalog(parts[name]) for name in {c["catalog"] for c in read} & parts.keys()
        }
        for cell in read:
            is_whole = cell["model"] in models and cell["catalog"] in catalogs
            rules = Rules(**cell["rules"])
            yield Configuration(models[cell["model"]], catalogs[cell["catalog"]], rules) if is_whole else None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise MasteryError(f"The dump's {CONFIGURATION} column is damaged ({error}). Dump again.") from None


def _unpacked(data: bytes) -> Any:
    try:
        return orjson.loads(zlib.decompress(data))
    except (zlib.error, ValueError) as error:
        raise MasteryError(f"A stored model or catalog is damaged ({error}).") from None
