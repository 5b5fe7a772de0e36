"""A fitted model without its data: all that effects, predictions and tests need."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from estimators.arrays import Floats, Ints, Level
from estimators.data.column import level_text
from estimators.design.design import Design
from estimators.families.base import Family, Likelihood
from estimators.fitting.covariance import Kind
from estimators.fitting.rules import ORDERED
from estimators.formula.terms import Formula, factor_label
from estimators.inference import Reference
from estimators.lazy import lazy
from estimators.options import Model
from estimators.replies import Estimation, Inference, Note, Replicates, Sample


class Parameters(NamedTuple):
    """The parameters as replies give them: the coefficients of each equation, then cutpoints or alpha."""

    equations: list[Level | None]
    terms: list[str]
    columns: Ints
    """The design column of each term."""
    constants: list[str]
    values: Floats
    root: Floats


@dataclass(frozen=True)
class Estimates:
    model: Model
    formula: Formula
    design: Design
    family: Family
    levels: Sequence[Level]
    """Of a binary outcome, the other value and the event; of a multinomial or ordered one, all."""
    base: int
    theta: Floats
    """Parameters on the design's shifted columns, where arithmetic is accurate. Zero for dropped columns."""
    root: Floats
    """Their covariance is root @ root.T."""
    kept: Ints
    aliases: Floats
    scale: Floats
    vcov: Kind
    df: int | None
    clusters: dict[str, int]
    replicates: Replicates | None
    sample: Sample
    totals: dict[str, float]
    """The sum of each numeric variable, by which the estimation data is recognised."""
    notes: list[Note]
    held: Sequence[str] = ()
    """Variables that are constant within absorbed groups or choice sets, which take over their main effects."""

    @property
    def outcomes(self) -> Sequence[Level]:
        """The outcome of each prediction, in models that make several."""
        return self.levels if self.family.outcomes > 1 else ()

    @property
    def slopes(self) -> Floats:
        """(equations, columns)."""
        return self.theta[: self.family.equations * self.design.width].reshape(self.family.equations, -1)

    @lazy
    def active(self) -> list[str]:
        return active_variables(self.design, self.kept)

    def reference(self, conf_level: float) -> Reference:
        return Reference(self.df, conf_level)

    def with_outcome(self, position: int) -> dict[str, Any]:
        return {"outcome": self.outcomes[position]} if self.outcomes else {}

    @lazy
    def blind_spots(self) -> Floats:
        """(columns, directions) in which the data says nothing about the coefficients, though the model has a say.

        A variable whose terms were all dropped is simply out of the model. An empty cell is a blind spot.
        """
        if not self.aliases.size:
            return self.aliases
        active, watched = set(self.active), np.ones(self.design.width, dtype=bool)
        for product in self.design.products:
            watched[product.columns] = active.issuperset(product.variables)
        spots = self.aliases[:, np.delete(watched, self.kept)]
        return np.asarray(spots / np.abs(spots * self.scale[:, None]).max(axis=0))

    @lazy
    def parameters(self) -> Parameters:
        width, equations = self.design.width, self.family.equations
        joint = np.concatenate([self.theta[:, None], self.root], axis=1)
        raw = [self.to_raw @ joint[a * width : (a + 1) * width] for a in range(equations)]
        columns, constants = self.kept, []
        if isinstance(self.family, Likelihood) and (self.family.constants or self.model.type in ORDERED):
            own = joint[equations * width :]
            values, jacobian = self.family.reported(own[:, 0], raw[0][0, 0])
            raw.append(np.column_stack([values, jacobian @ np.concatenate([raw[0][:1], own])[:, 1:]]))
            constants = [f"{level_text(a)}|{level_text(b)}" for a, b in zip(self.levels, self.levels[1:], strict=False)]
            if self.model.type in ORDERED:
                raw[0], columns = raw[0][1:], columns[1:]
            else:
                constants = ["alpha"]
        others: list[Level | None] = [level for i, level in enumerate(self.levels) if i != self.base]
        terms = [self.design.layout.names[column] for column in columns.tolist()]
        stacked = np.concatenate(raw)
        equation_names: list[Level | None] = others if self.model.type == "mlogit" else [None]
        return Parameters(equation_names, terms, columns, constants, stacked[:, 0], stacked[:, 1:])

    @lazy
    def to_raw(self) -> Floats:
        """(kept, columns): from an equation's part of `theta` to the coefficients of the formula's own columns."""
        matrix = self.design.to_raw
        if not self.aliases.size:
            return matrix
        dropped = np.delete(np.arange(len(matrix)), self.kept)
        if matrix[np.ix_(dropped, self.kept)].any():
            # Expanding a power has put weight on a dropped column: hand it to the columns that it repeats.
            aliases = matrix @ self.aliases
            matrix = matrix - aliases @ np.linalg.solve(aliases[dropped], matrix[dropped])
        return np.asarray(matrix[self.kept])

    def summary(self, conf_level: float, notes: Sequence[Note] = ()) -> Estimation:
        """The fields that every reply has."""
        model = self.model.model_dump(exclude_none=True)
        model |= {
            "outcome": factor_label(self.formula.outcome),
            "vcov": "robust" if self.vcov == "cluster" else self.vcov,
        }
        if self.outcomes:
            model["outcomes"] = list(self.outcomes)
        elif self.levels:
            model["event"] = self.levels[1]
        if self.model.type == "mlogit":
            model["base"] = self.levels[self.base]
        inference: Inference = {
            "vcov": self.vcov,
            "clusters": self.clusters or None,
            "distribution": "z" if self.df is None else "t",
            "df": self.df,
            "conf_level": conf_level,
        }
        if self.replicates:
            inference["bootstrap"] = self.replicates
            model["bootstrap"] = {"reps": self.replicates["reps"], "seed": self.replicates["seed"]}
        return {"model": model, "sample": self.sample, "inference": inference, "notes": [*self.notes, *notes]}


def active_variables(design: Design, kept: Ints) -> list[str]:
    """The variables with a term that was not dropped."""
    columns = set(kept.tolist())
    return [name for name, terms in design.terms_of.items() if any(not columns.isdisjoint(t.columns) for t in terms)]
