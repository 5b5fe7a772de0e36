"""The portable form of a fitted model: plain JSON with no rows of data, which any server can use.

Order never rests on the keys of an object, and no integer is too long for a float, so that JavaScript can carry it.
"""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from estimators.arrays import Floats
from estimators.control import check_limit
from estimators.design.design import Design
from estimators.design.origins import movable
from estimators.design.outcome import COUNTS, MULTIPLE
from estimators.errors import FitwireError
from estimators.estimates import Estimates
from estimators.families import family_of
from estimators.fitting.covariance import Kind
from estimators.fitting.rules import check_model
from estimators.fitting.specification import layout_of
from estimators.formula.expressions import check_expression
from estimators.formula.parser import ARITHMETIC, FROZEN, Parser
from estimators.formula.syntax import Node, names_in, spelled, walk
from estimators.formula.terms import parse_formula
from estimators.options import Model, Options, Value
from estimators.replies import Note, Replicates, Sample
from estimators.sample.variables import Variable, VariableKind

FORMAT = 1
Numbers = Annotated[list[float], Field(fail_fast=True)]
Matrix = Annotated[list[Numbers], Field(fail_fast=True)]


class FittedVariable(Options):
    """A column as the model knows it."""

    name: str
    """The column."""
    kind: VariableKind
    """How it is read."""
    levels: list[Value] = Field(default_factory=list)
    """A category's levels."""
    reference: NonNegativeInt = 0
    """The position of its reference level."""
    aliases: list[tuple[Value, NonNegativeInt]] = Field(default_factory=list)
    """Codes that stand for levels, each with the level's position."""
    ordered: bool = False
    """Whether the levels are ranked."""
    also_number: bool = False
    """Whether it is a category only inside `factor()`."""


class Fitted(Options):
    """A fitted model, as `/v1/fit` returned it. Send it back unchanged."""

    type: Literal["fitted"]
    """Marks this as a fitted model."""
    format: Literal[1]
    """The version of this layout. Later releases read every earlier one."""
    model: Model
    """The model as it was asked for."""
    dot: list[str]
    """The columns that `.` stood for in the formula."""
    variables: list[FittedVariable]
    """The columns that the formula uses."""
    levels: list[Value]
    """The outcome's levels; for a binary one, the event is second."""
    base: NonNegativeInt
    """The position of the base outcome."""
    moments: dict[str, tuple[float, float]]
    """The mean and standard deviation of each argument of `mean`, `center` and `scale`."""
    origins: dict[str, float]
    """The values about which powers and products are computed."""
    shift: Numbers
    """What is subtracted from each column of the model matrix."""
    derived: dict[str, str]
    """Columns that are computed from others."""
    theta: Numbers
    """Parameters on the shifted columns. They are not the reported coefficients."""
    root: Matrix
    """A matrix that, times its transpose, is their covariance."""
    dropped: list[NonNegativeInt]
    """Positions of the collinear columns."""
    aliases: Matrix
    """For each of those, a combination of columns that is zero in the data."""
    scale: list[PositiveFloat]
    """The size of each column."""
    vcov: Kind
    """The covariance used."""
    df: Annotated[int, Field(gt=0, le=2**53)] | None
    """Degrees of freedom of the t distribution; null for z."""
    clusters: dict[str, PositiveInt]
    """The number of clusters in each clustering column."""
    replicates: Replicates | None
    """How the bootstrap went."""
    sample: Sample
    """What became of the rows."""
    totals: dict[str, float]
    """The sum of each variable, by which the estimation data is recognised."""
    notes: list[Note]
    """Notes on the fit."""
    held: list[str] = Field(default_factory=list)
    """Variables that are constant within absorbed groups or choice sets."""


def pack(estimates: Estimates) -> dict[str, Any]:
    design = estimates.design
    return {
        "type": "fitted",
        "format": FORMAT,
        "model": estimates.model.model_dump(exclude_defaults=True),
        "dot": list(estimates.formula.dot),
        "variables": [_pack_variable(variable) for variable in design.variables.values()],
        "levels": list(estimates.levels),
        "base": estimates.base,
        "moments": {text: list(pair) for text, pair in design.moments.items()},
        "origins": dict(design.origins),
        "shift": design.shift.tolist(),
        "derived": {name: spelled(node) for name, node in design.derived.items()},
        "theta": estimates.theta.tolist(),
        "root": estimates.root.tolist(),
        "dropped": sorted(set(range(design.width)).difference(estimates.kept.tolist())),
        "aliases": estimates.aliases.T.tolist(),
        "scale": estimates.scale.tolist(),
        "vcov": estimates.vcov,
        "df": estimates.df,
        "clusters": estimates.clusters,
        "replicates": estimates.replicates,
        "sample": estimates.sample,
        "totals": estimates.totals,
        "notes": estimates.notes,
        "held": list(estimates.held),
    }


