"""The flags: when each is raised, what it means, and what to do. Each table has the gravest first."""

from collections.abc import Mapping
from math import log
from typing import NamedTuple

import polars as pl

FEWEST_STUDENTS = 20  # for any flag that rests on scores
MANY_STUDENTS = 100
TOO_EASY_ABOVE, TOO_HARD_BELOW = 0.95, 0.2
LEARNABLE = 0.3  # over all showings: a flash card is rightly missed the first time
INFORMATIVE, BARELY_INFORMATIVE = 0.5, 0.25  # discriminations, where the log's usual item has 1
LEARNED, BARELY_LEARNED = 0.3, 0.1  # slopes
ENOUGH_ITEMS = 5

FALSE_ALARMS = (
    "Luck alone gives a flag to fewer than 1 in 100 sound items or skills. "
    "For one that is right at a flag's limit, the chance is up to 1 in 40."
)


class Flag(NamedTuple):
    label: str
    raised: pl.Expr
    meaning: str
    advice: str


_ENOUGH = pl.col("students") >= FEWEST_STUDENTS
# With few students the odds may rest only on the item's being hard, and must then be far longer.
_WELL_SEEN = (pl.col("students") >= MANY_STUDENTS) | (pl.col("discrimination_high") < 0)
_ODDS_TO_FLAG = pl.when(_WELL_SEEN).then(log(4)).otherwise(log(100))
_TOO_EASY = _ENOUGH & (pl.col("mean_score_low") > TOO_EASY_ABOVE)
_MISKEYED = (
    _ENOUGH & ~_TOO_EASY & (pl.col("reversal") > _ODDS_TO_FLAG) & (pl.col("discrimination").fill_null(0) <= 0)
)

ITEM_FLAGS = {
    "miskeyed": Flag(
        "miskeyed",
        _MISKEYED,
        "Strong students do no better on it than weak ones, and its answers would fit the course better with "
        "right and wrong swapped.",
        "Check its answer key, and then its wording.",
    ),
    "too_hard": Flag(
        "too hard",
        _ENOUGH & (pl.col("mean_score_high") < TOO_HARD_BELOW) & (pl.col("all_showings") < LEARNABLE),
        f"Its mean score is clearly under {TOO_HARD_BELOW:.0%}, and later showings do not make up for that.",
        "Check that right answers are accepted, and that what it needs is taught first.",
    ),
    "uninformative": Flag(
        "uninformative",
        _ENOUGH
        & (pl.col("discrimination_high") < INFORMATIVE)
        & (pl.col("discrimination") < BARELY_INFORMATIVE)
        & ~(_MISKEYED & (pl.col("discrimination_high") < 0)),
        "It tells strong students from weak ones clearly less than half as well as the usual item.",
        "See whether it can be guessed, is ambiguous, or tests another skill. Below 0, check its key too.",
    ),
    "too_easy": Flag(
        "too easy",
        _TOO_EASY,
        f"Its mean score is clearly over {TOO_EASY_ABOVE:.0%}.",
        "See whether it gives its answer away. It says little about mastery.",
    ),
}

SKILL_FLAGS = {
    "no_learning": Flag(
        "no learning",
        _ENOUGH
        & (pl.col("slope_high") < LEARNED)
        & ((pl.col("slope") < BARELY_LEARNED) | (pl.col("slope_low") < 0)),
        f"Practice does little or nothing: the slope is clearly under {LEARNED}.",
        "If students start high, they know it already. If not, it may be several skills under one name, or "
        "its items may not teach.",
    ),
    "never_alone": Flag(
        "never tagged alone",
        pl.col("answers_alone") == 0,
        "Every answer on it has other skills too, so its figures cannot be told from theirs.",
        "Give it items of its own, or merge it with the skill that it comes with.",
    ),
    "too_few_items": Flag(
        "too few items",
        (pl.col("items") < ENOUGH_ITEMS) & ~pl.col("generated"),
        f"Under {ENOUGH_ITEMS} of its items are known, so students soon run out of new ones.",
        "Add items, or mark an item as generated in the catalog if each showing is a new problem.",
    ),
}


def with_flags(table: pl.DataFrame, flags: Mapping[str, Flag]) -> pl.DataFrame:
    """Adds `flags`, and `gravity`: the place in `flags` of a row's gravest, or null."""
    raised = [pl.when(flag.raised).then(pl.lit(name)) for name, flag in flags.items()]
    places = [pl.when(flag.raised).then(place) for place, flag in enumerate(flags.values())]
    return table.with_columns(flags=pl.concat_list(raised).list.drop_nulls(), gravity=pl.coalesce(places))
