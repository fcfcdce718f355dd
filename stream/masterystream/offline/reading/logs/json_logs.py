"""JSON and JSON Lines. Events are read as the live topic reads them; other flat records are a table."""

from itertools import chain, islice
from typing import Any

import polars as pl
from msgspec.structs import astuple

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, Entry
from masterystream.events.inputs.documents import translate, translator_for, unwrapped
from masterystream.events.inputs.dumps import CONFIGURATION, REVISION
from masterystream.events.inputs.foreign import cloudevents
from masterystream.events.inputs.foreign.parts import Event
from masterystream.events.inputs.rejections import UNGRADED, NotAnAnswer, Rejected
from masterystream.offline.reading.containers.files import JsonText
from masterystream.offline.reading.containers.json_records import (
    RECORDS_AT_ONCE,
    Broken,
    Records,
    is_foreign,
    json_records,
    json_table,
    original,
)
from masterystream.offline.reading.containers.tables import Table, cell_text, text_column
from masterystream.offline.reading.entries import KEPT, PUBLISHED, SOURCE_SCHEMA, frame_of
from masterystream.offline.reading.fields import scores
from masterystream.offline.reading.fields.columns import find_columns
from masterystream.offline.reading.fields.layouts import DUMP, USUAL_NAMES, format_of, names_another_kind
from masterystream.offline.reading.fields.times import TimeColumn
from masterystream.offline.reading.options import ENCODING_REMEDY, UNDECODED, ReadOptions
from masterystream.offline.reading.report import BadRow, FileReport, Report, are_common

_SAMPLE = 200
_SCORE_FIELDS = ("score", "correct")
_OWN_FORMAT = "answer events"


def read_json(text: JsonText, options: ReadOptions, report: Report) -> pl.DataFrame | Table:
    """The entries in a file of events; or, for records with other field names, a table still to be read."""
    unit, numbered = json_records(text)
    sample = list(islice(numbered, _SAMPLE))
    records = Records(unit, chain(sample, numbered))
    objects = [record for _, record in sample if isinstance(record, dict)]
    is_dump = format_of(_keys(objects)) is DUMP
    if is_dump or any(map(is_foreign, objects)) or _follow_the_contract(objects, options, text.name):
        return _EventReader(text, is_dump, options, report).read(records)
    return json_table(text, records)


def _keys(objects: list[Event]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(objects)))


def _follow_the_contract(objects: list[Event], options: ReadOptions, name: str) -> bool:
    """Whether reading these as a table would find nothing that the live topic would not."""
    answers = [record for record in objects if not names_another_kind(record.get("type"))]
    if not answers:
        return True
    if options.columns or options.day_first is not None or options.time_unit or options.max_score:
        return False
    keys = _keys(answers)
    columns = find_columns(keys, USUAL_NAMES, name)
    return (
        {"event_id", "student_id", "item_id"} <= columns.keys()
        and all([keys[at] for at in positions] == [field] for field, positions in columns.items())
        and "max_score" not in columns
        and not any(isinstance(record.get("skills"), str) for record in answers)
        and not any(record.get(field) == -1 for record in answers for field in _SCORE_FIELDS)
    )


