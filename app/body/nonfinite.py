"""Bare NaN and Infinity are not JSON, but Python writes them and data is full of them."""

_WINDOW_BYTES = 1 << 16


def as_strict_json(body: bytes | bytearray) -> bytearray:
    """Spell NaN as null, and Infinity as a number too large for a float. Text in quotes stays as it is."""
    strict = bytearray()
    start = 0
    in_text = False
    while start < len(body):
        # No word or escape holds a comma, so none is cut in two.
        end = body.find(b",", start + _WINDOW_BYTES) + 1 or len(body)
        # With these two escapes spelt another way, every remaining quote opens or closes a text.
        window = bytes(body[start:end]).replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022")
        parts = window.split(b'"')
        if bare := parts[in_text::2]:
            respelt = b'"'.join(bare).replace(b"NaN", b"null").replace(b"Infinity", b" 1e999")
            parts[in_text::2] = respelt.replace(b"- 1e999", b"-1e999").split(b'"')
        strict += b'"'.join(parts)
        in_text ^= len(parts) % 2 == 0
        start = end
    return strict
