"""A long JSON array of plain numbers, read by Arrow. Unlike a JSON parser it frees the GIL, so threads can share it."""

from itertools import pairwise

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.body.pieces import AFTER_CELL
from estimators.arrays import Floats
from estimators.data.column import LARGEST_EXACT
from estimators.engine.threads import sum_over

LONG_BYTES = 1 << 18
_PIECE_BYTES = 1 << 20


def plain_numbers(array: msgspec.Raw) -> Floats | None:
    """The cells of a well-formed array, or None unless each is null or a number that a float holds exactly."""
    text, count = memoryview(array), 2 * (len(array) // (2 * _PIECE_BYTES) + 1)
    commas = (AFTER_CELL.search(text, len(text) * piece // count) for piece in range(1, count))
    edges = sorted({0, *(comma.start() for comma in commas if comma), len(text) - 1})
    pieces = [text[start + 1 : stop] for start, stop in pairwise(edges)]
    try:
        values = np.concatenate(sum_over(pieces, _read, threaded=True))
    except pa.ArrowInvalid:  # A quote, a bracket, true or false is no part of a number.
        return None
    return values if np.fmax.reduce(np.abs(values)) < LARGEST_EXACT else None


def _read(piece: memoryview) -> list[Floats]:
    text = bytes(piece)
    commas = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(","))
    # With each comma as a null of its own between the cells, Arrow can read them where they are.
    edges = np.empty(2 * len(commas) + 2, np.int32)
    edges[0], edges[1:-1:2], edges[2::2], edges[-1] = 0, commas, commas + 1, len(text)
    every_other = b"\x55" * (len(edges) // 8 + 1)
    cells = pa.Array.from_buffers(pa.string(), len(edges) - 1, [*map(pa.py_buffer, (every_other, edges, text))])
    if any(space in text for space in (b" ", b"\n", b"\r", b"\t")):
        cells = pc.ascii_trim_whitespace(cells)
    if b"n" in text:
        cells = pc.replace_substring(cells, "null", "nan")
    return [np.frombuffer(cells.cast(pa.float64()).buffers()[1], count=len(cells))[::2]]
