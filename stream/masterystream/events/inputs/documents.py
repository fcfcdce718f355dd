"""JSON documents in any supported format: taking the events out, and translating each."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from pydantic_core import from_json

from masterystream.core.inputs.entry import Entry
from masterystream.core.inputs.ids import id_or_none
from masterystream.core.limits import MAX_NESTING
from masterystream.events.inputs.foreign import caliper, cloudevents, openedx, xapi
from masterystream.events.inputs.foreign.parts import Event, listed
from masterystream.events.inputs.parser import entry_of
from masterystream.events.inputs.rejections import Rejected, shown

_TRANSLATORS = (xapi, caliper, openedx)


def decode(text: bytes | str) -> Any:
    try:
        return from_json(text, cache_strings="keys")
    except (TypeError, ValueError) as error:
        if "recursion limit" in str(error):
            raise Rejected("too_large", None, f"JSON may be nested {MAX_NESTING} deep at most") from None
        raise Rejected("not_json", None, f"expected JSON in UTF-8: {error}") from None


def events_in(document: Any) -> list[Any]:
    """The events of an array, an xAPI statement result or a Caliper envelope; else the document itself."""
    return [event for member in _members(document) for event in _members(member)]


def numbered_events(document: Any) -> list[tuple[int, Any]]:
    """The same, each with its place in the document, from 1."""
    if _is_page(document):
        statements = document["statements"]
        return [(at + 1, event) for at in xapi.time_order(statements) for event in _members(statements[at])]
    return list(enumerate(events_in(document), 1))


def _is_page(document: Any) -> bool:
    return (
        isinstance(document, dict)
        and "student_id" not in document
        and type(document.get("statements")) is list
    )


def _members(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    if _is_page(document):
        return [document["statements"][at] for at in xapi.time_order(document["statements"])]
    if (
        isinstance(document, dict)
        and "student_id" not in document
        and "sensor" in document
        and "data" in document
    ):
        return caliper.members(listed(document["data"]))
    return [document]


class _Enveloped(dict[str, Any]):
    """A foreign event, with the fields that its CloudEvent can lend to its answers."""

    lent: Event


def unwrapped(events: list[Any], attributes: Event | None = None, first: int = 0) -> Iterator[Event]:
    """The events, out of any CloudEvent. `attributes` are those of a CloudEvent that holds them all."""
    for position, event in enumerate(events, first):
        if not isinstance(event, dict):
            raise Rejected("not_an_object", None, f"expected a JSON object, got {shown(event)}")
        if attributes is None and "student_id" not in event and cloudevents.recognises(event):
            data = cloudevents.data(event)
            yield from unwrapped(events_in(decode(data) if isinstance(data, str | bytes) else data), event)
        elif not attributes:
            yield event
        elif translator_for(event) is None:
            given = {name: value for name, value in event.items() if value is not None}
            yield cloudevents.defaults(attributes, position) | given
        else:
            enveloped = _Enveloped(event)
            enveloped.lent = cloudevents.defaults(attributes, position)
            yield enveloped


def translator_for(event: Event) -> ModuleType | None:
    """The translator of a foreign event; None for the contract's own."""
    if "student_id" not in event:
        for translator in _TRANSLATORS:
            if translator.recognises(event):
                return translator
    return None


def translate(event: Event, published: int, flags: int = 0) -> list[Entry]:
    """The entries in one event. Raises Rejected, or NotAnAnswer."""
    translator = translator_for(event)
    if translator is None:
        return [entry_of(event, published, flags)]
    try:
        answers = translator.answers(event)
        if isinstance(event, _Enveloped):
            _lend(event, answers)
        return [entry_of(fields, published, flags) for fields in answers]
    except Rejected as error:
        student_id = id_or_none(translator.student(event))
        raise Rejected(error.cause, error.field, f"{translator.NAME}: {error}", student_id) from None


def _lend(event: _Enveloped, answers: list[Event]) -> None:
    """An event with no time takes its envelope's. With no id either, its content would not tell it apart."""
    for part, fields in enumerate(answers):
        if fields["timestamp"] is None:
            fields["timestamp"] = event.lent["timestamp"]
            if event.get("id") is None and "event_id" in event.lent:
                fields["event_id"] = event.lent["event_id"] + (f"/{part}" if part else "")
