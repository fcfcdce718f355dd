"""What the models keep for a student and for each of the student's skills."""

STUDENT_FIELDS: list[tuple[str, str]] = []
SKILL_FIELDS: list[tuple[str, str]] = []
