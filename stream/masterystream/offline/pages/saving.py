"""A report's files: its tables, and its page, which has no script and nothing to fetch."""

from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from masterystream.offline.files import whole_file
from masterystream.offline.pages.tables import cell
from masterystream.offline.pages.wording import counted
from masterystream.offline.reading.fields.cells import LIST_SEPARATOR
from masterystream.offline.writing import writing


def save_page(template: str, path: str | PathLike[str], **context: Any) -> None:
    """`template` is a file below the offline package, and extends `pages/base.html`."""
    templates = Environment(
        loader=PackageLoader("masterystream.offline", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(template).render(counted=counted, cell=cell, **context)
    with whole_file(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")


def save_table(rows: pl.DataFrame, path: Path) -> None:
    """In CSV a list of names is joined as a log's skills are, for a spreadsheet to filter."""
    if path.suffix.lower() == ".csv":
        rows = rows.with_columns(pl.col(pl.List(pl.String)).list.join(LIST_SEPARATOR))
    with writing(path, rows.schema) as file:
        file.write_frame(rows)
