"""The model and the rows that a request is about, from any mix of `data`, `model` and `newdata`."""

import math
from dataclasses import dataclass

from estimators.data.table import Data
from estimators.engine.frame import Frame
from estimators.engine.rows import MemoryRows
from estimators.errors import FitwireError
from estimators.estimates import Estimates
from estimators.fitted import Fitted, unpack
from estimators.fitting.estimation import Estimation, estimate
from estimators.fitting.specification import needs_of
from estimators.notes import note
from estimators.options import Averaging, Model
from estimators.post.cells import Population
from estimators.post.newdata import in_memory, read_rows
from estimators.post.predictions import require_defined
from estimators.replies import Note
from estimators.sample.prepare import Prepared, prepare


@dataclass(frozen=True)
class Subject:
    estimates: Estimates
    prepared: Prepared | None = None
    fit: Estimation | None = None


def subject_of(data: Data | None, model: Model | Fitted, by: list[str] | None = None) -> Subject:
    """Fit a model, or open a fitted one."""
    if isinstance(model, Model):
        if data is None:
            raise FitwireError("invalid_request", "`data` is needed to fit a model. Send it, or send a `fitted` model.")
        fit = estimate(data, model, by or ())
        return Subject(fit.estimates, fit.prepared, fit)
    estimates = unpack(model)
    if data is None:
        return Subject(estimates)
    prepared = prepare(data, needs_of(estimates.model, estimates.formula, by or ()), estimates.model.categories)
    _require_same_rows(estimates, prepared)
    return Subject(estimates, prepared)


def averaging_subject(
    data: Data | None, model: Model | Fitted, newdata: Data | None, options: Averaging
) -> tuple[Subject, Population, list[Note]]:
    if options.unconditional:
        subject = _refitted_robustly(data, model, newdata, options)
    else:
        subject = subject_of(data, model, options.by if newdata is None else None)
    if newdata is not None:
        return subject, *_new_population(subject.estimates, newdata, options.by)
    if subject.prepared:
        return subject, Population(subject.prepared.rows, subject.prepared.keys), []
    if options.by or subject.estimates.model.group or not subject.estimates.design.terms_of.keys() <= options.at.keys():
        raise no_rows("an average", ", or set every regressor in `at`")
    return subject, Population(MemoryRows(Frame({}, range(1))), {}), []


def no_rows(purpose: str, other_way: str = "") -> FitwireError:
    detail = f"A fitted model holds no rows, and {purpose} needs some."
    return FitwireError(
        "invalid_request", f"{detail} Send the estimation `data` or other rows as `newdata`{other_way}."
    )


def _new_population(estimates: Estimates, newdata: Data, by: list[str]) -> tuple[Population, list[Note]]:
    table = in_memory(newdata, "An average over `newdata`")
    frame, keys = read_rows(estimates, table, by)
    if not frame.size:
        raise FitwireError("too_few_rows", "No row of `newdata` has every regressor. Fill in the missing values.")
    require_defined(estimates, frame)
    skipped = table.rows - frame.size
    notes = [note("rows_dropped", f"{skipped:,} incomplete row(s) of `newdata` were skipped.")] if skipped else []
    return Population(MemoryRows(frame), keys), notes


def _refitted_robustly(data: Data | None, model: Model | Fitted, newdata: Data | None, options: Averaging) -> Subject:
    """Unconditional errors need each row's score, which only a fit has."""
    spec = model if isinstance(model, Model) else model.model
    if options.means or newdata is not None or data is None:
        detail = "`unconditional` counts the sampling of the estimation rows, so it needs `data`"
        raise FitwireError("invalid_request", f"{detail} and goes with neither `means` nor `newdata`.")
    if spec.vcov in ("classical", "bootstrap"):
        raise FitwireError(
            "invalid_request", f"`unconditional` needs robust or clustered errors, not {spec.vcov} ones."
        )
    stored = None if isinstance(model, Model) else unpack(model)
    robust = spec.model_copy(update={"vcov": "robust"}) if spec.vcov == "auto" else spec
    fit = estimate(data, robust, options.by, formula=stored.formula if stored else None)
    if stored:
        _require_same_rows(stored, fit.prepared)
    return Subject(fit.estimates, fit.prepared, fit)


def _require_same_rows(estimates: Estimates, prepared: Prepared) -> None:
    used, totals, variables = estimates.sample["used"], prepared.totals, estimates.design.variables
    differing = [
        name
        for name, variable in prepared.variables.items()
        if (variable.kind, list(variable.levels)) != (variables[name].kind, list(variables[name].levels))
    ]
    differing += [
        name
        for name, total in totals.items()
        if not math.isclose(
            total, estimates.totals.get(name, math.nan), rel_tol=1e-6, abs_tol=1e-7 * prepared.rows.size
        )
    ]
    if differing or prepared.sample["used"] != used:
        how = (
            "has other values"
            if prepared.sample["used"] == used
            else f"gives {prepared.sample['used']:,} rows, not {used:,}"
        )
        detail = f"`data` means the data that the model was fitted on, but it {how}. Send other rows as `newdata`."
        raise FitwireError("invalid_data", detail, dict.fromkeys(differing) if prepared.sample["used"] == used else ())
