"""Frequency tables and cross-tables."""

from dataclasses import replace

import numpy as np

from estimators.arrays import Floats, Level
from estimators.control import check_limit
from estimators.data.table import Data
from estimators.engine.frame import Frame
from estimators.errors import FitwireError, quoted
from estimators.fitting.specification import selection_needs
from estimators.inference import Reference, chi_squared
from estimators.notes import note
from estimators.options import TabulateOptions
from estimators.replies import TableCell, TabulateReply
from estimators.sample.events import read_binary
from estimators.sample.prepare import Prepared, prepare


def cross_table(data: Data, options: TabulateOptions) -> TabulateReply:
    names = [options.rows] if options.columns is None else [options.rows, options.columns]
    if len(set(names)) < len(names):
        raise FitwireError("invalid_request", "`rows` and `columns` are the same. Leave out `columns`.", names[:1])
    prepared = prepare(data, replace(selection_needs(options, names), categorical=frozenset(names)), options.categories)
    counts, squares = _count(prepared, names)
    exact = options.weights is None or options.weights.kind == "frequency"
    if options.weights and options.weights.kind == "analytic":
        unit = prepared.n / counts.sum()
        counts, squares = counts * unit, squares * unit**2

    row_levels, event = list(prepared.variables[options.rows].levels), None
    columns: list[Level | None] = [None] if options.columns is None else [*prepared.variables[options.columns].levels]
    binary = read_binary(prepared.variables[options.rows], options.event, options.categories.get(options.rows))
    if len(binary.levels) == 2:
        merge = binary.positions == np.arange(2)[:, None]
        row_levels, event, counts, squares = binary.levels, binary.event, merge @ counts, merge @ squares
    if options.event is not None and counts.shape != (2, 2):
        shape = f"{len(row_levels)}x{len(columns)}"
        raise FitwireError(
            "invalid_request", f"`event` is for a 2x2 table, and this one is {shape}. Remove it.", names[:1]
        )

    total = counts.sum()
    shares = [100 * counts / whole for whole in (total, counts.sum(axis=1, keepdims=True), counts.sum(axis=0))]
    shown = (counts.astype(int) if exact else counts).tolist()
    of_all, of_row, of_column = (share.tolist() for share in shares)
    cells: list[TableCell] = [
        {
            "row": row,
            "column": column,
            "count": shown[i][j],
            "percent": of_all[i][j],
            "row_percent": of_row[i][j],
            "column_percent": of_column[i][j],
        }
        for i, row in enumerate(row_levels)
        for j, column in enumerate(columns)
    ]
    reply: TabulateReply = {
        "rows": options.rows,
        "columns": options.columns,
        "cells": cells,
        "total": round(total) if exact else float(total),
        "test": None,
        "conf_level": options.conf_level,
        "notes": list(prepared.notes),
    }
    if min(counts.shape) > 1:
        _test_independence(reply, counts, exact)
    if counts.shape == (2, 2):
        if event is None:
            reply["notes"].append(
                note("ambiguous_event", "Set `event` to get a risk difference and odds ratio.", names[:1])
            )
        else:
            variances = counts if exact else squares * prepared.n / (prepared.n - 1)
            order = [1 - event, event]
            _compare_columns(reply, counts[order], variances[order], row_levels[event], prepared, names[1])
    return reply


def _count(prepared: Prepared, names: list[str]) -> tuple[Floats, Floats]:
    """The sums of the weights and of their squares, as (rows, columns)."""
    sizes = [len(prepared.variables[name].levels) for name in names]
    for name, size in zip(names, sizes, strict=True):
        way_out = "It looks like an identifier or a measurement. Merge levels with `labels`, or use `where`."
        check_limit("max_levels", size, f"Levels of {quoted(name)}", way_out, (name,))
    cells = int(np.prod(sizes))
    check_limit("max_cells", cells, "Cells in the table", "Merge levels with `labels`, or use `where`.", tuple(names))

    def kernel(frame: Frame) -> Floats:
        codes = np.ravel_multi_index([frame.values[name] for name in names], sizes)
        counts = np.bincount(codes, frame.weights, cells).astype(float)
        return np.array([counts, counts if frame.weights is None else np.bincount(codes, frame.weights**2, cells)])

    counts, squares = prepared.rows.over_frames(kernel).reshape(2, sizes[0], -1)
    return counts, squares


def _test_independence(reply: TabulateReply, counts: Floats, exact: bool) -> None:
    if not exact:
        reply["notes"].append(note("not_estimable", "Pearson's test needs plain counts. Fit a weighted model instead."))
        return
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    reply["test"] = chi_squared(float(((counts - expected) ** 2 / expected).sum()), df, "pearson")
    if expected.min() < 5:
        reply["notes"].append(note("small_counts", "Some expected counts are below 5, so the p-value is only rough."))


def _compare_columns(
    reply: TabulateReply, counts: Floats, variances: Floats, event: Level, prepared: Prepared, name: str
) -> None:
    """`counts` has the event in its second row; `variances` are those of independent cells."""
    variable, reference = prepared.variables[name], Reference(None, reply["conf_level"])
    before, after = variable.reference, 1 - variable.reference
    sizes = counts.sum(axis=0)
    risk = counts[1] / sizes
    risk_variance = (variances[1] * (1 - risk) ** 2 + variances[0] * risk**2) / sizes**2
    difference = reference.rows(risk[[after]] - risk[[before]], np.sqrt(risk_variance.sum())[None])[0]
    ratio = counts[1, after] * counts[0, before] / (counts[0, after] * counts[1, before]) if counts.all() else np.nan
    odds = reference.rows(np.array([ratio]), np.array([ratio * np.sqrt((variances / counts**2).sum())]), "ratio")[0]
    start, end = variable.levels[before], variable.levels[after]
    reply["risk_difference"] = {"event": event, "from": start, "to": end, **difference}
    reply["odds_ratio"] = {"event": event, "from": start, "to": end, **odds}
    if not counts.all():
        message = "A cell is empty, so the odds ratio is undefined. A logit with `method: firth` gives a finite one."
        reply["notes"].append(note("not_estimable", message, [reply["rows"], name]))
