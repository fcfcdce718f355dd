"""A column of times, as microseconds since the epoch."""

import re
from calendar import month_abbr, month_name
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from zoneinfo import available_timezones

import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import NO_TIME
from masterystream.events.inputs.values import EARLIEST, LAST_IN_SECONDS, LATEST, microseconds
from masterystream.offline.reading.containers.tables import NO_VALUE, as_text, plain_name
from masterystream.offline.reading.fields import cells
from masterystream.offline.reading.options import TIME_UNITS, ReadOptions

DAY_FIRST_TIME = "day_first_time"

_SECOND = TIME_UNITS["seconds"]
_SPREADSHEET_EPOCH = -25_569 * TIME_UNITS["spreadsheet-days"]

# Ranges in which a column of numbers is more likely to be something other than an epoch time.
_SPREADSHEET_DAYS = (20_000, 80_000)
_RUN_TOGETHER = [(19_000_101 * 10**digits, 21_001_232 * 10**digits) for digits in (0, 4, 6)]
_DURATIONS = (-1e8, 1e8)
_FIRST_MILLISECONDS = 3e11  # 1979. Larger numbers may be epoch milliseconds among epoch seconds

_RISES_BY_CHANCE = 8  # durations seldom rise so many times without falling once

# A frame's cell may hold a whole moment: a date has this time, and a time of day has one of these dates.
_MIDNIGHT = r" 00:00:00(\.0+)?$"
_NO_DATE = r"^1899-12-3[01] "

_ISO_SHAPE = (
    r"^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-5][0-9](\.[0-9]+)?)?(Z|[+-][0-9:]{5})?)?$"
)
_ISO_FORMATS = (  # the fixed ones first, which polars reads several times faster
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%dT%H:%M:%S",
    "%Y-%m-%d %H:%M:%S",
    "%Y-%m-%d",
    "%+",
    "%Y-%m-%dT%H:%M:%S%.f",
    "%Y-%m-%d %H:%M:%S%.f",
)
_SPELLED = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})[ ./-]+(?P<second>\d{1,2}|[a-z]{3,9})[ ./,-]+(?P<third>\d{1,4})"
    r"(?:(?: at |[ t,]+)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?P<seconds>:\d\d(?:[.,]\d+)?)?"
    r"\s*(?P<half>[ap]\.? ?m\b\.?)?)?"
    r"\s*(?P<zone>[a-z]{1,4})?(?:(?P<sign>[+-])(?P<offset>\d\d?):?(?P<offset_minutes>\d\d)?)?",
    re.ASCII,
)
# Hours ahead of UTC, for the abbreviations that Google Forms and American platforms write.
_ZONES = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "ast": -4,
    "adt": -3,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
    "akst": -9,
    "akdt": -8,
    "hst": -10,
}
_MONTHS = {name.lower(): month for names in (month_abbr, month_name) for month, name in enumerate(names)}


