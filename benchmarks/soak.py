"""Two runs against a server of its own.

beside: small requests must stay quick while a large one runs in the same worker.
soak:   a mixed load at twice the capacity must end with no 500, no wrong answer and flat memory.
"""

import argparse
import io
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import orjson
import pandas as pd
import psutil

from app.settings import Settings

SMALL_CLIENTS = 4
MOST_GROWTH = 1.1
MOST_MILLISECONDS = 250
LOGIT, MLOGIT = ({"type": kind, "formula": "y ~ ."} for kind in ("logit", "mlogit"))
Send = Callable[[httpx.Client], tuple[int, Any]]


@dataclass
class Case:
    """A request, and what an idle server answered to it."""

    name: str
    send: Send
    status: int = 200
    expected: tuple[int, Any] | None = None


def random_data(rows: int, regressors: int, outcomes: int) -> dict[str, Any]:
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(regressors, rows))
    utility = rng.normal(scale=0.3, size=(outcomes, regressors)) @ x + rng.gumbel(size=(outcomes, rows))
    return {"y": utility.argmax(axis=0), **{f"x{i}": column for i, column in enumerate(x)}}


def posting(endpoint: str, **request: Any) -> Send:
    body = orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)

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


def upload(client: httpx.Client, file: bytes) -> httpx.Response:
    return client.post("/v1/datasets", files={"file": ("data.parquet", io.BytesIO(file))})


def as_parquet(data: dict[str, Any]) -> bytes:
    return pd.DataFrame(data).to_parquet(compression=None)


def uploading(file: bytes, model: dict[str, Any]) -> Send:
    def send(client: httpx.Client) -> tuple[int, Any]:
        stored = upload(client, file)
        if stored.is_error:
            return stored.status_code, stored.json()
        answer = posting("fit", data=stored.json()["id"], model=model)(client)
        client.delete(f"/v1/datasets/{stored.json()['id']}").raise_for_status()
        return answer

    return send


def answered(client: httpx.Client, *cases: Case) -> list[Case]:
    for case in cases:
        case.expected = case.send(client)
        if case.expected[0] != case.status:
            sys.exit(f"{case.name} fails on an idle server: {case.expected}")
    return list(cases)


def small_cases(client: httpx.Client) -> list[Case]:
    fit = posting("fit", data=random_data(2000, 5, 3), model=MLOGIT)
    return answered(
        client,
        Case("health", lambda client: (client.get("/healthz").status_code, None)),
        Case("2,000-row mlogit", fit),
        Case("score one row", posting("predictions", model=fit(client)[1]["fitted"], newdata=random_data(1, 5, 3))),
        Case("faulty formula", posting("fit", data="sample:mroz", model={"type": "ols", "formula": "hours ~ ("}), 422),
    )


def long_cases(client: httpx.Client) -> list[Case]:
    medium = random_data(20_000, 10, 2)
    stored = upload(client, as_parquet(random_data(300_000, 10, 5))).json()["id"]
    bootstrap = {"type": "logit", "formula": "inlf ~ educ + age", "vcov": "bootstrap"}
    endless = bootstrap | {"bootstrap": {"reps": 10**6}}
    return answered(
        client,
        Case("100,000 rows as columns", posting("fit", data=random_data(100_000, 20, 2), model=LOGIT)),
        Case("20,000 rows as records", posting("fit", data=pd.DataFrame(medium).to_dict("records"), model=LOGIT)),
        Case("300,000 stored rows", posting("fit", data=stored, model=MLOGIT)),
        Case("upload, fit, delete", uploading(as_parquet(medium), LOGIT)),
        Case("streamed bootstrap", streaming(data="sample:mroz", model=bootstrap)),
        Case("abandoned bootstrap", abandoning(data="sample:mroz", model=endless), 499),
    )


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
def running_server(port: int, workers: int) -> Iterator[tuple[psutil.Process, httpx.Client, Path]]:
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = [str(Path(sys.executable).with_name("fitwire")), "serve", f"--port={port}", f"--workers={workers}"]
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


