"""Open edX tracking logs."""

from typing import Any

from masterystream.events.inputs.foreign.parts import Event, as_object, content_id, first, part, share
from masterystream.events.inputs.rejections import NOT_AN_ANSWER, UNGRADED, NotAnAnswer, Rejected

NAME = "Open edX"

_SCORES = {"correct": 1.0, "incorrect": 0.0, "incomplete": 0.0}
_PARTIAL_CREDIT = 0.5


def recognises(event: Event) -> bool:
    named = "event_type" in event or "name" in event
    return named and first(_source(event), part(event, "context").get("org_id")) is not None


def _source(event: Event) -> Any:
    return first(event.get("event_source"), part(event, "context").get("event_source"))


def student(event: Event) -> Any:
    context = part(event, "context")
    return context.get("user_id") or event.get("username") or context.get("username")


def answers(event: Event) -> list[Event]:
    """One answer for each part of a checked problem."""
    if first(event.get("event_type"), event.get("name")) != "problem_check" or _source(event) == "browser":
        raise NotAnAnswer(NOT_AN_ANSWER)
    check = as_object(first(event.get("event"), event.get("data")))
    parts = check.get("correct_map")
    if not isinstance(parts, dict):
        raise Rejected("missing_field", "correct_map", "a problem_check from the server needs a correct_map")
    time = first(event.get("time"), event.get("timestamp"))
    course = part(event, "context").get("course_id")
    graded = [
        {
            "event_id": content_id(course, item, time, check.get("attempts")),
            "student_id": student(event),
            "item_id": item,
            "score": score,
            "timestamp": time,
            "course_id": course,
            "attempt": check.get("attempts"),
        }
        for item in parts
        if (score := _score(part(parts, item), check, len(parts))) is not None
    ]
    if not graded:
        raise NotAnAnswer(UNGRADED)
    return graded


def _score(grading: Event, check: Event, parts: int) -> float | None:
    if grading.get("queuestate") is not None:  # still with an external grader
        return None
    correctness = str(grading.get("correctness"))
    if correctness != "partially-correct":
        return _SCORES.get(correctness)
    # The log gives a part's points but not its maximum, which is known only when there is one part.
    whole = share(check.get("grade"), 0, check.get("max_grade"), "grade") if parts == 1 else None
    return first(whole, _PARTIAL_CREDIT)
