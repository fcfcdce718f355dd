from enum import Enum

import numpy as np
import polars as pl
import pytest

from masterystream.core.catalog.catalog import Catalog, Item
from masterystream.core.errors import MasteryError
from tests.core.support import bank


def test_every_fault_is_reported_by_name_at_once():
    items = [*bank("abcde"), Item("a0", ("a",)), Item("odd", ("a",), float("nan"))]
    with pytest.raises(MasteryError) as error:
        Catalog(items, [("a", "b"), ("b", "a"), ("c", "c"), ("d", "typo")], {"e": 85})
    faults = str(error.value).splitlines()[1:]
    assert len(faults) == 6
    for words in (
        "'a0' is listed 2",
        "'odd'",
        "'a' -> 'b'",
        "'c' -> 'c'",
        "prerequisite 'typo'",
        "'e' is 85",
    ):
        assert any(words in fault for fault in faults)


def test_skills_keep_their_order_except_that_prerequisites_come_first():
    assert Catalog(bank("dcba"), [("d", "b")]).skills == ["c", "b", "d", "a"]


def test_a_skill_is_the_same_however_its_accents_are_encoded():
    catalog = Catalog([Item("q", ("ge\u0301o",)), Item("r", ("b",))], [("b", "g\u00e9o")])
    assert catalog.skills == ["g\u00e9o", "b"]


def test_mappings_serve_for_items_and_prerequisites():
    catalog = Catalog([{"item_id": 7, "skills": "add"}, {"skills": ["b"], "item_id": "r"}], {"b": "add"})
    assert (catalog.items, catalog.prerequisites) == (
        [Item("7", ("add",)), Item("r", ("b",))],
        {"b": ["add"]},
    )


@pytest.mark.parametrize(
    "arguments",
    [
        ["items.csv"],
        [["q1", "r2"]],
        [{"q1": ["a"], "r2": ["b"]}],
        [pl.DataFrame({"item_id": ["q", "r"], "skills": ["a", "b"]})],
        [[{"item_id": "q"}]],
        [[{"item_id": "q", "skills": ["a"], "course_id": "c"}]],
        [bank("ab"), ["ab"]],
        [bank("ab"), "prerequisites.csv"],
    ],
)
def test_other_shapes_are_refused_and_not_unpacked_into_nonsense(arguments):
    with pytest.raises(MasteryError, match=r"Catalog\.load"):
        Catalog(*arguments)


@pytest.mark.parametrize("name", [7, 7.0, np.int64(7), np.float32(7), Enum("Name", {"SEVEN": "7"}).SEVEN])
def test_ids_are_read_as_in_answers(name):
    catalog = Catalog([Item(name, name, None, [name]), Item("r", "b")], [("b", name)], {name: 0.9})
    assert catalog.items[0] == Item("7", ("7",), None, ("7",))
    assert (catalog.prerequisites, catalog.criteria) == ({"b": ["7"]}, {"7": 0.9})


@pytest.mark.parametrize("item", [Item(None, "a"), Item("q", float("nan")), Item("q", "a", "hard")])
def test_a_missing_or_mistyped_value_is_refused(item):
    with pytest.raises(MasteryError, match=r"None|nan|'hard'"):
        Catalog([item])
