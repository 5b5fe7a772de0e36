"""A mixed load at twice a server's capacity. It must end with no 500, no wrong answer and flat memory.

python benchmarks/soak.py [--seconds 300] [--port 8765]
"""

import argparse
import itertools
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

from app.settings import Settings

SMALL_CLIENTS = 4
MOST_GROWTH = 1.1
Send = Callable[[httpx.Client], tuple[int, Any]]


@dataclass
class Case:
    """A request, and what an idle server answered to it."""

    name: str
    send: Send
    expected: tuple[int, Any] | None = None


def random_data(rows: int, regressors: int, outcomes: int) -> dict[str, list[float]]:
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(regressors, rows))
    utility = rng.normal(scale=0.3, size=(outcomes, regressors)) @ x + rng.gumbel(size=(outcomes, rows))
    return {"y": utility.argmax(axis=0).tolist(), **{f"x{i}": column.tolist() for i, column in enumerate(x)}}


def posting(endpoint: str, **request: Any) -> Send:
    body = json.dumps(request).encode()

    def send(client: httpx.Client) -> tuple[int, Any]:
        # In pieces, because httpx copies what is left of a single large body after every write.
        pieces = (body[start : start + 2**18] for start in range(0, len(body), 2**18))
        response = client.post(f"/v1/{endpoint}", content=pieces, headers={"Content-Length": str(len(body))})
        return response.status_code, response.json()

    return send


def streaming(**request: Any) -> Send:
    def send(client: httpx.Client) -> tuple[int, Any]:
        response = client.post("/v1/fit", json=request, headers={"Accept": "text/event-stream"})
        last = json.loads(response.text.rpartition("data: ")[2])
        return last.get("status", 200), last

    return send


def abandoning(**request: Any) -> Send:
    def send(client: httpx.Client) -> tuple[int, Any]:
        try:
            return client.post("/v1/fit", json=request, timeout=httpx.Timeout(60, read=1)).status_code, None
        except httpx.ReadTimeout:
            return 499, None

    return send


def upload(client: httpx.Client, csv: bytes) -> httpx.Response:
    return client.post("/v1/datasets", files={"file": ("data.csv", csv)})


def as_csv(data: dict[str, list[float]]) -> bytes:
    return "\n".join([",".join(data), *(",".join(map(str, row)) for row in zip(*data.values(), strict=True))]).encode()


def uploading(csv: bytes, model: dict[str, Any]) -> Send:
    def send(client: httpx.Client) -> tuple[int, Any]:
        stored = upload(client, csv)
        if stored.is_error:
            return stored.status_code, stored.json()
        answer = posting("fit", data=stored.json()["id"], model=model)(client)
        client.delete(f"/v1/datasets/{stored.json()['id']}").raise_for_status()
        return answer

    return send


def make_cases(client: httpx.Client) -> tuple[list[Case], list[Case]]:
    """The small requests and the long ones."""
    logit, mlogit = ({"type": kind, "formula": "y ~ ."} for kind in ("logit", "mlogit"))
    little, medium = random_data(2000, 5, 3), random_data(20_000, 10, 2)
    records = [dict(zip(medium, row, strict=True)) for row in zip(*medium.values(), strict=True)]
    fitted = posting("fit", data=little, model=mlogit)(client)[1]["fitted"]
    stored = upload(client, as_csv(random_data(300_000, 10, 5))).json()["id"]
    bootstrap = {"type": "logit", "formula": "inlf ~ educ + age", "vcov": "bootstrap"}
    small = [
        Case("health", lambda client: (client.get("/healthz").status_code, None)),
        Case("small fit", posting("fit", data=little, model=mlogit)),
        Case("score one row", posting("predictions", model=fitted, newdata=records[:1])),
        Case("faulty formula", posting("fit", data="sample:mroz", model={"type": "ols", "formula": "hours ~ ("})),
    ]
    long = [
        Case("100,000 rows as columns", posting("fit", data=random_data(100_000, 20, 2), model=logit)),
        Case("20,000 rows as records", posting("fit", data=records, model=logit)),
        Case("300,000 stored rows", posting("fit", data=stored, model=mlogit)),
        Case("upload, fit, delete", uploading(as_csv(medium), logit)),
        Case("streamed bootstrap", streaming(data="sample:mroz", model=bootstrap)),
        Case("abandoned bootstrap", abandoning(data="sample:mroz", model=bootstrap | {"bootstrap": {"reps": 10**6}})),
    ]
    for case in small + long:
        case.expected = case.send(client)
        if case.expected[0] != {"faulty formula": 422, "abandoned bootstrap": 499}.get(case.name, 200):
            sys.exit(f"{case.name} fails on an idle server: {case.expected}")
    return small, long


