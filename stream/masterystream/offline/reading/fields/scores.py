"""A column of scores or marks, as scores from 0 to 1."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.events.inputs.contract import EXTRA_CREDIT
from masterystream.events.inputs.foreign.parts import share
from masterystream.offline.reading.containers.tables import BLANKS, as_text
from masterystream.offline.reading.fields import cells
from masterystream.offline.reading.options import ReadOptions
from masterystream.offline.reading.report import BadRow

OUT_OF = re.compile(r"(?P<mark>-{0,2}|-?[\d.,]+) */ *(?P<maximum>[\d.,]+)")  # as Google Forms writes a mark

_WORDS = {
    **dict.fromkeys(("correct", "right", "ok"), 1.0),
    **dict.fromkeys(("incorrect", "wrong", "error", "bug", "hint", "initial_hint", "hint_level_change"), 0.0),
}
_UNGRADED = {blank.casefold() for blank in BLANKS} | {
    *("-", "--", "\u2013", "\u2014", "<na>"),
    *("ungraded", "not graded", "not yet graded", "requires grading", "not answered", "absent"),
}
_ROWS_A_TYPO = 1_000
_LOW_MARKS_BY_CHANCE = 20


def is_ungraded(cell: str) -> bool:
    return cell.strip(cells.SPACES).casefold() in _UNGRADED


def mark(cell: str, ungraded: Sequence[str] = ()) -> float:
    """A plain number as it is; a word, a percentage or `3 / 4` as a score; NaN for no mark."""
    word = cells.unguarded(cell.strip(cells.SPACES)).casefold()
    if word in _UNGRADED or word in ungraded:
        return math.nan
    if word in _WORDS:
        return _WORDS[word]
    if found := OUT_OF.fullmatch(word):
        return _out_of(found["mark"], cells.number(found["maximum"]))
    if word.isalpha() or word.endswith("%"):
        return cells.contract("correct")(word if word.isalpha() else cells.number(word)) + 0.0
    if not math.isfinite(value := cells.number(word)):
        raise ValueError("not a mark")
    return value + 0.0


def _out_of(points: str, maximum: float) -> float:
    score = share(cells.number(points) if points.strip("-") else None, 0, maximum, "score")
    if score is not None and cells.number(points) > EXTRA_CREDIT * maximum:
        raise ValueError("far above its maximum")
    return math.nan if score is None else score


def mark_or_none(cell: str) -> float | None:
    return cells.or_none(mark, cell)


def _is_plain_number(cell: str) -> bool:
    return not cell.rstrip().endswith("%") and math.isfinite(cells.number(cells.unguarded(cell)))


def maximum(cell: str) -> float:
    """NaN for none."""
    if is_ungraded(cell):
        return math.nan
    if not 0 <= (value := cells.number(cell)) < math.inf:
        raise ValueError("not a maximum")
    return value


def are_typos(marks_above_one: int, rows: int) -> bool:
    """Whether they are too few to show that the column holds marks, and may be skipped as bad rows."""
    return marks_above_one <= rows // _ROWS_A_TYPO


def no_maximum_error(row: BadRow, cell: object, remedy: str) -> MasteryError:
    problem = f"{str(cell).strip()!r} is above 1, and has no maximum (max_score) to be divided by"
    return MasteryError(f"{BadRow(row.file, row.place, row.column, problem, '')}. {remedy}")


class Scores(NamedTuple):
    score: pl.Series
    """NaN where there is no score, and null where the cell is at fault."""

    maximum: pl.Series | None
    """Null where the cell is at fault."""

    lacks_maximum: pl.Series
    """Where the fault is a mark above 1."""


class ScoreColumn:
    """Reads a column chunk by chunk. What only the whole column can tell is left to `settle`."""

    def __init__(self, where: str, ungraded: Sequence[str], options: ReadOptions) -> None:
        self._where = where
        self._rule = partial(mark, ungraded=ungraded)
        self._options = options
        self._has_zero = self._has_minus_one = self._has_mark_above_one = False
        self._below_zero = self._above_maximum = self._out_of_several = 0

    def read(self, text: pl.Series, maxima: pl.Series | None, stands_in: pl.Series | None) -> Scores:
        """`stands_in` is true where the text is from a column of right and wrong, which has no maximum."""
        marks = cells.by_distinct(text, self._rule, pl.Float64)
        if self._options.minus_one:
            marks = marks.set(_where(marks == -1), 0.0 if self._options.minus_one == "wrong" else math.nan)
        if maxima is not None and maxima.dtype != pl.Float64:
            maxima = cells.by_distinct(as_text(maxima), maximum, pl.Float64)
        elif maxima is not None:
            maxima = maxima.fill_null(math.nan)
            maxima = maxima.set(maxima.is_infinite() | (maxima < 0), None)
        out_of = self._out_of(text, maxima, stands_in)
        value, most = pl.col("mark").fill_nan(None), pl.col("most")
        has_most = most.is_not_null()
        cases = pl.DataFrame({"mark": marks}).with_columns(most=out_of)
        score = (
            pl.when(pl.col("mark").is_nan() | (most == 0) | (~has_most & (value == -1)))
            .then(math.nan)
            .when(has_most & value.is_between(-most, EXTRA_CREDIT * most))
            .then((value / most).clip(0, 1))
            .when(~has_most & value.is_between(0, 1))
            .then(value)
        )
        read = cases.select(score=score, lacks_maximum=(~has_most & (value > 1)).fill_null(False))
        self._note(cases.filter(read["score"].is_not_null()) if read["score"].has_nulls() else cases)
        return Scores(read["score"], maxima, read["lacks_maximum"])

    def _out_of(self, text: pl.Series, maxima: pl.Series | None, stands_in: pl.Series | None) -> pl.Expr:
        """What to divide each mark by, or null."""
        usual = pl.lit(self._options.max_score, pl.Float64)
        if maxima is None and self._options.max_score is None:
            return usual
        is_mark = _where(cells.by_distinct(text, _is_plain_number, pl.Boolean))
        most = usual if maxima is None else pl.lit(maxima.fill_nan(None)).fill_null(usual)
        return pl.when(is_mark if stands_in is None else is_mark & ~stands_in).then(most)

    def _note(self, cases: pl.DataFrame) -> None:
        value, most = pl.col("mark").fill_nan(None), pl.col("most")
        zero, minus_one, above_one, below_zero, above_maximum, out_of_several = cases.select(
            zero=(value == 0).any(),
            minus_one=((value == -1) & most.is_null()).any(),
            above_one=((value > 1) & (most > 0)).any(),
            below_zero=((value < 0) & (most > 0)).sum(),
            above_maximum=((value > most) & (most > 0)).sum(),
            out_of_several=((value > 0) & (most > 1)).sum(),
        ).row(0)
        self._has_zero |= zero
        self._has_minus_one |= minus_one
        self._has_mark_above_one |= above_one
        self._below_zero += below_zero
        self._above_maximum += above_maximum
        self._out_of_several += out_of_several

    def settle(self, guessed_maximum: str | None) -> Iterator[str]:
        """The warnings. Raises if the column could be read in two ways.

        `guessed_maximum` is the column of maxima, if only its name says that it belongs to these marks.
        """
        if self._has_minus_one and not self._has_zero:
            raise MasteryError(
                f"{self._where}: has -1 and no 0, so -1 could be a wrong answer or no answer. "
                "Pass --minus-one wrong or --minus-one ungraded."
            )
        if guessed_maximum and self._out_of_several and not self._has_mark_above_one:
            doubt = f"{self._where}: no mark is above 1, though {guessed_maximum!r} is."
            as_scores = "If they are scores from 0 to 1, pass --column max_score=."
            if self._out_of_several >= _LOW_MARKS_BY_CHANCE:
                as_marks = cells.column_option("max_score", guessed_maximum)
                raise MasteryError(f"{doubt} {as_scores} If they are marks, pass {as_marks}.")
            yield f"{doubt} They were divided by it. {as_scores}"
        if self._above_maximum:
            yield f"{self._where}: marks above their maximum count as 1 ({self._above_maximum:,})."
        if self._below_zero:
            yield (
                f"{self._where}: marks below 0 count as 0 ({self._below_zero:,}). "
                "If -1 means no answer, pass --minus-one ungraded."
            )


def _where(condition: pl.Series) -> pl.Series:
    return condition.fill_null(False)
