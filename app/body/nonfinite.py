"""Bare NaN and Infinity are not JSON, but Python writes them and data is full of them."""

from app.body.pieces import AFTER_CELL

_WINDOW_BYTES = 1 << 16


def as_strict_json(body: memoryview) -> memoryview | None:
    """Spell NaN as null, and Infinity as a number too large for a float; None if there are neither.

    Text in quotes keeps its meaning. Each step looks for one letter first, which is far quicker than for a word.
    """
    strict = bytearray()
    start = 0
    in_text = found = False
    while start < len(body):
        # No word or escape holds a comma, so none is cut in two.
        comma = AFTER_CELL.search(body, start + _WINDOW_BYTES)
        end = comma.end() if comma else len(body)
        window = bytes(body[start:end])
        if b"\\" in window:  # With these two escapes spelt another way, every remaining quote opens or closes a text.
            window = window.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
        parts = window.split(b'"') if b'"' in window else [window]
        if (respelt := _respelt(bare := b'"'.join(parts[in_text::2]))) != bare:
            parts[in_text::2] = respelt.split(b'"') if len(parts) > 1 else [respelt]
            window, found = b'"'.join(parts), True
        strict += window
        in_text ^= len(parts) % 2 == 0
        start = end
    return memoryview(strict) if found else None


def _respelt(bare: bytes) -> bytes:
    if b"N" in bare:
        bare = bare.replace(b"NaN", b"null")
    if b"I" in bare:
        bare = bare.replace(b"Infinity", b" 1e999").replace(b"- 1e999", b"-1e999")
    return bare
