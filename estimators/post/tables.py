"""Results laid out as reply rows, cell by cell, with the differences between cells."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from estimators.arrays import Ints
from estimators.errors import listed
from estimators.fitting.estimation import Estimation
from estimators.inference import Range
from estimators.notes import note
from estimators.options import Averaging
from estimators.post.averages import Averages, Questions, Results, standard_errors
from estimators.post.cells import At, Population
from estimators.post.unconditional import added_variance
from estimators.replies import Note

Row = dict[str, Any]
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Tabulation:
    questions: Questions
    averages: Averages
    cells: Sequence[At]
    population: Population
    options: Averaging
    fit: Estimation | None
    """Needed only for unconditional errors."""

    def places(self, within_cell: Ints) -> Ints:
        """Where averages stand, by `at` cell, group, quantity and outcome, from their (cells, quantities) places."""
        outcomes, count = self.questions.estimates.family.outcomes, self.questions.count
        starts = np.cumsum([0, *(sum(q.count for q in quantities) for _, quantities in self.questions.cells)])[:-1]
        groups = np.arange(len(self.averages.groups)) * count
        quantity = (starts[:, None] + within_cell)[:, None] + groups[:, None]
        return np.asarray(quantity[..., None] * outcomes + np.arange(outcomes)).ravel()

    def rows(self, labels: Sequence[Row], results: Results, kind: Range) -> tuple[list[Any], list[Any]]:
        """`labels` describe the results of one cell, before they are split by outcome."""
        estimates, by = self.questions.estimates, self.options.by
        groups = [self.population.group_labels(by, group) for group in self.averages.groups]
        cells = [{"at": at.shown, "by": group} for at in self.cells for group in groups]
        labels = [{**label, **estimates.with_outcome(j)} for label in labels for j in range(estimates.family.outcomes)]
        keys = [{**label, **cell} for cell in cells for label in labels]
        rows = self._filled(keys, results, kind)
        if not self.options.differences or len(cells) < 2:
            return rows, []
        pairwise = self.options.differences == "pairwise"
        earlier, later = (
            np.triu_indices(len(cells), 1) if pairwise else (np.zeros(len(cells) - 1, int), np.arange(1, len(cells)))
        )
        keys = [
            {**label, **cells[b], "versus": cells[a]} for a, b in zip(earlier, later, strict=True) for label in labels
        ]
        within = np.arange(len(labels))
        minuend, subtrahend = ((cell[:, None] * len(labels) + within).ravel() for cell in (later, earlier))
        return rows, self._filled(keys, results.minus(minuend, subtrahend), "linear")

    def _filled(self, keys: list[Row], results: Results, kind: Range) -> list[Row]:
        estimates = self.questions.estimates
        errors, gross_errors = standard_errors(estimates, self.averages, results)
        errors[~np.isfinite(results.values + errors)] = np.nan
        values = np.where(np.isnan(errors), np.nan, results.values)
        if self.options.unconditional:
            assert self.fit is not None
            errors = np.sqrt(
                errors**2 + added_variance(self.fit, self.questions, self.options.by, self.averages, results)
            )
        # A result that is zero by construction comes out as rounding error, which must not be tested.
        rounding = _ROUNDING * results.uncancelled(self.averages.values)
        exact = errors < _ROUNDING * gross_errors + (1e-2 * rounding if self.options.unconditional else 0)
        errors[exact], values[exact & (np.abs(values) < rounding)] = 0, 0
        numbers = estimates.reference(self.options.conf_level).rows(values, errors, kind)
        for key, row in zip(keys, numbers, strict=True):
            key.update(row)
        return keys


def null_notes(rows: Sequence[Row], explained: Sequence[str], has_blind_spots: bool, fallback: str) -> list[Note]:
    """Why some of the rows are null, apart from those of the variables already `explained`."""
    nulls = [row for row in rows if row["std_error"] is None and row.get("variable") not in explained]
    if not nulls:
        return []
    names = list(dict.fromkeys(row["variable"] for row in nulls if "variable" in row))
    what = f"Some effects of {listed(names)}" if names else "Some averages"
    cause = fallback
    if has_blind_spots:
        cause = "they need a combination of values that the data lacks (see the dropped terms). Merge levels, remove"
        cause += " the interaction or collinear term, or use `at` or `by` to stay within the combinations that occur"
    return [note("not_estimable", f"{what} are null: {cause}.", names)]
