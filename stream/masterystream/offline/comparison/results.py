"""What a comparison finds, as frames, JSON or text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from masterystream.offline.pages.tables import Column, aligned, interval, plain, printable, table
from masterystream.offline.pages.wording import counted, left_out

SKILLS_PRINTED = 10


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Every difference is `b` less `a`, and a verdict is gained if only `b` gives it.

    A figure that cannot be known is None. Columns that end in `_low` and `_high` bound a 95% interval.
    """

    a: str
    b: str
    method: str
    answers: int
    students: int
    better: str | None  # "a" or "b", if one clearly has the lower log loss
    difference: dict[str, float | None]  # in log loss and AUC, paired by student
    skipped: dict[str, int]
    warnings: list[str]
    sides: pl.DataFrame  # each one's accuracy and mastery decisions
    verdicts: pl.DataFrame  # at the end of the log, counted in pairs of student and skill
    by_skill: pl.DataFrame
    changes: pl.DataFrame  # a row for each verdict gained or lost; it holds students' ids

    def to_dict(self) -> dict[str, Any]:
        """What `compare --json` prints."""
        return plain(vars(self))

    def summary(self) -> str:
        """Which side predicts better, in a sentence."""
        size, low, high = (self.difference[f"log_loss_difference{end}"] for end in ("", "_low", "_high"))
        if size == 0:
            return "A and B predict equally well."
        ends = interval(low, high, "+.4f")
        figure = f"B's log loss less A's is {size:+.4f}" + (f" ({ends})." if ends else ".")
        if self.better:
            return f"{self.better.upper()} predicts better. {figure}"
        if low is not None and high is not None and not low <= 0 <= high:
            return f"{figure} The one ahead was fitted on these answers, so that names no winner."
        return f"This log does not show that either predicts better. {figure}"

    def lines(self) -> Iterator[str]:
        yield from (f"A: {printable(self.a)}", f"B: {printable(self.b)}")
        scored = f"Compared on {counted(self.answers, 'answer')} of {counted(self.students, 'student')}."
        yield " ".join([scored, self.method, *left_out(self.skipped)])
        yield from self.warnings
        sides, side = self.sides.with_columns(pl.col("side").str.to_uppercase()), Column("", "side")
        fit = [("AUC", "auc"), ("log loss", "log_loss"), ("calibration error", "calibration_error")]
        yield from aligned("Predictions", table(sides, side, *(Column(*names, ".3f") for names in fit)))
        yield self.summary()
        if self.by_skill.is_empty():
            return
        yield from aligned(
            "Mastery decisions",
            table(
                sides,
                side,
                Column("share mastered", "share_reached", ".0%"),
                Column("answers needed, at least", "answers_needed", ".1f"),
                Column("next answer right", "accuracy_afterwards", ".0%"),
            ),
        )
        counts = [
            Column(name.upper() if len(name) == 1 else name, name, ",") for name in self.verdicts.columns[1:]
        ]
        yield from aligned(
            "Verdicts at the end of the log, in students' skills. Gained: only B gives it. Lost: only A does",
            table(self.verdicts, Column("verdict", "verdict"), *counts),
        )
        changed = self.by_skill.filter(pl.col("changed") > 0)
        changes = [name for name in changed.columns if name.endswith(("_gained", "_lost"))]
        yield from aligned(
            f"Skills with most changes, {min(changed.height, SKILLS_PRINTED)} of {changed.height:,}",
            table(
                changed.head(SKILLS_PRINTED),
                Column("skill", "skill"),
                *(Column(name.replace("_", " "), name, ",") for name in ("students", *changes)),
            ),
        )

    def __repr__(self) -> str:
        return "\n".join(self.lines())
