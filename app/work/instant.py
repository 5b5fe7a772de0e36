"""Answers a small request on the event loop, since the way to a thread and back takes as long as scoring a row.

The attempt runs under tight limits and a short deadline, so it cannot hold the loop up. Work that outgrows them
starts again in a thread, having lost a few milliseconds.
"""

import time
from collections.abc import Callable
from typing import NoReturn

from starlette.responses import Response

from app.problems import problem_for
from estimators.control import Control, Limits
from estimators.errors import FitwireError
from estimators.fitting.separation import STAGE as SEPARATION

MOST_BYTES = 300_000
MOST_REQUESTS = 4
"""With more in hand, the last would wait long for the loop. Threads take turns, and the limit on requests applies."""
_SECONDS = 0.025
_TIGHT = {
    "max_formula_length": 2_000,
    "max_parameters": 100,
    "max_levels": 100,
    "max_cells": 1_000,
    "max_reply_values": 100_000,
    "max_bootstrap_work": 1,
}


class _NeedsThread(Exception):
    pass


def needs_thread(*_: object) -> NoReturn:
    """Stands in for anything that may wait, such as opening a dataset."""
    raise _NeedsThread


class Instant:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits.model_copy(update={name: min(getattr(limits, name), _TIGHT[name]) for name in _TIGHT})

    def attempt(self, work: Callable[[Control], Response]) -> Response | None:
        """The response, or None if the work needs a thread."""
        deadline = time.monotonic() + _SECONDS

        def checkpoint() -> None:
            if time.monotonic() > deadline:
                raise _NeedsThread

        try:
            return work(Control(self._limits, threads=1, checkpoint=checkpoint, progress=_watch_stage))
        except _NeedsThread:
            return None
        except Exception as error:
            return None if isinstance(error, FitwireError) and error.code == "too_large" else problem_for(error)


def _watch_stage(stage: str, *_: object) -> None:
    if stage == SEPARATION:  # Its linear program has no checkpoints.
        raise _NeedsThread
