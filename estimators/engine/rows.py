"""Every statistic is `rows.total(kernel)`: a sum over blocks of rows, wherever those rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from estimators.arrays import Ints
from estimators.control import current
from estimators.engine.frame import Frame, Group, stacked
from estimators.engine.threads import Sum, sum_over
from estimators.errors import FitwireError
from estimators.lazy import lazy

PILOT_ROWS = 255
_MOST_KEPT = 8_000_000
"""Numbers in a model matrix that is kept. Finding fresh memory for a larger one takes longer than rebuilding it."""


def block_rows(width: int) -> int:
    """Rows per block for a kernel that holds `width` numbers a row.

    Few enough to stay in cache, yet so many that each NumPy call outlasts the hand-over of the GIL between threads.
    For a wide model the second matters more, until a block would take too much memory.
    """
    return current().block_rows or min(max(720_000 // width, min(8192, 4_000_000 // width), 1024), 32_768)


class Rows(ABC):
    """Kernels may be sent to other machines, so they hold parameters and never the rows themselves."""

    size: int

    @abstractmethod
    def over_frames(self, work: Callable[[Frame], Sum]) -> Sum: ...

    def total(self, kernel: Callable[[Frame], Sum], width: int = 1) -> Sum:
        return self.over_frames(partial(_total, kernel, block_rows(width)))

    def expect_passes(self, width: int) -> None:  # noqa: B027
        """Many passes with kernels of this width are to come, so their blocks may be worth keeping."""

    def totals(self, kernel: Callable[[Frame, Group], Sum], by: Sequence[str], width: int = 1) -> dict[Group, Sum]:
        """A total for each combination of the `by` keys that occurs."""
        if not by:
            return {(): self.total(lambda block: kernel(block, ()), width)}
        return self.over_frames(partial(_totals, kernel, block_rows(width), by))

    def thinned(self, step: int, run: int = 1) -> Frame:
        """One row in `step`, copied into memory. Runs of adjacent rows are far quicker to read."""

        def pick(frame: Frame) -> list[Frame]:
            rows = (np.arange(0, frame.size, step * run)[:, None] + np.arange(run)).ravel()
            rows = rows[rows < frame.size]
            if run == 1:
                return [replace(frame, keys={}, sets=None).take(rows)]
            values = {name: _runs(column, step * run, run) for name, column in frame.values.items()}
            return [replace(Frame({}, frame.positions, weights=frame.weights).take(rows), values=values)]

        pieces = self.over_frames(pick)
        return pieces[0] if len(pieces) == 1 else stacked(pieces)

    @lazy
    def pilot(self) -> Frame:
        """A few rows from all over the data, to judge its scale by."""
        return self.thinned(-(-self.size // PILOT_ROWS))

    def in_memory(self, purpose: str) -> Frame:
        raise cannot_stream(purpose)


def cannot_stream(purpose: str) -> FitwireError:
    detail = f"{purpose} cannot be computed on a streamed source, since that needs all rows in memory at once."
    return FitwireError("invalid_request", f"{detail} Upload the rows that you need as a dataset, or leave this out.")


class MemoryRows(Rows):
    def __init__(self, frame: Frame) -> None:
        self.frame = replace(frame, memo={})
        self.size = frame.size
        self._kept: tuple[list[slice], list[Frame]] | None = None

    def expect_passes(self, width: int) -> None:
        rows, control = block_rows(width), current()
        if not self._kept and rows < self.size <= min(_MOST_KEPT, control.limits.max_memory // 64) // width:
            cuts = self.frame.cuts(rows, control.threads)
            self._kept = cuts, [replace(self.frame.take(cut), memo={}) for cut in cuts]

    def total(self, kernel: Callable[[Frame], Sum], width: int = 1) -> Sum:
        if self._kept and self._kept[0] == self.frame.cuts(block_rows(width), current().threads):
            return sum_over(self._kept[1], kernel, threaded=True)
        return super().total(kernel, width)

    def over_frames(self, work: Callable[[Frame], Sum]) -> Sum:
        return work(self.frame)

    def thinned(self, step: int, run: int = 1) -> Frame:
        return replace(self.frame, memo=None, sets=None) if step == 1 else super().thinned(step, run)

    def in_memory(self, purpose: str) -> Frame:
        return self.frame


def _runs(column: NDArray[Any], period: int, run: int) -> NDArray[Any]:
    """The first `run` cells of each period. Slices are read several times faster than a list of rows."""
    whole = len(column) - len(column) % period
    return np.append(column[:whole].reshape(-1, period)[:, :run], column[whole : whole + run])


def _total(kernel: Callable[[Frame], Sum], rows: int, frame: Frame) -> Sum:
    if frame.size <= rows:
        current().checkpoint()
        return kernel(frame)
    return sum_over(frame.cuts(rows, current().threads), lambda cut: kernel(frame.take(cut)), threaded=True)


def _totals(kernel: Callable[[Frame, Group], Sum], rows: int, by: Sequence[str], frame: Frame) -> dict[Group, Sum]:
    def work(job: tuple[Group, Ints]) -> dict[Group, Sum]:
        group, members = job
        return {group: kernel(frame.take(members) if frame.sets is None else frame.with_rivals(members), group)}

    groups = list(frame.groups(by))
    jobs = [(group, members[i : i + rows]) for group, members in groups for i in range(0, len(members), rows)]
    # Threads only fight over the interpreter when the groups are small.
    return sum_over(jobs, work, threaded=frame.size > max(rows, len(jobs) * rows // 4))
