"""Logs whose truth is known, for the tests of `evaluate`, `review` and `compare`."""

import numpy as np
import polars as pl
from scipy.special import expit
from typer.testing import CliRunner

from masterystream.cli.main import app

HOSTILE = "</th><img src=x onerror=alert(1)> {{ 7*7 }} $x^$ 分数 & C++"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def log_of(skill="s", **scores):
    rows = [(who, f"q{n}", skill, y) for who, each in scores.items() for n, y in enumerate(each)]
    return pl.DataFrame(rows, ["student_id", "item_id", "skills", "score"], orient="row")


TINY_LOGS = [
    log_of(a=[1]),
    log_of(a=[1] * 12, b=[1] * 12),
    log_of(**{who: [0] * 12 for who in "abcdef"}),
    log_of(a=[0.0, 0.9, 0.3, 1.0]),
    log_of(None, a=[0, 1, 1], b=[1, 0, 1]).drop("skills"),
]


def course(slopes, students=200, items=20, answers=12, seed=0, logits=None, in_order=False, level=0.7):
    """Each student answers distinct items of each skill in turn, and learns at a rate of their own.

    Item 3 of skill 0 is "k0-3". `logits` gives some items a logit of their own, from the student's.
    """
    random, parts = np.random.default_rng(seed), []
    ability, rate = random.normal(0, 0.8, (students, 1)), random.lognormal(-0.08, 0.4, (students, 1))
    for skill, slope in enumerate(slopes):
        order = np.tile(np.arange(items), (students, 1))
        item = (order if in_order else random.permuted(order, axis=1))[:, :answers]
        difficulty = random.normal(0, 0.7, items)[item]
        own = ability + random.normal(0, level, (students, 1)) + slope * rate * np.log1p(np.arange(answers))
        logit, names = own - difficulty, np.char.add(f"k{skill}-", item.astype(str))
        for name, special in (logits or {}).items():
            logit = np.where(names == name, special(own), logit)
        columns = {
            "student_id": np.char.add("s", np.repeat(np.arange(students), answers).astype(str)),
            "item_id": names.ravel(),
            "skills": f"k{skill}",
            "score": (random.random(logit.shape) < expit(logit)).ravel().astype(int),
            "true_difficulty": difficulty.ravel(),
        }
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts)
