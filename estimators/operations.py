"""One function for each endpoint: from data and options to a reply."""

import numpy as np

from estimators.control import check_limit
from estimators.crosstab import cross_table
from estimators.data.table import Data
from estimators.engine.threads import computing
from estimators.errors import FitwireError
from estimators.fit_replies import CompareReply, FitReply
from estimators.fitted import Fitted, pack
from estimators.fitting.estimation import Estimation, estimate
from estimators.fitting.remarks import dropped_terms
from estimators.fitting.specification import needs_of, read_formula
from estimators.fitting.statistics import statistics
from estimators.notes import note, untestable
from estimators.options import (
    Averaging,
    Confidence,
    EffectOptions,
    FitOptions,
    HypothesisOptions,
    Model,
    TabulateOptions,
)
from estimators.post.cells import Population
from estimators.post.coefficients import coefficient_table
from estimators.post.diagnostics import diagnose
from estimators.post.effects import average_effects
from estimators.post.hypotheses import wald_tests
from estimators.post.margins import average_predictions
from estimators.post.nesting import nested_test
from estimators.post.newdata import in_memory, read_rows
from estimators.post.predictions import check_size, predict, predict_absorbed
from estimators.post.subject import averaging_subject, no_rows, subject_of
from estimators.replies import (
    EffectsReply,
    MarginsReply,
    Note,
    PredictionsReply,
    TabulateReply,
    TestsReply,
)
from estimators.sample.selection import passes


@computing()
def fit(data: Data, model: Model, options: FitOptions) -> FitReply:
    if options.diagnostics and model.type in ("lpm", "logit", "probit"):
        in_memory(data, "AUC and calibration (`diagnostics`)")
    return _fit_reply(estimate(data, model), options)


@computing()
def effects(data: Data | None, model: Model | Fitted, newdata: Data | None, options: EffectOptions) -> EffectsReply:
    subject, population, notes = averaging_subject(data, model, newdata, options)
    rows, differences, more = average_effects(subject.estimates, population, options, subject.fit)
    notes += more + untestable(rows, differences)
    return {**subject.estimates.summary(options.conf_level, notes), "effects": rows, "differences": differences}


@computing()
def margins(data: Data | None, model: Model | Fitted, newdata: Data | None, options: Averaging) -> MarginsReply:
    subject, population, notes = averaging_subject(data, model, newdata, options)
    if subject.estimates.formula.absorbed:
        raise _level_is_absorbed("Margins")
    rows, differences, more = average_predictions(subject.estimates, population, options, subject.fit)
    notes += more + untestable(rows, differences)
    return {**subject.estimates.summary(options.conf_level, notes), "margins": rows, "differences": differences}


@computing()
def predictions(
    data: Data | None, model: Model | Fitted, newdata: Data | None, options: Confidence
) -> PredictionsReply:
    rows = data if newdata is None else newdata
    if rows is None:
        raise no_rows("a prediction")
    table = in_memory(rows, "Predictions row by row")
    subject = subject_of(data, model)
    estimates = subject.estimates
    check_size(estimates, table.rows)
    if estimates.formula.absorbed:
        if newdata is not None or subject.fit is None:
            raise _level_is_absorbed("Predictions from `fitted` or for `newdata`")
        entries, notes = predict_absorbed(subject.fit, table.rows)
    else:
        usable = None
        if newdata is None:
            where = needs_of(estimates.model, estimates.formula).where
            usable = passes(where, table) if where else np.ones(table.rows, dtype=bool)
        frame, _ = read_rows(estimates, table, usable=usable)
        entries, notes = predict(estimates, frame, table.rows, options.conf_level, strict=usable is None)
    return {**estimates.summary(options.conf_level, notes), "predictions": entries}


@computing()
def tests(data: Data | None, model: Model | Fitted, options: HypothesisOptions) -> TestsReply:
    if not options.restrictions and not options.terms:
        raise FitwireError("invalid_request", "There is nothing to test. Give `restrictions`, `terms` or both.")
    estimates = subject_of(data, model).estimates
    rows, joint, notes = wald_tests(estimates, options)
    return {**estimates.summary(options.conf_level, notes + untestable(rows)), "estimates": rows, "joint": joint}


@computing()
def compare(data: Data, models: list[Model], options: FitOptions) -> CompareReply:
    if not models:
        raise FitwireError("invalid_request", "There is nothing to compare. List the `models`.")
    check_limit("max_models", len(models), "Models to compare", "Compare fewer at once.")
    needs = [needs_of(model, read_formula(model, data)) for model in models]
    reply: CompareReply = {"fits": [], "tests": [], "notes": []}
    previous = None
    for i, model in enumerate(models):
        this = estimate(data, model, peers=needs[:i] + needs[i + 1 :])
        reply["fits"].append(_fit_reply(this, options))
        if previous:
            test = nested_test(previous, this)
            if isinstance(test, str):
                reply["notes"].append(note("not_nested", f"Models ({i}) and ({i + 1}) have no test: {test}."))
            else:
                reply["tests"].append({"models": [i - 1, i], **test})
                if test["statistic"] is None:
                    reply["notes"].append(
                        note("not_estimable", f"The covariance's rank is too low to test ({i}) against ({i + 1}).")
                    )
        previous = this
    return reply


@computing()
def tabulate(data: Data, options: TabulateOptions) -> TabulateReply:
    return cross_table(data, options)


def _fit_reply(fitted: Estimation, options: FitOptions) -> FitReply:
    estimates, level = fitted.estimates, options.conf_level
    notes: list[Note] = []
    measures, rows = statistics(fitted, notes), None
    if options.effects:
        population = Population(fitted.rows, fitted.prepared.keys)
        rows, _, more = average_effects(estimates, population, EffectOptions(conf_level=level), fitted)
        notes += more
    coefficients = coefficient_table(estimates, level, measures, notes)
    if fitted.solution.sandwich.squares != 0:
        notes += untestable(
            coefficients, rows or (), measures.get("cutpoints", ()), [measures["alpha"]] if "alpha" in measures else ()
        )
    diagnostics = diagnose(fitted, notes) if options.diagnostics else None
    return {
        **estimates.summary(level, notes),
        "coefficients": coefficients,
        "dropped_terms": dropped_terms(estimates.design, estimates.kept),
        "statistics": measures,
        "effects": rows,
        "diagnostics": diagnostics,
        "fitted": pack(estimates),
    }


def _level_is_absorbed(what: str) -> FitwireError:
    detail = f"{what} need the absorbed effects, which are not estimated as parameters or kept in `fitted`."
    way_out = "Ask for effects, predict the estimation `data` from the model itself, or enter them with factor()."
    return FitwireError("invalid_request", f"{detail} {way_out}")
