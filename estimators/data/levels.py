"""Finding a caller's value among levels, however it was typed."""

from collections.abc import Sequence
from itertools import repeat

from estimators.arrays import Level
from estimators.data.column import level_text, parse_number
from estimators.lazy import lazy


class LevelIndex:
    """Exact spellings come first; after them 1, 1.0, "1" and true are the same, and a code finds its label."""

    def __init__(self, levels: Sequence[Level], codes: Sequence[Level] | None = None) -> None:
        self._levels, self._codes = levels, codes or ()
        self._exact = dict(zip(levels, range(len(levels)), strict=True))

    def find(self, value: Level) -> int:
        """The position of the level, or -1."""
        position = self._exact.get(value)
        if position is None:
            position = self._exact.get(level_text(value))
        return self._loose.get(meaning(value), -1) if position is None else position

    def find_exactly(self, values: Sequence[Level]) -> list[int]:
        """Many at once, by their exact spellings only."""
        return list(map(self._exact.get, values, repeat(-1)))

    @lazy
    def _loose(self) -> dict[Level, int]:
        positions: dict[Level, int] = {}
        for position, level in enumerate(map(meaning, self._levels)):
            positions[level] = -1 if level in positions else position
        return {meaning(code): position for position, code in enumerate(self._codes)} | positions


def meaning(value: Level) -> Level:
    """The number that text stands for, if any."""
    if not isinstance(value, str):
        return value
    number = parse_number(value)
    return {"true": 1, "false": 0}.get(value.lower(), value) if number is None else number


def sort_key(level: Level) -> tuple[bool, Level]:
    """Numbers by value, then text."""
    return isinstance(level, str), level
