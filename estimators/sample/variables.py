"""A column as a model knows it: a number, or a category with fixed levels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from estimators.arrays import Ints, Level
from estimators.data.column import LARGEST_EXACT, MISSING_NUMBERS, Column, days_since_1970, level_number, level_text
from estimators.data.levels import LevelIndex, sort_key
from estimators.errors import FitwireError, listed, quoted, suggestion
from estimators.lazy import lazy
from estimators.options import Category
from estimators.sample.census import Profile

MISSING, UNKNOWN = -1, -2
VariableKind = Literal["number", "binary", "date", "category"]


@dataclass(frozen=True)
class Variable:
    name: str
    kind: VariableKind
    levels: Sequence[Level] = ()
    reference: int = 0
    aliases: Sequence[tuple[Level, int]] = ()
    """Values that stand for a level under another name, such as the codes behind labels, each with its position."""
    ordered: bool = False
    """The levels have a known ranking."""
    also_number: bool = False
    """A category only inside `factor()`."""

    @lazy
    def _by_level(self) -> LevelIndex:
        return LevelIndex(self.levels)

    @lazy
    def _by_alias(self) -> LevelIndex:
        return LevelIndex([alias for alias, _ in self.aliases])

    @lazy
    def codes(self) -> list[Level] | None:
        """The one number behind each level, if there is one."""
        numbers = [(position, alias) for alias, position in self.aliases if not isinstance(alias, str)]
        behind: dict[int, Level] = dict(numbers)
        if not 0 < len(numbers) == len(behind) or not all(isinstance(self.levels[i], str) for i in behind):
            return None
        return [behind.get(i, level) for i, level in enumerate(self.levels)]

    def find(self, value: Level, *, raw: bool = False) -> int:
        """A value's position among the levels. Data is `raw`, so codes come first; in options, labels do."""
        alias = self._by_alias.find(value) if self.aliases else -1
        position = -1 if raw and alias >= 0 else self._by_level.find(value)
        return position if position >= 0 else self.aliases[alias][1] if alias >= 0 else UNKNOWN

    def position(self, value: Level, place: str) -> int:
        position = self.find(value)
        if position < 0:
            raise self.unknown_level(value, place)
        return position

    def unknown_level(self, value: Level, place: str) -> FitwireError:
        detail = f"{quoted(value)} in {place} is not a level of {quoted(self.name)} in the estimation sample."
        return FitwireError("unknown_level", f"{detail} {suggestion(value, self.levels)}", [self.name])

    def encode(self, column: Column) -> Ints:
        """Each cell's position among the levels, or MISSING, or UNKNOWN."""
        codes, levels = column.coded()
        if not self.aliases and levels == self.levels:
            return codes
        if not self.aliases and -1 not in (positions := self._by_level.find_exactly(levels)):
            return np.array([*positions, MISSING])[codes]
        positions = [self.find(level, raw=True) for level in levels]
        for i, code in enumerate(column.file_codes or ()):
            positions[i] = self.find(code, raw=True) if positions[i] == UNKNOWN else positions[i]
        if UNKNOWN in positions and str not in map(type, self.codes or self.levels):
            # A batch may hold nothing but marks of a missing number, which then looked like text.
            marks = [str(level).strip().lower() in MISSING_NUMBERS for level in levels]
            positions = [MISSING if mark else position for mark, position in zip(marks, positions, strict=True)]
        return np.array([*positions, MISSING])[codes]

    def setting(self, value: Level, place: str) -> tuple[Level, NDArray[Any]]:
        """A value from the request, as replies show it and as a frame holds it."""
        if self.kind == "category":
            position = self.position(value, place)
            return self.levels[position], np.array([position])
        number = days_since_1970(value) if self.kind == "date" else level_number(value)
        if not np.isfinite(number):
            wanted = 'a date like "2020-01-31"' if self.kind == "date" else "a number"
            raise FitwireError(
                "not_numeric", f"In {place}, {quoted(self.name)} takes {wanted}, not {quoted(value)}.", [self.name]
            )
        return number if isinstance(value, str) and self.kind != "date" else value, np.array([number])

    def column(self, values: NDArray[Any]) -> Column:
        """A frame's values as a column again, for expressions."""
        if self.kind == "category":
            return Column(values, "category", self.levels, self.ordered, self.codes)
        return Column(values, "date" if self.kind == "date" else "number")


def learn_variable(profile: Profile, spec: Category | None, *, only_in_factor: bool = False) -> Variable:
    name = profile.name
    if profile.levels is None:
        return Variable(name, "date" if profile.kind == "date" else "binary" if profile.binary else "number")
    raw = profile.levels if profile.kind == "category" else _sorted(profile.levels)
    textual = profile.kind in ("text", "category", "mixed")
    also_number = only_in_factor and not textual and spec is None
    if spec is None and not profile.file_codes:
        return Variable(name, "category", _portable(raw), ordered=profile.ordered, also_number=also_number)

    spec = spec or Category()
    labels = _labels(name, raw, [profile.file_codes[level] for level in raw] if profile.file_codes else None, spec)
    levels = list(dict.fromkeys(labels))

    def arranged(levels: list[Level], reference: int = 0) -> Variable:
        positions = {level: position for position, level in enumerate(levels)}
        pairs = list(zip(raw, labels, strict=True))
        renamed = [(value, label) for value, label in pairs if value != label]
        renamed += [(profile.file_codes[value], label) for value, label in pairs if profile.file_codes]
        aliases = [(_portable([value])[0], positions[label]) for value, label in renamed]
        ordered = profile.ordered or spec.order is not None or (bool(spec.labels) and not textual)
        return Variable(name, "category", _portable(levels), reference, aliases, ordered)

    if spec.order is not None:
        found = [position for position in map(arranged(levels).find, spec.order) if position >= 0]
        if left_out := [levels[position] for position in sorted(set(range(len(levels))) - set(found))]:
            detail = f"The `order` of {quoted(name)} leaves out {listed(left_out)}. List every level in the sample."
            raise FitwireError("unknown_level", detail, [name])
        levels = [levels[position] for position in dict.fromkeys(found)]
    return arranged(levels, 0 if spec.reference is None else arranged(levels).position(spec.reference, "`reference`"))


def _labels(name: str, raw: list[Level], file_codes: list[Level] | None, spec: Category) -> list[Level]:
    labels, index = list(raw), LevelIndex(raw, file_codes)
    found = [(position, label) for code, label in (spec.labels or {}).items() if (position := index.find(code)) >= 0]
    if spec.labels and not found:
        detail = f"No key of the `labels` of {quoted(name)} is among its values, which are {listed(raw)}."
        raise FitwireError("unknown_level", f"{detail} Labels go from value to label.", [name])
    # A label that spells a level left without one merges with it, as in {"1": "2"}.
    relabelled = dict(found)
    unlabelled = {level_text(level): level for position, level in enumerate(raw) if position not in relabelled}
    for position, label in relabelled.items():
        labels[position] = unlabelled.get(label, label)
    return labels


def _sorted(levels: list[Level]) -> list[Level]:
    return sorted(levels, key=sort_key) if len(set(map(type, levels))) > 1 else sorted(levels)


def _portable(levels: list[Level]) -> list[Level]:
    """Integers that JavaScript would round become text, as do infinities, which JSON lacks."""
    return [
        level if isinstance(level, str) or abs(level) <= LARGEST_EXACT or _is_finite_float(level) else str(level)
        for level in levels
    ]


def _is_finite_float(level: Level) -> bool:
    return isinstance(level, float) and math.isfinite(level)
