"""The rows of state format 1, which had no history. They are only ever read, so none of this may change."""

import numpy as np


def _floats(names: str) -> list[tuple[str, str]]:
    return [(name, "<f4") for name in names.split()]


ID_BLOCK, ID_BLOCKS = 1024, 5  # ids were forgotten a block at a time
NO_SKILL = 0xFFFF
MASTERED, ANNOUNCED, STUCK, STUCK_ANNOUNCED, SET_ASIDE = 1, 2, 4, 8, 16

_STUDENT_FIELDS = _floats(
    "ability rate ability_variance covariance rate_variance base_start base_slope base_ability_variance "
    "base_rate_variance ability_moved rate_moved settling error_fast error_medium error_slow decayed_sum "
    "decayed_weight slope_steps streak"
)

HEAD = np.dtype(
    [
        ("version", "u1"),
        ("model_kind", "u1"),
        ("live", "?"),
        ("course", "<u2"),
        ("generation", "<u4"),
        ("counts", "<u4", (7,)),
        ("sequence", "<u4"),
        ("retries", "<u4"),
        *((name, "<i8") for name in ("clock", "last_time", "latest", "wildest", "live_time")),
        *((name, "<i8") for name in ("erased_at", "barred_until", "barred_wild")),
        ("earliest", "<i8", (ID_BLOCKS,)),
        *_STUDENT_FIELDS,
    ],
    align=True,
)

SKILL = np.dtype(
    [
        ("key", "<u8"),
        ("time", "<i8"),
        ("attempts", "<u4"),
        ("sequence", "<u4"),
        ("name_at", "<u4"),
        ("history", "<u2"),
        ("status", "u1"),
        ("stint", "u1"),
        ("trail", "u1", (12,)),
        *_floats(
            "level rate level_by_ability level_by_rate rate_by_ability rate_by_rate level_variance "
            "covariance rate_variance base_start base_slope ability_moved rate_moved practice faded "
            "error_fast error_slow known successes failures average"
        ),
    ],
    align=True,
)

RECENT_ANSWER = np.dtype(
    [
        ("item", "<u8"),
        ("time", "<i8"),
        ("score", "<f4"),
        ("p_correct", "<u2"),
        ("skill", "<u2"),
        ("label", "S16"),
    ]
)
NOTICE = np.dtype(
    [
        ("answer", "<u8"),
        ("sequence", "<u4"),
        ("attempts", "<u4"),
        *_floats("p_skill low high"),
        ("skill", "<u2"),
        ("kind", "<u2"),
    ]
)
COURSE = np.dtype([("key", "<u8"), ("name_at", "<u4"), ("unused", "<u4")])

# Each section's tag, its row, the rows in a page, and the size of its ring.
SECTIONS = (
    ("S", SKILL, 4, 2**32),
    ("I", np.dtype("<u8"), 32, ID_BLOCK * ID_BLOCKS),
    ("R", RECENT_ANSWER, 8, 256),
    ("T", np.dtype("u1"), 128, 2**32),
    ("N", NOTICE, 4, 128),
    ("C", COURSE, 8, 2**32),
    ("G", np.dtype("<f4"), 256, 256),
)

# The START section of a carried student holds the head, then the grid, then a row for each skill.
GRID_AT, SKILLS_AT = 2, 4
