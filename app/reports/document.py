"""A report before it has a format: tables of plain text and rounded numbers."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from estimators.errors import FitwireError

Reply = Mapping[str, Any]
"""A reply or a part of one, from the estimators or decoded from JSON."""

MAX_ROWS = 20_000
MAX_CELLS = 500_000
_UNPRINTABLE = ("Cc", "Cs", "Cn", "Zl", "Zp")
_REORDERING = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


class Figure(NamedTuple):
    """Digits and signs that fitwire wrote. Unlike a `str` cell, it holds nothing from the caller."""

    text: str
    stars: int = 0


Cell = str | Figure
Row = Sequence[Cell]


@dataclass
class Table:
    title: str
    header: list[Row]
    body: list[Row]
    labels: int = 1
    """How many leading columns name the row."""
    footer: list[Row] = field(default_factory=list)
    centred: bool = False

    @property
    def rows(self) -> list[Row]:
        return [*self.header, *self.body, *self.footer]


@dataclass
class Report:
    title: str
    tables: list[Table]
    notes: list[str]


def check_size(rows: int, columns: int = 1) -> None:
    for what, size, most in [("rows", rows, MAX_ROWS), ("cells", rows * columns, MAX_CELLS)]:
        if size > most:
            detail = f"The table would have {size:,} {what}, and one for reading has at most {most:,}."
            raise FitwireError("invalid_request", f"{detail} Ask for the format `csv` or `json`.")


def printable(text: str) -> str:
    """Spell out line breaks, terminal escapes and characters that would reorder the text around them."""
    if text.isprintable():
        return text
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _UNPRINTABLE or unicodedata.bidirectional(character) in _REORDERING
        else character
        for character in text
    )