def run_callers(
    client: httpx.Client, server: psutil.Process, callers: list[tuple[list[Case], float]], seconds: float
) -> tuple[set[str], dict[str, float], list[float]]:
    """Prints a line for each case. Gives the outcomes seen, each case's p99 in ms, and the memory over time."""
    memory = []
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(len(callers)) as pool:
        runs = [pool.submit(keep_calling, str(client.base_url), *caller, until) for caller in callers]
        while time.monotonic() < until:
            memory.append(megabytes(server))
            time.sleep(0.25)
    calls = [call for run in runs for call in run.result()]
    p99 = {}
    for case in sorted({name for name, _, _ in calls}):
        outcomes = Counter(outcome for name, outcome, _ in calls if name == case)
        times = [took for name, outcome, took in calls if (name, outcome) == (case, "right")]
        median, p99[case] = np.percentile(times or [math.nan], [50, 99]) * 1000
        print(f"  {case:26} median {median:6.0f} ms  p99 {p99[case]:6.0f} ms  {dict(outcomes)}")
    return {outcome for _, outcome, _ in calls}, p99, memory


def beside_large(port: int, seconds: float) -> dict[str, bool]:
    """One worker, so that the small requests share a process with the large one."""
    checks: dict[str, bool] = {}
    with running_server(port, workers=1) as (server, client, _):
        small = small_cases(client)
        stored = upload(client, as_parquet(random_data(1_000_000, 20, 5))).json()["id"]
        for large in answered(
            client,
            Case("1M x 20 stored mlogit", posting("fit", data=stored, model=MLOGIT)),
            Case("a 99 MB body", posting("fit", data=random_data(250_000, 20, 2), model=LOGIT)),
        ):
            print(f"Beside {large.name}")
            outcomes, p99, _memory = run_callers(client, server, [([large], 0.0), (small, 0.01)], seconds)
            is_quick = max(p99[case.name] for case in small) < MOST_MILLISECONDS
            checks[f"small requests stay under {MOST_MILLISECONDS} ms beside {large.name}"] = is_quick
            checks[f"every answer is right beside {large.name}"] = outcomes == {"right"}
    return checks


def soak(port: int, seconds: float) -> dict[str, bool]:
    settings = Settings()
    capacity = settings.workers * (settings.max_long_running + settings.max_long_queued)
    with running_server(port, settings.workers) as (server, client, log):
        callers = [(small_cases(client), 0.05)] * SMALL_CLIENTS + [(long_cases(client), 0.0)] * (2 * capacity)
        workers = server.children()
        print(f"{settings.workers} workers with room for {capacity} long requests; {2 * capacity} callers send them")
        outcomes, _, memory = run_callers(client, server, callers, seconds)
        time.sleep(5)
        fifths = [round(float(np.median(part))) for part in np.array_split(memory, 5)]
        print(f"Memory in MB: {fifths} by fifths of the run, {max(memory):.0f} peak, {megabytes(server):.0f} after")
        return {
            "every answer is right or busy": outcomes <= {"right", "busy"},
            "no error is logged": '"level":"error"' not in log.read_text(),
            "no worker is replaced": server.children() == workers,
            "memory is flat after the first fifth": fifths[-1] <= MOST_GROWTH * max(fifths[1:3]),
        }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", choices=["beside", "soak"])
    parser.add_argument("--seconds", type=float, default=300, help="length of the soak; the other runs take a 20th")
    parser.add_argument("--port", type=int, default=8765)
    arguments = parser.parse_args()
    checks: dict[str, bool] = {}
    if arguments.only != "soak":
        checks |= beside_large(arguments.port, arguments.seconds / 20)
    if arguments.only != "beside":
        checks |= soak(arguments.port, arguments.seconds)
    for claim, holds in checks.items():
        print("PASS" if holds else "FAIL", claim)
    return int(not all(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
