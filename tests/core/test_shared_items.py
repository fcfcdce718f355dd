"""Items of no course belong to every course, and are laid out once for them all."""

import random
import tracemalloc

import pytest

from masterystream import Catalog, Item, Tracer
from masterystream.core.engine import Engine
from masterystream.core.models.model import Model
from tests.core.support import bank


def test_memory_goes_by_items_plus_courses():
    def peak(shared, courses):
        items = [Item(f"q{n}", (f"s{n % 200}",)) for n in range(shared)]
        items += [Item(f"own {n}", (f"s{n % 200}",), courses=(f"c{n}",)) for n in range(courses)]
        catalog = Catalog(items, [(f"s{n + 1}", f"s{n}") for n in range(199)])
        tracemalloc.start()
        Engine(Model("adaptive"), catalog)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    Engine(Model("adaptive"), Catalog(bank("a")))  # loading compiled code takes memory too
    assert peak(2_000, 1_000) < 1.2 * (peak(2_000, 200) + peak(200, 1_000))


@pytest.mark.parametrize("seed", range(8))
def test_a_shared_item_is_given_as_if_it_were_listed_in_each_course(seed):
    rng, skills = random.Random(seed), list("abcdefgh")
    items = [
        Item(
            f"q{n}",
            rng.sample(skills, rng.choice([1, 1, 2])),
            rng.uniform(-2, 2),
            rng.choice([(), ("x",), ("y",)]),
            "one subject",
        )
        for n in range(40)
    ]
    taught = sorted({skill for item in items for skill in item.skills})
    needs = [sorted(rng.sample(taught, 2), reverse=True) for _ in range(5)]
    listed = [item._replace(courses=item.courses or ("x", "y")) for item in items]
    tracers = [Tracer(catalog=Catalog(each, needs)) for each in (items, listed)]
    for n in range(80):
        tasks = [tracer.next_tasks("s", 4, course_id="x") for tracer in tracers]
        assert tasks[0] == tasks[1]
        score, item = rng.random() < 0.8, tasks[0][0]["item_id"] or "q0"
        for tracer in tracers:
            tracer.observe(event_id=n, student_id="s", item_id=item, score=score, course_id="x")
