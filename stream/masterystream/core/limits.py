"""Stated limits, set well above real use. Input past one is refused."""

RECORD_BYTES = 1_000_000
ID_LENGTH = 1_024
SKILLS_AN_ITEM = 64
SKILLS_A_STUDENT = 20_000
COURSES_A_STUDENT = 1_000
NESTING = 200  # where pydantic's JSON parser stops
TASKS_A_REQUEST = 100
