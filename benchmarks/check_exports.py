"""Check the reader against real exports, whose right values were worked out apart from it.

    python benchmarks/check_exports.py DATA_FOLDER

DATA_FOLDER is the folder of exports, or holds it as `exports/`. docs/inputs.md says where they come from.
"""

import math
import sys
from pathlib import Path

from masterystream.core.errors import MasteryError
from masterystream.offline.reading import read_log

# answers that count, the sum of their scores, students
RIGHT_VALUES = {
    "datashop/ds96_transactions.txt": (1012, 703, 7),
    "datashop/ds96_transactions_from_excel.csv": (1012, 703, 7),
    "datashop/ds96_student_step.txt": (951, 660, 7),
    "datashop/ds76_transactions.txt": (351, 226, 7),
    "datashop/kdd_cup_ct.csv": (18220, 13602, 11),
    "assistments/skill_builder.csv": (10791, 8029, 902),
    "xapi/moodle_multichoice.json": (1, 1, 1),
    "xapi/moodle_match_null_response.json": (1, 0, 1),
    "xapi/openedx_three_parts.json": (3, 2, 1),
    "caliper/graded_item.json": (1, 1, 1),
    "openedx/server_three_parts.json": (3, 0, 1),
}
# files with no answer that counts, and the reason that must be given
REASONS = {
    "caliper/item_completed.json": "not an answer",
    "caliper/openedx_graded.json": "retry",
    "openedx/browser.json": "not an answer",
    "openedx/server_second_attempt.json": "retry",
    "xapi/moodle_essay.json": "ungraded",
    "xapi/moodle_no_questions.json": "not an answer",
    "xapi/openedx_single.json": "retry",
    "xapi/openedx_submitted.json": "not an answer",
}


def check(folder: Path, name: str) -> tuple[bool, str]:
    try:
        report = read_log(folder / name).report
    except MasteryError as error:
        return False, str(error)
    found = (report.answers, report.score_sum, report.students)
    is_right = (
        all(map(math.isclose, found, RIGHT_VALUES.get(name, (0, 0, 0))))
        and report.rows == report.answers + report.duplicates + report.skipped.total()
        and (name not in REASONS or REASONS[name] in report.skipped)
    )
    return is_right, f"{report.format}: {found}, skipped {dict(report.skipped)}"


def main(data: Path) -> int:
    folder = data / "exports" if (data / "exports").is_dir() else data
    results = {name: check(folder, name) for name in [*RIGHT_VALUES, *REASONS]}
    for name, (is_right, found) in results.items():
        print(f"{'ok' if is_right else 'WRONG':<6}{name:<44}{found}")
    right = sum(is_right for is_right, _ in results.values())
    print(f"{right} of {len(results)} files are read rightly.")
    return int(right < len(results))


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])) if len(sys.argv) == 2 else __doc__)