class TimeColumn:
    """Reads a column chunk by chunk. What only the whole column can tell is left to `settle`."""

    def __init__(self, where: str, name: str, options: ReadOptions) -> None:
        self._where = f"{where}, column {name!r}"
        self._is_named_timestamp = plain_name(name) in ("timestamp", "timestamps")
        self._options = options
        self.are_elapsed = False
        self._extremes: list[float] = []
        self._examples: dict[str, str] = {}  # the first "day", "month", "either" and "short year" date met

    def read(self, column: pl.Series, place: Callable[[int], str]) -> pl.DataFrame:
        """`time`, which is null where a cell is no time, and DAY_FIRST_TIME if the order is in doubt."""
        if column.dtype in (pl.Datetime, pl.Date):
            time = column.dt.epoch("us")
            return _in_range(time).set(time.is_null(), NO_TIME).to_frame("time")
        text = as_text(column)
        time = self._numbers(text)
        if not time.has_nulls():
            return time.to_frame("time")
        text = text.str.strip_chars().str.replace(_NO_DATE, "")
        time = time.set(text.is_in(NO_VALUE), NO_TIME)
        _fill_iso(time, text)
        rest = time.is_null().arg_true()
        time.scatter(rest, self._numbers(text.gather(rest)))
        rest = time.is_null().arg_true()
        if rest.is_empty():
            return time.to_frame("time")
        return self._spelled(time, rest, text.gather(rest), place)

    def _numbers(self, text: pl.Series) -> pl.Series:
        whole = text.cast(pl.Int64, strict=False)
        numbers = whole.cast(pl.Float64)
        if whole.has_nulls():
            numbers = text.cast(pl.Float64, strict=False).fill_nan(None)
            if numbers.null_count() == len(numbers):
                return whole
            numbers = numbers.set(text.str.contains(f"^{cells.ROUNDED_BY_SPREADSHEET}$"), None)
        chosen, number = self._options.time_unit, pl.first()
        unit = (
            pl.lit(TIME_UNITS[chosen])
            if chosen
            else pl.when(number.abs() > LAST_IN_SECONDS).then(1_000).otherwise(_SECOND)
        )
        origin = _SPREADSHEET_EPOCH if chosen == "spreadsheet-days" else 0
        grain = 1_000 if origin else 1  # a spreadsheet's day has no digits left for microseconds
        fraction = ((number - number.floor()) * unit / grain).round().cast(pl.Int64, strict=False) * grain
        time = number.floor().cast(pl.Int64, strict=False) * unit + fraction + origin
        fits = (number * unit + origin).is_between(EARLIEST, LATEST)
        times = numbers.to_frame().select(pl.when(fits).then(time)).to_series()
        if times.null_count() < len(times):
            self._extremes += numbers.to_frame().select(low=number.min(), high=number.max()).row(0)
        return times

    def _spelled(
        self, time: pl.Series, rest: pl.Series, text: pl.Series, place: Callable[[int], str]
    ) -> pl.DataFrame:
        def read_as(day_first: bool) -> pl.Series:
            return cells.by_distinct(text, partial(_spelled_time, day_first=day_first), pl.Int64)

        if self._options.day_first is not None:
            return time.scatter(rest, read_as(self._options.day_first)).to_frame("time")
        by_day, by_month = read_as(True), read_as(False)
        kinds = {
            "day": by_day.is_not_null() & by_month.is_null(),
            "month": by_day.is_null() & by_month.is_not_null(),
            "either": by_day != by_month,
            "short year": by_day.is_not_null() & text.str.contains(r"^\d\d[ ./-]+\d+[ ./-]+\d\d\b"),
        }
        for kind, found in kinds.items():
            for row in found.arg_true().head(1):
                self._examples.setdefault(kind, f"{text[row]!r} ({place(rest[row])})")
        return pl.DataFrame(
            {
                DAY_FIRST_TIME: time.clone().scatter(rest, by_day),
                "time": time.scatter(rest, by_month.fill_null(by_day)),
            }
        )

    def settle(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The entries with their final times. Raises if the column could be read in two ways."""
        if self._has_days_first():
            frame = frame.with_columns(time=pl.coalesce(DAY_FIRST_TIME, "time"))
        if self._extremes:
            dated = frame.lazy().select("student_id", "time").filter(pl.col("time") != NO_TIME)
            self._check_numbers(dated)
            if min(self._extremes) < _DURATIONS[1] and self._options.time_unit != "spreadsheet-days":
                firsts = dated.group_by("student_id").agg(pl.col("time").min()).collect()["time"]
                self.are_elapsed = 2 * (firsts < _DURATIONS[1] * _SECOND).sum() > len(firsts)
        return frame.drop(DAY_FIRST_TIME, strict=False)

    def warnings(self) -> Iterator[str]:
        """Three years since a start is more likely to be a day and a bit, in milliseconds."""
        if self.are_elapsed and not self._options.time_unit and max(self._extremes) > _DURATIONS[1]:
            yield (
                f"{self._where}: numbers such as {max(self._extremes):.15g} count from a start, and are read "
                "as seconds. Say which they are with --time-unit seconds or milliseconds."
            )

    def _has_days_first(self) -> bool:
        seen = self._examples
        if "day" in seen and "month" in seen:
            raise MasteryError(
                f"{self._where}: {seen['day']} has the day first and {seen['month']} the month. "
                "Write all dates one way."
            )
        if "day" in seen and "short year" in seen:
            raise MasteryError(
                f"{self._where}: {seen['short year']} could begin with the day or with the year. "
                "Pass --day-first, or write years in full."
            )
        if "either" in seen and "day" not in seen and "month" not in seen:
            raise MasteryError(
                f"{self._where}: {seen['either']} could have the day or the month first. "
                "Pass --day-first or --month-first."
            )
        return "day" in seen

    def _check_numbers(self, dated: pl.LazyFrame) -> None:
        if self._options.time_unit:
            return
        low, high = min(self._extremes), max(self._extremes)

        def all_within(bounds: tuple[float, float]) -> bool:
            return bounds[0] <= low and high <= bounds[1]

        if all_within(_SPREADSHEET_DAYS):
            problem = "could be a spreadsheet's dates. Pass --time-unit spreadsheet-days if so, else"
        elif any(map(all_within, _RUN_TOGETHER)):
            problem = "could be dates run together. Write them as 2027-01-31 if so, else"
        elif all_within(_DURATIONS) and not self._is_named_timestamp and not _only_rise(dated):
            problem = "could be durations. Pass --column timestamp= if so, else"
        elif low <= LAST_IN_SECONDS < high < _FIRST_MILLISECONDS:
            problem = "could count from a start other than 1970. Name their unit:"
        else:
            return
        raise MasteryError(
            f"{self._where}: numbers such as {high:.15g} {problem} --time-unit seconds or milliseconds."
        )


def _only_rise(dated: pl.LazyFrame) -> bool:
    """Whether each student's numbers grow from row to row, as times do and durations do not."""
    step = pl.col("time").diff().over("student_id")
    rises, falls = dated.select(rises=(step > 0).sum(), falls=(step < 0).sum()).collect().row(0)
    return rises >= _RISES_BY_CHANCE and falls * 20 < rises


def may_be_times(sample: Sequence[str]) -> bool:
    """Whether most cells have the digits of a date, unlike a flag, a word or a short duration."""
    return 2 * sum(sum(map(str.isdigit, cell)) >= 5 for cell in sample) > len(sample)


def are_dates(sample: Sequence[str], heading: str) -> bool:
    """Whether the first cells could all be read as times. Numbers need a heading that says so."""
    is_epoch = re.compile(r"1\d{9}(\d{3})?(\.\d+)?").fullmatch
    if re.search(r"(?i)time|date|_(at|on|ts)$|^ts$", heading) and sample and all(map(is_epoch, sample)):
        return True
    readings = [partial(_spelled_time, day_first=day_first) for day_first in (True, False)]
    return may_be_times(sample) and any(
        all(cells.or_none(read, cell) is not None for cell in sample[:20]) for read in readings
    )


def date_and_clock(date: pl.Series, clock: pl.Series) -> pl.Series:
    """A column of dates and one of times of day, as one."""
    day, time = as_text(date).str.replace(_MIDNIGHT, ""), as_text(clock)
    return day + " " + time.str.replace(_NO_DATE, "")


def _in_range(time: pl.Series) -> pl.Series:
    return time.set(~time.is_between(EARLIEST, LATEST).fill_null(True), None)


def _fill_iso(time: pl.Series, text: pl.Series) -> None:
    """Only a short cut: the contract would read the same cells to the same times."""
    rest = (time.is_null() & text.str.contains(_ISO_SHAPE)).arg_true()
    for format in _ISO_FORMATS:
        if rest.is_empty():
            return
        if _parsed(text.gather(rest.head(1)), format).has_nulls():
            continue
        parsed = _in_range(_parsed(text.gather(rest), format))
        time.scatter(rest, parsed)
        rest = rest.filter(parsed.is_null())


def _parsed(text: pl.Series, format: str) -> pl.Series:
    return text.str.to_datetime(format, time_unit="us", strict=False, cache=False).dt.epoch("us")


def _spelled_time(cell: str, day_first: bool) -> int:
    """A time as people write it, respelled as ISO 8601 for the contract to read."""
    found = _SPELLED.fullmatch(" ".join(cell.lower().split()))
    if not found:
        raise ValueError("not a time")
    first, second, third = found.group("first", "second", "third")
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif second.isalpha() or (day_first and first.isdigit()):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    if len(year) == 2:
        year = ("19" if year >= "69" else "20") + year
    hour = int(found["hour"] or 0)
    if found["half"] and hour <= 12:
        hour = hour % 12 + 12 * found["half"].startswith("p")
    zone = _ZONES.get(found["zone"] or "utc")
    if zone is None or (zone and found["sign"]):
        raise ValueError("not a known zone")
    offset = f"{zone:+03}:00"
    if found["sign"]:
        offset = f"{found['sign']}{found['offset']:0>2}:{found['offset_minutes'] or '00'}"
    clock = f"{hour:02}:{found['minute'] or '00'}{found['seconds'] or ''}{offset}"
    return microseconds(
        cells.contract("timestamp")(f"{year}-{_MONTHS.get(month, month):0>2}-{day:0>2}T{clock}")
    )


def from_local(time: pl.Expr, zones: pl.Series) -> pl.Expr:
    """Clock times in the named zones, as UTC. A zone that is not an IANA name is taken for UTC."""
    result = time
    for zone in set(zones.unique()) & available_timezones():
        clock = pl.when(time != NO_TIME).then(time).cast(pl.Datetime("us"))
        # A time in the hour that clocks skip takes the offset of the hour before.
        instants = [
            (clock - pl.duration(hours=hours))
            .dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            .dt.epoch("us")
            + hours * 3_600 * _SECOND
            for hours in (0, 1)
        ]
        result = pl.when(zones == zone).then(pl.coalesce(*instants, time)).otherwise(result)
    return result
