"""What is wrong with a course's items and skills, going by its log."""

from typing import Any

from masterystream.offline.choices import CatalogChoice, ModelChoice, engine_for
from masterystream.offline.reading import ReadOptions, Source, read_log
from masterystream.offline.review.results import Review
from masterystream.offline.review.reviewing import review_frame, review_log

__all__ = ["Review", "review", "review_frame", "review_log"]


def review(
    log: Source,
    model: ModelChoice = None,
    catalog: CatalogChoice = None,
    *,
    criterion: float | None = None,
    **reading: Any,
) -> Review:
    """Review a path, several paths, or a pandas or polars frame.

    The model decides only who masters a skill and who is stuck. Other keywords are reading options, such
    as `columns`.
    """
    engine = engine_for(model, catalog, criterion=criterion)
    return review_log(read_log(log, ReadOptions(**reading, merge_dumps=True)), engine)
