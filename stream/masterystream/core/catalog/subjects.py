"""Which subject each skill belongs to. A student's ability in one says nothing of another."""

from masterystream.core.catalog.catalog import Catalog


def _joined_courses(catalog: Catalog) -> dict[str, str]:
    """For each skill that is in a course, one course that stands for all that are joined to it by skills."""
    parent: dict[str, str] = {}
    first_course: dict[str, str] = {}

    def root(course: str) -> str:
        while parent.setdefault(course, course) != course:
            parent[course] = course = parent[parent[course]]
        return course

    for item in catalog.items:
        for course in item.courses:
            for skill in item.skills:
                joined = root(first_course.setdefault(skill, course))
                parent[root(course)] = joined
    return {skill: root(course) for skill, course in first_course.items()}


def subjects_of(catalog: Catalog) -> dict[str, str]:
    """By skill. One with neither a subject nor a course is left out: its answers' course stands for it.

    A skill whose items name no subject takes that of its joined courses, if they name exactly one.
    """
    named = {skill: item.subject for item in reversed(catalog.items) if item.subject for skill in item.skills}
    courses, named_in = _joined_courses(catalog), dict[str, set[str]]()
    for skill in named.keys() & courses.keys():
        named_in.setdefault(courses[skill], set()).add(named[skill])
    only = {course: min(subjects) for course, subjects in named_in.items() if len(subjects) == 1}
    return {skill: only.get(course, course) for skill, course in courses.items()} | named
