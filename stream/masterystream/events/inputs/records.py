"""From a Kafka record, a request's body or a Python call to entries."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from enum import Enum
from time import time_ns
from typing import Any, TypeAlias

import numpy as np
import orjson
from pydantic_core import to_json

from masterystream.core.inputs.entry import BACKFILL, Entry
from masterystream.core.limits import MAX_RECORD_BYTES
from masterystream.events.inputs.contract import ANSWER, ERASURE_TYPE, answer_entry
from masterystream.events.inputs.documents import decode, events_in, translate, unwrapped
from masterystream.events.inputs.foreign import cloudevents
from masterystream.events.inputs.foreign.parts import Event
from masterystream.events.inputs.kinds import shape_for
from masterystream.events.inputs.parser import entry_of
from masterystream.events.inputs.plain import PlainAnswer, plain_answers
from masterystream.events.inputs.rejections import NotAnAnswer, Rejected

BACKFILL_HEADER = "masterystream-backfill"
"""The name of the record header that marks history. Its value is not read."""

Headers: TypeAlias = Sequence[tuple[str, bytes | None]]
Fault: TypeAlias = tuple[Rejected, bytes]
"""One student's faulty events in a record of several: the first one's fault, and all as a JSON array."""

_CONFLUENT_PREFIX = 5  # a zero byte, then the id of a schema in the registry
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_NUMPY = (np.generic, np.ndarray)

_validate_answer = ANSWER.validate_json


def parse_record(
    value: bytes | None,
    headers: Headers | None,
    published: int,
    faults: list[Fault] | None = None,
) -> list[Entry]:
    """The entries in one record: none for a foreign event that is no answer, several for a batch.

    `published` is the record's Kafka time in microseconds. A record is taken or Rejected whole, unless it
    holds several events and `faults` is given: then the sound ones are taken, and the others added there.
    """
    flags, attributes = _read_headers(headers) if headers else (0, None)
    if not value:
        raise Rejected(
            "empty", None, f'the record has no value; to erase a student, send type "{ERASURE_TYPE}"'
        )
    if len(value) > MAX_RECORD_BYTES:
        raise Rejected(
            "too_large", None, f"a record may have {MAX_RECORD_BYTES:,} bytes, and this has {len(value):,}"
        )
    if value[0] == 0:
        value = _unframed(value)
    if attributes is None:
        # A failure here is another format, or a fault: the general path tells which.
        try:
            answer = plain_answers([value])[0] or PlainAnswer(**_validate_answer(value))
            if answer.type is None or shape_for(answer.type) is None:
                return [answer_entry(answer, flags)]
        except ValueError:
            pass
    return parse_document(decode(value.removeprefix(_BYTE_ORDER_MARK)), published, flags, attributes, faults)


def _unframed(value: bytes) -> bytes:
    """The JSON behind a schema registry's five bytes. Only the schema could tell Avro from Protobuf."""
    payload = value[_CONFLUENT_PREFIX:]
    if payload and not payload.removeprefix(_BYTE_ORDER_MARK).lstrip().startswith((b"{", b"[")):
        schema = int.from_bytes(value[1:_CONFLUENT_PREFIX], "big")
        raise Rejected(
            "unsupported_format",
            None,
            f"the record has a schema registry's framing (schema id {schema}) around Avro or Protobuf, which "
            "are not read. Send JSON, or use the registry's JSON Schema serializer",
        )
    return payload


def parse_plain_records(values: Sequence[bytes], headers: Sequence[Headers]) -> list[Entry | None]:
    """What `parse_record` gives for each plain, sound answer, but sooner. None for any other record."""
    answers = plain_answers(values)
    flags = list(map(_plain_flags, headers)) if any(headers) else [0] * len(values)
    entries: list[Entry | None] = []
    for answer, flag in zip(answers, flags, strict=True):
        try:
            is_plain = (
                answer is not None and flag is not None and not (answer.type and shape_for(answer.type))
            )
            entries.append(answer_entry(answer, flag) if is_plain else None)  # type: ignore[arg-type]
        except Rejected:
            entries.append(None)
    return entries


def _plain_flags(headers: Headers) -> int | None:
    flags, attributes = _read_headers(headers)
    return flags if attributes is None else None


def _read_headers(headers: Headers) -> tuple[int, Event | None]:
    """The entries' flags, and the attributes of a CloudEvent in binary mode."""
    names = dict(headers)
    attributes = cloudevents.header_attributes(headers) if "ce_specversion" in names else None
    return BACKFILL if BACKFILL_HEADER in names else 0, attributes


def parse_document(
    document: Any,
    published: int,
    flags: int = 0,
    attributes: Event | None = None,
    faults: list[Fault] | None = None,
) -> list[Entry]:
    """The entries in decoded JSON of any supported format: one event, an array or an envelope."""
    events = events_in(document)
    entries: list[Entry] = []
    faulty: dict[str | None, tuple[Rejected, list[Any]]] = {}
    for position, member in enumerate(events):
        try:
            entries += list(_entries_of(unwrapped([member], attributes, position), published, flags))
        except Rejected as error:
            if faults is None or len(events) == 1:
                raise
            faulty.setdefault(error.student_id, (error, []))[1].append(member)
    if faults is not None:
        faults += [(error, to_json(members)) for error, members in faulty.values()]
    return entries


def _entries_of(events: Iterable[Event], published: int, flags: int) -> Iterator[Entry]:
    for event in events:
        with suppress(NotAnAnswer):
            yield from translate(event, published, flags)


def parse_fields(fields: Mapping[str, Any]) -> Entry:
    """An answer or erasure given as Python values. NaN and NaT, as a frame's row has them, mean absent."""
    moment = fields.get("timestamp")
    spelled = {**fields, "timestamp": moment.isoformat()} if type(moment) is datetime else fields
    try:
        value = orjson.dumps(spelled, option=orjson.OPT_PASSTHROUGH_DATETIME)
        # An infinity comes out as null too, and must not pass for absent.
        if b"null" not in value and (plain := plain_answers([value])[0]) and not shape_for(plain.type):
            return answer_entry(plain, 0)
    except orjson.JSONEncodeError:
        pass
    return entry_of({name: _plain(value) for name, value in fields.items()}, time_ns() // 1000)


def _plain(value: Any) -> Any:
    if type(value) is str:
        return value
    if type(value) in (list, tuple):
        return [*map(_plain, value)]
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, _NUMPY):
        return _plain((value.astype("datetime64[us]") if value.dtype.kind == "M" else value).tolist())
    is_absent = type(value).__name__ == "NAType" or value != value  # pandas' NA refuses to be compared
    return None if is_absent else value
