"""A streaming mastery engine: answers in; beliefs, mastery and the next task out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from masterystream.core.catalog.catalog import Catalog as Catalog
    from masterystream.core.catalog.catalog import Item as Item
    from masterystream.core.errors import MasteryError as MasteryError
    from masterystream.core.models.model import Model as Model
    from masterystream.offline.comparison import compare as compare
    from masterystream.offline.evaluation import evaluate as evaluate
    from masterystream.offline.fitting import fit as fit
    from masterystream.offline.model_tables import describe as describe
    from masterystream.offline.replay import replay as replay
    from masterystream.offline.review import review as review
    from masterystream.tracer import Tracer as Tracer

# Imported on first use, so that `--help` does not wait for numba and polars.
_EXPORTS = {
    "Catalog": "core.catalog.catalog",
    "Item": "core.catalog.catalog",
    "MasteryError": "core.errors",
    "Model": "core.models.model",
    "Tracer": "tracer",
    "compare": "offline.comparison",
    "describe": "offline.model_tables",
    "evaluate": "offline.evaluation",
    "fit": "offline.fitting",
    "replay": "offline.replay",
    "review": "offline.review",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
    return value
