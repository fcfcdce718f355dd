"""An evaluation as its user gets it: the findings, as text or as a page."""

from os import PathLike

from masterystream.offline.evaluation.findings import Findings
from masterystream.offline.evaluation.tables import as_text


class Evaluation(Findings):
    def save_html(self, path: str | PathLike[str], title: str = "a log") -> None:
        """Write the report, one file that needs nothing else."""
        from masterystream.offline.evaluation.report import save_report  # matplotlib is slow to import

        save_report(self, path, title)

    def __repr__(self) -> str:
        return as_text(self)
