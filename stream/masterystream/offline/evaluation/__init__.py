"""How good a model's predictions and decisions are on a log."""

from typing import Any

from masterystream.core.models.registry import DEFAULT_MODEL, MODEL_NAMES
from masterystream.offline.choices import CatalogChoice, ModelChoice, engine_for
from masterystream.offline.evaluation.comparison import evaluate_log
from masterystream.offline.evaluation.results import Evaluation
from masterystream.offline.reading import ReadOptions, Source, read_log

__all__ = ["Evaluation", "evaluate", "evaluate_log"]


def evaluate(
    log: Source,
    model: ModelChoice = DEFAULT_MODEL,
    catalog: CatalogChoice = None,
    *,
    criterion: float | None = None,
    policy: str = "practice",
    **reading: Any,
) -> Evaluation:
    """Evaluate on a path, several paths, or a pandas or polars frame.

    A `Model` or a model file is scored on the whole log. Given a model's name, the students are split and
    every model is fitted and compared. Other keywords are reading options, such as `columns`.
    """
    engine = engine_for(model, catalog, criterion=criterion, policy=policy)
    return evaluate_log(read_log(log, ReadOptions(**reading)), engine, fit=model in (None, *MODEL_NAMES))
