"""More rows than memory: a logit with effects, streamed from Parquet."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from benchmarks.speed.harness import Bench, answer_of, duration, heading, line
from benchmarks.speed.server import encoded, running

FILE_ROWS = 1_000_000
FILES = (5, 50)
REGRESSORS = 10


def run(bench: Bench) -> None:
    if not bench.wants(name := "Streamed logit with effects, 10 regressors"):
        return
    heading("Work", "Rows", "Parquet", "Time", "Per million rows", "Peak memory of the whole server")
    names = [f"x{i}" for i in range(REGRESSORS)]
    scales = 10 ** bench.random.uniform(-2, 3, REGRESSORS)
    truth = bench.random.normal(size=REGRESSORS) / 4 / scales
    with tempfile.TemporaryDirectory() as root:
        table, written = Path(root, "sales"), 0
        table.mkdir()
        for files in FILES:
            for number in range(written, files):
                x = 0.8 * bench.random.normal(size=(FILE_ROWS, REGRESSORS)) + 0.6 * bench.random.normal(
                    size=(FILE_ROWS, 1)
                )
                y = (x * scales) @ truth + bench.random.logistic(size=FILE_ROWS) > 0
                pd.DataFrame((x + 3) * scales, columns=names).assign(y=y).to_parquet(table / f"{number:03}.parquet")
            written, size = files, sum(file.stat().st_size for file in table.iterdir())
            with running(sources=f"lake={root}") as server:
                body = encoded(data="lake:sales", model={"type": "logit", "formula": "y ~ ."})
                start = time.perf_counter()
                peak, reply = server.peak_memory(partial(server.send, "/v1/fit", body))
                seconds = time.perf_counter() - start
            # No peer can hold this data, so the check is against the coefficients that made it.
            estimates, errors = (np.array(side[1:]) for side in answer_of(orjson.loads(reply)["coefficients"]))
            bench.agree(name, (estimates, errors), (truth, errors), tolerance=5)
            line(
                name,
                f"{files}M",
                f"{size / 1e9:.1f} GB",
                duration(seconds),
                duration(seconds / files),
                f"{peak / 1e6:.0f} MB",
            )
