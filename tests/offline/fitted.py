"""Simulated logs, and models fitted on them once for all the tests."""

from functools import cache

import polars as pl

from masterystream import fit
from masterystream.offline.simulation import Simulation


@cache
def classroom(students=150, seed=0):
    return Simulation("classroom", students, seed=seed).frame()


@cache
def with_repeats(students=200, seed=0):
    """Each wrong answer is followed by the same item, answered right. Only the network can see that."""
    log = classroom(students, seed).with_row_index("order")
    again = log.filter(pl.col("score") == 0).with_columns(
        score=1 - pl.col("score"), event_id=pl.col("event_id") + "+"
    )
    return pl.concat([log, again]).sort("order", maintain_order=True).drop("order")


@cache
def fitted(name):
    return fit(with_repeats(), name)
