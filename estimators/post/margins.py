"""Average predictions."""

import numpy as np

from estimators.estimates import Estimates
from estimators.fitting.estimation import Estimation
from estimators.notes import note
from estimators.options import Averaging
from estimators.post.averages import Questions, Results, average
from estimators.post.cells import Population, at_cells, check_averaging
from estimators.post.situation import Quantity
from estimators.post.tables import Tabulation, null_notes
from estimators.replies import Margin, Note


def average_predictions(
    estimates: Estimates, population: Population, options: Averaging, fit: Estimation | None
) -> tuple[list[Margin], list[Margin], list[Note]]:
    check_averaging(options, estimates)
    cells = at_cells(estimates, options.at)
    questions = Questions(estimates, [(at.setting, [Quantity(at.setting)]) for at in cells])
    table = Tabulation(questions, average(questions, population, options, 1), cells, population, options, fit)
    places = table.places(np.zeros((len(cells), 1), int))
    results = Results(table.averages.values[places], places[:, None], np.ones((len(places), 1)))
    margins, differences = table.rows([{}], results, estimates.family.scale)
    cause = "the prediction overflows or its variance is negative. Choose values nearer the data"
    notes = null_notes([*margins, *differences], (), bool(estimates.blind_spots.size), cause)
    if estimates.model.group and (options.at or not options.by):
        message = "Probabilities add to one in each choice set, and `at` moves all of a set's rows alike."
        notes.append(note("choice_sets", f"{message} Use `by` for each alternative's share, or ask for effects."))
    return margins, differences, notes
