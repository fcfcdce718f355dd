"""A student's labels: the names of their skills and courses, and other text that their history refers to."""

from typing import Any

from masterystream.core.jit import Array, inlined, kernel, wide
from masterystream.core.state.layout import COURSES, LABELS, NO_LABEL, TEXT, Student
from masterystream.core.text import copy_bytes, key_of


@kernel
def find_label(student: Student, key: Any) -> int:
    for label in range(wide(student.head.counts[LABELS]) - 1, -1, -1):
        if student.labels[label].key == key:
            return label
    return NO_LABEL


@kernel
def label_for(student: Student, text: Array) -> int:
    """The label of this text, which is added if it is new. The caller has made room."""
    key, counts = key_of(text, wide(0), len(text)), student.head.counts
    label = find_label(student, key)
    if label == NO_LABEL:
        label, at = wide(counts[LABELS]), wide(counts[TEXT])
        student.labels[label].key, student.labels[label].text_at = key, at
        copy_bytes(text, student.text[at:])
        student.text[at + len(text)] = 0
        counts[LABELS], counts[TEXT] = label + 1, at + len(text) + 1
    return label


@kernel
def label_span(student: Student, label: int) -> tuple[int, int]:
    if label == NO_LABEL:
        return 0, 0
    is_last = label + 1 == student.head.counts[LABELS]
    end = student.head.counts[TEXT] if is_last else student.labels[label + 1].text_at
    return wide(student.labels[label].text_at), wide(end) - 1


@inlined
def label_text(student: Student, label: int) -> Array:
    """Without its closing zero, and empty for NO_LABEL."""
    span = label_span(student, wide(label))
    return student.text[span[0] : span[1]]


@kernel
def is_enrolled(student: Student, label: int) -> bool:
    found = False
    for course in range(student.head.counts[COURSES]):
        found |= student.courses[course] == label
    return found


@kernel
def enrol(student: Student, label: int) -> None:
    """Make this the student's course. The caller has made room."""
    head = student.head
    if not is_enrolled(student, label):
        student.courses[head.counts[COURSES]] = label
        head.counts[COURSES] += 1
    head.course = label
