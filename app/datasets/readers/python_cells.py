"""Arrow arrays from the Python values that workbook and JSON parsers give."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import pyarrow as pa

from estimators.data.column import level_text


def cell_text(cell: Any) -> str:
    if isinstance(cell, bool | int | float | str):
        return level_text(cell)
    # Spreadsheet errors carry their spelling in `value`.
    return "" if cell is None else str(getattr(cell, "value", cell))


def to_array(cells: Sequence[Any], types: set[type]) -> Any:
    """Cells of one kind keep it. Mixed cells become text, which the estimators read cell by cell."""
    kinds = types - {type(None)}
    if kinds <= {int, float} or kinds in ({bool}, {str}, {date}, {datetime}):
        with suppress(OverflowError, pa.ArrowInvalid):  # Integers too long for the column's type.
            return pa.array(cells, from_pandas=True)
    return pa.array([None if cell is None or cell != cell else cell_text(cell) for cell in cells], pa.string())