class _EventReader:
    def __init__(self, text: JsonText, is_dump: bool, options: ReadOptions, report: Report) -> None:
        self._name = text.name
        self._is_lossy = text.rest.is_lossy and not is_dump
        self._is_dump = is_dump
        self._options = options
        self._report = report
        self._formats: dict[str, None] = {}
        self._marks_above_one = 0

    def read(self, records: Records) -> pl.DataFrame:
        parts = [frame_of([])]
        carries = self._options.keep or self._options.source_rows or self._is_dump
        entries: list[Entry] = []
        origins: list[tuple[int, Event]] = []
        # Few nested records are held at once, or Python's collector would take a third of the time.
        while (some := list(islice(records.numbered, _SAMPLE))) or entries:
            for number, record in some:
                try:
                    entries += (found := self._intact(self._entries(record)))
                    if carries:
                        origins += [(number, record)] * len(found)
                except Rejected as error:
                    self._reject(error, record, f"{records.unit} {number}", number, some)
            if not some or len(entries) >= RECORDS_AT_ONCE:
                parts.append(frame_of(entries).with_columns(self._carried(origins) if origins else []))
                entries, origins = [], []
        frame = pl.concat(parts, how="diagonal")
        self._report.rows += frame.height
        format = DUMP.name if self._is_dump else ", ".join(self._formats) or _OWN_FORMAT
        self._report.files.append(FileReport(self._name, format))
        return frame

    def _reject(
        self, error: Rejected, record: Any, place: str, number: int, around: list[tuple[int, Any]]
    ) -> None:
        """As in a table, an empty score is no fault, and marks that lack their maximum are not skipped."""
        self._report.rows += 1
        bad_row = BadRow(self._name, place, None, error.message, original(record))
        if (
            error.field in _SCORE_FIELDS
            and "student_id" in record
            and not names_another_kind(record.get("type"))
        ):
            given = [cell_text(record[field]) for field in _SCORE_FIELDS if field in record]
            if given and all(map(scores.is_ungraded, given)):
                return self._report.skip(UNGRADED)
            if given and "max_score" not in record and (scores.mark_or_none(given[0]) or 0) > 1:
                self._marks_above_one += 1
                if not scores.are_typos(self._marks_above_one, number):
                    remedy = "Give such records a max_score, or pass --max-score if all have the same."
                    raise scores.no_maximum_error(bad_row, given[0], remedy)
        if self._report.skip_bad_rows:
            return self._report.reject(bad_row)
        many, rows = sum(self._is_bad(record) for _, record in around), len(around)
        remedy = f"Correct it and its like: {many:,} of {rows:,} records there are at fault"
        return self._report.reject(bad_row, remedy if are_common(many, rows) else None)

    def _is_bad(self, record: Any) -> bool:
        try:
            self._entries(record)
        except Rejected:
            return True
        return False

    def _carried(self, origins: list[tuple[int, Event]]) -> list[pl.Series]:
        carried = [
            text_column([record.get(name) for _, record in origins]).replace("", None).alias(KEPT + name)
            for name in {*self._options.keep, *((REVISION, CONFIGURATION) if self._is_dump else ())}
            if any(name in record for _, record in origins)
        ]
        if self._is_dump and any(PUBLISHED in record for _, record in origins):
            times = text_column([record.get(PUBLISHED) for _, record in origins])
            carried.append(
                TimeColumn(self._name, PUBLISHED, ReadOptions()).read(times, str)["time"].alias(PUBLISHED)
            )
        if self._options.source_rows:
            rows = pl.DataFrame(
                [(self._name, number - 1) for number, _ in origins], SOURCE_SCHEMA, orient="row"
            )
            carried += rows.get_columns()
        return carried

    def _intact(self, entries: list[Entry]) -> list[Entry]:
        for entry in entries if self._is_lossy else ():
            if UNDECODED in "".join(astuple(entry)[:5]):
                raise Rejected("not_json", None, f"an id is not UTF-8. {ENCODING_REMEDY}")
        return entries

    def _entries(self, record: Any) -> list[Entry]:
        if type(record) is dict and "student_id" in record:
            self._formats[_OWN_FORMAT] = None
            return translate(record, NO_TIME, BACKFILL if self._is_dump and record.get("backfill") else 0)
        if isinstance(record, Broken):
            raise Rejected("not_json", None, record.problem)
        if isinstance(record, dict) and cloudevents.recognises(record):
            self._formats[cloudevents.NAME] = None
        entries, reasons = [], []
        for event in unwrapped([record]):
            translator = translator_for(event)
            self._formats[translator.NAME if translator else _OWN_FORMAT] = None
            try:
                entries += translate(event, NO_TIME)
            except NotAnAnswer as reason:
                reasons.append(str(reason))
        self._report.rows += len(reasons)
        self._report.skipped.update(reasons)
        return entries
