"""Every operation, and who may call it. The routes, the OpenAPI file and the test of access come from here.

The main token may call anything. A teacher's is held to their groups and those groups' members.
"""

from masterystream.events.outputs.history import HistoryPage
from masterystream.service.web import replies
from masterystream.service.web.access.roles import Role
from masterystream.service.web.api import answers, classes, configuration, history, students, teaching, tokens
from masterystream.service.web.api.operation import Operation
from masterystream.service.web.api.parameters import AsOf, Parameters

MAIN_ONLY: tuple[Role, ...] = ()
PRODUCER: tuple[Role, ...] = ("producer",)
READER: tuple[Role, ...] = ("reader",)
TEACHER: tuple[Role, ...] = ("teacher",)

_DONE = {202: replies.Accepted, 204: None}
_CHANGED = {200: replies.Changed, 202: replies.Accepted}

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
    Operation("PUT", "/v1/students/{id}/skills/{skill}", TEACHER,
              teaching.set_skill, teaching.SkillChange, _CHANGED, (404,), teaching.SkillSetting),
    Operation("PUT", "/v1/students/{id}/goals/{goal}", TEACHER,
              teaching.set_goal, teaching.GoalChange, _CHANGED, (404,), teaching.Assignment),
    Operation("DELETE", "/v1/students/{id}/goals/{goal}", TEACHER,
              teaching.clear_goal, teaching.GoalChange, _CHANGED, (404,)),

    Operation("GET", "/v1/courses", READER,
              classes.list_courses, Parameters, {200: replies.Courses}),
    Operation("GET", "/v1/courses/{id}/students", READER,
              classes.list_students, classes.PageQuery, {200: replies.CoursePage}),
    Operation("GET", "/v1/courses/{id}/skills", READER,
              classes.list_course_skills, classes.SummaryQuery, {200: replies.SkillPage}),

    Operation("GET", "/v1/groups", READER + TEACHER,
              classes.list_groups, Parameters, {200: replies.Groups}),
    Operation("GET", "/v1/groups/{id}/students", READER + TEACHER,
              classes.list_group_students, classes.PageQuery, {200: replies.GroupPage}),
    Operation("GET", "/v1/groups/{id}/skills", READER + TEACHER,
              classes.list_group_skills, classes.SummaryQuery, {200: replies.SkillPage}),
    Operation("GET", "/v1/groups/{id}/goals", READER + TEACHER,
              classes.list_group_goals, classes.SummaryQuery, {200: replies.GoalPage}),
    Operation("PUT", "/v1/groups/{id}/members", MAIN_ONLY,
              teaching.set_members, teaching.Change, _CHANGED, (), teaching.Roster),
    Operation("PUT", "/v1/groups/{id}/goals/{goal}", TEACHER,
              teaching.set_group_goal, teaching.GoalChange, _CHANGED, (404, 409), teaching.Assignment),
    Operation("DELETE", "/v1/groups/{id}/goals/{goal}", TEACHER,
              teaching.clear_group_goal, teaching.GoalChange, _CHANGED, (413,)),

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
