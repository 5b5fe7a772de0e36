"""Replies as tidy DataFrames."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

_LABELS_FIRST = ("term", "variable", "restriction", "outcome", "change", "from", "to", "step", "scale")
_NUMBERS = ("estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high")


def tidy(rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    """One line per row. Nested fields become columns such as `ratio.estimate`, `at.age` and `by.region`."""
    flat = [_flattened(row) for row in rows]
    seen = dict.fromkeys(name for row in flat for name in row)
    names = [*(name for name in _LABELS_FIRST if name in seen), *(name for name in seen if name not in _LABELS_FIRST)]
    columns = {}
    for name in names:
        # Levels stay as they are: beside a gap, pandas would turn 1 into 1.0.
        is_number = name.removeprefix("ratio.") in _NUMBERS
        kind = float if is_number else object if name in ("from", "to") else None
        columns[name] = pd.Series([row.get(name) for row in flat], dtype=kind)
    return pd.DataFrame(columns)


def prediction_frame(entries: Sequence[Mapping[str, Any]], index: Any = None) -> pd.DataFrame:
    """One line per input row. With several outcomes the columns have two levels, as in frame["estimate"]["work"]."""
    columns = {
        (name, entry["outcome"]) if "outcome" in entry else name: entry[name]
        for name in ("estimate", "std_error", "conf_low", "conf_high")
        for entry in entries
    }
    return pd.DataFrame(columns, index=index, dtype=float)


def _flattened(row: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        flat |= _flattened(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {prefix + name: value}
    return flat
