"""xAPI statements."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from masterystream.events.inputs.foreign.parts import (
    Event,
    as_object,
    content_id,
    first,
    listed,
    number,
    part,
    share,
)
from masterystream.events.inputs.rejections import NOT_AN_ANSWER, UNGRADED, NotAnAnswer, Rejected, shown
from masterystream.events.inputs.values import microseconds

NAME = "xAPI"

_ANSWER_VERBS = ("answered", "evaluated")
_VOIDED = "http://adlnet.gov/expapi/verbs/voided"
_CONTAINER = "compound"  # H5P's question sets and the like, whose parts have statements of their own
_ATTEMPT = "http://id.tincanapi.com/extension/attempt-id"


def recognises(event: Event) -> bool:
    return isinstance(event.get("verb"), dict)


def student(statement: Event) -> Any:
    actor = part(statement, "actor")
    account = part(actor, "account")
    home_page, name = account.get("homePage"), account.get("name")
    if isinstance(home_page, str) and isinstance(name, str | int) and name != "":
        return f"{home_page}|{name}"
    return first(actor.get("mbox"), actor.get("mbox_sha1sum"), actor.get("openid"))


def _void(statement: Event) -> Event:
    """Its actor is taken for the student, though it may be a teacher: so an unknown answer is reported."""
    answer_id = part(statement, "object").get("id")
    return {
        "type": "answer.voided",
        "event_id": _id(statement),
        "student_id": student(statement),
        "answer_id": answer_id.lower() if isinstance(answer_id, str) else answer_id,
        "timestamp": _time(statement),
        "report_if_unknown": True,
    }


def answers(statement: Event) -> list[Event]:
    if str(part(statement, "verb").get("id")).rpartition("/")[2] not in _ANSWER_VERBS:
        if part(statement, "verb").get("id") == _VOIDED:
            return [_void(statement)]
        raise NotAnAnswer(NOT_AN_ANSWER)
    item, context = part(statement, "object"), part(statement, "context")
    if _is_group(item) or part(item, "definition").get("interactionType") == _CONTAINER:
        raise NotAnAnswer("a problem whose parts are counted")
    score = _score(part(statement, "result"))
    if score is None:
        raise NotAnAnswer(UNGRADED)
    related = part(context, "contextActivities")
    around = [*map(as_object, listed(related.get("parent")) + listed(related.get("grouping")))]
    return [
        {
            "event_id": _id(statement),
            "student_id": student(statement),
            "item_id": item.get("id"),
            "score": score,
            "timestamp": _time(statement),
            "course_id": first(*[activity.get("id") for activity in around if _is_course(activity)]),
            "attempt": _attempt(item, around, context),
        }
    ]


def _id(statement: Event) -> Any:
    given = statement.get("id")
    if given is None:
        return content_id(*map(statement.get, ("actor", "object", "result", "context", "timestamp")))
    return given.lower() if isinstance(given, str) else given  # a UUID, in either case


def _score(result: Event) -> Any:
    """The score comes before `success`, which says only whether a pass mark was reached."""
    score, success = part(result, "score"), result.get("success")
    if not score or score.get("max") == 0:  # a question that is worth nothing may still be right or wrong
        return success
    try:
        if (scaled := score.get("scaled")) is not None:
            return _scaled(scaled)
        return first(
            share(score.get("raw"), first(score.get("min"), 0), score.get("max"), "result.score"), success
        )
    except Rejected:
        if success is None:
            raise
        return success


def _time(statement: Event, names: tuple[str, str] = ("timestamp", "stored")) -> Any:
    """xAPI allows all of ISO 8601, such as 20270101T090000Z and the offset +01. The contract does not."""
    time = first(*map(statement.get, names))
    if isinstance(time, str) and "T" in time and (time[4:5] != "-" or time[-3:-2] in ("+", "-")):
        with suppress(ValueError):
            return datetime.fromisoformat(time)
    return time


def time_order(statements: list[Any]) -> list[int]:
    """The places of a page's statements, oldest first. An LRS gives the last stored first, unless asked."""
    places = list(range(len(statements)))
    try:
        stored = [_instant(_time(end, ("stored", "timestamp"))) for end in statements[:1] + statements[-1:]]
        times = [_instant(_time(statement)) for statement in statements]
    except (AttributeError, TypeError, ValueError):
        return places
    return sorted(places[::-1] if stored and stored[0] > stored[1] else places, key=times.__getitem__)


def _instant(time: str | datetime) -> int:
    return microseconds(time if isinstance(time, datetime) else datetime.fromisoformat(time))


def _scaled(given: Any) -> float:
    """xAPI bounds it by -1 and 1. Past that it is likely a percentage, and 20 must not count as right."""
    field = "result.score.scaled"
    if abs(scaled := number(given, field)) > 1:
        raise Rejected("invalid_field", field, f"{field}: expected a number from -1 to 1, got {shown(given)}")
    return max(scaled, 0.0)


def _is_group(activity: Event) -> bool:
    return activity.get("objectType") == "GroupActivity"


def _is_course(activity: Event) -> bool:
    return str(part(activity, "definition").get("type")).endswith("/course")


def _attempt(item: Event, around: list[Event], context: Event) -> Any:
    """The attempt's number. Open edX may put it on the problem that a part belongs to."""
    definitions = [part(activity, "definition") for activity in (item, *filter(_is_group, around))]
    for holder in (*definitions, context):
        if (attempt := part(holder, "extensions").get(_ATTEMPT)) is not None:
            # Some systems put an opaque id here, which says nothing about order.
            return None if isinstance(attempt, str) and not attempt.isdigit() else attempt
    return None
