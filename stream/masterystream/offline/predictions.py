"""The table of a replay's predictions."""

from dataclasses import replace

import polars as pl

from masterystream.core.engine import Engine
from masterystream.core.inputs.entry import NO_TIME, SKILL_SEPARATOR
from masterystream.core.results import Outcome, Results
from masterystream.offline.reading import Log
from masterystream.offline.reading.fields.cells import LIST_SEPARATOR
from masterystream.offline.tagging import with_engine_skills

PREDICTION_COLUMNS = pl.Schema(
    {
        **dict.fromkeys(["event_id", "student_id", "item_id"], pl.String()),
        **dict.fromkeys(["score", "p_correct"], pl.Float64()),
        "skills": pl.String(),
        "timestamp": pl.Datetime("us", "UTC"),
        "source": pl.String(),
        "source_row": pl.Int64(),
    }
)


def with_sources(log: Log) -> Log:
    """A log that was read with `source_rows`, with those in its frame for `predictions` to find."""
    frame = log.frame.hstack(log.sources.get_columns())
    # A lone file needs no name, and without one the same answers give the same table wherever they are kept.
    return replace(log, frame=frame if log.report.files[1:] else frame.with_columns(source=None))


def predictions(rows: pl.DataFrame, results: Results, engine: Engine) -> pl.DataFrame:
    """A row for each of these that the step counted."""
    predicted = rows.with_columns(**{name: results.answers[name].copy() for name in ("score", "p_correct")})
    counted = with_engine_skills(predicted.filter(results.answers["outcome"] == Outcome.COUNTED), engine)
    return counted.with_columns(
        skills=pl.col("skills")
        .str.replace_all(SKILL_SEPARATOR, LIST_SEPARATOR, literal=True)
        .replace("", None),
        timestamp=pl.col("time").replace(NO_TIME, None),
    ).select(pl.col(name).cast(kind) for name, kind in PREDICTION_COLUMNS.items())
