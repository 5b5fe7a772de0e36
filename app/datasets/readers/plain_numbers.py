"""The quick route for a column of bare numbers, which is most columns of most files."""

import re
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.readers.reading import Reading
from app.datasets.readers.text_column import PROBE, any_true, blank_out, without_missing_marks
from estimators.data.column import CODE, LARGEST_EXACT

Mark = Literal[".", ","]
"""A decimal mark."""

WHOLE_CODE = f"^{CODE.pattern}$"
_SURE_MARK = re.compile(r"\n\s*+[-+]?(?![1-9]\d{0,2}[.,]\d{3}(?!\d))\d*+([.,])\d")
"""The start of a cell whose mark cannot be one of thousands, as that of 7.903 can."""
_RESPELLING = {",": bytes.maketrans(b",.", b".,"), None: bytes.maketrans(b".", b",")}
"""Arrow reads a point and rejects a comma. So the decimal mark becomes the one, and any other mark the other."""
_TIDYING: list[Callable[[Any], Any]] = [
    lambda cells: cells,
    lambda cells: without_missing_marks(pc.ascii_trim_whitespace(cells)),
]
"""What may have to be done before text converts to floats, cheapest first."""


def plain_numbers(name: str, cells: Any, reading: Reading) -> tuple[Any, Mark | None] | None:
    """A column of bare numbers, converted, and the decimal mark it shows; None if it needs a closer look."""
    if reading.options.missing_texts:
        cells = blank_out(cells, pc.is_in(cells, pa.array(reading.options.missing_texts)))
    sure = _sure_mark(cells.slice(0, 8)) or _sure_mark(cells.slice(0, PROBE))
    shown: Mark | None = None if not sure else "." if sure[1] == "." else ","
    numbers = converted(cells, reading.options.decimal or shown, is_likely=bool(sure))
    if numbers is None:
        return None
    if shown == ",":
        note_comma(name, reading)
    return numbers, shown


def _sure_mark(cells: Any) -> re.Match[str] | None:
    return _SURE_MARK.search("\n" + "\n".join(filter(None, cells.to_pylist())))


def note_comma(name: str, reading: Reading) -> None:
    reading.note("decimal_comma", "the comma was read as the decimal mark. To change that, give `decimal`.", name)


def converted(texts: Any, mark: Mark | None, *, is_likely: bool = False) -> Any:
    """None unless every cell is missing or a number with no other mark and no leading zeros.

    Integers too long for floats stay integers. Unless success `is_likely`, the first cells are tried on their own.
    """
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    for tidy in _TIDYING:
        try:
            if len(texts) > PROBE and not is_likely:
                _floats(tidy(chunks[0].slice(0, PROBE)), mark)
            # Chunk by chunk, so that the first failure ends it.
            numbers = pa.concat_arrays([_floats(tidy(chunk), mark) for chunk in chunks])
        except pa.ArrowInvalid:
            continue
        except _Codes:
            return None
        values = numbers.to_numpy()
        if max(np.fmax.reduce(values), -np.fmin.reduce(values)) >= LARGEST_EXACT:
            long = tidy(texts.filter(np.abs(values) >= LARGEST_EXACT))
            if any_true(pc.match_substring_regex(long, r"^[-+]?\d+$")):
                return _long_integers(_TIDYING[-1](texts))
        return numbers
    return None


class _Codes(Exception):
    """Leading zeros show that the cells are codes."""


def _floats(texts: Any, mark: Mark | None) -> Any:
    """With NaN for null and blank cells. It works on Arrow's buffers, since its kernels would copy the text."""
    _, offsets, letters = texts.buffers()
    edges = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    lengths = edges[1:] - edges[:-1]
    if texts.null_count:
        lengths *= texts.is_valid().to_numpy(zero_copy_only=False)
    is_filled = None if lengths.all() else pa.py_buffer(np.packbits(lengths > 0, bitorder="little"))
    if mark != ".":
        letters = pa.py_buffer(letters[: edges[-1]].to_pybytes().translate(_RESPELLING[mark]))
    respelled = pa.Array.from_buffers(texts.type, len(texts), [is_filled, pa.py_buffer(edges), letters])
    numbers = respelled.cast(pa.float64())
    values = numbers.to_numpy(zero_copy_only=False)

    suspects = np.flatnonzero((values == np.floor(values)) & (lengths > 1))
    if len(suspects):
        codes, starts = np.frombuffer(letters, np.uint8), edges[suspects]
        suspects = suspects[(codes[starts] == ord("0")) & (codes[starts + 1] >= ord("0"))]
        if len(suspects) and any_true(pc.match_substring_regex(texts.take(suspects), WHOLE_CODE)):
            raise _Codes
    return numbers if is_filled is None else pa.array(values)


def _long_integers(texts: Any) -> Any:
    try:
        return texts.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
