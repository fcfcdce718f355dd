"""Tables that give an answer's skills in several rows, as any SQL join does, or collapsed into one id."""

import re

import numpy as np
import polars as pl

from masterystream.core.errors import MasteryError
from masterystream.core.inputs.entry import SKILL_SEPARATOR
from masterystream.core.limits import MAX_SKILLS_PER_ITEM
from masterystream.events.inputs.rejections import shown
from masterystream.offline.reading.entries import IS_ANSWER, ORDER
from masterystream.offline.reading.fields import cells
from masterystream.offline.reading.logs.identity import repeated
from masterystream.offline.reading.report import ANOTHER_SKILL, Report

SKILL_NUMBER = "skill_number"
_SAME_ANSWER = ("student_id", "event_id", "item_id", "score", "time", "flags", "kind", ORDER)


def with_skill_rows_merged(frame: pl.DataFrame, where: str, report: Report) -> pl.DataFrame:
    """Rows that differ only in their skills are one answer if an id or an order number says so."""
    if frame.is_empty() or _items_keep_their_skills(frame):
        return frame
    key = [name for name in _SAME_ANSWER if name in frame.columns]
    is_answer = frame.select(IS_ANSWER).to_series()
    is_named = is_answer if ORDER in key else is_answer & (frame["event_id"] != "")
    hashes = frame.select(key).hash_rows()
    is_suspect = (
        is_answer & ~is_named & (hashes == hashes.shift()) & (frame["skills"] != frame["skills"].shift())
    )
    if is_suspect.any():
        report.warn([_warning(frame.filter(is_suspect), where)])

    rows = (is_named & pl.Series(repeated(hashes.to_numpy()))).arg_true()
    if rows.is_empty():
        return frame
    # A repeat with no new skill stays, to be counted as a duplicate.
    repeats = frame[rows].select(
        "item_id",
        adds_a_skill=~pl.struct(key).is_first_distinct() & pl.struct(*key, "skills").is_first_distinct(),
        listed=pl.col("skills").cast(pl.String).str.join(SKILL_SEPARATOR).over(key),
    )
    skills = cells.by_distinct(repeats["listed"], cells.all_skills, pl.Categorical)
    for item_id in repeats["item_id"].filter(skills.is_null()).head(1):
        raise MasteryError(
            f"{where}: an answer on {shown(item_id)} has more than {MAX_SKILLS_PER_ITEM} skills, the limit."
        )
    kept = np.ones(frame.height, bool)
    kept[rows.filter(repeats["adds_a_skill"]).to_numpy()] = False
    report.skip(ANOTHER_SKILL, int((~kept).sum()))
    return frame.with_columns(frame["skills"].clone().scatter(rows, skills)).filter(kept)


def with_collapsed_skills_split(frame: pl.DataFrame, where: str) -> pl.DataFrame:
    """ASSISTments' `skill_id` 4_9 is two skills, and its `skill_name` that of just one.

    So each takes the name that it has in rows of its own, and goes by its id if it has none.
    """
    pairs = frame.select(SKILL_NUMBER, "skills").unique(maintain_order=True).rows()
    collapsed = [(number, name) for number, name in pairs if re.match(cells.NUMBERED_SKILLS, number)]
    if not collapsed:
        return frame.drop(SKILL_NUMBER)
    if any(number.count("_") >= MAX_SKILLS_PER_ITEM for number, _ in collapsed):
        raise MasteryError(f"{where}: an answer has more than {MAX_SKILLS_PER_ITEM} skills, the limit.")
    names = {number: name for number, name in reversed(pairs) if name and "_" not in number}
    for number, name in collapsed:
        if name != number and name not in names.values():
            names.setdefault(number.partition("_")[0], name)

    def split(number: str) -> str:
        if not re.match(cells.NUMBERED_SKILLS, number):
            raise ValueError("a single skill")
        return cells.all_skills(SKILL_SEPARATOR.join(names.get(part, part) for part in number.split("_")))

    skills = cells.by_distinct(frame[SKILL_NUMBER].cast(pl.String), split, pl.Categorical)
    return frame.with_columns(skills=pl.coalesce(skills, "skills")).drop(SKILL_NUMBER)


def _items_keep_their_skills(frame: pl.DataFrame) -> bool:
    """As in most logs, which then need no comparing of rows."""
    items, skills = (frame[name].to_physical().to_numpy() for name in ("item_id", "skills"))
    by_item = np.empty(items.max() + 1, skills.dtype)
    by_item[items] = skills
    return np.array_equal(by_item[items], skills)


def _warning(rows: pl.DataFrame, where: str) -> str:
    return (
        f"{where}: rows that differ from the row above only in their skill count as answers of their own "
        f"({rows.height:,}, the first by {shown(rows['student_id'][0])} on {shown(rows['item_id'][0])}). "
        "If such rows are one answer, give them one event_id, or join the skills by ~~."
    )
