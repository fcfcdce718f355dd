import pytest

from masterystream.core.catalog.catalog import Item
from masterystream.core.errors import MasteryError
from masterystream.offline.reading import read_catalog
from tests.offline.reading.support import json_lines, workbook

ITEMS = "item_id,skills,difficulty,course_id\n007,área,-1.5,m1~~m2\nq2,ratio,,\nq3,área~~ratio,2,m2\n"
SKILLS = "skill,prerequisites,criterion\nratio,área,0.9\nárea,,\n"
EXPECTED = (
    [
        Item("007", ("área",), -1.5, ("m1", "m2")),
        Item("q2", ("ratio",)),
        Item("q3", ("área", "ratio"), 2.0, ("m2",)),
    ],
    {"ratio": ["área"]},
    {"ratio": 0.9},
)


def contents(*paths):
    catalog = read_catalog(*paths)
    return catalog.items, catalog.prerequisites, catalog.criteria


def faults(*paths):
    with pytest.raises(MasteryError) as caught:
        read_catalog(*paths)
    return str(caught.value)


def test_two_files(saved):
    assert contents(saved(ITEMS), saved(SKILLS)) == EXPECTED


def test_one_table_as_a_spreadsheet_saves_it(saved):
    text = (
        "\ufeffItems;;;;;\r\n;;;;;\r\nItem;Skill;Difficulty;Course;Prerequisites;Criterion\r\n"
        "007; a\u0301rea ;\u22121,5;m1 ~~ m2;;\r\n;;;;;\r\n"
        "q2;ratio;;;área;90%\r\nq3;área~~ratio;2;m2;área;\r\n"
    )
    assert contents(saved(text)) == EXPECTED


def test_two_sheets_in_either_order(tmp_path):
    items, skills = ([line.split(",") for line in text.splitlines()] for text in (ITEMS, SKILLS))
    assert (
        contents(workbook(tmp_path / "bank.xlsx", skills=skills, notes=[["Draft"]], items=items)) == EXPECTED
    )


def test_an_item_may_have_a_row_for_each_skill_or_course(saved):
    long = ITEMS.replace("m1~~m2", "m1\n007,área,-1.5,m2").replace(
        "área~~ratio,2,m2", "área,2,m2\nq3,ratio,,"
    )
    assert contents(saved(long), saved(SKILLS)) == EXPECTED
    assert "line 5: 'q3' already has the difficulty 2.0" in faults(saved(ITEMS + "q3,ratio,1,\n"))


def test_levels_and_skills_joined_another_way_get_a_warning(saved, caplog):
    read_catalog(saved(ITEMS))
    assert not caplog.text
    read_catalog(saved("item,skill,difficulty\nq1,area,1\nq2,area; ratio,2\nq3,ratio,5\n"))
    assert "'area; ratio' counts as one skill" in caplog.text
    assert "from 1 to 5" in caplog.text


def test_json_lines(saved):
    items = [
        {
            "item_id": item.item_id,
            "skills": item.skills,
            "difficulty": item.difficulty,
            "courses": item.courses,
        }
        for item in EXPECTED[0]
    ]
    assert contents(saved(json_lines(items)), saved(SKILLS)) == EXPECTED


def test_all_faults_are_told_together(saved):
    said = faults(
        saved(ITEMS + "q4,ratio,hard,\nq5,,1,\n,ratio,,\nq6,a,b,1,m1\n"), saved(SKILLS + "ratio,,0.8\n")
    )
    for fault in (
        "line 5, column 'difficulty'",
        "line 6: no skill",
        "line 7: the item has no id",
        "line 8: the header",
        "line 4: 'ratio' already",
    ):
        assert fault in said


@pytest.mark.parametrize(
    ("items", "skills", "said"),
    [
        ("item_id,topic\nq1,a\n", SKILLS, "expected the columns skills and item_id, got 'item_id', 'topic'"),
        (ITEMS, "skill,needs\nratio,área\n", "skills and prerequisites or criterion"),
        ("item_id,skills\n", SKILLS, "no items"),
        (ITEMS.encode("cp1252"), SKILLS, "Save the file as UTF-8"),
        (ITEMS, SKILLS + "área,ratio,\n", "cycle"),
    ],
)
def test_a_catalog_that_cannot_be_used(saved, items, skills, said):
    assert said in faults(saved(items), saved(skills))


def test_a_repeated_item_a_cycle_and_an_unknown_prerequisite_are_told_together(saved):
    said = faults(saved(ITEMS + "q2,ratio,,\n"), saved(SKILLS + "área,ratio~~sums,\n"))
    for fault in ("line 5: 'q2' is repeated", "cycle", "unknown prerequisite 'sums'"):
        assert fault in said


def test_an_item_repeated_with_another_skill_and_a_misspelt_skill_are_named(saved, caplog):
    read_catalog(saved(ITEMS + "q2,área,,\n"), saved(SKILLS.replace("ratio", "raito")))
    assert "all their rows: 'q2'" in caplog.text
    assert "No item has the skill 'raito'" in caplog.text


def test_the_optional_columns(saved, caplog):
    catalog = read_catalog(
        saved(
            "item,skill,subject,guess,generated,active,void,title,viod\nq1,a,maths,25%,yes,0,TRUE,Halves,\nq2,b,,,,,,,\n"
        ),
        saved("skill,former_names\na,old~~older\n"),
    )
    assert catalog.items == [
        Item("q1", ("a",), None, (), "maths", 0.25, True, False, True, "Halves"),
        Item("q2", ("b",)),
    ]
    assert catalog.former_names == {"a": ["old", "older"]}
    assert "columns not used: 'viod'" in caplog.text


def test_a_bad_cell_hides_no_other_fault_and_makes_none_up(saved):
    said = faults(saved("item,skill,guess,active\nq1,a,4,perhaps\nq2,b,,\n"), saved("skill,requires\nb,a\n"))
    assert "guess 4.0" in said and "column 'active'" in said and "unknown" not in said


@pytest.mark.parametrize(
    "content",
    [
        "item,add,carry,difficulty\nq1,1,0,\nq2,1,1,\n",
        '"","add","carry"\n"q1",TRUE,FALSE\n"q2",TRUE,TRUE\n',
        "Q-matrix, form A\n\nItem;add;carry;unused\nq1;1,0;0,0;0\n;;;\nq2;1,0;1,0;0\n",
        "Code\tadd\tcarry\nq1\tx\t\nq2\tX\tx\n",
    ],
)
def test_a_q_matrix_however_it_was_saved(saved, content):
    assert read_catalog(saved(content)).items == [Item("q1", ("add",)), Item("q2", ("add", "carry"))]


def test_a_q_matrix_with_a_stray_cell_or_an_item_without_skills(saved):
    said = faults(saved("item,add,carry\nq1,1,0\nq2,1,2\nq3,0,0\nq4,0,1\n"))
    assert "line 3, column 'carry': expected 1 or 0" in said and "line 4: no skill" in said


def test_a_chosen_column_serves_that_field_alone(saved):
    path = saved("item,subject\nq1,area\n")
    assert read_catalog(path, None, {"skills": "subject"}).items == [Item("q1", ("area",))]
    assert "names no column" in faults(saved(ITEMS), None, {"title": "Label"})
    assert "is not a field" in faults(path, None, {"topic": "subject"})


def test_a_row_of_totals_does_not_turn_ticks_into_skills(saved):
    said = faults(saved("item,skill_1,skill_2\nq1,1,0\nq2,1,1\nq3,0,1\nTotal,2,2\n"))
    assert "line 5, column 'skill_1': expected 1 or 0" in said
