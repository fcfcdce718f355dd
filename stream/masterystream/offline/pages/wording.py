"""Phrases that several reports use."""

from collections.abc import Mapping

from masterystream.offline.reading import Report


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"


def skipped_rows(report: Report, answers: int) -> dict[str, int]:
    """How many of the log's rows are not among the `answers` that count, by cause."""
    causes = {
        **dict(report.skipped.most_common()),
        "duplicate": report.duplicates,
        "erased, void or rejected": report.answers - answers,
    }
    return {cause: count for cause, count in causes.items() if count > 0}


def left_out(skipped: Mapping[str, int]) -> list[str]:
    """A sentence about them, if there are any."""
    causes = ", ".join(f"{cause} {count:,}" for cause, count in skipped.items())
    return [f"Skipped {counted(sum(skipped.values()), 'row')} of the log: {causes}."] if skipped else []
