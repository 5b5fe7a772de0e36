"""Which of two values is the event."""

from typing import NamedTuple

import numpy as np

from estimators.arrays import Ints, Level
from estimators.errors import FitwireError, quoted
from estimators.options import Category
from estimators.sample.variables import Variable

_PAIRS: tuple[tuple[Level, Level], ...] = ((0, 1), ("false", "true"), ("no", "yes"))


class Binary(NamedTuple):
    levels: list[Level]
    """The variable's levels, with spellings such as "no" and "No" made one. There may be other than two."""
    positions: Ints
    """Where each of the variable's own levels went."""
    event: int | None


def read_binary(variable: Variable, event: Level | None, spec: Category | None) -> Binary:
    words = [level.strip().casefold() if isinstance(level, str) else level for level in variable.levels]
    pair = next((pair for pair in _PAIRS if set(words) <= set(pair)), None)
    meanings = words if pair else list(variable.levels)
    distinct = {meaning: position for position, meaning in enumerate(dict.fromkeys(meanings))}
    positions = np.array([distinct[meaning] for meaning in meanings])
    if len(distinct) != 2:
        return Binary(list(distinct), positions, None)
    levels = [variable.levels[meanings.index(meaning)] for meaning in distinct]
    base = int(positions[variable.reference]) if spec and spec.reference is not None else None
    if event is not None:
        word = event.strip().casefold() if isinstance(event, str) else event
        chosen = distinct[word] if pair and word in distinct else int(positions[variable.position(event, "`event`")])
        if chosen == base:
            raise FitwireError("invalid_request", f"{quoted(event)} is both `event` and `reference`.", [variable.name])
        return Binary(levels, positions, chosen)
    if base is not None:
        return Binary(levels, positions, 1 - base)
    if variable.codes and set(variable.codes) == {0, 1}:
        return Binary(levels, positions, int(positions[variable.codes.index(1)]))
    return Binary(levels, positions, distinct[pair[1]] if pair else None)
