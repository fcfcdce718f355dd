"""Reading courses, whose students are those who have answered in them."""

from masterystream.service.web import replies
from masterystream.service.web.api.operation import Call, Reply
from masterystream.service.web.api.parameters import PageQuery, Parameters


async def list_courses(call: Call, asked: Parameters) -> Reply:
    """The courses that have students."""
    counts = await call.store.courses()
    courses = [replies.Course(course_id=course_id, students=count) for course_id, count in counts.items()]
    return 200, replies.Courses(courses=courses, demo=call.api.demo)


async def list_students(call: Call, asked: PageQuery) -> Reply:
    """A page of a course's students, with each one's standing in each skill."""
    return 200, await call.reader.course_page(asked.name, asked.after, asked.limit, asked.time)
