import json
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


FULL = Catalog(
    [
        Item("q", ("b", "a"), -1, ("m",), "maths", 0.25, True, False, True, "Halves"),
        Item("r", ("a",), 0.0, guess=0.0),
    ],
    {"z": ["a"], "b": ["a"]},
    {"y": 0.9, "a": 0.8},
    {"a": ["old", "older"]},
)


def test_a_catalog_survives_json():
    again = Catalog.from_dict(json.loads(json.dumps(FULL.to_dict(), sort_keys=True)))
    for part in ("items", "skills", "prerequisites", "criteria", "former_names", "digest"):
        assert getattr(again, part) == getattr(FULL, part)
    assert FULL.to_dict()["items"][1] == {"item_id": "r", "skills": ["a"], "difficulty": 0.0, "guess": 0.0}


def test_any_change_gives_another_digest():
    first, second = FULL.items
    other = Item("s", ("a",), 2, (), "latin", 0.5, False, True, False, "Thirds")
    changes = [{"items": [first._replace(**{k: v}), second]} for k, v in other._asdict().items()]
    changes += [{"items": [second, first]}, {"prerequisites": {}}, {"criteria": {}}, {"former_names": {}}]
    digests = {Catalog.from_dict(FULL.to_dict() | change).digest for change in changes}
    assert len(digests - {FULL.digest}) == len(changes)


def test_faults_of_types_and_of_former_names_are_named_together():
    items = [Item(None, "a"), Item("q", "a", guess=1, active="no"), Item("r", "b", title=7)]
    with pytest.raises(MasteryError) as error:
        Catalog(items, criteria={"a": "high"}, former_names={"a": ["b", "old"], "b": ["old"]})
    faults = str(error.value).splitlines()[1:]
    expected = ["item_id None", "guess 1", "active 'no'", "title 7", "'high'", "still a skill", "of both"]
    assert [words in fault for words, fault in zip(expected, faults, strict=True)] == [True] * 7


@pytest.mark.parametrize("values", [[], {}, {"items": [], "prereqs": {}}, {"items": [], "criteria": [1]}])
def test_a_dict_of_another_shape_is_rejected(values):
    with pytest.raises(MasteryError):
        Catalog.from_dict(values)