def agree(a: Any, b: Any) -> bool:
    """Equal up to the rounding that a different number of threads may bring."""
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(agree(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-7, abs_tol=1e-10)
    return bool(a == b)


def keep_calling(url: str, cases: list[Case], pause: float, until: float) -> list[tuple[str, str, float]]:
    """The name, outcome and seconds of each call."""
    calls = []
    with httpx.Client(base_url=url, timeout=400, trust_env=False) as client:
        while (started := time.monotonic()) < until:
            case = random.choice(cases)
            try:
                answer = case.send(client)
            except httpx.HTTPError as error:
                outcome = type(error).__name__
            else:
                is_right = answer == case.expected or agree(answer, case.expected)
                outcome = "right" if is_right else "busy" if answer[0] == 503 else f"WRONG {answer[0]}"
            calls.append((case.name, outcome, time.monotonic() - started))
            time.sleep(1 if outcome == "busy" else pause)
    return calls


@contextmanager
def running_server(port: int) -> Iterator[tuple[psutil.Process, httpx.Client, Path]]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = [str(Path(sys.executable).with_name("fitwire")), "serve", "--port", str(port)]
        server = subprocess.Popen(command, env=os.environ | {"FITWIRE_DATA_DIR": f"{folder}/data"}, stderr=log)
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=400, trust_env=False) as client:
                while "startup complete" not in Path(log.name).read_text():
                    if server.poll() is not None:
                        sys.exit(Path(log.name).read_text())
                    time.sleep(0.1)
                yield psutil.Process(server.pid), client, Path(log.name)
        finally:
            server.terminate()
            server.wait()


def megabytes(server: psutil.Process) -> float:
    total = 0
    for worker in server.children():
        with suppress(psutil.NoSuchProcess):
            total += worker.memory_info().rss
    return total / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--port", type=int, default=8765)
    arguments = parser.parse_args()
    settings = Settings()
    capacity = settings.workers * (settings.max_long_running + settings.max_long_queued)
    with running_server(arguments.port) as (server, client, log):
        small, long = make_cases(client)
        workers, memory, idle = server.children(), [], megabytes(server)
        until = time.monotonic() + arguments.seconds
        callers = [(small, 0.05)] * SMALL_CLIENTS + [(long, 0.0)] * (2 * capacity)
        with ThreadPoolExecutor(len(callers)) as pool:
            runs = [pool.submit(keep_calling, str(client.base_url), *caller, until) for caller in callers]
            while time.monotonic() < until:
                memory.append(megabytes(server))
                time.sleep(0.25)
        time.sleep(5)
        rested, same_workers = megabytes(server), server.children() == workers
        errors = log.read_text().count('"level":"error"')

    outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    seconds: defaultdict[str, list[float]] = defaultdict(list)
    for name, outcome, took in itertools.chain.from_iterable(run.result() for run in runs):
        outcomes[name][outcome] += 1
        seconds[name] += [took] * (outcome == "right")
    print(f"{settings.workers} workers with room for {capacity} long requests; {2 * capacity} callers send them")
    for case in small + long:
        median, p99 = np.percentile(seconds[case.name] or [math.nan], [50, 99]) * 1000
        print(f"{case.name:26} median {median:7.0f} ms  p99 {p99:7.0f} ms  {dict(outcomes[case.name])}")
    fifths = [round(float(np.median(part))) for part in np.array_split(memory, 5)]
    print(f"Memory in MB: {idle:.0f} before, {fifths} by fifths of the run, {max(memory):.0f} peak, {rested:.0f} after")
    checks = {
        "every answer is right or busy": set().union(*outcomes.values()) <= {"right", "busy"},
        "no error is logged and no worker is replaced": errors == 0 and same_workers,
        "memory is flat after the first fifth": fifths[-1] <= MOST_GROWTH * max(fifths[1:3]),
    }
    for claim, holds in checks.items():
        print("PASS" if holds else "FAIL", claim)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
