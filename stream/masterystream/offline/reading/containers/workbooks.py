"""Excel and OpenDocument workbooks."""

from collections.abc import Collection
from dataclasses import replace
from datetime import date
from io import BytesIO
from typing import Any

import polars as pl
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from masterystream.core.errors import MasteryError
from masterystream.offline.reading.containers.tables import (
    HEADER_SEARCH_ROWS,
    Table,
    cell_text,
    frame_table,
    header_strength,
)


def workbook_tables(content: bytes, name: str, known: Collection[str]) -> list[Table]:
    """Each visible sheet that has anything in it."""
    tables = []
    try:
        workbook = CalamineWorkbook.from_filelike(BytesIO(content))
        for about in workbook.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                if sheet.start and (rows := sheet.to_python(preserve_errors=True)):
                    tables.append(_table(rows, sheet.start[0], f"{name}, sheet {about.name!r}", known))
    except CalamineError as error:
        raise MasteryError(
            f"{name}: cannot be read as a workbook ({error}). Unpack it if it is a zip."
        ) from None
    return tables


def _table(rows: list[list[Any]], rows_above: int, name: str, known: Collection[str]) -> Table:
    cells = pl.DataFrame(
        [
            pl.Series(
                str(position), [cell if type(cell) is str else _text(cell) for cell in column], pl.String
            )
            for position, column in enumerate(zip(*rows, strict=True))
        ]
    )
    top = cells.head(HEADER_SEARCH_ROWS).rows()
    row = max(range(len(top)), key=lambda row: header_strength(top[row], known))
    above = rows_above + row
    table = frame_table(cells.slice(row + 1).lazy(), name, first_number=above + 2)
    return replace(table, header=list(top[row]), rows_above_header=above, is_text=True)


def _text(cell: Any) -> str:
    """A cell as the sheet's CSV would hold it. So a formula's error is not taken for an empty cell."""
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, float) and not cell.is_integer():
        return f"{cell:.9f}".rstrip("0").rstrip(".")  # a sum of decimals is seldom exact
    if type(cell) is date:
        return f"{cell} 00:00:00"
    if isinstance(cell, bool):
        return str(cell).lower()
    return cell_text(cell)
