"""Adding up what blocks return."""

from typing import Any

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.engine.frame import compacted


def add(left: Any, right: Any) -> Any:
    """Tuples add by position and dictionaries by key; lists are joined; None is nothing. `left` may be changed."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, tuple):
        return tuple(map(add, left, right))
    if isinstance(left, dict):
        for key, value in right.items():
            left[key] = add(left.get(key), value)
    elif isinstance(left, list):
        left.extend(right)
    else:
        left = left + right
    return left


class GroupSums:
    """Sums within groups, such as clusters, at a cost that does not depend on how many groups a block lacks."""

    def __init__(self, ids: Ints, values: Floats) -> None:
        """`values` is (quantities, rows), and `ids` gives each row's group."""
        self._pieces = [(ids, values)]
        self._merged, self._waiting = 0, len(ids)

    def __add__(self, other: "GroupSums") -> "GroupSums":
        self._pieces += other._pieces
        self._waiting += other._merged + other._waiting
        if self._waiting > 2 * self._merged:
            self.result()
        return self

    def result(self) -> tuple[Ints, Floats]:
        """The groups that occur, in order, and their (quantities, groups) sums."""
        if self._waiting:
            distinct, codes = compacted(np.concatenate([ids for ids, _ in self._pieces]))
            sums = np.empty((len(self._pieces[0][1]), len(distinct)))
            for row in range(len(sums)):
                sums[row] = np.bincount(codes, np.concatenate([values[row] for _, values in self._pieces]))
            self._pieces, self._merged, self._waiting = [(distinct, sums)], len(distinct), 0
        return self._pieces[0]
