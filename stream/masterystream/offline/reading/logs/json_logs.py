"""JSON and JSON Lines. Events are read as the live topic reads them; other flat records are a table."""

from itertools import chain, islice
from typing import Any

import polars as pl
from msgspec.structs import astuple

from masterystream.core.inputs.entry import BACKFILL, NO_TIME, Entry
from masterystream.events.inputs.contract import ERASURE_TYPE
from masterystream.events.inputs.documents import translate, translator_for, unwrapped
from masterystream.events.inputs.foreign import cloudevents, xapi
from masterystream.events.inputs.foreign.parts import Event
from masterystream.events.inputs.rejections import NotAnAnswer, Rejected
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
from masterystream.offline.reading.containers.tables import Table
from masterystream.offline.reading.entries import SCHEMA
from masterystream.offline.reading.fields.layouts import DUMP, find_layout, format_of
from masterystream.offline.reading.options import ENCODING_REMEDY, UNDECODED, ReadOptions
from masterystream.offline.reading.report import BadRow, FileReport, Report

_SAMPLE = 200
_OWN_FORMAT = "answer events"


def read_json(text: JsonText, options: ReadOptions, report: Report) -> pl.DataFrame | Table:
    """The entries in a file of events; or, for records with other field names, a table still to be read."""
    unit, numbered = json_records(text)
    sample = list(islice(numbered, _SAMPLE))
    records = Records(unit, chain(sample, numbered))
    objects = [record for _, record in sample if isinstance(record, dict)]
    keys = list(dict.fromkeys(key for record in objects for key in record))
    if any(map(is_foreign, objects)) or _follow_the_contract(objects, keys, options, text.name):
        return _EventReader(text, format_of(keys) is DUMP, report).read(records)
    return json_table(text, records)


def _follow_the_contract(objects: list[Event], keys: list[str], options: ReadOptions, name: str) -> bool:
    """Whether reading these as a table would find nothing that the live topic would not."""
    if all(record.get("type") == ERASURE_TYPE for record in objects) or format_of(keys) is DUMP:
        return True
    if options.columns or options.day_first is not None or options.time_unit:
        return False
    columns = find_layout(keys, {}, name).report.columns
    return (
        {"event_id", "student_id", "item_id"} <= columns.keys()
        and all(names == [field] for field, names in columns.items())
        and not any(isinstance(record.get("skills"), str) for record in objects)
    )


class _EventReader:
    def __init__(self, text: JsonText, is_dump: bool, report: Report) -> None:
        self._name = text.name
        self._is_lossy = text.is_lossy and not is_dump
        self._is_dump = is_dump
        self._report = report
        self._formats: dict[str, None] = {}

    def read(self, records: Records) -> pl.DataFrame:
        parts = [pl.DataFrame(schema=SCHEMA)]
        entries: list[Entry] = []
        for number, record in records.numbered:
            try:
                entries += self._intact(self._entries(record))
            except Rejected as error:
                self._report.rows += 1
                place = f"{records.unit} {number}"
                self._report.reject(BadRow(self._name, place, None, error.message, original(record)))
            if len(entries) >= RECORDS_AT_ONCE:
                parts.append(_frame(entries))
                entries = []
        frame = pl.concat([*parts, _frame(entries)])
        self._report.rows += frame.height
        format = DUMP.name if self._is_dump else ", ".join(self._formats) or _OWN_FORMAT
        self._report.files.append(FileReport(self._name, format))
        return frame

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
            if translator is xapi and (voided := xapi.voided_id(event)) is not None:
                self._report.voided_ids.add(voided)
                reasons.append("voids another statement")
                continue
            try:
                entries += translate(event, NO_TIME)
            except NotAnAnswer as reason:
                reasons.append(str(reason))
        self._report.rows += len(reasons)
        self._report.skipped.update(reasons)
        return entries


def _frame(entries: list[Entry]) -> pl.DataFrame:
    columns = zip(*map(astuple, entries), strict=True) if entries else [()] * len(SCHEMA)
    return pl.DataFrame(
        [
            pl.Series(name, values, dtype)
            for (name, dtype), values in zip(SCHEMA.items(), columns, strict=True)
        ]
    )
