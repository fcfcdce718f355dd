"""xAPI statements."""

from typing import Any

from masterystream.events.foreign.parts import Event, at, content_id, first, listed, share
from masterystream.events.rejections import NOT_AN_ANSWER, UNGRADED, NotAnAnswer, Rejected, shown

NAME = "xAPI"

_ANSWER_VERBS = ("answered", "evaluated")
_VOIDED = "http://adlnet.gov/expapi/verbs/voided"
_ATTEMPT = "http://id.tincanapi.com/extension/attempt-id"


def recognises(event: Event) -> bool:
    return isinstance(event.get("verb"), dict)


def student(statement: Event) -> Any:
    actor = statement.get("actor")
    home_page, name = at(actor, "account", "homePage"), at(actor, "account", "name")
    if isinstance(home_page, str) and isinstance(name, str | int) and name != "":
        return f"{home_page}|{name}"
    return first(at(actor, "mbox"), at(actor, "mbox_sha1sum"), at(actor, "openid"))


def voided_id(statement: Event) -> str | None:
    """The id of the statement that this one voids, if it voids one."""
    return str(at(statement, "object", "id")).lower() if at(statement, "verb", "id") == _VOIDED else None


def answers(statement: Event) -> list[Event]:
    if (voided := voided_id(statement)) is not None:
        message = f"statement {shown(voided)} is voided, but a live answer cannot be taken back"
        raise Rejected("voided", "verb", message)
    if str(at(statement, "verb", "id")).rpartition("/")[2] not in _ANSWER_VERBS:
        raise NotAnAnswer(NOT_AN_ANSWER)
    if at(statement, "object", "objectType") == "GroupActivity":
        raise NotAnAnswer("a problem whose parts are counted")
    score = _score(statement.get("result"))
    if score is None:
        raise NotAnAnswer(UNGRADED)
    context = [
        activity
        for relation in ("parent", "grouping")
        for activity in listed(at(statement, "context", "contextActivities", relation))
    ]
    return [
        {
            "event_id": _id(statement),
            "student_id": student(statement),
            "item_id": at(statement, "object", "id"),
            "score": score,
            "timestamp": first(statement.get("timestamp"), statement.get("stored")),
            "course_id": first(*(at(activity, "id") for activity in context if _is_course(activity))),
            "attempt": _attempt(statement, context),
        }
    ]


def _id(statement: Event) -> Any:
    given = statement.get("id")
    if given is None:
        return content_id(
            *(statement.get(part) for part in ("actor", "object", "result", "context", "timestamp"))
        )
    return given.lower() if isinstance(given, str) else given  # a UUID, in either case


def _score(result: Any) -> Any:
    if (success := at(result, "success")) is not None:
        return success
    score = at(result, "score")
    if (scaled := at(score, "scaled")) is not None:
        return share(scaled, 0, 1, "result.score.scaled")
    return share(at(score, "raw"), first(at(score, "min"), 0), at(score, "max"), "result.score")


def _is_course(activity: Any) -> bool:
    return str(at(activity, "definition", "type")).endswith("/course")


def _attempt(statement: Event, context: list[Any]) -> Any:
    """The attempt's number. Open edX may put it on the problem that a part belongs to."""
    problems = [activity for activity in context if at(activity, "objectType") == "GroupActivity"]
    attempt = first(
        *(
            at(activity, "definition", "extensions", _ATTEMPT)
            for activity in [statement.get("object"), *problems]
        ),
        at(statement, "context", "extensions", _ATTEMPT),
    )
    # Some systems put an opaque id here, which says nothing about order.
    return None if isinstance(attempt, str) and not attempt.isdigit() else attempt
