"""Time each upload format beside pandas: `python -m tests.app.datasets.measure_readers [ROWS ...]`."""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat

from app.datasets.readers import read_file

FORMATS = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "comma.csv": (
        partial(pd.DataFrame.to_csv, index=False, sep=";", decimal=","),
        partial(pd.read_csv, sep=";", decimal=","),
    ),
    "csv.gz": (
        partial(pd.DataFrame.to_csv, index=False, compression={"method": "gzip", "compresslevel": 1}),
        pd.read_csv,
    ),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "arrow": (pd.DataFrame.to_feather, pd.read_feather),
    "jsonl": (partial(pd.DataFrame.to_json, orient="records", lines=True), partial(pd.read_json, lines=True)),
    "json": (partial(pd.DataFrame.to_json, orient="records"), pd.read_json),
    "dta": (partial(pd.DataFrame.to_stata, write_index=False), pd.read_stata),
    "sav": (pyreadstat.write_sav, pd.read_spss),
    "xlsx": (partial(pd.DataFrame.to_excel, index=False), partial(pd.read_excel, engine="calamine")),
}


def example(rows):
    """Twenty columns: measurements, one of them with gaps, a 0/1 outcome and a text category."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(50, 20, (rows, 18)).round(4)).add_prefix("x")
    frame.loc[::20, "x0"] = np.nan
    return frame.assign(y=random.integers(0, 2, rows), region=random.choice(["north", "south", "west"], rows))


def seconds(read, path):
    def once():
        start = time.perf_counter()
        read(path)
        return time.perf_counter() - start

    first = once()
    return first if first > 2 else min(first, once(), once())


def main(sizes):
    print("| Format | Rows | MB | fitwire, s | pandas, s |\n|---|---|---|---|---|")
    for suffix, (write, peer) in FORMATS.items():
        for size in sizes:
            rows = size // 10 if suffix == "xlsx" else size  # Writing a workbook is slow.
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder) / f"table.{suffix}"
                write(example(rows), str(path))
                times = f"{seconds(read_file, path):.2f} | {seconds(peer, path):.2f}"
                print(f"| {suffix} | {rows:,} | {path.stat().st_size / 1e6:.0f} | {times} |", flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [20_000, 200_000])
