import polars as pl

from masterystream.offline.evaluation import yardstick

COLUMNS = ["student", "item_id", "skill", "score", "p_skill"]


def test_a_first_answer_is_paired_with_the_next_first_answer_on_its_skill():
    rows = [
        (0, "q1", "a", 0.0, 0.3),
        (0, "q1", "a", 1.0, 0.4),  # a repeat
        (0, "q9", "b", 1.0, 0.9),
        (1, "q1", "a", 1.0, 0.8),
        (0, "q2", "a", 0.5, 0.5),
        (1, "a", "a", 1.0, 0.85),
        (1, "a", "a", 0.0, 0.7),  # named as its skill, so no repeat
    ]
    paired = yardstick.pairs(pl.DataFrame(rows, COLUMNS, orient="row"))
    assert paired.rows() == [(0, "a", 0.3, 0.5), (1, "a", 0.8, 1.0), (1, "a", 0.85, 0.0)]


def test_a_skill_is_off_only_with_enough_pairs_from_enough_students():
    def skill(name, students, each, p_skill):
        return [(student, name, p_skill, float(n % 2)) for student in range(students) for n in range(each)]

    rows = skill("off", 20, 10, 0.61) + skill("near", 20, 10, 0.59)
    rows += skill("few students", 19, 20, 0.9) + skill("few pairs", 24, 8, 0.9)
    table = yardstick.by_skill(
        pl.DataFrame(rows, ["student", "skill", "p_skill", "next_score"], orient="row")
    )
    verdicts = dict(table.select("skill", "off").rows())
    assert verdicts == {"off": True, "near": False, "few students": None, "few pairs": None}
