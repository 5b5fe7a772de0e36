"""Short ways to put a request to the estimators, and checks that hold for every reply."""

import json
import os
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from pydantic import TypeAdapter

from estimators import operations, replies
from estimators.data.table import as_data
from estimators.errors import FitwireError
from estimators.fit_replies import CompareReply, FitReply
from estimators.fitted import Fitted
from estimators.options import (
    Averaging,
    Confidence,
    EffectOptions,
    FitOptions,
    HypothesisOptions,
    Model,
    TabulateOptions,
)

_OPERATIONS = {
    "fit": (FitOptions, FitReply),
    "compare": (FitOptions, CompareReply),
    "effects": (EffectOptions, replies.EffectsReply),
    "margins": (Averaging, replies.MarginsReply),
    "predictions": (Confidence, replies.PredictionsReply),
    "tests": (HypothesisOptions, replies.TestsReply),
    "tabulate": (TabulateOptions, replies.TabulateReply),
}
_adapter = cache(TypeAdapter)


def fuzzing(examples):
    """Seeded settings. FUZZ_FACTOR=100 in the environment runs a hundred times as many examples."""
    count = examples * int(os.environ.get("FUZZ_FACTOR", "1"))
    return settings(
        max_examples=count, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


def ask(operation, data=None, model=None, newdata=None, **options):
    """The reply of an operation, once it is known to be JSON of the declared shape."""
    asked, shape = _OPERATIONS[operation]
    arguments = [None if data is None else as_data(data)]
    if model is not None:
        arguments.append([_model(each) for each in model] if operation == "compare" else _model(model))
    if operation in ("effects", "margins", "predictions"):
        arguments.append(None if newdata is None else as_data(newdata))
    reply = getattr(operations, operation)(*arguments, asked.model_validate(options))
    _adapter(shape).validate_json(json.dumps(reply, allow_nan=False, default=_array), extra="forbid")
    return reply


def fit(data, formula, type="ols", **model):
    return ask("fit", data, {"type": type, "formula": formula, **model})


def refusal(code, function, *arguments, **options):
    with pytest.raises(FitwireError) as caught:
        function(*arguments, **options)
    assert caught.value.code == code, caught.value.detail
    return caught.value


def coefficients(reply, field="estimate"):
    return {row["term"]: row[field] for row in reply["coefficients"]}


def effects(reply, field="estimate"):
    return {row["variable"]: row[field] for row in reply["effects"]}


def notes(reply):
    return {note["code"]: note["names"] for note in reply["notes"]}


def _model(model):
    return (Fitted if model.get("type") == "fitted" else Model).model_validate(model)


def _array(values):
    assert isinstance(values, np.ndarray), f"{values!r} is not JSON"
    return np.where(np.isnan(values), None, values).tolist()
