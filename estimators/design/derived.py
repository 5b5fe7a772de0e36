"""Finding regressors that are a constant times the square, cube or product of others, like `expersq`."""

from collections.abc import Collection, Iterator
from functools import cache, reduce

import numpy as np

from estimators.arrays import Bools, Floats, Ints
from estimators.control import current
from estimators.design.design import Design, calculate, frozen
from estimators.engine.frame import Frame, stacked
from estimators.engine.rows import Rows
from estimators.formula.parser import FROZEN
from estimators.formula.syntax import LOGICAL, Node, call, constant, name, names_in, rewrite, spelled, unwrapped, walk

TOLERANCE = 2e-5
"""Relative. It admits columns stored as 32-bit floats or written with six digits."""
_MOST_LEVELS = 20
_WITNESSES = 24
_MOST_TRIES = 40


def find_derived(design: Design, active: Collection[str], rows: Rows) -> dict[str, Node]:
    """An expression for each derived column, in terms of columns that are not."""
    targets = [variable for variable in active if design.variables[variable].kind in ("number", "binary")]
    parents = [*map(name, targets), *_other_parents(design, active)]
    if not targets or len(parents) < 2:
        return {}
    nodes = [frozen(parent, design.moments) for parent in parents]
    sample = _with_witnesses(rows, targets)
    values = np.array(
        [np.broadcast_to(calculate(node, design.variables, sample.values), sample.size) for node in nodes]
    )
    derived: dict[str, Node] = {}

    def expanded(node: Node) -> Node:
        return rewrite(node, lambda part: derived.get(part.name) if part.op == "name" else None)

    for target, suspects in _suspects(values, len(targets)):
        variable = targets[target]
        for multiple, chosen in _closest_first(values[target], values, suspects):
            product = reduce(lambda left, right: call("*", left, right), (parents[i] for i in chosen))
            if variable in names_in(expanded(product)):
                continue
            node = product if multiple == 1 else call("*", constant(multiple), product)
            if _holds(variable, frozen(node, design.moments), design, rows):
                derived[variable] = call("(", expanded(node))
                derived = {other: expanded(formula) for other, formula in derived.items()}
                break
    return {variable: node for variable, node in derived.items() if _has_moments(node, design)}


def _has_moments(node: Node, design: Design) -> bool:
    """False where a derived column was expanded inside `center` or the like, whose mean goes by the text."""
    return all(spelled(part.args[0]) in design.moments for part in walk(node) if part.op in FROZEN)


def _other_parents(design: Design, active: Collection[str]) -> Iterator[Node]:
    """Transformed regressors, and the dummies of small categories."""
    factors = dict.fromkeys(factor for slot in design.layout.slots for factor in slot.numbers)
    for factor in factors:
        if factor.op != "name" and (inputs := names_in(factor)) and all(each in active for each in inputs):
            yield call("(", unwrapped(factor)) if unwrapped(factor).op in LOGICAL else factor
    for variable in (design.variables[each] for each in active):
        if len(variable.levels) <= _MOST_LEVELS:
            yield from (call("(", call("==", name(variable.name), constant(level))) for level in variable.levels)


def _with_witnesses(rows: Rows, targets: list[str]) -> Frame:
    """The pilot rows, and for rare columns some rows on which they are not zero."""
    pilot = rows.pilot
    rare = [target for target in targets if np.count_nonzero(pilot.values[target]) < 4]
    if not rare or pilot.size == rows.size:
        return pilot

    def witnesses(frame: Frame) -> dict[str, list[Frame]]:
        found = {target: np.flatnonzero(frame.values[target])[:8] for target in rare}
        return {target: [frame.take(positions)] for target, positions in found.items() if len(positions)}

    return stacked([pilot, *(frame for frames in rows.over_frames(witnesses).values() for frame in frames[:4])])


