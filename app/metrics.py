"""Prometheus metrics. Labels come from fixed sets, so nothing that a caller sends can appear in them."""

import os
from functools import cache
from pathlib import Path

import psutil
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, multiprocess

from app.siblings import FOLDER_VARIABLE

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

_registry = CollectorRegistry()
_requests = Counter("fitwire_requests", "Requests answered.", ["method", "route", "status", "code"], registry=_registry)
_durations = Histogram(
    "fitwire_request_duration_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=_registry
)
long_requests = Gauge(
    "fitwire_long_requests", "Long requests by state.", ["state"], multiprocess_mode="livesum", registry=_registry
)


@cache
def _series(method: str, route: str, status: int, code: str) -> tuple[Counter, Histogram]:
    return _requests.labels(method, route, status, code), _durations.labels(route)


def record(method: str, route: str, status: int, code: str, seconds: float) -> None:
    requests, durations = _series(method, route, status, code)
    requests.inc()
    durations.observe(seconds)


def exposition() -> bytes:
    """The metrics of all workers, added up."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if not folder:
        return generate_latest(_registry)
    for file in Path(folder).glob("gauge_livesum_*.db"):
        if not psutil.pid_exists(int(file.stem.rpartition("_")[2])):
            file.unlink(missing_ok=True)
    together = CollectorRegistry()
    multiprocess.MultiProcessCollector(together)  # type: ignore[no-untyped-call]
    return generate_latest(together)
