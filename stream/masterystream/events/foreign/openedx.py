"""Open edX tracking logs."""

from typing import Any

from masterystream.events.foreign.parts import Event, at, content_id, first, share
from masterystream.events.rejections import NOT_AN_ANSWER, UNGRADED, NotAnAnswer, Rejected

NAME = "Open edX"

_SCORES = {"correct": 1.0, "incorrect": 0.0, "incomplete": 0.0}
_PARTIAL_CREDIT = 0.5


def recognises(event: Event) -> bool:
    named = "event_type" in event or "name" in event
    return named and first(_source(event), at(event, "context", "org_id")) is not None


def _source(event: Event) -> Any:
    return first(event.get("event_source"), at(event, "context", "event_source"))


def student(event: Event) -> Any:
    return at(event, "context", "user_id") or event.get("username") or at(event, "context", "username")


def answers(event: Event) -> list[Event]:
    """One answer for each part of a checked problem."""
    if first(event.get("event_type"), event.get("name")) != "problem_check" or _source(event) == "browser":
        raise NotAnAnswer(NOT_AN_ANSWER)
    check = first(event.get("event"), event.get("data"))
    parts = at(check, "correct_map")
    if not isinstance(parts, dict):
        raise Rejected("missing_field", "correct_map", "a problem_check from the server needs a correct_map")
    time = first(event.get("time"), event.get("timestamp"))
    course = at(event, "context", "course_id")
    scores = {part: _score(grading, check, len(parts)) for part, grading in parts.items()}
    graded = [
        {
            "event_id": content_id(course, part, time, check.get("attempts")),
            "student_id": student(event),
            "item_id": part,
            "score": score,
            "timestamp": time,
            "course_id": course,
            "attempt": check.get("attempts"),
        }
        for part, score in scores.items()
        if score is not None
    ]
    if not graded:
        raise NotAnAnswer(UNGRADED)
    return graded


def _score(grading: Any, check: Event, parts: int) -> float | None:
    if at(grading, "queuestate") is not None:  # still with an external grader
        return None
    correctness = str(at(grading, "correctness"))
    if correctness != "partially-correct":
        return _SCORES.get(correctness)
    # The log gives a part's points but not its maximum, which is known only when there is one part.
    whole = share(check.get("grade"), 0, check.get("max_grade"), "grade") if parts == 1 else None
    return first(whole, _PARTIAL_CREDIT)