def _pack_variable(variable: Variable) -> dict[str, Any]:
    packed: dict[str, Any] = {"name": variable.name, "kind": variable.kind}
    if variable.kind == "category":
        packed |= {"levels": list(variable.levels), "reference": variable.reference}
        packed |= {"aliases": [list(pair) for pair in variable.aliases]}
        packed |= {"ordered": variable.ordered, "also_number": variable.also_number}
    return packed


def unpack(fitted: Fitted) -> Estimates:
    """Check that the parts agree with each other, as for any other input."""
    model = fitted.model
    formula = parse_formula(model.formula, fitted.dot)
    check_model(model, formula)
    variables = {variable.name: _unpack_variable(variable) for variable in fitted.variables}
    derived = {name: _expression(text) for name, text in fitted.derived.items()}
    nodes = [*formula.calculated, *derived.values()]
    _require(variables.keys() >= {*names_in(*nodes), *derived}, "variables")
    for part in (part for node in nodes if node.args for part in walk(node)):
        _require(part.op not in FROZEN or spelled(part.args[0]) in fitted.moments, "moments")
        _require(part.op != "factor" or variables[part.args[0].name].kind == "category", "variables")
    _require(all(variables[name].kind != "category" for name in derived), "derived")
    _require(derived.keys().isdisjoint(names_in(*derived.values())), "derived")
    sizes = {"ols": (0, 2), **dict.fromkeys(COUNTS, (0,))}.get(model.type, (2,))
    _require(len(fitted.levels) >= 2 if model.type in MULTIPLE else len(fitted.levels) in sizes, "levels")
    _require(fitted.base < max(len(fitted.levels), 1), "base")
    _require(0 < fitted.sample["used"] <= fitted.sample["rows"] <= 2**53, "sample")
    check_limit("max_outcomes", len(fitted.levels), "Outcomes of the fitted model", "Fit it again with fewer.")

    layout = layout_of(model, formula, variables, instruments=False)
    family, width = family_of(model.type, len(fitted.levels), fitted.base), len(layout.names)
    _require(len(fitted.shift) == len(fitted.scale) == width, "shift")
    _require(not fitted.origins or fitted.origins.keys() <= movable(layout), "origins")
    _require(len(fitted.theta) == len(fitted.root) == family.equations * width + family.constants, "theta")
    kept = sorted(set(range(width)).difference(fitted.dropped))
    _require(0 < len(kept) == width - len(fitted.dropped) and not (layout.intercept and kept[0]), "dropped")
    aliases = _matrix(fitted.aliases, width, "aliases").T
    _require(aliases.shape[1] == len(fitted.dropped), "aliases")
    _require(not fitted.dropped or np.array_equal(aliases[fitted.dropped], np.eye(len(fitted.dropped))), "aliases")
    return Estimates(
        model=model,
        formula=formula,
        design=Design(
            layout, variables, formula.offsets, fitted.moments, fitted.origins, np.array(fitted.shift), derived
        ),
        family=family,
        levels=fitted.levels,
        base=fitted.base,
        theta=np.array(fitted.theta),
        root=_matrix(fitted.root, len(fitted.root[0]), "root"),
        kept=np.array(kept),
        aliases=aliases,
        scale=np.array(fitted.scale),
        vcov=fitted.vcov,
        df=fitted.df,
        clusters=fitted.clusters,
        replicates=fitted.replicates,
        sample=fitted.sample,
        totals=fitted.totals,
        notes=fitted.notes,
        held=fitted.held,
    )


def _unpack_variable(packed: FittedVariable) -> Variable:
    if packed.kind != "category":
        return Variable(packed.name, packed.kind)
    positions = [packed.reference, *(position for _, position in packed.aliases)]
    _require(max(positions) < len(packed.levels) == len(set(packed.levels)), "variables")
    return Variable(**dict(packed))


def _expression(text: str) -> Node:
    parser = Parser(text, "`derived` of the fitted model", (*ARITHMETIC, *FROZEN))
    return check_expression(parser.whole_expression(), parser.fail)


def _matrix(rows: list[list[float]], width: int, field: str) -> Floats:
    _require(all(len(row) == width for row in rows), field)
    return np.array(rows).reshape(len(rows), width)


def _require(holds: object, field: str) -> None:
    if not holds:
        detail = f"The fitted model is damaged: its `{field}` does not agree with the rest."
        raise FitwireError("invalid_request", f"{detail} Send the `fitted` object of /v1/fit unchanged, or fit again.")
