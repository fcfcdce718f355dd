"""Every operation, and who may call it. The routes, the OpenAPI file and the test of access come from here.

The main token may call anything. A teacher's is held to their groups and those groups' members.
"""

from masterystream.events.outputs.history import HistoryPage
from masterystream.service.web import replies
from masterystream.service.web.access.roles import Role
from masterystream.service.web.api import answers, configuration, courses, history, students, tokens
from masterystream.service.web.api.operation import Operation
from masterystream.service.web.api.parameters import AsOf, PageQuery, Parameters

MAIN_ONLY: tuple[Role, ...] = ()
PRODUCER: tuple[Role, ...] = ("producer",)
READER: tuple[Role, ...] = ("reader",)
TEACHER: tuple[Role, ...] = ("teacher",)

_DONE = {202: replies.Accepted, 204: None}

# fmt: off
OPERATIONS = [
    Operation("POST", "/v1/answers", PRODUCER,
              answers.submit_answers, answers.Submission, {200: replies.Applied, 202: replies.Accepted},
              (413, 415)),

    Operation("GET", "/v1/students/{id}", READER + TEACHER,
              students.get_student, AsOf, {200: replies.Student}, (404,)),
    Operation("DELETE", "/v1/students/{id}", MAIN_ONLY,
              students.erase_student, students.Erasing, _DONE),
    Operation("GET", "/v1/students/{id}/history", READER + TEACHER,
              history.get_history, history.HistoryQuery, {200: HistoryPage}, (404,)),
    Operation("GET", "/v1/students/{id}/next", READER + TEACHER,
              students.get_next_tasks, students.TaskQuery, {200: replies.Tasks}, (404,)),

    Operation("GET", "/v1/courses", READER,
              courses.list_courses, Parameters, {200: replies.Courses}),
    Operation("GET", "/v1/courses/{id}/students", READER,
              courses.list_students, PageQuery, {200: replies.CoursePage}),

    Operation("GET", "/v1/catalog", READER + TEACHER,
              configuration.get_catalog, Parameters, {200: configuration.CatalogDocument}),
    Operation("PUT", "/v1/catalog", MAIN_ONLY,
              configuration.put_catalog, configuration.Trying, {200: configuration.CatalogChange},
              (), configuration.CATALOG_BODY),
    Operation("GET", "/v1/items", READER,
              configuration.get_items, Parameters, {200: configuration.ItemReview}),

    Operation("POST", "/v1/tokens", MAIN_ONLY,
              tokens.mint_token, Parameters, {200: tokens.Token}, (409,), tokens.TokenRequest),
    Operation("GET", "/v1/me", READER + TEACHER + PRODUCER,
              tokens.get_identity, Parameters, {200: tokens.Identity}),
]
# fmt: on