def _suspects(values: Floats, targets: int) -> Iterator[tuple[int, list[tuple[int, ...]]]]:
    """For each target, from the last, the products that might equal it.

    Where a target is not zero its log is a constant plus its parents' logs. A random contrast over such rows
    removes the constant and leaves one number per column, so that pairs are found by sorting, not by trying all.
    A second contrast weeds out the pairs that matched by chance.
    """
    nonzero = values != 0
    witness: Bools = nonzero[:targets] & (nonzero[:targets].cumsum(axis=1) <= _WITNESSES)
    contrasts = witness * _noise(values.shape[1])[:, None]
    contrasts -= witness * (contrasts.sum(axis=2) / witness.sum(axis=1))[:, :, None]
    prints = contrasts @ np.log(np.abs(np.where(nonzero, values, 1))).T
    # Measured from half the target's own, a pair's prints cancel.
    goals = prints.diagonal(axis1=1, axis2=2)[:, :, None]
    prints = prints - goals / 2
    possible = witness.astype(float) @ (~nonzero).T == 0
    np.fill_diagonal(possible, False)
    slacks = TOLERANCE * np.abs(contrasts).sum(axis=2, keepdims=True) + 1e-12
    cubes = possible & (np.abs(3 * prints + goals / 2) < slacks).all(axis=0)
    sizes = np.sort(np.where(possible, np.abs(prints[0]), np.nan))
    may_cancel = (np.diff(sizes, prepend=-sizes[:, :1]) < slacks[0]).any(axis=1)
    patterns = np.packbits(nonzero, axis=1)
    for target in np.flatnonzero(may_cancel | cubes.any(axis=1))[::-1].tolist():
        current().checkpoint()
        parents = possible[target].nonzero()[0]
        pairs = np.sort(parents[_cancelling(prints[:, target, parents], slacks[:, target, 0])])
        # The product must also be zero wherever the target is.
        pairs = pairs[(patterns[pairs[:, 0]] & patterns[pairs[:, 1]] == patterns[target]).all(axis=1)]
        cubed = [(i,) * 3 for i in cubes[target].nonzero()[0].tolist() if (patterns[i] == patterns[target]).all()]
        matching = [*map(tuple, pairs.tolist()), *cubed]
        yield target, sorted(matching, key=lambda chosen: (len(set(chosen)), chosen))[:_MOST_TRIES]


def _cancelling(prints: Floats, slacks: Floats) -> Ints:
    """The (pairs, 2) positions, maybe the same twice, at which both rows of prints add up to nearly zero."""
    order = prints[0].argsort()
    first, second = prints[:, order]
    low, high = first.searchsorted(-slacks[0] - first), first.searchsorted(slacks[0] - first)
    counts = high - low
    left = np.arange(len(order)).repeat(counts)
    right = np.arange(len(left)) + (high - counts.cumsum())[left]
    kept = (left <= right) & (np.abs(second[left] + second[right]) < slacks[1])
    return np.asarray(order[np.array([left[kept], right[kept]]).T])


@cache
def _noise_table() -> Floats:
    return np.random.default_rng(0).random((2, 4096))


def _noise(count: int) -> Floats:
    return _noise_table().take(np.arange(count), axis=1, mode="wrap")


def _closest_first(
    target: Floats, values: Floats, suspects: list[tuple[int, ...]]
) -> list[tuple[float, tuple[int, ...]]]:
    """The products that match, with their constants. Twins, like the start and end of a call, match alike."""
    found = []
    for chosen in suspects:
        product = values[list(chosen)].prod(axis=0)
        multiple = _multiple(target, product)
        # A target that one parent alone matches is only its twin, times something nearly constant.
        if multiple is not None and all(_multiple(target, values[i]) is None for i in chosen):
            error = np.abs(target - multiple * product).max() / np.abs(target).max()
            found.append((max(error, 1e-14), multiple, chosen))
    return [(multiple, chosen) for _, multiple, chosen in sorted(found, key=lambda match: match[0])]


def _multiple(target: Floats, product: Floats) -> float | None:
    """The constant that turns the product into the target on the sampled rows, if there is one."""
    largest = np.abs(target).argmax()
    multiple = float(target[largest] / product[largest])
    error = np.abs(target - multiple * product)
    # Columns that barely vary, like timestamps, are within the tolerance of anything else that barely does.
    if not ((error <= TOLERANCE * np.abs(target)).all() and error.max() <= 1e-3 * np.ptp(target)):
        return None
    rounded = float(f"{multiple:.3g}")
    return rounded if abs(rounded / multiple - 1) < TOLERANCE / 2 else multiple


def _holds(variable: str, node: Node, design: Design, rows: Rows) -> bool:
    def exceptions(block: Frame) -> int:
        actual = block.values[variable]
        error = np.abs(actual - calculate(node, design.variables, block.values))
        return int(np.count_nonzero(~(error <= TOLERANCE * np.abs(actual))))

    return rows.total(exceptions) == 0
