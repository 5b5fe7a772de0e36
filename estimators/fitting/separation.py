"""Proving that a likelihood has no maximum.

It has none exactly when some direction of the parameters costs no row anything and gains on at least one
(Albert and Anderson 1984). That is a linear program with a condition per row. Only the conditions that a
candidate direction breaks are ever handed to the solver, so the data is scanned but never held.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

import numpy as np

from estimators.arrays import Bools, Floats
from estimators.control import report
from estimators.engine import chain
from estimators.engine.frame import Frame
from estimators.engine.rows import Rows, block_rows
from estimators.fitting.likelihood import identifying_columns
from estimators.fitting.objective import Objective

STAGE = "checking for separation"

_GAIN = 1e-9
"""Small, since nearly collinear columns such as the powers of a year separate by a narrow margin."""
_SLACK = 1e-11
"""A loss counts as rounding when it is below this share of the largest gain."""
_ROUNDING = 1e-14
_MAGNIFIED = 1e3
"""The solver takes entries below 1e-9 for zero, and those beside a code like 999999999 are that small."""
_SOLVER = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10, "presolve": False}
_ROUNDS = 300
_FEW_VARIABLES = 30


@dataclass(frozen=True)
class _Conditions:
    """Each row's conditions, scaled so that neither units nor an extreme row decide what counts as zero."""

    objective: Objective
    scale: Floats

    def _scaled(self, block: Frame) -> tuple[Floats, Floats]:
        x = identifying_columns(self.objective.problem, block)[self.objective.basis.kept] / self.scale[:, None]
        return x, 1 / np.maximum(np.abs(x).max(axis=0), 1e-3)

    def _coefficients(self, y: Floats) -> Floats:
        """(indices, conditions, rows)."""
        family = self.objective.family
        return np.array([family.gains(y, np.repeat(unit[:, None], len(y), axis=1)) for unit in np.eye(family.indices)])

    def total(self, block: Frame) -> Floats:
        x, shrink = self._scaled(block)
        first = self._coefficients(self.objective.problem.outcome.values(block)).sum(axis=1) * shrink
        return chain.gradient(first, x, self.objective.family.equations)

    def worst(self, direction: Floats, most: int, block: Frame) -> tuple[list[float], list[Floats], list[Floats]]:
        """The largest gain, the worst losses, and the conditions behind those."""
        family, y = self.objective.family, self.objective.problem.outcome.values(block)
        x, shrink = self._scaled(block)
        gains = family.gains(y, chain.indices(direction, x, family.equations)) * shrink
        losses = gains.min(axis=0)
        rows = np.flatnonzero(losses < 0)
        if len(rows) > most:
            rows = rows[np.argpartition(losses[rows], most)[:most]]
        first = self._coefficients(y[rows])[:, gains[:, rows].argmin(axis=0), np.arange(len(rows))] * shrink[rows]
        return [float(gains.max())], [losses[rows]], [chain.row_gradients(first, x[:, rows], family.equations).T]


class Separation:
    def __init__(self, objective: Objective, rows: Rows) -> None:
        design, self._rows, self._objective = objective.problem.design, rows, objective
        sizes = np.abs(design.matrix(rows.pilot))[objective.basis.kept]
        # Of the distinct sizes, since a missing code may fill most rows.
        scale = [np.quantile(np.unique(row[row > 0]), 0.5, method="lower") if row.any() else 1.0 for row in sizes]
        self._conditions = _Conditions(objective, np.array(scale))
        self._total = rows.total(self._conditions.total, objective.problem.width)
        self._known = np.empty((0, len(self._total)))

    def suspects(self, step: Floats | None) -> list[str]:
        """Variables that together separate the outcome, or none.

        Linear programs in hundreds of variables are slow, so those that Newton's last `step` moved most go first.
        """
        basis, terms = self._objective.basis, self._objective.problem.design.terms_of
        names, count = [name for name in terms if terms[name]], len(terms)
        if len(names) > _FEW_VARIABLES and step is not None:
            slopes = step[: self._objective.family.equations * len(basis.kept)].reshape(-1, len(basis.kept))
            moves = np.abs(basis.lift(slopes.T)).max(axis=1) * basis.spread
            names.sort(key=lambda name: -max(moves[term.columns].max(initial=0) for term in terms[name]))
            count = 2
        while not self.separates(names[:count]):
            if count >= len(names):
                return []
            count += count // 2
        return names[:count]

    def separates(self, variables: Collection[str]) -> bool:
        """Whether the terms made only of these variables separate the outcome."""
        report(STAGE)
        from scipy.optimize import linprog  # Slow to import, and healthy data never gets here.

        free = self._parameters_of(set(variables))
        wanted = max(100, 3 * int(free.sum()))
        per_block = max(4, 2 * wanted * block_rows(self._objective.problem.width) // self._rows.size)
        for done in range(_ROUNDS if free.any() else 0):
            report(STAGE, done)
            known, total = self._known[:, free], self._total[free]
            cost, limits = -total / self._rows.size**0.5, -_MAGNIFIED * known
            best = linprog(cost, limits, np.zeros(len(known)), bounds=(-1, 1), options=_SOLVER)  # type: ignore[call-overload]
            if best.x is None or total @ best.x < _GAIN:
                return False
            direction = np.zeros(len(free))
            direction[free] = best.x
            scan = partial(self._conditions.worst, direction, min(per_block, wanted))
            gains, losses, conditions = self._rows.total(scan, self._objective.problem.width)
            loss = np.concatenate(losses)
            broken = np.flatnonzero(loss < -_SLACK * max(gains) - _ROUNDING)
            if not len(broken):
                return max(gains) > _GAIN
            if loss.min() >= (known @ best.x).min(initial=0) - _ROUNDING:
                return False  # The solver's own tolerance hides the loss, so nothing is proved.
            new = np.concatenate(conditions)[broken[np.argsort(loss[broken])]]
            firsts = np.sort(np.unique(new, axis=0, return_index=True)[1])
            self._known = np.concatenate([self._known, new[firsts[:wanted]]])
        return False

    def culprits(self, suspects: list[str]) -> list[str]:
        """Those that suffice to separate, with none to spare. Later ones are tried for removal first."""
        needed, chunk = suspects, len(suspects)
        for name in suspects if len(suspects) <= _FEW_VARIABLES else ():
            if self.separates([name]):
                return [name]
        while chunk > 1:
            chunk = (chunk + 1) // 2
            for end in range(len(needed), 0, -chunk):
                rest = needed[: max(end - chunk, 0)] + needed[end:]
                if rest and self.separates(rest):
                    needed = rest
        return [name for name in self._objective.problem.design.terms_of if name in needed]

    def _parameters_of(self, variables: set[str]) -> Bools:
        design, family = self._objective.problem.design, self._objective.family
        allowed = np.ones(design.width, dtype=bool)
        for product in design.products:
            allowed[product.columns] = variables.issuperset(product.variables)
        slopes = np.tile(allowed[self._objective.basis.kept], family.equations)
        return np.append(slopes, np.ones(family.constants, dtype=bool))
