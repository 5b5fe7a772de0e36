"""CSV, TSV and their kin. The first rows show the dialect and layout; Arrow then splits the whole file into text."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from app.datasets.readers.cells import typed_table
from app.datasets.readers.layout import TAIL_ROWS, Row, find_layout, footer_size, head_size
from app.datasets.readers.reading import Reading, no_rows
from estimators.errors import FitwireError, quoted

_DELIMITERS = "\t;|,"
"""In order of preference: a comma is the most likely of them to be part of a cell."""
_LONGEST_LINE = 2_000_000
_BARE_NA = ["NA", " NA", "NA ", " NA "]


@dataclass(frozen=True)
class Body:
    """The rows below the header."""

    delimiter: str
    lines_above: int
    width: int
    has_quotes: bool
    is_ascii: bool
    block_size: int


def read_delimited(reading: Reading) -> Any:
    lines = _head_lines(reading)
    # Excel writes and obeys a first line like `sep=;`. It counts as a blank row.
    declared = re.fullmatch(r'"?sep=([\t -!#-~])"?\W*', lines[0]) if lines else None
    delimiter = reading.options.delimiter or (declared[1] if declared else _find_delimiter(lines))
    spaced = any(line.startswith(" ") or f"{delimiter} " in line or delimiter == " " for line in lines)
    if spaced and _rows(lines, delimiter) != _rows(lines, delimiter, skip_spaces=False):
        _drop_leading_spaces(reading, delimiter)
        lines = _head_lines(reading)
    head, line_ends = _rows(["\n", *lines[1:]] if declared else lines, delimiter)
    layout = find_layout(head, reading)
    lines_above = line_ends[layout.first_row - 1] if layout.first_row else 0
    if not any(map(any, head[layout.first_row :])) and len(lines) < head_size(reading):
        raise no_rows()
    first_cells = re.compile(f'(?:^|{re.escape(delimiter)})"[^"\\n{re.escape(delimiter)}]*"(?!")')
    text_is_quoted = any(first_cells.search(line) for line in lines[lines_above:] if '"' in line)
    header = _full_header(layout.header, head[layout.first_row :], text_is_quoted)
    line_count, has_quotes, is_ascii = _survey(reading)
    reading.limits.check_shape(line_count - lines_above, len(header))
    block_size = _block_size(reading.path.stat().st_size, max(map(len, lines)))
    body = Body(delimiter, lines_above, len(header), has_quotes, is_ascii, block_size)
    return typed_table(header, _data_rows(reading, body), reading, delimiter=delimiter, text_is_quoted=text_is_quoted)


def _head_lines(reading: Reading) -> list[str]:
    with reading.path.open(encoding="utf-8", newline="") as file:
        lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), head_size(reading)))
    if any(len(line) == _LONGEST_LINE for line in lines):
        raise FitwireError("invalid_data", f"A line is over {_LONGEST_LINE:,} characters long. Write one row per line.")
    if lines and "\0" in lines[0]:
        detail = "The file is neither text nor a format that fitwire reads. If it is UTF-16, give `encoding`."
        raise FitwireError("invalid_data", detail)
    return lines


def _reader(lines: Sequence[str], delimiter: str, skip_spaces: bool = True) -> Any:
    if delimiter == " " and skip_spaces:
        lines = [line.strip() + "\n" for line in lines]
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=skip_spaces)


def _rows(lines: Sequence[str], delimiter: str, *, skip_spaces: bool = True) -> tuple[list[Row], list[int]]:
    """The rows, and the line on which each ends."""
    reader = _reader(lines, delimiter, skip_spaces)
    rows = [(list(map(str.strip, row)), reader.line_num) for row in reader]
    return [row for row, _ in rows], [line for _, line in rows]


def _find_delimiter(lines: Sequence[str]) -> str:
    @cache
    def widths(delimiter: str) -> list[int]:
        try:
            return [len(row) for row in _reader(lines, delimiter) if any(map(str.strip, row))]
        except csv.Error:  # With the wrong delimiter, a long line is one cell past the module's limit.
            return []

    def agreement(delimiter: str) -> float:
        """The share of rows that it splits into the same number of cells."""
        found = widths(delimiter) if any(delimiter in line for line in lines) else []
        return max(Counter(width for width in found if width > 1).values(), default=0) / max(len(found), 1)

    best = max(_DELIMITERS, key=agreement)
    if widths(best)[:1] != [1]:
        return best
    if best == "," and all(re.fullmatch(r"\s*(-?[0-9.]+(,[0-9]+)?)?\s*", line) for line in lines[1:]):
        return ";"  # A single column of numbers, in which a comma can only be their mark.
    spaced = widths(" ")
    is_lined_up = len(set(spaced[1:])) == 1 and 1 < spaced[0] <= spaced[1] and re.search("[0-9]", lines[-1] + lines[1])
    return " " if is_lined_up and agreement(best) < 0.5 else best


def _drop_leading_spaces(reading: Reading, delimiter: str) -> None:
    """Arrow cannot read quotes that follow a space, nor columns that are lined up with spaces."""
    tidy = reading.scratch / "tidy"
    gap = re.escape(delimiter)
    spaces = re.compile(f'("[^"]*")|^ +| +$|({gap}) +')
    with reading.path.open(encoding="utf-8") as text, tidy.open("w", encoding="utf-8") as copy:
        copy.writelines(spaces.sub(r"\1\2", line) for line in text)
    reading.path = tidy


def _full_header(header: Row, body: Sequence[Row], text_is_quoted: bool) -> Row:
    """The header, with blanks where every row has a cell more than it."""
    rows = [row for row in body if sum(map(bool, row)) > 1]
    widths = set(map(len, rows))
    if len(widths) != 1 or (extra := widths.pop() - len(header)) <= 0:
        return header
    if not any(any(row[len(header) :]) for row in rows):
        return [*header, *[""] * extra]
    # R's write.table puts no name over its row names.
    if extra == 1 and text_is_quoted and len({row[0] for row in rows}) == len(rows):
        return ["", *header]
    return header


def _block_size(file_size: int, longest_line: int) -> int:
    """As many blocks for each thread. Large ones let the allocator hand back each column's text on its own."""
    largest = min(max(file_size // 12, 2**22), 2**25)
    threads: int = pa.cpu_count()
    blocks = threads * math.ceil(file_size / largest / threads)
    return max(2**20, 200 * longest_line, file_size // blocks + 1)  # A block must hold whole rows.


def _survey(reading: Reading) -> tuple[int, bool, bool]:
    """About how many lines the file has, whether it has any quote, and whether it is all ASCII."""
    lines, has_quotes, is_ascii = 0, False, True
    with reading.path.open("rb") as file:
        while block := file.read(2**18):
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) or block.count(b"\r")
            has_quotes = has_quotes or b'"' in block
            is_ascii = is_ascii and block.isascii()
    return lines, has_quotes, is_ascii


def _data_rows(reading: Reading, body: Body) -> list[Any]:
    """The columns as text, with null for a bare NA, and without blank rows or a footer."""
    is_short = np.zeros(0, dtype=bool)
    try:
        table = _split(reading, body, _BARE_NA, pad=False)
    except pa.ArrowInvalid:
        table, is_short = _split_ragged(reading, body)
    if body.has_quotes and any(map(_has_line_break, table.columns)):
        _check_lines(reading, body)  # Arrow lets a quote that is never closed swallow the rows after it.
    filled = _filled_rows(table)
    last_rows = filled[-TAIL_ROWS:]
    end = table.slice(last_rows[0] if len(filled) else table.num_rows)
    end = end if end.num_rows == len(last_rows) else end.take(last_rows - last_rows[0])
    rows = zip(*(cells.to_pylist() for cells in end.columns), strict=True)
    tail = [["NA" if cell is None else cell.strip() for cell in row] for row in rows]
    kept = filled[: len(filled) - footer_size(tail, len(filled), reading)]
    if not len(kept):
        raise no_rows()
    if len(is_short) and len(short := np.flatnonzero(is_short[kept])):
        message = f"Fewer cells than the header in {len(short):,} of the rows, first in row {short[0] + 1} of the data."
        reading.note("short_rows", f"{message} Their last columns were read as missing.")
    if kept[-1] == len(kept) - 1:
        return list(table.slice(0, len(kept)).columns)
    mask = np.zeros(table.num_rows, dtype=bool)
    mask[kept] = True
    return list(table.filter(mask).columns)


def _has_line_break(cells: Any) -> bool:
    return any(b"\n" in chunk.buffers()[2].to_pybytes() for chunk in cells.chunks)


def _split(reading: Reading, body: Body, null_texts: list[str], *, pad: bool) -> Any:
    names = [str(position) for position in range(body.width)]
    with pa.OSFile(str(reading.path)) as file:
        return pyarrow.csv.read_csv(
            file,
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=body.lines_above, block_size=body.block_size),
            pyarrow.csv.ParseOptions(delimiter=body.delimiter, newlines_in_values=body.has_quotes, pad_short_rows=pad),
            pyarrow.csv.ConvertOptions(
                check_utf8=not body.is_ascii,
                default_column_type=pa.string(),
                null_values=null_texts,
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )


def _split_ragged(reading: Reading, body: Body) -> tuple[Any, Any]:
    """The table with short rows filled by blanks, and which rows those are."""
    try:
        # Arrow pads with the same null that marks a bare NA, so it takes a second pass to tell them apart.
        is_padding = [cells.is_null() for cells in _split(reading, body, [], pad=True).columns]
        table = _split(reading, body, _BARE_NA, pad=True)
    except pa.ArrowInvalid:
        _check_lines(reading, body)
        raise
    columns = [pc.if_else(padding, "", cells) for padding, cells in zip(is_padding, table.columns, strict=True)]
    return pa.table(columns, names=table.column_names), is_padding[-1].to_numpy()


def _filled_rows(table: Any) -> Any:
    is_blank = None
    for cells in table.columns:
        here = pc.fill_null(pc.or_(pc.equal(cells, ""), pc.utf8_is_space(cells)), False)
        is_blank = here if is_blank is None else pc.and_(is_blank, here)
        if not pc.any(is_blank).as_py():
            return np.arange(table.num_rows)
    return np.flatnonzero(pc.invert(is_blank).to_numpy())


def _check_lines(reading: Reading, body: Body) -> None:
    """Name the first line with too many cells or an unpaired quote."""
    with reading.path.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(islice(file, body.lines_above, None), delimiter=body.delimiter, strict=True)
        line = body.lines_above + 1
        try:
            for row in reader:
                if len(row) > body.width:
                    detail = (
                        f"Line {line} has {len(row)} cells where the header has {body.width}: "
                        f"{quoted(body.delimiter.join(row))}. Put quotes around cells that hold "
                        f"{quoted(body.delimiter)}, or give the upload field `delimiter` or `header_row`."
                    )
                    raise FitwireError("invalid_data", detail)
                line = body.lines_above + reader.line_num + 1
        except csv.Error as error:
            detail = f"A quote that opens in line {line} is not closed at the end of its cell."
            raise FitwireError("invalid_data", f'{detail} Close it, and write "" for a quote inside a cell.') from error
