"""A table of events has just what the topics would."""

import json

import polars as pl
import pytest
from msgspec.structs import asdict, replace

from masterystream.core.inputs.entry import Kind
from masterystream.events.outputs.builders import Source
from masterystream.events.outputs.table import OUTPUTS, events_of
from masterystream.offline.batching import batch_of
from masterystream.offline.event_frames import EVENT_COLUMNS, event_frame
from masterystream.offline.writing import frame_of
from tests.core.support import MIXED_CATALOG, Run, mixed_entries


def rows(frame):
    return [row | {"context": json.loads(row["context"] or "null")} for row in frame.to_dicts()]


@pytest.mark.parametrize(("model", "catalog"), [("adaptive", MIXED_CATALOG), ("bkt", None)])
def test_events_built_by_column_are_those_built_one_by_one(model, catalog):
    entries = [
        replace(entry, context='{"a":["é",1]}') if n % 9 == 0 and entry.kind == Kind.ANSWER else entry
        for n, entry in enumerate(mixed_entries(5, 3_000))
    ]
    run, log, types = Run(model, catalog), pl.DataFrame([*map(asdict, entries)]), set()
    for chunk in (log[:1], log[1:2], log[2:]):
        batch = batch_of(chunk)
        results = run.engine.step(run.students, batch)
        expected = frame_of(events_of(Source(batch, results, run.engine)), EVENT_COLUMNS)
        built = event_frame(chunk, batch, results, run.engine)
        assert built.schema == expected.schema
        assert rows(built) == rows(expected)
        types.update(built["type"])
    assert len(types) >= len(OUTPUTS)
