"""The report's figures, and the warnings that need the whole log."""

from itertools import chain

import polars as pl

from masterystream.core.inputs.entry import NO_TIME, SKILL_SEPARATOR, Kind
from masterystream.events.inputs.kinds import BY_KIND
from masterystream.events.inputs.values import iso_time
from masterystream.offline.reading import warnings
from masterystream.offline.reading.entries import IS_ANSWER, IS_RETRY
from masterystream.offline.reading.logs.amendments import final_scores
from masterystream.offline.reading.report import Report


def count(frame: pl.DataFrame, is_new: pl.Series, report: Report) -> None:
    report.duplicates += frame.height - int(is_new.sum())
    is_answer, is_retry = frame.select(answer=IS_ANSWER & is_new, retry=IS_RETRY & IS_ANSWER & is_new)
    for kind, records in frame["kind"].filter(is_new & ~is_answer).value_counts(sort=True).rows():
        report.skip("erasure" if kind == Kind.ERASURE else BY_KIND[kind].type_name(), records)
    report.skip("retry", int(is_retry.sum()))
    scores = final_scores(frame, is_new)
    report.skip("voided", int((is_answer & ~is_retry & scores.is_null()).sum()))
    counts = is_answer & ~is_retry & scores.is_not_null()

    def counted(name: str) -> pl.Series:
        return frame[name].filter(counts)

    report.answers = int(counts.sum())
    report.score_sum = float(scores.filter(counts).sum())
    students, items, courses, skill_lists = (
        counted(name).unique().cast(pl.String).to_list()
        for name in ("student_id", "item_id", "course_id", "skills")
    )
    skills = {skill for listed in skill_lists for skill in listed.split(SKILL_SEPARATOR) if skill}
    report.students, report.items, report.skills = len(students), len(items), len(skills)
    has_id_column = any("event_id" in file.columns for file in report.files)
    found = [
        warnings.look_alike_skills(skills),
        warnings.joined_skills(skills),
        warnings.reused_ids(frame, ~is_new, has_id_column),
    ]
    for field, names in (("student_id", students), ("item_id", items), ("skill", skills)):
        found += [warnings.float_ids(field, names), warnings.placeholders(field, names)]
    report.warn(chain(*found, warnings.placeholders("course_id", courses)))
    times = frame["time"].filter(counts & (frame["time"] != NO_TIME))
    if len(times) and not any(file.has_elapsed_times for file in report.files):
        report.first_time, report.last_time = (
            iso_time(times[at]) for at in (times.arg_min() or 0, times.arg_max() or 0)
        )


def repeats(frame: pl.DataFrame) -> int:
    """How many answers, retries aside, are on the same item as their student's answer before."""
    item = pl.col("item_id").to_physical()
    answers = frame.lazy().filter(IS_ANSWER & ~IS_RETRY)
    return answers.select((item == item.shift().over("student_id")).sum()).collect().item()
