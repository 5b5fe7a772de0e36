"""A whole upload over HTTP (received, read, described and stored) beside a pandas service that does the same."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pandas as pd
import pyreadstat
import statsmodels.api as sm

from benchmarks.speed.harness import Bench, answer_of, duration, heading, in_turns, line
from benchmarks.speed.server import PEER_SERVICE, Server, encoded, running
from benchmarks.speed.simulated import simulate

FITTED = ["x0", "x1", "x2"]
_csv, _records = partial(pd.DataFrame.to_csv, index=False), partial(pd.DataFrame.to_json, orient="records")


def survey(random: np.random.Generator, rows: int) -> pd.DataFrame:
    """Twenty columns: measurements, one of them with gaps, counts and a text category."""
    frame = simulate(random, rows, 14).frame.round(4)
    frame.loc[::20, "x0"] = np.nan
    return frame.assign(region=random.choice(["north", "south", "west"], rows))


def identifiers(random: np.random.Generator, rows: int) -> pd.DataFrame:
    return survey(random, rows).assign(region=[f"c-{number:x}" for number in random.permutation(rows)])


def stray_text(random: np.random.Generator, rows: int) -> pd.DataFrame:
    cells = random.normal(size=rows).round(7).astype(object)
    cells[rows // 2] = "refused"
    return survey(random, rows).assign(x13=cells)


def wide(random: np.random.Generator, columns: int) -> pd.DataFrame:
    return simulate(random, 200, columns - 5).frame.round(4)


@dataclass(frozen=True)
class Case:
    name: str
    suffix: str
    size: int
    """The smaller of the two."""
    write: Callable[[pd.DataFrame, str], Any] = _csv
    peer: Callable[[str], Any] = pd.read_csv
    table: Callable[[np.random.Generator, int], pd.DataFrame] = survey


_COMMAS: dict[str, Any] = {"sep": ";", "decimal": ","}
CASES = [
    Case("CSV", "csv", 50_000),
    Case("CSV, decimal commas", "csv", 20_000, partial(_csv, **_COMMAS), partial(pd.read_csv, **_COMMAS)),
    Case("CSV, gzipped", "csv.gz", 20_000, partial(_csv, compression={"method": "gzip", "compresslevel": 1})),
    Case("CSV, distinct text ids", "csv", 20_000, table=identifiers),
    Case("CSV, stray text", "csv", 20_000, table=stray_text),
    Case("CSV, wide", "csv", 1_000, table=wide),
    Case("Parquet", "parquet", 100_000, pd.DataFrame.to_parquet, pd.read_parquet),
    Case("Arrow", "arrow", 100_000, pd.DataFrame.to_feather, pd.read_feather),
    Case("JSON Lines", "jsonl", 10_000, partial(_records, lines=True), partial(pd.read_json, lines=True)),
    Case("JSON", "json", 10_000, _records, pd.read_json),
    Case("Stata", "dta", 50_000, partial(pd.DataFrame.to_stata, write_index=False), pd.read_stata),
    Case("SPSS", "sav", 10_000, pyreadstat.write_sav, pd.read_spss),
    Case(
        "Excel", "xlsx", 2_000, partial(pd.DataFrame.to_excel, index=False), partial(pd.read_excel, engine="calamine")
    ),
]


def run(bench: Bench) -> None:
    cases = [case for case in CASES if bench.wants(f"Upload {case.name}")]
    if not cases:
        return
    heading("Upload", "Rows", "Columns", "File", "fitwire", "pandas behind FastAPI", "Ratio")
    with running() as server, running(PEER_SERVICE, settle=4) as peer, tempfile.TemporaryDirectory() as folder:
        for case in cases:
            for size in (case.size, 10 * case.size):
                _compare(
                    bench, server, peer, case, case.table(bench.random, size), Path(folder, f"table.{case.suffix}")
                )


def _compare(bench: Bench, server: Server, peer: Server, case: Case, frame: pd.DataFrame, path: Path) -> None:
    case.write(frame, str(path))
    upload = server.uploading(path.name, path.read_bytes())
    peer_upload = peer.uploading(f"{CASES.index(case)}.{case.suffix}", path.read_bytes())

    def rest() -> None:
        """Neither side's tidying up may run into the other's turn."""
        server.empty_store()
        peer.empty_store()
        time.sleep(0.05)

    ours, theirs = in_turns(upload, peer_upload, between=rest)
    identifier = orjson.loads(upload())["id"]

    model = {"type": "ols", "formula": f"amount ~ {' + '.join(FITTED)}"}
    reply = orjson.loads(server.send("/v1/fit", encoded(data=identifier, model=model)))
    fit = sm.OLS(frame["amount"], sm.add_constant(frame[FITTED]), missing="drop").fit()
    bench.agree(f"Upload {case.name}", answer_of(reply["coefficients"]), (fit.params, fit.bse), tolerance=1e-6)
    line(
        case.name,
        *(f"{count:,}" for count in frame.shape),
        f"{path.stat().st_size / 1e6:.1f} MB",
        *map(duration, (ours, theirs)),
        f"{theirs / ours:.1f}x",
    )
