"""How answers are cut into batches, stored and forgotten never changes a result."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masterystream.core.batch import Batch
from masterystream.core.errors import MasteryError
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.core.results import Want
from masterystream.core.state import pages
from masterystream.core.state.keys import student_of
from tests.core.support import MIXED_CATALOG, Run, answer, mixed_entries


def assert_cuts_change_nothing(model, entries, cuts):
    whole, cut = Run(model, MIXED_CATALOG), Run(model, MIXED_CATALOG)
    expected, events = whole.events(entries), []
    for start, end in pairwise([0, *sorted(cuts), len(entries)]):
        events += cut.events(entries[start:end])
        cut.reload()
    assert events == expected
    assert len({event["id"] for event in events}) == len(events)
    final = pages.everything(whole.students)
    assert pages.everything(cut.students) == final
    assert cut.table == final


@settings(max_examples=60)
@given(st.sampled_from(MODEL_NAMES), st.integers(0, 10**6), st.lists(st.integers(0, 400), max_size=25))
def test_any_cut_with_state_saved_and_loaded_gives_the_same_results(model, seed, cuts):
    assert_cuts_change_nothing(model, mixed_entries(seed, 400), cuts)


@pytest.mark.parametrize("cuts", [range(0, 3_000, 97), [255, 256, 257, 2_000], [3]])
def test_cuts_change_nothing_once_the_ring_has_wrapped(cuts):
    entries = [answer(n, n // 30 % 2, item=f"a{n % 3}", time=n) for n in range(3_000)]
    assert_cuts_change_nothing("adaptive", entries, cuts)


def test_state_does_not_depend_on_which_results_are_wanted():
    states = []
    for want in (Want.PREDICTIONS, Want.BELIEFS, Want.ALL | Want.FEATURES):
        run = Run(catalog=MIXED_CATALOG)
        run.engine.step(run.students, Batch.of(mixed_entries(1, 2_000)), want)
        states.append(pages.everything(run.students))
    assert states[0] == states[1] == states[2]


@pytest.mark.parametrize("max_bytes", [0, 20_000])
def test_a_small_cache_gives_the_same_events(max_bytes):
    entries, run, events = mixed_entries(2, 1_500, students=40), Run(catalog=MIXED_CATALOG), []
    for start in range(0, len(entries), 7):
        chunk = entries[start : start + 7]
        missing = run.students.missing(entry.student_id for entry in chunk)
        pages.load(run.students, {k: v for k, v in run.table.items() if student_of(k) in missing})
        events += run.events(chunk)
        run.store()
        run.students.trim(max_bytes)
        assert run.students.size <= max_bytes
    assert events == Run(catalog=MIXED_CATALOG).events(entries)


def test_many_long_skills_an_answer_outgrow_the_first_buffers():
    skills = sorted(f"{n:02}" + "é" * 1_000 for n in range(64))
    events = Run().events([answer(n, skills=skills[::-1]) for n in range(5)])
    beliefs = [event for event in events if event["type"] == "belief.updated"]
    assert [[skill["skill"] for skill in belief["skills"]] for belief in beliefs] == [skills] * 5


def test_a_nul_in_an_id_is_refused_before_it_can_shift_the_fields():
    with pytest.raises(MasteryError, match="NUL"):
        Run().events([answer("e\0")])
