"""The model file: versioned JSON, with a digest that shows damage."""

from os import PathLike
from pathlib import Path
from typing import Any

import orjson

from masterystream.core.errors import MasteryError
from masterystream.core.models import model as core
from masterystream.core.models.names import DEFAULT_MODEL, MODEL_NAMES
from masterystream.offline.files import whole_file

FORMAT = "masterystream-model"
VERSION = 1

_RESTORE = "Restore it, or make another with `masterystream fit`."
_NAME_ANOTHER = "Name a file that `masterystream fit` wrote."


class Model(core.Model):
    """`Model()` and `Model("bkt")` hold built-in priors; `fit` and `Model.load` give fitted models."""

    def __init__(self, name: str = DEFAULT_MODEL, *parts: Any) -> None:
        super().__init__(name, *(parts or list(vars(core.Model.prior(name)).values())[1:]))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        return load_model(path)

    def save(self, path: str | PathLike[str]) -> None:
        content = {"format": FORMAT, "version": VERSION, "digest": self.digest, **self.to_dict()}
        with whole_file(path) as draft:
            draft.write_bytes(orjson.dumps(content, option=orjson.OPT_APPEND_NEWLINE))


def load_model(path: str | PathLike[str]) -> Model:
    def refusal(problem: str, remedy: str = _RESTORE) -> Exception:
        return MasteryError(f"{path} {problem}. {remedy}")

    try:
        content = orjson.loads(Path(path).read_text("utf-8-sig"))
    except OSError as error:
        raise refusal(f"cannot be read: {error.strerror}", _NAME_ANOTHER) from None
    except ValueError as error:
        raise refusal(f"is damaged, or is not a model file: it is not JSON ({error})") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise refusal("is not a model file", _NAME_ANOTHER)
    version = content.get("version")
    if isinstance(version, int) and version > VERSION:
        problem = f"is a model file of version {version}, newer than the {VERSION} that this release reads"
        raise refusal(problem, "Upgrade masterystream, or fit the model again.")
    if version != VERSION:
        raise refusal(f"is damaged: its version is {version!r}")
    try:
        model = Model.from_dict(content)
        intact = model.name in MODEL_NAMES and model.digest == content["digest"]
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise refusal(f"is damaged: a part is missing or malformed ({error})") from None
    if not intact:
        raise refusal("is damaged or was edited: its numbers do not match its digest")
    return model
