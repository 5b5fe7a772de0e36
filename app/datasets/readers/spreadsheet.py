"""Excel and OpenDocument workbooks."""

import math
import zipfile
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.readers.cells import typed_table
from app.datasets.readers.layout import TAIL_ROWS, Row, find_layout, footer_size, head_size, is_text, is_value
from app.datasets.readers.python_cells import cell_text, to_array
from app.datasets.readers.reading import Reading, no_rows
from estimators.errors import FitwireError, listed, quoted, suggestion


def read_spreadsheet(reading: Reading) -> Any:
    grid = _grid(reading)
    layout = find_layout(_as_text(grid[: head_size(reading)]), reading)
    rows = [row for row in grid[layout.first_row :] if any(map(_is_filled, row))]
    del rows[len(rows) - footer_size(_as_text(rows[-TAIL_ROWS:]), len(rows), reading) :]
    if not rows:
        raise no_rows()
    return typed_table(layout.header, [_column(cells, reading) for cells in zip(*rows, strict=True)], reading)


def _column(cells: Sequence[Any], reading: Reading) -> Any:
    types = set(map(type, cells))
    if float in types and types - {float, int, type(None)}:
        missing = reading.options.missing_texts
        words = sum(isinstance(cell, str) and is_text(cell.strip()) and cell not in missing for cell in cells)
        if words < sum(isinstance(cell, float) or (isinstance(cell, str) and is_value(cell)) for cell in cells):
            cells = [_without_mark(cell) if isinstance(cell, float) else cell for cell in cells]
    column = to_array(cells, types)
    if column.type != pa.string():
        return column
    # Null is reserved for NA, which is then settled as in a delimited file.
    return pc.if_else(pc.fill_null(pc.equal(column, "NA"), False), None, pc.fill_null(column, ""))


def _without_mark(number: float) -> float | str:
    """2.5 as `25e-1`. The sheet's own numbers must say nothing about the marks in numbers that were typed as text."""
    if number.is_integer() or not math.isfinite(number):
        return number
    sign, digits, exponent = Decimal(repr(number)).as_tuple()
    return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"


def _is_filled(cell: Any) -> bool:
    return cell is not None and not (isinstance(cell, str) and not cell.strip())


def _as_text(rows: list[list[Any]]) -> list[Row]:
    return [[cell_text(cell).strip() for cell in row] for row in rows]


def _grid(reading: Reading) -> list[list[Any]]:
    """The cells of the chosen sheet from A1 on."""
    import python_calamine as calamine

    try:
        with reading.path.open("rb") as file, calamine.CalamineWorkbook.from_filelike(file) as workbook:
            sheet, merged = _chosen_sheet(workbook, reading)
    except calamine.PasswordError:
        raise FitwireError("invalid_data", "The workbook has a password. Save a copy without one.") from None
    reading.limits.check_shape(sheet.end[0] + 1, sheet.end[1] + 1)
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    # A cell that is merged down several rows shows its value in each of them.
    for (top, left), (bottom, _) in merged:
        for row in grid[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = grid[top][left]
    return grid


def _may_have_merged_cells(reading: Reading) -> bool:
    """calamine parses an xlsx sheet a second time to find them. Searching its text is several times quicker."""
    with reading.path.open("rb") as file:
        if file.read(2) != b"PK":  # `is_zipfile` is fooled by the archive that holds an xls file's theme.
            return True
    with zipfile.ZipFile(reading.path) as archive:
        for name in archive.namelist():
            if name.lower().endswith(".xml") and "pivot" not in name:
                with archive.open(name) as member:
                    text = b""
                    while block := member.read(2**20):
                        if b"mergeCell" in (text := text[-8:] + block):
                            return True
    return False


def _chosen_sheet(workbook: Any, reading: Reading) -> tuple[Any, list[Any]]:
    import python_calamine as calamine

    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in worksheets]
    candidates = [sheet.name for sheet in worksheets if sheet.visible == calamine.SheetVisibleEnum.Visible]
    if (wanted := reading.options.sheet) is not None:
        known = {str(position): name for position, name in enumerate(names, 1)} | {name: name for name in names}
        if wanted not in known:
            detail = f"The workbook has no sheet {quoted(wanted)}. {suggestion(wanted, names)}"
            raise FitwireError("invalid_request", detail)
        candidates = [known[wanted]]
    chosen, may_merge = None, _may_have_merged_cells(reading)
    for name in candidates:
        try:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=may_merge)
            merged = sheet.merged_cell_ranges if may_merge else []
        except calamine.MergedCellsNotSupported:
            sheet, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), []
        # A cover sheet often comes first, with a few lines in one column.
        if sheet.end is not None and (chosen is None or sheet.width > 1):
            chosen = sheet, merged
            if sheet.width > 1:
                break
    if chosen is None:
        raise no_rows()
    if wanted is None and len(names) > 1:
        others = listed(name for name in names if name != chosen[0].name)
        reading.note("sheet", f"Sheet {quoted(chosen[0].name)} was read. For one of {others}, give `sheet`.")
    return chosen
