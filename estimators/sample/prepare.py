"""From a table or a streamed source to the rows of a request."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import numpy as np

from estimators.arrays import Ints
from estimators.control import check_limit, report
from estimators.data.column import Column
from estimators.data.table import Data, Part, Source, Table, require_columns
from estimators.engine.cluster import Cluster, ClusterRows
from estimators.engine.frame import Frame
from estimators.engine.rows import MemoryRows, Rows, cannot_stream
from estimators.engine.streaming import StreamedRows
from estimators.engine.threads import sum_over
from estimators.errors import FitwireError, listed, quoted
from estimators.formula.expressions import require_names
from estimators.notes import note
from estimators.options import Category
from estimators.replies import Note, Sample
from estimators.sample.census import Census, Columns, read_columns, take_census
from estimators.sample.selection import Needs, select
from estimators.sample.variables import Variable, learn_variable

_REASONS = {
    "missing": "with a missing value",
    "zero_weight": "with weight zero",
    "singleton": "alone in their group",
    "other_model": "that another model cannot use",
}


@dataclass(frozen=True)
class Prepared:
    rows: Rows
    variables: dict[str, Variable]
    keys: dict[str, Variable]
    census: Census
    sample: Sample
    notes: list[Note]
    n: int
    """Observations: rows, or the sum of frequency weights."""
    totals: dict[str, float]
    """The sums of the numeric variables and the weights."""


def prepare(data: Data, needs: Needs, categories: Mapping[str, Category]) -> Prepared:
    report("reading")
    if needs.where:
        require_names([needs.where], data.names, "`where`")
    require_columns(data, [*needs.columns, *categories])
    if isinstance(data, Table):
        check_memory(data.rows * len(needs.columns), "Use fewer rows or columns, or read them from a source.")
        selected = select(data, needs)
        columns = read_columns(data, needs, selected)
        census = take_census(data, needs, selected, columns)
    else:
        if any(model.absorbed or model.choice_set for model in (needs, *needs.peers)):
            raise cannot_stream("Absorbed effects and `clogit`")
        parts = list(zip(data.parts, accumulate((part.rows for part in data.parts), initial=0), strict=False))
        cluster = Cluster(data.scheduler) if data.scheduler else None
        count = partial(_census_of_part, needs)
        census = cluster.sum_over(parts, count) if cluster else sum_over(parts, count, threaded=True)

    sample = _account(data, census)
    variables = {
        name: learn_variable(profile, categories.get(name), only_in_factor=name in needs.categorical)
        for name, profile in census.variables.items()
    }
    keys = {name: learn_variable(profile, categories.get(name)) for name, profile in census.keys.items()}
    rows: Rows
    if isinstance(data, Source):
        load = partial(_frame_of_part, needs, variables, keys)
        parts = [part for part, used in zip(parts, census.used, strict=True) if used]
        rows = (
            ClusterRows(cluster, parts, load, sample["used"]) if cluster else StreamedRows(parts, load, sample["used"])
        )
    else:
        rows = MemoryRows(encode(columns, variables, keys, needs.choice_set))
    repeated = needs.weights is not None and needs.weights.kind == "frequency"
    if repeated and needs.weights and census.weight > 2**53:
        raise FitwireError("invalid_weights", "The frequency weights add up to more than 2^53.", [needs.weights.column])
    n = round(census.weight) if repeated else sample["used"]
    totals = {name: profile.total for name, profile in census.variables.items()}
    if needs.weights:
        totals[needs.weights.column] = census.weight
    return Prepared(rows, variables, keys, census, sample, _notes(census, sample), n, totals)


def check_memory(numbers: float, way_out: str) -> None:
    check_limit("max_memory", 8 * numbers, "Estimated bytes of memory", way_out)


def encode(
    columns: Columns, variables: Mapping[str, Variable], keys: Mapping[str, Variable], choice_set: str | None = None
) -> Frame:
    values = {
        name: column.values if column.levels is None else variables[name].encode(column)
        for name, column in columns.variables.items()
    }
    codes = {name: group_codes(keys[name], column) for name, column in columns.keys.items()}
    return sorted_into_sets(
        Frame(values, columns.positions, codes, columns.weights, codes[choice_set] if choice_set else None)
    )


def group_codes(key: Variable, column: Column) -> Ints:
    """A missing value is a group of its own, after the others."""
    codes = key.encode(column)
    return codes if codes.min(initial=0) >= 0 else np.where(codes < 0, len(key.levels), codes)


def sorted_into_sets(frame: Frame) -> Frame:
    if frame.sets is not None and (np.diff(frame.sets) < 0).any():
        return frame.take(np.argsort(frame.sets, kind="stable"))
    return frame


def _census_of_part(needs: Needs, job: tuple[Part, int]) -> Census:
    table = job[0].load(needs.columns)
    selected = select(table, needs, job[1])
    return take_census(table, needs, selected, read_columns(table, needs, selected))


def _frame_of_part(
    needs: Needs, variables: Mapping[str, Variable], keys: Mapping[str, Variable], job: tuple[Part, int]
) -> Frame:
    table = job[0].load(needs.columns)
    return encode(read_columns(table, needs, select(table, needs, job[1])), variables, keys)


def _account(data: Data, census: Census | None) -> Sample:
    if not data.rows or census is None:
        raise FitwireError("too_few_rows", "The data has no rows.")
    used, filtered = sum(census.used), census.losses.get("filtered", 0)
    if filtered == data.rows:
        texts = [text for (_, text), found in census.text_matches.items() if not found]
        hint = f"No row holds {listed(texts)}." if texts else "Check its values against the data."
        raise FitwireError("too_few_rows", f"`where` is true on none of the {data.rows:,} rows. {hint}")
    if not used:
        worst = sorted(census.missing, key=census.missing.__getitem__, reverse=True)
        hint = f" {quoted(worst[0])} has the most missing values; leave it out or fill it in." if worst else ""
        raise FitwireError("too_few_rows", f"No row is left after dropping {_losses(census)}.{hint}", worst[:1])
    dropped = data.rows - filtered - used
    return {"rows": data.rows, "filtered": filtered, "dropped": dropped, "used": used, "missing": census.missing}


def _losses(census: Census) -> str:
    return ", ".join(f"{count:,} {_REASONS[why]}" for why, count in census.losses.items() if why in _REASONS)


def _notes(census: Census, sample: Sample) -> list[Note]:
    notes = []
    if sample["dropped"]:
        notes.append(note("rows_dropped", f"Rows dropped: {_losses(census)}.", census.missing))
    for (name, text), found in census.text_matches.items():
        if not found:
            notes.append(absent_text(name, text, "`where`"))
    return notes


def absent_text(name: str, text: str, place: str) -> Note:
    return note("unknown_level", f"{quoted(text)} in {place} equals no value of {quoted(name)}.", [name])
