"""A model's numbers, laid out for the kernels."""

from typing import NamedTuple, TypeAlias

import numpy as np

from masterystream.core.jit import Array, Record

Settings: TypeAlias = Record
"""A row of SETTINGS_ROW: the numbers that hold for a whole model."""

SkillParameters: TypeAlias = Record
"""A row of SKILL_PARAMETERS: one skill's numbers, the same for every student."""

ItemParameters: TypeAlias = Record
"""A row of ITEM_PARAMETERS."""

Network: TypeAlias = Record
"""A row that includes NETWORK_FIELDS and LAYER_FIELDS, as the settings do."""

Features: TypeAlias = Record
"""A row of FEATURES."""

QUANTILES_KEPT = 64
HIDDEN = 64
PAUSE_CLASSES = 4  # within a sitting or after a break, each after a wrong and after a right answer

# What the network sees of an answer that is about to be given. Values of skills are means over them.
INPUTS = (
    "believed",  # the belief's logit on this item
    "mean",  # and on a typical one, before its uncertainty is allowed for
    "ability",
    "rate",
    "jump",  # the logit that knowledge tracing gives
    "student_fast",
    "student_medium",
    "student_slow",
    "skill_fast",
    "skill_slow",
    "easiness",
    "item_variance",
    "item_error",  # on first sight or on repeats, as the case is
    "item_sharpness",
    "item_guess",
    "streak",
    "answers",
    "last_score",
    "skill_count",
    "successes",
    "failures",
    "skill_is_new",
    "skill_is_last",
    "skill_lag",
    "skill_gap",
    "skill_last",
    "skill_second_last",
    "skill_third_last",
    "item_is_new",
    "item_is_last",
    "item_lag",
    "item_gap",
    "item_last",
    "item_second_last",
    "item_successes",
    "item_failures",
)
INPUT_COUNT = len(INPUTS)  # a multiple of four

# What `p_skill` is fitted on, after an answer. `adaptive/p_skill.py` says what each is.
P_SKILL_INPUTS = ("belief", "own", "jump", "run", "wrong", "errors")

# What `predict` and `learn` report: the inputs, and a little more that only fitting needs.
_FOR_FITTING = ("kappa", "previous_row", "pause", "skill_share", "student_share", "fresh", "p_skill_row")
FEATURES = np.dtype(
    [(name, "f4") for name in (*INPUTS, *_FOR_FITTING, *(f"p_skill_{name}" for name in P_SKILL_INPUTS))]
)
FEATURE_COUNT = FEATURES.itemsize // 4

# Every number that holds for a whole model, at its built-in value.
SETTINGS = {
    "start": 0.8,
    "slope": 0.2,
    "ability_variance": 0.85,
    "rate_variance": 0.17,
    "level_variance": 0.85,
    "skill_rate_variance": 0.01,
    "item_variance": 0.5,
    "noise_variance": 0.05,
    "level_drift": 0.13,
    "ability_drift": 0.006,
    "repeat_weight": 0.25,  # what an answer that is not fresh counts for, beside one that is
    "forgetting": 0.5,
    "memory_seconds": 4 * 86_400.0,
    "relearning": 0.5,
    "spacing_gain": 0.7,  # the share of the rest before a passed review that is added to the memory
    "pace_seconds": 0.0,
    # The correction of `p_correct`.
    "belief_weight": 0.9,
    "bias": 0.0,
    "jump_weight": 0.0,
    "student_fast_weight": 0.3,
    "student_medium_weight": 0.6,
    "student_slow_weight": 0.0,
    "skill_fast_weight": 0.4,
    "skill_slow_weight": 0.5,
    # The weights of P_SKILL_INPUTS.
    "p_skill_bias": 0.07,
    "p_skill_belief_weight": 0.95,
    "p_skill_own_weight": 0.95,
    "p_skill_jump_weight": 0.04,
    "p_skill_run_weight": 0.15,
    "p_skill_wrong_weight": 0.02,
    "p_skill_errors_weight": 0.0,
    # The simpler models'.
    "ema_rate": 0.1,
    "error_decay": 0.95,
    "skill_share_weight": 2.0,
    "student_share_weight": 2.0,
}

