"""The HTML report: one file, with no script and nothing to fetch."""

import base64
import io
from os import PathLike

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure

from masterystream.offline.evaluation import plots, tables
from masterystream.offline.evaluation.findings import Findings
from masterystream.offline.files import whole_file


def _data_url(figure: Figure) -> str:
    picture = io.BytesIO()
    with rc_context({"svg.hashsalt": "masterystream"}):  # the same figures give the same file
        figure.savefig(picture, format="svg", metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def save_report(found: Findings, path: str | PathLike[str], title: str) -> None:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["data_url"] = _data_url
    page = templates.get_template("report.html").render(found=found, title=title, tables=tables, plots=plots)
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
