"""A JSON or JSON Lines file as numbered records, and flat records as a table."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.events.inputs.documents import decode, events_in, numbered_events, translator_for
from masterystream.events.inputs.foreign import cloudevents
from masterystream.events.inputs.foreign.parts import Event
from masterystream.events.inputs.rejections import Rejected, shown
from masterystream.offline.reading.containers.files import JsonText
from masterystream.offline.reading.containers.tables import Chunk, Table, text_column
from masterystream.offline.reading.report import BadRow

RECORDS_AT_ONCE = 20_000


class Records(NamedTuple):
    unit: str
    numbered: Iterator[tuple[int, Any]]
    """Each decoded record, or a Broken one, with its line's or record's number."""


class Broken(NamedTuple):
    problem: str
    text: str


def json_records(text: JsonText) -> Records:
    """JSON Lines if there are several lines and the first or second is whole; else one document."""
    start = text.start + text.rest.line()  # the first line may have filled the start
    lines = start.removesuffix("\n").split("\n")
    first, *second = islice(filter(None, map(str.strip, lines)), 2)
    if second:
        opens_an_array = first.startswith("[") or first.endswith("[")
        if _is_whole(first) or (_is_whole(second[0]) and not opens_an_array):
            return Records("line", _lines(chain(lines, text.rest.lines())))
    document = _decoded("".join(chain([start], iter(text.rest.stretch, ""))))
    if isinstance(document, Broken):
        raise MasteryError(f"{text.name}: {document.problem}.")
    return Records("record", iter(numbered_events(_without_wrapper(document))))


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
        return Broken(error.message, line)


def _without_wrapper(document: Any) -> Any:
    """The list in an API's reply, such as {"count": 2, "results": [{...}, {...}]}."""
    if not isinstance(document, dict) or "student_id" in document or is_foreign(document):
        return document
    lists = [
        value
        for value in document.values()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    return lists[0] if len(lists) == 1 else document


def is_foreign(record: Event) -> bool:
    return translator_for(record) is not None or cloudevents.recognises(record)


def original(record: Any) -> str:
    return (
        record.text.removesuffix("\n")
        if isinstance(record, Broken)
        else json.dumps(record, ensure_ascii=False)
    )


def json_table(text: JsonText, records: Records) -> Table:
    """Flat records as a table, whose header is every key that any of them has."""
    parts = []
    while some := list(islice(records.numbered, RECORDS_AT_ONCE)):
        rows = [record for _, record in some if isinstance(record, dict)]
        keys = dict.fromkeys(chain.from_iterable(rows))
        columns = {key: text_column([row.get(key) for row in rows]) for key in keys}
        numbers = pl.Series([number for number, record in some if isinstance(record, dict)], dtype=pl.Int64)
        broken = [
            (
                number,
                BadRow(text.name, f"{records.unit} {number}", None, _not_a_row(record), original(record)),
            )
            for number, record in some
            if not isinstance(record, dict)
        ]
        parts.append((columns, numbers, broken))
    header = list(dict.fromkeys(key for columns, _, _ in parts for key in columns))

    def chunks(wanted: list[int]) -> Iterator[Chunk]:
        while parts:
            yield _chunk(header, wanted, *parts.pop(0))

    def peek(wanted: list[int], rows: int) -> dict[int, pl.Series]:
        return {at: column.head(rows) for at, column in _chunk(header, wanted, *parts[0]).cells.items()}

    return Table(text.name, header, chunks, peek, records.unit, is_lossy=text.rest.is_lossy)


def _chunk(
    header: list[str], wanted: list[int], columns: dict[str, pl.Series], numbers: Any, broken: Any
) -> Chunk:
    absent = pl.repeat(None, len(numbers), dtype=pl.String, eager=True)
    cells = {position: columns.get(header[position], absent) for position in wanted}
    return Chunk(
        cells, numbers, lambda row: original({key: column[row] for key, column in columns.items()}), broken
    )


def _not_a_row(record: Any) -> str:
    return record.problem if isinstance(record, Broken) else f"expected a JSON object, got {shown(record)}"
