"""Whether a given model is being scored on answers that it learned from."""

from typing import NamedTuple

import polars as pl

from masterystream.core.jit import Array
from masterystream.core.models.model import Model
from masterystream.offline.fitting.fingerprint import share_fitted_on

NOTABLE_SHARE = 0.02  # two undated logs that use the same ids share a few answers by chance


class Leakage(NamedTuple):
    share: float | None  # of the scored answers that the model was fitted on; None if it cannot be told
    warnings: list[str]


def is_notable(share: float | None) -> bool:
    return share is not None and share >= NOTABLE_SHARE


def leakage(model: Model, answers: pl.DataFrame, scored: Array, name: str = "The model") -> Leakage:
    if not model.item_skills and not model.skill_names:
        return Leakage(0.0, [])  # built-in priors
    share = share_fitted_on(model.fitted_on, answers, scored)
    if share is None:
        doubt = (
            f"{name} does not show whether it was fitted on these answers. If it was, its figures flatter it."
        )
        return Leakage(None, [doubt])
    if not is_notable(share):
        return Leakage(share, [])
    part = "all" if share == 1 else f"about {min(share, 0.99):.0%}"
    return Leakage(
        share,
        [
            f"{name} was fitted on {part} of these same answers, so its figures flatter it. "
            "Score it on another log than its training log, or name a model to be fitted here."
        ],
    )
