"""Average marginal effects: per variable, through every term that holds it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from estimators.arrays import Floats, Ints
from estimators.engine.frame import Values
from estimators.engine.rows import MemoryRows
from estimators.errors import listed
from estimators.estimates import Estimates
from estimators.families.linear import Linear
from estimators.fitting.estimation import Estimation
from estimators.notes import note
from estimators.options import EffectOptions
from estimators.post.averages import Questions, Results, average, check_size
from estimators.post.cells import Population, at_cells, check_averaging
from estimators.post.changes import ELASTICITIES, RATIOS, Change, changes_asked, is_logged
from estimators.post.situation import Quantity, Slope, SteadySlopes, index_move
from estimators.post.tables import Tabulation, null_notes
from estimators.replies import Effect, Note

_NOWHERE = -1


def average_effects(
    estimates: Estimates, population: Population, options: EffectOptions, fit: Estimation | None
) -> tuple[list[Effect], list[Effect], list[Note]]:
    check_averaging(options, estimates)
    changes, cells = changes_asked(estimates, options), at_cells(estimates, options.at)
    notes = []
    if idle := [name for name in options.variables or () if name not in estimates.active]:
        message = f"{listed(idle)} has no effect of its own: it is derived from others, dropped or only an offset."
        notes.append(note("not_estimable", message, idle))
    if not changes:
        return [], [], notes
    stepwise = [c.variable for c in changes if c.is_slope and not estimates.design.is_smooth(c.variable)]
    if stepwise:
        message = f"{listed(stepwise)} enters through a comparison, which has no slope."
        notes.append(note("not_estimable", f"{message} Ask for a `change` with from and to, or a step.", stepwise))

    if held := list(dict.fromkeys(change.variable for change in changes if change.variable in estimates.held)):
        groups = "choice sets" if estimates.model.group else "absorbed groups"
        message = f"{listed(held)} does not vary within the {groups}, so the model cannot tell its effect."
        notes.append(
            note("not_estimable", f"{message} Use it in `at` or `by` to see how it changes other effects.", held)
        )
    undefined = [*stepwise, *held]

    if isinstance(estimates.family, Linear) and options.scale == "difference" and estimates.design.layout.intercept:
        # The intercept cancels, and a large one would only cost digits.
        estimates = replace(estimates, theta=np.append(0.0, estimates.theta[1:]))
    check_size(estimates, len(cells) * len(changes) * estimates.family.outcomes)
    planned = [_plan(estimates, changes, undefined, at.setting, options) for at in cells]
    questions = Questions(estimates, [(at.setting, plan[0]) for at, plan in zip(cells, planned, strict=True)])
    if _same_on_every_row(questions, changes, options):
        population = Population(MemoryRows(population.rows.pilot.take(slice(1))), {})
    table = Tabulation(
        questions, average(questions, population, options, len(changes)), cells, population, options, fit
    )
    results = _contrasts(table, np.array([plan[1] for plan in planned]), options.scale)
    labels = [{"variable": change.variable, **change.shown, "scale": options.scale} for change in changes]
    effects, differences = table.rows(labels, results, "ratio" if options.scale in RATIOS else "linear")
    cause = "a slope is infinite on some rows, or a prediction leaves the range that this scale needs. Try a step, or"
    cause += " another scale"
    return (
        effects,
        differences,
        notes + null_notes([*effects, *differences], undefined, bool(estimates.blind_spots.size), cause),
    )


def _plan(
    estimates: Estimates, changes: Sequence[Change], undefined: list[str], setting: Values, options: EffectOptions
) -> tuple[list[Quantity], list[tuple[int, int]]]:
    """The quantities to average in one cell, and for each change the places of those after and before it."""
    scaled = options.scale == "elasticity", options.scale in ELASTICITIES and not is_logged(estimates)
    # Two made-up rows show whether a derivative depends on the row.
    variables = estimates.design.variables
    probe = {name: np.zeros(2, int if variables[name].kind == "category" else float) for name in variables} | dict(
        setting
    )
    steady, varying = {}, []
    for name in (change.variable for change in changes if change.is_slope and change.variable not in undefined):
        move, (columns, rows) = index_move(estimates, probe, name)
        if move.shape[1] == 1 and not any(scaled):
            derivative = np.zeros(estimates.design.width)
            derivative[columns] = rows[:, 0]
            steady[name] = move[:, 0], derivative
        else:
            varying.append(name)
    slopes = {name: place for place, name in enumerate([*steady, *varying])}
    shared = SteadySlopes(*map(np.array, zip(*steady.values(), strict=True))) if steady else None
    quantities = [Quantity(setting, None, shared, [Slope(name, *scaled) for name in varying])] if slopes else []
    predictions: dict[object, int] = {}

    def prediction(key: object, quantity: Quantity) -> int:
        if key not in predictions:
            predictions[key] = len(slopes) + len(predictions)
            quantities.append(quantity)
        return predictions[key]

    places = []
    for change in changes:
        name = change.variable
        if name in undefined:
            before = after = _NOWHERE
        elif change.values:
            before, after = (
                prediction((name, value[0]), Quantity({**setting, name: value})) for value in change.values
            )
        elif change.step is not None:
            before = prediction(None, Quantity(setting))
            after = prediction(name, Quantity(setting, (name, change.step)))
        else:
            before, after = _NOWHERE, slopes[name]
        places.append((after, before))
    return quantities or [Quantity(setting)], places


def _same_on_every_row(questions: Questions, changes: Sequence[Change], options: EffectOptions) -> bool:
    """In a linear model, the effects of terms that are neither curved nor crossed need no pass over the data."""
    design = questions.estimates.design
    if not isinstance(questions.estimates.family, Linear) or design.offset or options.scale != "difference":
        return False
    if options.by or options.means or options.unconditional:
        return False
    if any(quantity.slopes or quantity.step for _, quantities in questions.cells for quantity in quantities):
        return False
    discrete = {change.variable for change in changes if change.values}
    return all({name, *options.at}.issuperset(term.variables) for name in discrete for term in design.terms_of[name])


def _contrasts(table: Tabulation, places: Ints, scale: str) -> Results:
    """`places` is (cells, changes, 2)."""
    present = places != _NOWHERE
    at = np.column_stack([table.places(np.maximum(places[..., side], 0)) for side in (0, 1)])
    outcomes, groups = table.questions.estimates.family.outcomes, len(table.averages.groups)
    used = np.broadcast_to(present[:, None, :, None], (len(places), groups, places.shape[1], outcomes, 2)).reshape(
        -1, 2
    )
    at[:, 1] = np.where(used[:, 1], at[:, 1], at[:, 0])
    pair: Floats = table.averages.values[at]
    signs = used * np.array([1.0, -1.0])
    if scale not in RATIOS:
        return Results(np.where(used[:, 0], (pair * signs).sum(axis=1), np.nan), at, signs)
    odds = scale == "odds_ratio"
    logs = np.log(pair) - np.log1p(-pair) if odds else np.log(pair)
    ratio = np.where(used[:, 0], np.exp(logs[:, 0] - logs[:, 1]), np.nan)
    return Results(ratio, at, ratio[:, None] * signs / (pair * (1 - pair) if odds else pair))
