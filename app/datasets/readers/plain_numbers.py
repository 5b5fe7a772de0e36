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

_SURE_MARK = re.compile(r"\n\s*+[-+]?(?![1-9]\d{0,2}[.,]\d{3}(?!\d))\d*+([.,])\d")
"""The start of a cell whose mark cannot be one of thousands, as that of 7.903 can."""
_RESPELLING = {",": bytes.maketrans(b",.", b".,"), None: bytes.maketrans(b".", b",")}
"""Arrow reads a point and rejects a comma. So the decimal mark becomes the one, and any other mark the other."""
_TIDYING: list[Callable[[Any], Any]] = [
    lambda cells: cells,
    lambda cells: blank_out(cells, pc.invert(pc.binary_length(cells).cast(pa.bool_()))),
    lambda cells: without_missing_marks(pc.ascii_trim_whitespace(cells)),
]
"""What may have to be done before text converts to floats, cheapest first."""


def plain_numbers(name: str, cells: Any, reading: Reading) -> tuple[Any, Mark | None] | None:
    """A column of bare numbers, converted, and the decimal mark it shows; None if it needs a closer look."""
    if reading.options.missing_texts:
        cells = blank_out(cells, pc.is_in(cells, pa.array(reading.options.missing_texts)))
    sure = _SURE_MARK.search("\n" + "\n".join(filter(None, cells.slice(0, PROBE).to_pylist())))
    shown: Mark | None = None if not sure else "." if sure[1] == "." else ","
    numbers = converted(cells, reading.options.decimal or shown)
    if numbers is None:
        return None
    if shown == ",":
        note_comma(name, reading)
    return numbers, shown


def note_comma(name: str, reading: Reading) -> None:
    reading.note("decimal_comma", "the comma was read as the decimal mark. To change that, give `decimal`.", name)


def converted(texts: Any, mark: Mark | None) -> Any:
    """None unless every cell is missing or a number with no other mark and no leading zeros.

    Integers too long for floats stay integers.
    """
    chunks = texts.chunks if isinstance(texts, pa.ChunkedArray) else [texts]
    for tidy in _TIDYING:
        try:
            if len(texts) > PROBE:
                _floats(tidy(chunks[0].slice(0, PROBE)), mark)
            # Chunk by chunk, so that the first failure ends it.
            pieces = [_floats(tidy(chunk), mark) for chunk in chunks]
        except pa.ArrowInvalid:
            continue
        numbers = np.concatenate(pieces)
        # Only what reads as a whole number can be a code or an identifier.
        is_whole = np.concatenate([piece == np.floor(piece) for piece in pieces])
        if not is_whole.any():
            return pa.array(numbers)
        wholes = tidy(texts if is_whole.all() else texts.filter(is_whole))
        if _has_codes(wholes):
            return None
        is_long = np.abs(numbers[is_whole]) >= LARGEST_EXACT
        if is_long.any() and any_true(pc.match_substring_regex(wholes.filter(is_long), r"^[-+]?\d+$")):
            return _long_integers(tidy(texts))
        return pa.array(numbers)
    return None


def _floats(texts: Any, mark: Mark | None) -> Any:
    if mark != ".":
        validity, offsets, letters = texts.buffers()
        respelled = pa.py_buffer(letters.to_pybytes().translate(_RESPELLING[mark]))
        texts = pa.Array.from_buffers(texts.type, len(texts), [validity, offsets, respelled], offset=texts.offset)
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _has_codes(texts: Any) -> bool:
    is_longer = pc.not_equal(pc.binary_length(texts), pa.scalar(1, pa.int32()))
    if not any_true(is_longer) or not any_true(zero_led := pc.and_(is_longer, pc.starts_with(texts, "0"))):
        return False
    return any(map(CODE.fullmatch, pc.unique(texts.filter(zero_led)).to_pylist()))


def _long_integers(texts: Any) -> Any:
    try:
        return texts.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
