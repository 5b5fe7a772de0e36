"""Notes on a fit that stay with it wherever it is used."""

from collections.abc import Iterator, Mapping

import numpy as np

from estimators.arrays import Ints
from estimators.design.design import Design
from estimators.errors import listed, quoted
from estimators.fitting.basis import Basis
from estimators.fitting.covariance import Covariance, Plan
from estimators.fitting.problem import Problem, Sandwich
from estimators.formula.evaluate import unmatched_text
from estimators.formula.syntax import Node, names_in, spelled, unwrapped
from estimators.formula.terms import term_label
from estimators.notes import note
from estimators.replies import Note, Replicates
from estimators.sample.prepare import absent_text

FEW_CLUSTERS = 30


def dropped_terms(design: Design, kept: Ints) -> list[str]:
    """Collinear columns, and terms with no column at all, such as a category with one level."""
    columns = set(kept.tolist())
    empty = [term_label(slot.term) for slot in design.layout.slots if not slot.columns]
    return [*(name for column, name in enumerate(design.layout.names) if column not in columns), *empty]


def design_notes(problem: Problem, design: Design, basis: Basis, derived: Mapping[str, Node]) -> Iterator[Note]:
    if dropped := dropped_terms(design, basis.kept):
        within = " and the absorbed effects" if problem.formula.absorbed else ""
        within = " and what is constant in each choice set" if problem.model.group else within
        yield note("collinear", f"Dropped as collinear with earlier terms{within}: {listed(dropped)}.", dropped)
    faint = basis.kept[basis.triangle.diagonal() < 1e-5 * basis.spread[basis.kept]]
    if names := [design.layout.names[column] for column in faint if design.layout.names[column] not in derived]:
        message = (
            f"{listed(names)} is nearly a combination of earlier terms. If it differs only by rounding, remove it."
        )
        yield note("near_collinear", message, names)
    for name, node in derived.items():
        message = f"{quoted(name)} equals {spelled(unwrapped(node))[:200]} on every row, so it follows that in effects"
        way_out = "Set `derived_columns` to false to treat it as a variable of its own."
        yield note("derived_column", f"{message} and predictions. {way_out}", [name, *names_in(node)])
    yield from _reading_notes(problem)


def _reading_notes(problem: Problem) -> Iterator[Note]:
    variables, outcome = problem.design.variables, problem.outcome
    for name, variable in variables.items():
        if variable.kind == "date":
            yield note("date_as_number", f"{quoted(name)} enters as days since 1970-01-01.", [name])
        if name != outcome.label or not outcome.binary:
            spellings = {level.strip().casefold() if isinstance(level, str) else level for level in variable.levels}
            if len(spellings) < len(variable.levels):
                message = f"Some levels of {quoted(name)} differ only in case or spaces. `labels` can merge them."
                yield note("similar_levels", message, [name])
    if not outcome.levels and outcome.node.op == "name" and variables[outcome.label].kind == "category":
        yield note("codes_as_numbers", f"The outcome is the codes behind {quoted(outcome.label)}.", [outcome.label])
    for node in problem.formula.calculated:
        if node.args:
            every_level = unmatched_text(
                node, lambda name: variables[name].column(np.arange(len(variables[name].levels)))
            )
            for (name, text), found in every_level:
                if not found and variables[name].kind == "category":
                    yield absent_text(name, text, "the formula")


def covariance_notes(
    plan: Plan, sandwich: Sandwich, found: Covariance, replicates: Replicates | None
) -> Iterator[Note]:
    if sandwich.squares == 0:
        message = "The regressors explain the outcome exactly: errors are zero, and tests and the likelihood undefined."
        yield note("perfect_fit", message)
    if few := [name for name, count in plan.clusters.items() if count < FEW_CLUSTERS]:
        message = f"{listed(few)} has fewer than {FEW_CLUSTERS} clusters, so the errors are likely to be too small."
        yield note("few_clusters", message, few)
    if found.repaired:
        message = "The two-way covariance was not positive semi-definite; its negative eigenvalues were set to zero."
        yield note("covariance_repaired", message, plan.clusters)
    elif sandwich.squares != 0 and not replicates and found.root.shape[1] < len(found.root):
        message = (
            "The covariance is singular: there are more parameters than clusters, or a dummy marks a single cluster"
        )
        yield note("singular_covariance", f"{message} or row. The error of such a dummy is far too small.")
    if found.exact_rows:
        message = f"{found.exact_rows} row(s) have leverage 1. They are fitted exactly and add nothing to {plan.kind}."
        yield note("leverage_one", message)
    if replicates and replicates["failed"]:
        message = f"{replicates['failed']} of {replicates['reps']} replicates were separated, collinear or unconverged."
        yield note("bootstrap_failures", f"{message} Leaving them out can make the errors too small.")
