"""Timing, checking that answers agree, and printing tables."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Answer = tuple[Any, Any]
"""Estimates and their standard errors."""


@dataclass
class Bench:
    random: np.random.Generator
    only: str
    faults: list[str] = field(default_factory=list)

    def wants(self, *names: str) -> bool:
        return any(self.only in name for name in names)

    def agree(self, name: str, ours: Answer, theirs: Answer, tolerance: float = 1e-4) -> None:
        """Estimates within `tolerance` standard errors, and errors within that share of each other."""
        (estimates, errors), (other_estimates, other_errors) = (map(np.ravel, answer) for answer in (ours, theirs))
        gap = max(np.abs((estimates - other_estimates) / errors).max(), np.abs(other_errors / errors - 1).max())
        if not gap < tolerance:
            self.faults.append(f"{name}, by {gap:.2g}")


def timed(work: Callable[[], Any], budget: float = 3.0) -> tuple[float, Any]:
    """The median of up to seven runs after a warm-up. Work that takes longer than the budget runs once."""
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 8):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), result


def in_turns(*works: Callable[[], Any], between: Callable[[], Any] = lambda: None, budget: float = 6.0) -> list[float]:
    """Like `timed`, but the works take turns, so that a slow spell of the machine falls on all of them alike."""
    rounds: list[list[float]] = []
    while len(rounds) < 4 or (sum(map(sum, rounds)) < budget and len(rounds) < 16):
        rounds.append([])
        for work in works:
            between()
            start = time.perf_counter()
            work()
            rounds[-1].append(time.perf_counter() - start)
    return [statistics.median(times[1:]) for times in zip(*rounds, strict=True)]


def answer_of(rows: list[dict[str, Any]]) -> Answer:
    return [row["estimate"] for row in rows], [row["std_error"] for row in rows]


def duration(seconds: float) -> str:
    if seconds >= 10:
        return f"{seconds:,.0f} s"
    return f"{seconds:.2f} s" if seconds >= 1 else f"{float(f'{seconds * 1000:.3g}'):g} ms"


def heading(*columns: str) -> None:
    print()
    line(*columns)
    line(*["---"] * len(columns))


def line(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
