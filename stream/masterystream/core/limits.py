"""Stated limits, set well above real use. Input past one is refused."""

MAX_RECORD_BYTES = 1_000_000
MAX_ID_LENGTH = 1_024
MAX_SKILLS_PER_ITEM = 64
MAX_SKILLS_PER_STUDENT = 20_000
MAX_COURSES_PER_STUDENT = 1_000
MAX_RECORDS_PER_STUDENT = 1_000_000
MAX_NAMES_PER_STUDENT = 44_000  # of skills, sets of skills, courses and teachers
MAX_CONTEXT_BYTES = 1_024
MAX_NESTING = 200  # where pydantic's JSON parser stops
MAX_TASKS_PER_REQUEST = 100
