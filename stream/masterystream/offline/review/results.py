"""A review as its user gets it: as frames, JSON, text or a page."""

from os import PathLike
from typing import Any

from masterystream.offline.pages.tables import aligned, plain
from masterystream.offline.review import charts, tables
from masterystream.offline.review.findings import Findings
from masterystream.offline.review.flags import FALSE_ALARMS, ITEM_FLAGS, SKILL_FLAGS

ROWS_PRINTED = 15


class Review(Findings):
    def to_dict(self) -> dict[str, Any]:
        """What `review --json` prints: plain values, with the words that explain the flags."""
        explained = [
            {"flag": name, "of": kind, "label": flag.label, "meaning": flag.meaning, "advice": flag.advice}
            for kind, flags in (("items", ITEM_FLAGS), ("skills", SKILL_FLAGS))
            for name, flag in flags.items()
        ]
        notes = {"warnings": list(tables.warnings(self)), "flags": explained, "false_alarms": FALSE_ALARMS}
        return plain(vars(self)) | notes

    def save_html(self, path: str | PathLike[str], title: str = "a log") -> None:
        """Write the review as a page, one file that needs nothing else."""
        from masterystream.offline.pages.saving import save_page

        words = {"item_flags": ITEM_FLAGS, "skill_flags": SKILL_FLAGS, "false_alarms": FALSE_ALARMS}
        save_page("review/report.html", path, found=self, title=title, tables=tables, charts=charts, **words)

    def __repr__(self) -> str:
        lines = [tables.scope(self), *tables.warnings(self)]
        for thing, rows, flags, shown in (
            ("item", self.items, ITEM_FLAGS, tables.items),
            ("skill", self.skills, SKILL_FLAGS, tables.skills),
        ):
            flagged = rows.filter(tables.FLAGGED)
            lines += ["", tables.tally(rows, flags, thing)]
            lines += [f"  {flag.label}: {flag.meaning}" for flag, _, _ in tables.by_flag(rows, flags)]
            title = f"The worst {ROWS_PRINTED}" if flagged.height > ROWS_PRINTED else "The worst first"
            lines += aligned(title, shown(flagged.head(ROWS_PRINTED)))
        return "\n".join(lines)
