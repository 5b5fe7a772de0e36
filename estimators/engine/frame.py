"""Rows ready for arithmetic: numbers as floats, categories as positions among their levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from estimators.arrays import Floats, Ints
from estimators.engine.linalg import CHUNK
from estimators.lazy import lazy

Values = Mapping[str, NDArray[Any]]
"""Variables by name. An array of length one holds for every row; a category may be a (levels, 1) array of shares."""
Group = tuple[int, ...]


@dataclass
class Frame:
    values: Values
    positions: Ints | range
    """Where each row stood in the caller's data."""
    keys: Mapping[str, Ints] = field(default_factory=dict)
    """Columns that only group rows: clusters, absorbed effects and `by`."""
    weights: Floats | None = None
    sets: Ints | None = None
    """The choice set of each row. A set's rows are adjacent, and no block splits them."""
    memo: dict[Any, Any] | None = None
    """Lets a block keep its model matrix between passes."""

    @property
    def size(self) -> int:
        return len(self.positions)

    @lazy
    def set_starts(self) -> Ints:
        assert self.sets is not None
        return np.flatnonzero(np.diff(self.sets, prepend=-1))

    def weighted(self, values: Floats) -> Floats:
        return values if self.weights is None else values * self.weights

    def sum(self, values: Floats) -> Any:
        """The weighted sum over rows, which run along the last axis."""
        return values.sum(axis=-1) if self.weights is None else np.dot(values, self.weights)

    def total_weight(self) -> float:
        return self.size if self.weights is None else float(self.weights.sum())

    def take(self, rows: Ints | slice) -> "Frame":
        positions = self.positions
        if isinstance(positions, range):
            positions = positions[rows] if isinstance(rows, slice) else positions.start + positions.step * rows
        else:
            positions = positions[rows]
        return Frame(
            {name: values[rows] for name, values in self.values.items()},
            positions,
            {name: codes[rows] for name, codes in self.keys.items()},
            None if self.weights is None else self.weights[rows],
            None if self.sets is None else self.sets[rows],
        )

    def cuts(self, block_rows: int, threads: int) -> list[slice]:
        """Blocks of about equal size, none much above `block_rows`, and if they are many as many for each thread."""
        count = -(-self.size // block_rows)
        if count > threads:
            count = min(count + -count % threads, self.size)
        unit = CHUNK if self.size > 8 * CHUNK * count else 1
        edges = [self.size * block // count // unit * unit for block in range(count)]
        if self.sets is not None:
            edges = np.unique(self.set_starts[np.searchsorted(self.set_starts, edges, side="right") - 1]).tolist()
        return [slice(start, stop) for start, stop in zip(edges, [*edges[1:], self.size], strict=False)]

    def groups(self, by: Sequence[str]) -> Iterator[tuple[Group, Ints]]:
        """The rows of each combination of the `by` keys."""
        codes = combined([self.keys[name] for name in by])
        order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
        for rows in np.split(order, np.bincount(codes).cumsum()[:-1]):
            yield tuple(int(self.keys[name][rows[0]]) for name in by), rows

    def with_rivals(self, rows: Ints) -> "Frame":
        """The whole choice sets of these rows, with no weight on their other rows."""
        assert self.sets is not None
        whole = np.flatnonzero(np.isin(self.sets, self.sets[rows]))
        frame = self.take(whole)
        frame.weights = frame.weighted(np.isin(whole, rows).astype(float))
        return frame


def compacted(ids: Ints) -> tuple[Ints, Ints]:
    """The distinct non-negative ids, and each id's position among them."""
    if len(ids) and ids.max() <= 4 * len(ids):
        occurs = np.bincount(ids) > 0
        return np.flatnonzero(occurs), ids if occurs.all() else (occurs.cumsum() - 1)[ids]
    return np.unique(ids, return_inverse=True)


def combined(keys: Sequence[Ints]) -> Ints:
    """One code, from 0 without gaps, for each combination of non-negative keys."""
    codes = compacted(keys[0])[1]
    for key in keys[1:]:
        codes = compacted(codes.astype(np.int64) * (int(key.max(initial=0)) + 1) + key)[1]
    return codes


def is_constant_within(values: NDArray[Any], groups: Ints) -> bool:
    one_of_each = np.empty(groups.max() + 1, values.dtype)
    for rows in (slice(5000), slice(None)):  # The first rows usually settle it.
        one_of_each[groups[rows]] = values[rows]
        if (one_of_each[groups[rows]] != values[rows]).any():
            return False
    return True


def stacked(frames: Sequence[Frame]) -> Frame:
    first = frames[0]
    return Frame(
        {name: np.concatenate([frame.values[name] for frame in frames]) for name in first.values},
        np.concatenate([frame.positions for frame in frames]),
        weights=None if first.weights is None else np.concatenate([f.weights for f in frames if f.weights is not None]),
    )
