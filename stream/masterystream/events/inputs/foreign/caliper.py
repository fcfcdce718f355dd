"""Caliper 1.1 and 1.2 events, including Open edX's, which keeps an attempt's properties in `extensions`."""

from typing import Any

from masterystream.events.inputs.foreign.parts import Event, as_object, content_id, first, part, share
from masterystream.events.inputs.rejections import NOT_AN_ANSWER, UNGRADED, NotAnAnswer

NAME = "Caliper"

_CONTEXT = "http://purl.imsglobal.org/ctx/caliper/"


def recognises(event: Event) -> bool:
    return ("eventTime" in event and "action" in event) or "/caliper/" in str(event.get("@context"))


def in_context(member: Any) -> Any:
    """A member of an envelope, which may be an entity's description with no mark of its own."""
    return {"@context": _CONTEXT, **member} if isinstance(member, dict) else member


def student(event: Event) -> Any:
    """The one graded. The actor is the grader."""
    return _iri(_of_attempt(event, "assignee"))


def answers(event: Event) -> list[Event]:
    if event.get("type") != "GradeEvent":
        raise NotAnAnswer(NOT_AN_ANSWER)
    generated = part(event, "generated")
    result = as_object(first(generated.get("score"), generated))
    score = share(result.get("scoreGiven"), 0, result.get("maxScore"), "generated")
    if score is None:
        raise NotAnAnswer(UNGRADED)
    course = first(event.get("group"), part(part(event, "object"), "extensions").get("isPartOf"))
    return [
        {
            "event_id": event.get("id") or content_id(event),
            "student_id": student(event),
            "item_id": _iri(_of_attempt(event, "assignable")),
            "score": score,
            "timestamp": event.get("eventTime"),
            "course_id": _iri(course),
            "attempt": _of_attempt(event, "count"),
        }
    ]


def _of_attempt(event: Event, name: str) -> Any:
    attempt = part(event, "object")
    if (value := attempt.get(name)) is not None:
        return value
    return first(part(attempt, "extensions").get(name), part(part(event, "generated"), "attempt").get(name))


def _iri(entity: Any) -> Any:
    """An entity is an object with an id, or that id alone."""
    return entity.get("id") if isinstance(entity, dict) else entity
