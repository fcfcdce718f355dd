"""Caliper 1.1 and 1.2 events, including Open edX's, which keeps an attempt's properties in `extensions`."""

from typing import Any

from masterystream.events.inputs.foreign.parts import Event, as_object, content_id, first, part, share
from masterystream.events.inputs.rejections import NOT_AN_ANSWER, UNGRADED, NotAnAnswer, Rejected

NAME = "Caliper"

_CONTEXT = "http://purl.imsglobal.org/ctx/caliper/"


def recognises(event: Event) -> bool:
    return ("eventTime" in event and "action" in event) or "/caliper/" in str(event.get("@context"))


def members(data: list[Any]) -> list[Any]:
    """An envelope's events and entities. A grade may give its Attempt or Score as the IRI of another's."""
    objects = [member for member in data if isinstance(member, dict)]
    entities: dict[str, Event] = {}
    for member in objects if len(objects) > 1 else ():
        for entity in (member, *(part(member, name) for name in ("object", "generated", "target"))):
            if isinstance(iri := entity.get("id"), str):
                entities[iri] = entity | entities.get(iri, {})

    def described(entity: Any) -> Any:
        iri = _iri(entity)
        return entities[iri] | as_object(entity) if isinstance(iri, str) and iri in entities else entity

    def whole(member: Event) -> Event:
        # An entity's description has no mark of its own.
        member = {"@context": _CONTEXT, **member}
        if entities and member.get("type") == "GradeEvent":
            member["id"] = member.get("id") or content_id(member)
            member["object"], score = described(member.get("object")), described(member.get("generated"))
            if isinstance(score, dict):
                member["generated"] = score | {"attempt": described(score.get("attempt"))}
        return member

    return [whole(member) if isinstance(member, dict) else member for member in data]


def student(event: Event) -> Any:
    """The one graded. The actor is the grader."""
    return _iri(_of_attempt(event, "assignee"))


def answers(event: Event) -> list[Event]:
    if event.get("type") != "GradeEvent":
        raise NotAnAnswer(NOT_AN_ANSWER)
    generated = part(event, "generated")
    if isinstance(event.get("generated"), str):
        message = "generated: the Score is only an IRI. Describe it in the event, or in the same envelope"
        raise Rejected("missing_field", "generated", message)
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
