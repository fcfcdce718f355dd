"""JSON and JSON Lines. Events are read as the live topic reads them; other flat records are a table."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from masterystream.core.entry import BACKFILL, NO_TIME, Entry
from masterystream.core.errors import MasteryError
from masterystream.events.contract import ERASURE_TYPE
from masterystream.events.documents import decode, events_in, translate, translator_for, unwrapped
from masterystream.events.foreign import cloudevents, xapi
from masterystream.events.foreign.parts import Event
from masterystream.events.rejections import NotAnAnswer, Rejected, shown
from masterystream.offline.reading.entries import SCHEMA
from masterystream.offline.reading.files import JsonText
from masterystream.offline.reading.layouts import DUMP, find_layout, format_of
from masterystream.offline.reading.options import ENCODING_REMEDY, UNDECODED, ReadOptions
from masterystream.offline.reading.report import BadRow, FileReport, Report
from masterystream.offline.reading.tables import Chunk, Table, text_column

_SAMPLE = 200
_RECORDS_AT_ONCE = 20_000
_OWN_FORMAT = "answer events"


class _Records(NamedTuple):
    unit: str
    numbered: Iterator[tuple[int, Any]]
    """Each decoded record, or a _Broken one, with its line's or record's number."""


class _Broken(NamedTuple):
    problem: str
    text: str


def read_json(text: JsonText, options: ReadOptions, report: Report) -> pl.DataFrame | Table:
    """The entries in a file of events; or, for records with other field names, a table still to be read."""
    unit, numbered = _records(text)
    sample = list(islice(numbered, _SAMPLE))
    records = _Records(unit, chain(sample, numbered))
    objects = [record for _, record in sample if isinstance(record, dict)]
    keys = list(dict.fromkeys(key for record in objects for key in record))
    if any(map(_is_foreign, objects)) or _follow_the_contract(objects, keys, options, text.name):
        return _EventReader(text, format_of(keys) is DUMP, report).read(records)
    return _table(text, records)


def json_table(text: JsonText) -> Table:
    return _table(text, _records(text))


def _records(text: JsonText) -> _Records:
    """JSON Lines if there are several lines and the first or second is whole; else one document."""
    start = text.start + text.rest.readline()  # the first line may have filled the start
    lines = start.removesuffix("\n").split("\n")
    first, *second = islice(filter(None, map(str.strip, lines)), 2)
    if second:
        opens_an_array = first.startswith("[") or first.endswith("[")
        if _is_whole(first) or (_is_whole(second[0]) and not opens_an_array):
            return _Records("line", _lines(chain(lines, text.rest)))
    document = _decoded(start + text.rest.read())
    if isinstance(document, _Broken):
        raise MasteryError(f"{text.name}: {document.problem}.")
    return _Records("record", enumerate(events_in(_without_wrapper(document)), 1))


def _is_whole(line: str) -> bool:
    return isinstance(_decoded(line), dict | list)


def _lines(lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if line and not line.isspace():
            record = _decoded(line)
            if type(record) is dict and "student_id" in record:
                yield number, record
            else:
                yield from ((number, event) for event in events_in(record))


def _decoded(line: str) -> Any:
    try:
        return decode(line)
    except Rejected as error:
        return _Broken(error.message, line)


def _without_wrapper(document: Any) -> Any:
    """The list in an API's reply, such as {"count": 2, "results": [{...}, {...}]}."""
    if not isinstance(document, dict) or "student_id" in document or _is_foreign(document):
        return document
    lists = [
        value
        for value in document.values()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    return lists[0] if len(lists) == 1 else document


def _is_foreign(record: Event) -> bool:
    return translator_for(record) is not None or cloudevents.recognises(record)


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


def _original(record: Any) -> str:
    return (
        record.text.removesuffix("\n")
        if isinstance(record, _Broken)
        else json.dumps(record, ensure_ascii=False)
    )


class _EventReader:
    def __init__(self, text: JsonText, is_dump: bool, report: Report) -> None:
        self._name = text.name
        self._is_lossy = text.is_lossy and not is_dump
        self._is_dump = is_dump
        self._report = report
        self._formats: dict[str, None] = {}

    def read(self, records: _Records) -> pl.DataFrame:
        parts = [pl.DataFrame(schema=SCHEMA)]
        entries: list[Entry] = []
        for number, record in records.numbered:
            try:
                entries += self._intact(self._entries(record))
            except Rejected as error:
                self._report.rows += 1
                place = f"{records.unit} {number}"
                self._report.reject(BadRow(self._name, place, None, error.message, _original(record)))
            if len(entries) >= _RECORDS_AT_ONCE:
                parts.append(_frame(entries))
                entries = []
        frame = pl.concat([*parts, _frame(entries)])
        self._report.rows += frame.height
        format = DUMP.name if self._is_dump else ", ".join(self._formats) or _OWN_FORMAT
        self._report.files.append(FileReport(self._name, format))
        return frame

    def _intact(self, entries: list[Entry]) -> list[Entry]:
        for entry in entries if self._is_lossy else ():
            if UNDECODED in "".join(entry[:5]):
                raise Rejected("not_json", None, f"an id is not UTF-8. {ENCODING_REMEDY}")
        return entries

    def _entries(self, record: Any) -> list[Entry]:
        if type(record) is dict and "student_id" in record:
            self._formats[_OWN_FORMAT] = None
            return translate(record, NO_TIME, BACKFILL if self._is_dump and record.get("backfill") else 0)
        if isinstance(record, _Broken):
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
    columns = zip(*entries, strict=True) if entries else [()] * len(SCHEMA)
    return pl.DataFrame(
        [
            pl.Series(name, values, dtype)
            for (name, dtype), values in zip(SCHEMA.items(), columns, strict=True)
        ]
    )


def _table(text: JsonText, records: _Records) -> Table:
    """Flat records as a table, whose header is every key that any of them has."""
    parts = []
    while some := list(islice(records.numbered, _RECORDS_AT_ONCE)):
        rows = [record for _, record in some if isinstance(record, dict)]
        keys = dict.fromkeys(chain.from_iterable(rows))
        columns = {key: text_column([row.get(key) for row in rows]) for key in keys}
        numbers = pl.Series([number for number, record in some if isinstance(record, dict)], dtype=pl.Int64)
        broken = [
            (
                number,
                BadRow(text.name, f"{records.unit} {number}", None, _not_a_row(record), _original(record)),
            )
            for number, record in some
            if not isinstance(record, dict)
        ]
        parts.append((columns, numbers, broken))
    header = list(dict.fromkeys(key for columns, _, _ in parts for key in columns))

    def chunks(wanted: list[int]) -> Iterator[Chunk]:
        while parts:
            yield _chunk(header, wanted, *parts.pop(0))

    return Table(text.name, header, chunks, records.unit, is_lossy=text.is_lossy)


def _chunk(
    header: list[str], wanted: list[int], columns: dict[str, pl.Series], numbers: Any, broken: Any
) -> Chunk:
    absent = pl.repeat(None, len(numbers), dtype=pl.String, eager=True)
    cells = {position: columns.get(header[position], absent) for position in wanted}
    return Chunk(
        cells, numbers, lambda row: _original({key: column[row] for key, column in columns.items()}), broken
    )


def _not_a_row(record: Any) -> str:
    return record.problem if isinstance(record, _Broken) else f"expected a JSON object, got {shown(record)}"