# A test teaches nothing, so these replace the built-in values under the `assess` policy.
ASSESSMENT_SETTINGS = {
    "start": 0.0,
    "slope": 0.0,
    "ability_variance": 2.0,
    "level_variance": 2.0,
    "item_variance": 0.05,
    "rate_variance": 1e-6,
    "skill_rate_variance": 1e-6,
    "level_drift": 0.0,
    "ability_drift": 0.0,
    "p_skill_bias": 0.0,
    "p_skill_belief_weight": 1.05,  # undoes the pull of the prior, which would bias high and low scores
    "p_skill_own_weight": 1.05,
    "p_skill_jump_weight": 0.0,
    "p_skill_run_weight": 0.0,
    "p_skill_wrong_weight": 0.0,
}

# Every number that holds for one skill, besides `start` and `slope`, at its built-in value.
SKILL_SETTINGS = {
    "success_slope": 0.8,
    "failure_slope": -0.8,
    "rpfa_slope": -0.2,  # on failures too, but beside rpfa's shares of successes
    "known": 0.4,
    "learn": 0.1,
    "guess": 0.25,
    "slip": 0.1,
}

EMBEDDING_FIELDS = [
    ("embedding", "f4", (HIDDEN,)),  # what a skill adds to the network's hidden layer
    ("following", "f4", (HIDDEN,)),  # what it adds when the student has come from it
    ("readout", "f4", (HIDDEN,)),  # what it adds to the output weights
]

SKILL_PARAMETERS = np.dtype(
    [
        *((name, "f8") for name in ("start", "slope", *SKILL_SETTINGS)),
        ("spread", "f8"),  # the variance of its items' easiness
        ("p_skill_offset", "f8"),  # in logits
        *EMBEDDING_FIELDS,
    ]
)

ITEM_PARAMETERS = np.dtype(
    [
        ("easiness", "f4"),  # in logits, against a typical item of its skill
        ("variance", "f4"),  # of that estimate
        ("first_error", "f4"),
        ("repeat_error", "f4"),
        ("sharpness", "f4"),  # how much more than usual it separates strong students from weak
        ("rated", "f4"),  # 1 if the catalog gives its difficulty
        ("guess", "f4"),  # the catalog's chance of a right answer by luck
        ("generated", "f4"),  # 1 if the catalog says that each showing is a new problem
    ]
)

NETWORK_FIELDS = [
    ("input_low", "f4", (INPUT_COUNT,)),
    ("input_high", "f4", (INPUT_COUNT,)),
    ("input_weights", "f4", (INPUT_COUNT, HIDDEN)),
    ("hidden_bias", "f4", (HIDDEN,)),
    ("pauses", "f4", (PAUSE_CLASSES, HIDDEN)),  # a bias for each class
    ("output_weights", "f4", (HIDDEN,)),
]
LAYER_FIELDS = [("hidden", "f4", (HIDDEN,)), ("outputs", "f4", (HIDDEN,))]  # working space
NETWORK = np.dtype(NETWORK_FIELDS)

SETTINGS_ROW = np.dtype(
    [
        ("kind", "i8"),  # the model's code in the registry
        ("has_network", "i8"),
        ("default_criterion", "f8"),
        *((name, "f8") for name in SETTINGS),
        *NETWORK_FIELDS,
        *LAYER_FIELDS,
        # Intervals of Beta(a, b) for small whole a and b, filled in as they are first needed.
        ("quantiles", "f8", (QUANTILES_KEPT, QUANTILES_KEPT, 2)),
    ]
)


class Parameters(NamedTuple):
    """The last row of `skills` and of `items` stands for any that has no row of its own."""

    settings: Array  # one record, which also holds working space: use it from one thread at a time
    skills: Array
    items: Array
