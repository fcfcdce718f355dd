"""An evaluation as its user gets it: the findings, as text or as a page."""

from os import PathLike

from masterystream.offline.evaluation import tables, wording
from masterystream.offline.evaluation.findings import Findings
from masterystream.offline.pages.tables import aligned


class Evaluation(Findings):
    def save_html(self, path: str | PathLike[str], title: str = "a log") -> None:
        """Write the report, one file that needs nothing else."""
        from masterystream.offline.evaluation import plots  # matplotlib is slow to import
        from masterystream.offline.pages.saving import save_page

        save_page(
            "evaluation/report.html",
            path,
            found=self,
            title=title,
            tables=tables,
            wording=wording,
            plots=plots,
        )

    def __repr__(self) -> str:
        lines = [
            wording.scope(self),
            self.method,
            *wording.warnings(self),
            *aligned("Predictions", tables.models(self)),
            wording.best(self),
            *aligned("p_skill against the next new item on the skill", tables.p_skill(self)),
            *aligned(
                "Signed error by student; luck alone gives about 2.5% each way", tables.signed_error(self)
            ),
            *aligned("Mastery decisions", tables.mastery(self)),
        ]
        if self.by_skill.height:
            lines += [wording.CRITERION, wording.ANSWERS_NEEDED]
        if self.by:
            lines += [*aligned(f"By {self.by}", tables.groups(self)), wording.groups(self)]
        return "\n".join(lines)
