"""Rows that are read afresh, part by part, on every pass."""

from collections.abc import Callable, Sequence
from typing import Generic

from estimators.engine.frame import Frame
from estimators.engine.rows import Rows
from estimators.engine.threads import Job, Sum, sum_over


class StreamedRows(Rows, Generic[Job]):
    def __init__(self, parts: Sequence[Job], load: Callable[[Job], Frame], size: int) -> None:
        self._parts, self._load, self.size = parts, load, size

    def over_frames(self, work: Callable[[Frame], Sum]) -> Sum:
        return sum_over(self._parts, lambda part: work(self._load(part)), threaded=True)
