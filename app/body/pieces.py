"""Decodes a long JSON array piece by piece. A parser holds the GIL, and between pieces other requests get it."""

import re
from collections.abc import Callable
from typing import Any

import msgspec

from estimators.control import current
from estimators.errors import FitwireError, quoted

PIECE_BYTES = 1 << 17
SMALL_BYTES = 1 << 10
"""Below this, decoding everything at once is quicker than being selective."""
AFTER_CELL = re.compile(rb",")
AFTER_RECORD = re.compile(rb"\}\s*,")

_decode_finite = msgspec.json.Decoder().decode
# Slower, but it reads a number too large for a float as infinite, which the engine then refuses by row.
_decode_infinite = msgspec.json.Decoder(float_hook=float).decode


def opening(value: msgspec.Raw) -> bytes:
    """The first character, which tells what kind of JSON value this is."""
    return bytes(memoryview(value)[:1])


def in_pieces(array: msgspec.Raw, boundary: re.Pattern[bytes], take: Callable[[bytes], None]) -> None:
    """Cut an array that is known to be well formed at commas that end `boundary`, and pass on each run of items."""
    text = memoryview(array)
    start, size = 1, PIECE_BYTES
    while start < len(text):
        cut = boundary.search(text, start + size)
        end = cut.end() if cut else len(text)
        try:
            take(b"".join([b"[", text[start : end - 1], b"]"]))
        except (msgspec.DecodeError, FitwireError) as error:
            if isinstance(error, FitwireError) and (error.code != "malformed_json" or not cut):
                raise
            # A comma inside a text or a nested value leaves that one open, so a wrong cut never parses.
            if not cut:
                raise malformed(error) from None
            size += size // 8 + 1
        else:
            current().checkpoint()
            start, size = end, PIECE_BYTES


def decode_exactly(name: str, text: bytes | msgspec.Raw) -> Any:
    """The JSON of a column or field that the request uses."""
    try:
        try:
            return _decode_finite(text)
        except msgspec.ValidationError:
            return _decode_infinite(text)
    except msgspec.ValidationError:
        detail = f"{quoted(name)} holds an integer of thousands of digits. Send it as text."
        raise FitwireError("invalid_data", detail, [name]) from None
    except msgspec.DecodeError as error:  # The first scan does not check that text is UTF-8.
        raise malformed(error, quoted(name)) from None


def malformed(error: Exception, where: str = "The body") -> FitwireError:
    cause = str(error).removeprefix("JSON is malformed: ")
    return FitwireError("malformed_json", f"{where} is not valid JSON: {cause[:1].lower()}{cause[1:]}.")
