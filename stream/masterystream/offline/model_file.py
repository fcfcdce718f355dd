"""The model file: versioned JSON, with a digest that shows damage."""

from os import PathLike
from pathlib import Path

import orjson

from masterystream.core.errors import MasteryError
from masterystream.core.models.model import Model
from masterystream.core.models.registry import MODEL_NAMES
from masterystream.offline.files import whole_file

FORMAT = "masterystream-model"
VERSION = 2  # a new setting or column needs no new version: the file states its layout

_RESTORE = "Restore it, or make another with `masterystream fit`."
_NAME_ANOTHER = "Name a file that `masterystream fit` wrote."


# A file of version 1 does not state its layout. This is the one that all of them have: never edit it.
_LAYOUT_1 = {
    "settings": [
        "start", "slope", "ability_variance", "rate_variance", "level_variance", "skill_rate_variance",
        "item_variance", "noise_variance", "level_drift", "ability_drift", "forgetting", "memory_seconds",
        "relearning", "pace_seconds", "belief_weight", "bias", "jump_weight", "student_fast_weight",
        "student_medium_weight", "student_slow_weight", "skill_fast_weight", "skill_slow_weight",
        "error_decay", "skill_share_weight", "student_share_weight",
    ],
    "inputs": [
        "believed", "mean", "ability", "rate", "jump", "inherited", "student_fast", "student_medium",
        "student_slow", "skill_fast", "skill_slow", "easiness", "item_variance", "item_error",
        "item_sharpness", "streak", "answers", "last_score", "skill_count", "successes", "failures",
        "skill_is_new", "skill_is_last", "skill_lag", "skill_gap", "skill_last", "skill_second_last",
        "skill_third_last", "item_is_new", "item_is_last", "item_lag", "item_gap", "item_last",
        "item_second_last", "item_successes", "item_failures",
    ],
    "skills": [
        ["start", 8, []], ["slope", 8, []], ["success_slope", 8, []], ["failure_slope", 8, []],
        ["rpfa_slope", 8, []], ["known", 8, []], ["learn", 8, []], ["guess", 8, []], ["slip", 8, []],
        ["spread", 8, []], ["embedding", 4, [64]], ["following", 4, [64]], ["readout", 4, [64]],
    ],
    "items": [
        ["easiness", 4, []], ["variance", 4, []], ["first_error", 4, []], ["repeat_error", 4, []],
        ["sharpness", 4, []], ["rated", 4, []],
    ],
    "network": [
        ["input_low", 4, [36]], ["input_high", 4, [36]], ["input_weights", 4, [36, 64]],
        ["hidden_bias", 4, [64]], ["pauses", 4, [52, 64]], ["output_weights", 4, [64]],
    ],
}  # fmt: skip


def save_model(model: Model, path: str | PathLike[str]) -> None:
    content = {"format": FORMAT, "version": VERSION, "digest": model.digest, **model.to_dict()}
    with whole_file(path) as draft:
        draft.write_bytes(orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE))


def load_model(path: str | PathLike[str]) -> Model:
    def rejection(problem: str, remedy: str = _RESTORE) -> Exception:
        return MasteryError(f"{path} {problem}. {remedy}")

    try:
        content = orjson.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise rejection(f"cannot be read: {error.strerror}", _NAME_ANOTHER) from None
    except ValueError as error:
        raise rejection(f"is damaged, or is not a model file: it is not JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise rejection("is not a model file", _NAME_ANOTHER)
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        problem = f"is a model file of version {version}, newer than the {VERSION} that this release reads"
        raise rejection(problem, "Upgrade masterystream, or fit the model again.")
    if version not in (1, VERSION):
        raise rejection(f"is damaged: its version is {version!r}")
    try:
        model = Model.from_dict(content | {"layout": _LAYOUT_1 if version == 1 else content["layout"]})
        intact = model.name in MODEL_NAMES and model.digest == content["digest"]
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise rejection(f"is damaged: a part is missing or malformed ({error})") from None
    if not intact:
        raise rejection("is damaged or was edited: its numbers do not match its digest")
    return model
