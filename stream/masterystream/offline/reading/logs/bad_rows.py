"""Which rows of a table are no entries, and what to tell the user about the bad ones."""

from operator import itemgetter

import polars as pl

from masterystream.events.inputs.contract import expected
from masterystream.events.inputs.rejections import UNGRADED
from masterystream.events.inputs.values import SCORE_RULE
from masterystream.offline.reading.containers.tables import Chunk, as_text
from masterystream.offline.reading.entries import (
    PUBLISHED,
)
from masterystream.offline.reading.fields import cells, scores
from masterystream.offline.reading.fields.layouts import (
    USUAL_NAMES,
    WIDE,
    Layout,
)
from masterystream.offline.reading.fields.times import (
    DAY_FIRST_TIME,
)
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import EMPTY_ROW, REPEATED_HEADER, BadRow, Report, are_common

_REQUIRED = ("student_id", "item_id", "score", "correct")
_OF_EVERY_KIND = ("student_id", "timestamp", PUBLISHED)
_EXPECTED = {
    "order": "a number",
    "score": SCORE_RULE,
    "backfill": "true or false",
    PUBLISHED: "a date and time",
    "max_score": "a number of 0 or more",
    "timestamp": "a date and time such as 2027-01-31 09:00:00, or epoch seconds or milliseconds",
}


class RowChecker:
    def __init__(self, layout: Layout, options: ReadOptions, report: Report) -> None:
        self._layout = layout
        self._table = layout.table
        self._columns = layout.columns
        self._options = options
        self._report = report
        self._rows = self._marks_above_one = 0  # so far
        self._chunk_rows = self._bad_rows = 0  # of the last chunk

    def valid_rows(
        self,
        values: pl.DataFrame,
        text: dict[str, pl.Series],
        chunk: Chunk,
        is_record: pl.Series,
        lacks_maximum: pl.Series,
    ) -> pl.Series:
        """Which rows to keep. Bad ones join `chunk.broken`, with their first field at fault."""
        self._rows += len(chunk.numbers)
        faults = {}
        for name in values.drop(DAY_FIRST_TIME, strict=False).columns:
            fault = values[name].is_null()
            if name in ("student_id", "item_id"):
                fault |= values[name] == ""
            faults[name] = fault if name in _OF_EVERY_KIND else fault & ~is_record
        is_faulty = pl.DataFrame(faults).select(pl.any_horizontal(pl.all())).to_series()
        is_header = self._repeats_header(chunk)
        is_ungraded = values["score"].is_nan().fill_null(False) & ~is_record & ~is_header
        is_empty = is_faulty & False
        if is_faulty.any():
            blanks = (as_text(column).str.strip_chars() == "" for column in chunk.cells.values())
            is_empty = pl.select(pl.all_horizontal(blanks)).to_series()
        self._report.skip(EMPTY_ROW, int(is_empty.sum()))
        self._report.skip(REPEATED_HEADER, int(is_header.sum()))
        self._report.skip(UNGRADED, int((is_ungraded & ~is_empty).sum()))
        is_bad = is_faulty & ~(is_empty | is_ungraded | is_header)
        self._check_marks((lacks_maximum & is_bad & ~is_record).arg_true(), text, chunk)
        bad_rows = is_bad.arg_true()
        self._bad_rows = len(bad_rows) + len(chunk.broken)
        self._chunk_rows = len(chunk.numbers) + len(chunk.broken)
        for row in bad_rows if self._report.skip_bad_rows else bad_rows.head(1):
            name = next(name for name, fault in faults.items() if fault[row])
            chunk.broken.append(self._bad_row(name, text, chunk, row))
        return ~(is_faulty | is_ungraded | is_header)

    def _check_marks(self, above_one: pl.Series, text: dict[str, pl.Series], chunk: Chunk) -> None:
        """To skip the marks above 1 would keep a student's worst answers alone, and call 1 of 4 right."""
        self._marks_above_one += len(above_one)
        is_one_typo = self._marks_above_one == 1 and "score" not in self._columns
        if above_one.is_empty() or is_one_typo or scores.are_typos(self._marks_above_one, self._rows):
            return
        if self._layout.format is WIDE:
            remedy = (
                "Put each question's maximum in its heading, as in 'Q1 /4', or pass --max-score if all have "
                "the same. If only some columns hold marks, give their pattern, as in --column 'score=Q*'. "
                "Codes for the option chosen, or for no answer, must be made into marks or blanks first."
            )
        elif "max_score" in self._columns:
            maxima = self._layout.heading("max_score")
            remedy = f"Fill in {maxima!r}, or pass --max-score for the rows without one."
        else:
            remedy = (
                "Name the maximum's column with --column max_score=NAME, "
                "or pass --max-score if all have the same."
            )
            if "score" in self._columns and "correct" in self._columns:
                remedy += f" To go by {self._layout.heading('correct')!r} alone, pass --column score=."
        row = above_one[0]
        raise scores.no_maximum_error(self._bad_row("score", text, chunk, row)[1], text["score"][row], remedy)

    def reject(self, chunk: Chunk) -> None:
        """Stop at the chunk's first bad row, or keep them all aside."""
        many, rows = max(len(chunk.broken), self._bad_rows), self._chunk_rows
        for _, bad_row in sorted(chunk.broken, key=itemgetter(0)):
            self._report.reject(
                bad_row, self._remedy(bad_row, many, rows) if are_common(many, rows) else None
            )

    def _remedy(self, bad_row: BadRow, many: int, rows: int) -> str:
        remedy = f"Correct it and its like: {many:,} of {rows:,} rows there are at fault"
        for name in self._columns:
            if bad_row.column == self._layout.heading(name) and name in USUAL_NAMES:
                other = "" if name in _REQUIRED else f", or --column {name}= to do without"
                return f"{remedy}. If the column holds something else, pass --column {name}=NAME{other}"
        return remedy

    def _repeats_header(self, chunk: Chunk) -> pl.Series:
        """Files joined end to end keep their headers, in which `correct` would pass for a right answer."""
        found = pl.repeat(True, len(chunk.numbers), eager=True)
        for position, column in reversed(chunk.cells.items()):
            if column.dtype != pl.String or not found.any():
                return found & False
            name = self._table.header[position].strip(cells.SPACES)
            found &= column.str.strip_chars(cells.SPACES + '"').eq_missing(name)
        return found

    def _bad_row(self, name: str, text: dict[str, pl.Series], chunk: Chunk, row: int) -> tuple[int, BadRow]:
        rule, column = _EXPECTED.get(name) or expected(name), self._layout.heading(name)
        if name == "score":
            column = (
                chunk.score_heading(row) if chunk.score_heading else column or self._layout.heading("correct")
            )
            most = str(text["max_score"][row]) if "max_score" in text else ""
            most = str(self._options.max_score or "") if scores.is_ungraded(most) else most
            rule = f"a mark out of {most.removesuffix('.0')}" if most else rule
        problem = cells.fault(str(text[name][row]), rule)
        return self._table.bad_row(chunk, row, column or None, problem)
