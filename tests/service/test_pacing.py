import pytest

from masterystream.service.processing.pacing import Pacer


def settled_rest(rate, pacer):
    now, rest = 0.0, 0.0
    while now < 3:
        wait = max(rest, 1 / rate)
        now += wait
        rest = pacer.rest_after(round(wait * rate), now)
    return rest


@pytest.mark.parametrize(
    ("rate", "least", "most"), [(10, 0, 0), (100, 0, 0), (500, 0.004, 0.01), (20_000, 0.025, 0.025)]
)
def test_the_rest_grows_with_the_rate_up_to_a_limit(rate, least, most):
    assert least <= settled_rest(rate, Pacer()) <= most


def test_a_lone_answer_after_a_busy_spell_brings_no_rest():
    pacer = Pacer()
    settled_rest(5_000, pacer)
    assert pacer.rest_after(1, 6.0) == 0
