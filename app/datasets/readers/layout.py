"""Finding the table in a grid of cells that may also hold titles, units, blank rows, totals and remarks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest

from app.datasets.readers.reading import Reading, no_rows
from estimators.data.column import MISSING_NUMBERS
from estimators.errors import FitwireError, listed

Row = Sequence[str]
"""Cells without their surrounding spaces."""

HEAD_ROWS = 200
TAIL_ROWS = 30
TOTAL = (
    r"(?i)^(grand |sub-?)?(totals?|totale?|totaal|totalt|sum|summe|summa|suma|somme|gesamt|gesamtergebnis|insgesamt):?$"
)
_VALUE = re.compile(r"[-+(\u2212$€£ ]*[.,]?[0-9][-+0-9.,:/'\u2019\seE]*[%)€$]?")


@dataclass(frozen=True)
class Layout:
    header: Row
    first_row: int
    """Position of the first row of data."""


def head_size(reading: Reading) -> int:
    """How many rows `find_layout` needs."""
    return HEAD_ROWS + (reading.options.header_row or 0)


def find_layout(head: Sequence[Row], reading: Reading) -> Layout:
    given = reading.options.header_row
    if not any(map(any, head)):
        raise no_rows()
    if given == 0:
        first = next(position for position, row in enumerate(head) if any(row))
        return Layout([f"column_{i + 1}" for i in range(max(map(len, head)))], first)
    if given is not None:
        if given > len(head) or not any(head[given - 1]):
            raise FitwireError("invalid_request", f"`header_row` is {given}, but that row is empty. Count from 1.")
        position = given - 1
    else:
        position = _header_position(head)
        _require_names(head, position)
        if any(map(any, head[:position])):
            message = f"Row {position + 1} was taken as the header, and the rows above it were left out."
            reading.note("header_row", f"{message} To choose another, give `header_row`.")
    first = position + 1
    if given is None and (extra := _subheader_rows(head[first:])):
        message = f"Left out below the header, as units or labels and not data: {_shown(head[first])}."
        reading.note("rows_skipped", f"{message} To keep such rows, give `header_row`.")
        first += extra
    return Layout(head[position], first)


def _header_position(head: Sequence[Row]) -> int:
    filled = [sum(map(bool, row)) for row in head]
    # Titles fill few cells. A row of names may lack its first, over row labels.
    position = next(
        i
        for i, row in enumerate(head)
        if 2 * filled[i] > max(filled) or (filled[i] and filled[i] + 1 == len(row) == max(filled) and not row[0])
    )
    # Export details and group names can be wide too, but a fuller row of pure text follows them.
    for later in range(position + 1, min(len(head) - 1, 40)):
        if filled[later] > filled[position]:
            if not _starts_a_table(head[later], head[position + 1 : later], head[later + 1 :]):
                break
            position = later
    return position


def _starts_a_table(row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
    """Whether a row holds only words, and follows a blank row or has numbers below it unlike those above."""
    if not all(map(is_text, filter(None, row))):
        return False
    follows_blank = bool(above) and not any(above[-1])
    return follows_blank or _number_columns(below) not in ([], _number_columns(above))


def _require_names(head: Sequence[Row], position: int) -> None:
    row = head[position]
    if not any(map(is_value, row)):
        return
    above_numbers = [row[i] for i in _number_columns(head[position + 1 :] or [row]) if i < len(row) and row[i]]
    if not any(map(is_value, above_numbers)) or any(map(is_text, above_numbers)):
        return
    if len(above_numbers) > 1 and all(re.fullmatch("[0-9]{1,4}", cell) for cell in above_numbers):
        numbers = [int(cell) for cell in above_numbers]
        are_years = numbers[0] >= 1800 and numbers[-1] <= 2100 and all(a < b for a, b in pairwise(numbers))
        if are_years or (len(row) > 2 and numbers == list(range(len(row)))):
            return
    detail = f"Row {position + 1} ({_shown(row)}) looks like data, not column names. Give the upload field"
    raise FitwireError(
        "invalid_data", f"{detail} `header_row`: 0 if there are no names, or else the row that has them."
    )


def _subheader_rows(body: Sequence[Row]) -> int:
    """How many of the first rows hold only words, above columns of numbers."""
    wordy = next((i for i, row in enumerate(body) if any(map(is_value, row))), 0)
    if not 0 < wordy <= 3:
        return 0
    numeric = _number_columns(body[wordy:])
    for position, row in enumerate(body[:wordy]):
        words = sum(is_text(row[i]) for i in numeric if i < len(row))
        if words < 2 and not 0 < words == sum(map(bool, row)):
            return position
    return wordy


def footer_size(tail: Sequence[Row], rows: int, reading: Reading) -> int:
    """How many of the last filled rows, out of `rows`, are totals or remarks."""
    if reading.options.footer_rows is not None:
        return min(reading.options.footer_rows, rows)
    size = 0
    for position in range(len(tail) - 1, 0, -1):
        row, above = tail[position], tail[:position]
        filled = [cell for cell in row if cell]
        is_remark = len(filled) == 1 and is_text(row[0]) and any(any(other[1:]) for other in above)
        # In a narrow table a lone label is an ordinary row with its numbers missing.
        if is_remark and len(row) < 4 and 0 not in _number_columns([other for other in above if any(other[1:])]):
            is_remark = ":" in row[0] or len(row[0].split()) > 3
        label = next((cell for cell in filled if is_text(cell)), "")
        is_total = re.match(TOTAL, label) and not any(label in other for other in above)
        if not is_remark and not is_total:
            break
        size += 1
    if size:
        message = f"Left out at the end as totals or remarks: {size} of the rows, from {_shown(tail[-size])}."
        reading.note("rows_skipped", f"{message} To keep them, set `footer_rows` to 0.")
    return size


def _number_columns(rows: Sequence[Row]) -> list[int]:
    columns = enumerate(zip_longest(*rows[:30], fillvalue=""))
    return [i for i, cells in columns if sum(map(is_value, cells)) > sum(map(is_text, cells))]


def is_value(cell: str) -> bool:
    """Whether a cell looks like a number, date or time."""
    return _VALUE.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    """Whether a cell is neither missing nor like a number."""
    return cell.lower() not in MISSING_NUMBERS and not is_value(cell)


def _shown(row: Row) -> str:
    return listed(filter(None, row), most=4)
