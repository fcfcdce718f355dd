import subprocess
import sys
from importlib import import_module

import pytest

from masterystream.core.models.registry import BY_CODE, MODELS

STORED_CODES = ["adaptive", "beta", "ema", "bkt", "afm", "pfa", "rpfa", "afm-error", "pfa-error", "afm-rate"]


def test_the_codes_in_stored_students_keep_their_meaning():
    assert [BY_CODE[code].name for code in range(len(STORED_CODES))] == STORED_CODES
    assert len(BY_CODE) == len(MODELS)
    assert set(BY_CODE) <= set(range(256))


@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_a_chance_or_all_its_own_verbs(name):
    defined = vars(import_module(f"masterystream.core.models.{MODELS[name].module}")).keys()
    assert "chance" in defined or {"predict", "learn", "outlook"} <= defined


def test_the_models_are_listed_without_numba():
    program = "import sys, masterystream.core.models.registry; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
