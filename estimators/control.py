"""What the host of a computation decides: limits, threads, progress reports and when to stop."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, PositiveInt

from estimators.errors import FitwireError


class Limits(BaseModel):
    """Bounds on one computation. The service reads each from `FITWIRE_` plus its name in capitals."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    max_formula_length: PositiveInt = 100_000
    """Characters in a formula, filter or restriction."""
    max_parameters: PositiveInt = 5_000
    """Parameters in one model."""
    max_levels: PositiveInt = 2_000
    """Levels of a categorical regressor, or along one side of a table."""
    max_outcomes: PositiveInt = 100
    """Levels of a multinomial or ordered outcome."""
    max_models: PositiveInt = 50
    """Models in one comparison."""
    max_cells: PositiveInt = 100_000
    """Combinations of `at` values and `by` groups, or cells of a table."""
    max_reply_values: PositiveInt = 50_000_000
    """Numbers in one reply."""
    max_bootstrap_work: PositiveInt = 100_000_000_000
    """Bootstrap replicates times rows times parameters."""
    max_memory: PositiveInt = 8_000_000_000
    """Estimated bytes of working memory for one computation."""


def _ignore(*_: object) -> None:
    pass


@dataclass(frozen=True)
class Control:
    limits: Limits = field(default_factory=Limits)
    threads: int = os.cpu_count() or 1
    block_rows: int | None = None
    """Rows per block; by default chosen from the width of the model."""
    checkpoint: Callable[[], None] = _ignore
    """Called between blocks, from any thread. It stops the computation by raising."""
    progress: Callable[[str, int, int | None], None] = _ignore
    """Called with the stage, the steps done and, where it is known, their total."""


_DEFAULT = Control()
_current: ContextVar[Control] = ContextVar("control", default=_DEFAULT)


def current() -> Control:
    return _current.get()


@contextmanager
def controlled(control: Control) -> Iterator[None]:
    """Run the computations inside the `with` block under `control`."""
    token = _current.set(control)
    try:
        yield
    finally:
        _current.reset(token)


def report(stage: str, done: int = 0, total: int | None = None) -> None:
    control = current()
    control.checkpoint()
    control.progress(stage, done, total)


def check_limit(limit: str, amount: float, what: str, way_out: str, names: tuple[str, ...] = ()) -> None:
    """Refuse work past one of the `Limits`, before any of it is done."""
    allowed = getattr(current().limits, limit)
    if amount > allowed:
        setting = f"FITWIRE_{limit.upper()}"
        size = f"{amount:,.0f}" if amount < 10**18 else "too many to count"
        raise FitwireError("too_large", f"{what}: {size}, past the limit of {allowed:,} ({setting}). {way_out}", names)
