"""A reply as one rectangle of CSV, at full precision, with its notes in the first row's last cell."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from app.reports.document import Reply, printable
from app.reports.listings import NUMBERS
from estimators.data.column import level_text

_PARTS = {
    "fit": ("coefficients", "effects", "statistics", "diagnostics", "sample"),
    "effects": ("effects", "differences"),
    "margins": ("margins", "differences"),
    "tests": ("estimates", "joint"),
    "compare": ("tests",),
    "tabulate": ("cells", "test", "risk_difference", "odds_ratio"),
}
_LABELS = ("model", "table", "term", "variable", "restriction", "outcome", "change", "from", "to", "step", "scale")
_LABEL_GROUPS = ("at.", "by.", "versus.")
_FORMULA_SIGNS = ("=", "+", "-", "@")
_BLOCK_ROWS = 20_000


def to_csv(endpoint: str, reply: Reply) -> bytes:
    notes = [note["message"] for part in (*reply.get("fits", ()), reply) for note in part["notes"]]
    remarks = " ".join(dict.fromkeys(notes))
    if endpoint == "predictions":
        return _predictions(reply["predictions"], remarks)
    rows = [{"model": i, **row} for i, fit in enumerate(reply.get("fits", ())) for row in _rows_of("fit", fit)]
    rows = [*rows, *_rows_of(endpoint, reply)] or [{"table": None}]
    rows[0]["notes"] = remarks
    found = dict.fromkeys(name for row in rows for name in row if name != "notes")
    first = [*(name for name in _LABELS if name in found), *(name for name in found if name.startswith(_LABEL_GROUPS))]
    names = [*dict.fromkeys([*first, *found]), "notes"]
    return _lines([names, *([*map(row.get, names)] for row in rows)])


def _rows_of(endpoint: str, reply: Reply) -> Iterator[dict[str, Any]]:
    for part in _PARTS[endpoint]:
        yield from _rows(part, reply.get(part) or [])


def _rows(table: str, part: Any) -> Iterator[dict[str, Any]]:
    """A row for each estimate, test or cell in a part of a reply, and one for each lone number."""
    if isinstance(part, list) or ("p_value" in part and table not in ("sample.missing", "statistics.absorbed")):
        yield from ({"table": table, **dict(_fields(row))} for row in (part if isinstance(part, list) else [part]))
        return
    for name, value in part.items():
        if isinstance(value, list | Mapping):
            yield from _rows(f"{table}.{name}", value)
        else:
            yield {"table": table, "term": name, "estimate": value}


def _fields(value: Any, *path: str) -> Iterator[tuple[str, Any]]:
    if not isinstance(value, Mapping | list):
        yield ".".join(path), value
        return
    for name, inner in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield from _fields(inner, *path, str(name))


def _predictions(entries: Sequence[Reply], remarks: str) -> bytes:
    """A line for each input row. orjson writes the floats without making Python objects of them."""
    from estimators.control import current  # It brings Pydantic, which the client does not otherwise need.

    suffixes = [f".{level_text(entry['outcome'])}" if "outcome" in entry else "" for entry in entries]
    pieces = [_lines([[*(name + suffix for suffix in suffixes for name in NUMBERS), "notes"]])]
    columns = [np.asarray(entry[name], dtype=float) for entry in entries for name in NUMBERS]
    for start in range(0, len(columns[0]), _BLOCK_ROWS):
        current().checkpoint()
        block = np.column_stack([column[start : start + _BLOCK_ROWS] for column in columns])
        text = orjson.dumps(block, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].replace(b"],[", b",\n") + b",\n"
        text = text.replace(b"null", b"") if np.isnan(block).any() else text
        pieces.append(text.replace(b"\n", _lines([[remarks]]), 1) if remarks and start == 0 else text)
    return b"".join(pieces)


def _lines(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # A leading apostrophe keeps a spreadsheet from running the text as a formula.
        return ("'" if value.lstrip().startswith(_FORMULA_SIGNS) else "") + printable(value)
    return level_text(value) if isinstance(value, bool) else value
