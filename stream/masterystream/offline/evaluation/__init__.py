"""How good a model's predictions and decisions are on a log."""

from typing import Any

from masterystream.core.models.registry import DEFAULT_MODEL, MODEL_NAMES
from masterystream.offline.choices import CatalogChoice, ModelChoice, engine_for
from masterystream.offline.evaluation.results import Evaluation
from masterystream.offline.evaluation.scoring import Plan, evaluate_log
from masterystream.offline.reading import ReadOptions, Source, read_log

__all__ = ["Evaluation", "Plan", "evaluate", "evaluate_log"]


def evaluate(
    log: Source,
    model: ModelChoice = DEFAULT_MODEL,
    catalog: CatalogChoice = None,
    *,
    criterion: float | None = None,
    policy: str = "practice",
    split: str = "students",
    folds: int | None = None,
    seed: int = 0,
    by: str | None = None,
    **reading: Any,
) -> Evaluation:
    """Evaluate on a path, several paths, or a pandas or polars frame.

    A `Model` or a model file is scored as it is. Given a model's name, every model is fitted on a part of
    the log and compared on the rest. `by` names a column of the log, for figures by subgroup. Other
    keywords are reading options, such as `columns`.
    """
    plan = Plan(split, folds, seed, by)
    engine = engine_for(model, catalog, criterion=criterion, policy=policy)
    read = read_log(log, ReadOptions(**reading, keep=[by] if by else [], merge_dumps=True))
    return evaluate_log(read, engine, model in (None, *MODEL_NAMES), plan)
