"""Turning a text file into plain UTF-8."""

import codecs
import shutil

from app.datasets.readers.reading import Reading
from estimators.errors import FitwireError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""In order of preference."""


def recode(reading: Reading) -> None:
    encoding = reading.options.encoding or _detect(reading)
    with reading.path.open("rb") as file:
        if encoding is None or (encoding == "utf_8" and file.read(3) != codecs.BOM_UTF8):
            return
    if encoding == "cp1252" and not reading.options.encoding:
        reading.note("encoding", "The text was read as Windows-1252. If letters look wrong, give `encoding`.")
    recoded = reading.scratch / "recoded"
    with (
        reading.path.open(encoding=encoding, newline="") as text,
        recoded.open("w", encoding="utf-8", newline="") as copy,
    ):
        copy.write(text.read(1).removeprefix("\ufeff"))
        shutil.copyfileobj(text, copy, 2**20)
    reading.path = recoded


def _detect(reading: Reading) -> str | None:
    """The encoding, or None for plain ASCII. Only a stretch with other letters says anything about it."""
    from charset_normalizer import from_bytes

    with reading.path.open("rb") as file:
        blocks = iter(lambda: file.read(2**18), b"")
        sample = next((block + file.readline() for block in blocks if not block.isascii()), None)
    if sample is None:
        return None
    # An even length keeps UTF-16 whole. The threshold accepts any text that decodes, however odd it looks.
    matches = from_bytes(sample + b"\n" * (len(sample) % 2), cp_isolation=_ENCODINGS, threshold=100)
    fitting = [name for name in _ENCODINGS if any(name in match.could_be_from_charset for match in matches)]
    if not fitting:
        detail = "The file is not text in UTF-8, UTF-16 or Windows-1252. Give the upload field `encoding`."
        raise FitwireError("invalid_data", detail)
    return fitting[0]
