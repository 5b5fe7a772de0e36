"""Predictions row by row, with intervals that stay in range."""

from functools import partial

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.control import check_limit
from estimators.design import choice_sets
from estimators.design.learn import undefined_on
from estimators.engine import chain
from estimators.engine.frame import Frame
from estimators.engine.linalg import combinations
from estimators.engine.rows import MemoryRows
from estimators.estimates import Estimates
from estimators.families.binary import Binary
from estimators.fitting.estimation import Estimation
from estimators.fitting.least_squares import LinearSolution
from estimators.formula.terms import factors_of
from estimators.inference import Reference
from estimators.notes import note
from estimators.replies import Note, Prediction
from estimators.sample.prepare import check_memory

BLIND = 1e-8
"""A result is not estimable when more than this share of its gradient points into a blind spot."""


def check_size(estimates: Estimates, rows: int) -> None:
    numbers, way_out = 4 * rows * estimates.family.outcomes, "Predict the rows in batches."
    check_limit("max_reply_values", numbers, "Numbers in the predictions", way_out)
    check_memory(6 * numbers, way_out)


def predict(
    estimates: Estimates, frame: Frame, rows: int, conf_level: float, *, strict: bool
) -> tuple[list[Prediction], list[Note]]:
    """`frame` holds those of the `rows` that can be predicted. If `strict`, an undefined transform is refused."""
    table = np.full((4, estimates.family.outcomes, rows), np.nan)
    blind = undefined = huge = 0
    if frame.size:
        kernel = partial(_predict_block, estimates, estimates.reference(conf_level), table)
        blind, undefined, huge = MemoryRows(frame).total(kernel, 4 * estimates.family.indices * len(estimates.theta))
    if undefined and strict:
        require_defined(estimates, frame)
    notes = []
    if blind:
        message = f"{blind:,} row(s) fall in a combination of values that the estimation sample lacks, and are null."
        notes.append(note("not_estimable", f"{message} Remove the interaction or collinear term behind it."))
    if huge:
        notes.append(note("not_estimable", f"For {huge:,} row(s) a number is too large to hold. Check their values."))
    if skipped := rows - frame.size + undefined:
        why = "lack a regressor" if strict else "fail `where`, or have a regressor that is missing or unusable"
        notes.append(note("rows_not_predicted", f"{skipped:,} row(s) {why}, and are null."))
    return _entries(estimates, table), notes


def predict_absorbed(fit: Estimation, rows: int) -> tuple[list[Prediction], list[Note]]:
    """Fitted values of the estimation sample, absorbed effects included."""
    solution, table = fit.solution, np.full((4, 1, rows), np.nan)
    assert isinstance(solution, LinearSolution)

    def kernel(block: Frame) -> None:
        table[0, 0, _places(block)] = solution.fitted_values(block)

    fit.rows.total(kernel, fit.problem.width)
    message = "Absorbed effects have no standard errors, so neither do these predictions. Unused rows are null."
    return _entries(fit.estimates, table), [note("not_estimable", message)]


def require_defined(estimates: Estimates, frame: Frame) -> None:
    design, rows = estimates.design, MemoryRows(frame)

    def total(block: Frame) -> float:
        offset = design.offset_values(block.values)
        return float(design.matrix(block).sum() + (0 if offset is None else offset.sum()))

    if not np.isfinite(rows.total(total, design.width)):
        nodes = [*factors_of(estimates.formula.regressors), *estimates.formula.offsets]
        raise undefined_on(rows, nodes, design)


def _entries(estimates: Estimates, table: Floats) -> list[Prediction]:
    return [
        {**estimates.with_outcome(j), "estimate": value, "std_error": error, "conf_low": low, "conf_high": high}  # type: ignore[typeddict-item]
        for j, (value, error, low, high) in enumerate(table.transpose(1, 0, 2))
    ]


def _places(block: Frame) -> slice | Ints:
    positions = block.positions
    return slice(positions.start, positions.stop) if isinstance(positions, range) else positions


def _row_by_row(left: Floats, right: Floats) -> Floats:
    """left @ right.T for each row, along the last axis. BLAS is worth a call a row only with many outcomes."""
    if len(right) < 8:
        return np.asarray(np.einsum("aer,ber->abr", left, right))
    first = np.ascontiguousarray(left.transpose(2, 0, 1))
    second = first if right is left else np.ascontiguousarray(right.transpose(2, 0, 1))
    return np.asarray((first @ second.transpose(0, 2, 1)).transpose(1, 2, 0))


def _predict_block(estimates: Estimates, reference: Reference, table: Floats, block: Frame) -> tuple[int, int, int]:
    design, family = estimates.design, estimates.family
    x = design.matrix(block)
    index = chain.indices(estimates.theta, x, family.equations, design.offset_values(block.values))
    if block.sets is not None:
        rival_index, rival_x = choice_sets.rivals(x, index, block)
        x, index = x - rival_x, index - rival_index
    mean = family.mean(index)

    # Each index's loadings on independent unit errors: (indices, errors, rows).
    root, slopes = estimates.root, family.equations * design.width
    loadings = np.empty((family.indices, root.shape[1], block.size))
    for a in range(family.equations):
        loadings[a] = combinations(root[a * design.width : (a + 1) * design.width].T, x)
    loadings[family.equations :] = root[slopes:, :, None]
    index_covariance = _row_by_row(loadings, loadings)
    if family.indices == 1:
        index_error = np.sqrt(index_covariance[0])
        error = np.abs(mean.first[:, 0]) * index_error
    else:
        spread = _row_by_row(mean.first, index_covariance)
        error = np.sqrt(np.maximum(np.einsum("jbr,jbr->jr", spread, mean.first), 0))
    if isinstance(family, Binary):
        low, high = family.link.cdf_and_density(np.array(reference.interval(index, index_error, "linear")))[0]
    else:
        low, high = reference.interval(mean.value, error, family.scale)

    found = np.array([mean.value, error, low, high])
    undefined = ~np.isfinite(index.sum(axis=0))
    blind = np.zeros_like(undefined)
    if estimates.blind_spots.size:
        size = np.abs(x / estimates.scale[:, None]).max(axis=0)
        blind = np.abs(np.dot(estimates.blind_spots.T, x)).max(axis=0) > BLIND * size
    finite = np.isfinite(found)
    table[:, :, _places(block)] = np.where(undefined | blind | ~finite, np.nan, found)
    return int(blind.sum()), int(undefined.sum()), int((~finite.all(axis=(0, 1)) & ~undefined).sum())
