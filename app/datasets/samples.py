"""The datasets that ship with fitwire."""

from functools import cache
from pathlib import Path
from typing import Any

import pyarrow.csv

from app.datasets.description import describe
from app.schemas.datasets import Dataset
from estimators.data.table import Table, from_arrow_table
from estimators.errors import FitwireError, quoted, suggestion

SAMPLES = {
    "keane": (
        "Young men's choice of school, home or work (`status` 1, 2, 3), 1981 to 1987",
        "Keane and Wolpin (1997), as used in Wooldridge (2010); from Debian's gretl-data package",
    ),
    "mroz": (
        "Married women's participation in the labour force, 1975",
        "Mroz (1987); from the wooldridge package",
    ),
    "football": (
        "A cross-table of `picked` by `national`, one row per footballer",
        "Rebuilt from the four counts in Christer Thrane's article on teaching logistic regression",
    ),
}
"""What each sample holds, and its credit."""


@cache
def open_sample(name: str) -> Table:
    return from_arrow_table(_read(name))


@cache
def describe_sample(name: str) -> Dataset:
    table = _read(name)
    title, credit = SAMPLES[name]
    return describe(table, f"sample:{name}", title, []).model_copy(update={"credit": credit})


def _read(name: str) -> Any:
    if name not in SAMPLES:
        raise FitwireError("not_found", f"There is no sample {quoted(name)}. {suggestion(name, SAMPLES)}")
    return pyarrow.csv.read_csv(Path(__file__).with_name("sample_files") / f"{name}.csv")
