import json

import pytest
import xlsxwriter

from masterystream.core.errors import MasteryError
from masterystream.offline.reading import ReadOptions, read_log
from masterystream.offline.reading.entries import entries_of


def read(source, **options):
    """A log, once its every row is seen to be accounted for."""
    log = read_log(source, ReadOptions(**options))
    assert log.report.rows == log.report.answers + log.report.duplicates + log.report.skipped.total()
    assert log.frame.null_count().sum_horizontal().item() == 0
    return log


def rows(source, **options):
    return [*entries_of(read(source, **options).frame)]


def column(source, name, **options):
    return read(source, **options).frame[name].to_list()


def answers(source, **options):
    return read(source, **options).frame.select("student_id", "item_id", "score").rows()


def refusal(source, **options):
    with pytest.raises(MasteryError) as caught:
        read(source, **options)
    return str(caught.value)


def json_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy hh:mm"}) as book:
        for name, lines in sheets.items():
            sheet = book.add_worksheet(name)
            for number, cells in enumerate(lines):
                sheet.write_row(number, 0, cells)
    return path
