"""What two models, criteria or taggings do differently on one log."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from masterystream.offline.choices import CatalogChoice, FilePath, ModelChoice
from masterystream.offline.comparison.differences import compare_engines
from masterystream.offline.comparison.results import Comparison
from masterystream.offline.comparison.sides import FOLDS, compare_sides, sides_of
from masterystream.offline.reading import Log, ReadOptions, Source, read_log

__all__ = ["Comparison", "compare", "compare_engines"]


def compare(
    log: Source,
    model: ModelChoice | Sequence[ModelChoice] = None,
    catalog: CatalogChoice | Sequence[CatalogChoice] = None,
    *,
    prerequisites: FilePath | Sequence[FilePath | None] | None = None,
    criterion: float | Sequence[float] | None = None,
    tags: CatalogChoice | Sequence[CatalogChoice] = None,
    folds: int = FOLDS,
    seed: int = 0,
    **reading: Any,
) -> Comparison:
    """Compare two sides on a path, several paths, or a pandas or polars frame.

    Give a list of two for whatever differs, as in `model=["adaptive", "bkt"]`. `tags` are a table of items,
    a column of the log, or "log" for its own skills. Other keywords are reading options.
    """
    sides = sides_of(
        model=model, catalog=catalog, prerequisites=prerequisites, criterion=criterion, tags=tags
    )
    options = ReadOptions(**reading, merge_dumps=True)

    def read(column: str | None) -> Log:
        columns = {**options.columns, "skills": column} if column else options.columns
        return read_log(log, replace(options, columns=columns))

    return compare_sides(read, sides, folds, seed)
