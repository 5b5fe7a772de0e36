"""The estimators on DataFrames. Keyword arguments are the fields of the matching HTTP request."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd
from pydantic import ValidationError

from estimators import operations
from estimators.data.table import Data, as_data
from estimators.errors import FitwireError
from estimators.fit_replies import FitReply
from estimators.fitted import Fitted
from estimators.formula.terms import parse_formula
from estimators.frames import prediction_frame, tidy
from estimators.options import (
    Averaging,
    Confidence,
    EffectOptions,
    FitOptions,
    HypothesisOptions,
    Model,
    ModelType,
    Options,
    TabulateOptions,
)

_Options = TypeVar("_Options", bound=Options)


class FittedModel:
    """Effects, margins, predictions and tests of a fitted model. Each frame has its notes in `attrs["notes"]`."""

    def __init__(self, fitted: Mapping[str, Any], data: Any = None, conf_level: float = 0.95) -> None:
        self.fitted = fitted
        """Plain JSON that `load`, or any fitwire server, accepts."""
        # A shallow copy is enough for pandas to keep later edits of the caller's frame away from this one.
        self._data = _rows(data.copy(deep=False) if isinstance(data, pd.DataFrame) else data)
        self._index = data.index if isinstance(data, pd.DataFrame) else None
        self._defaults = {"conf_level": conf_level}

    @cached_property
    def _model(self) -> Fitted:
        return _checked(Fitted, self.fitted)

    def effects(self, newdata: Any = None, **options: Any) -> pd.DataFrame:
        """Average marginal effects; with `differences`, the differences between their cells."""
        asked = _checked(EffectOptions, self._defaults | options)
        reply = operations.effects(self._data, self._model, _rows(newdata), asked)
        return _noted(tidy(reply["differences" if asked.differences else "effects"]), reply)

    def margins(self, newdata: Any = None, **options: Any) -> pd.DataFrame:
        """Average predictions; with `differences`, the differences between their cells."""
        asked = _checked(Averaging, self._defaults | options)
        reply = operations.margins(self._data, self._model, _rows(newdata), asked)
        return _noted(tidy(reply["differences" if asked.differences else "margins"]), reply)

    def predict(self, newdata: Any = None, **options: Any) -> pd.DataFrame:
        """Predictions for `newdata`, or else for the estimation data, on the same index."""
        data = self._data if newdata is None else None
        # Absorbed effects are not kept, so predicting with them means fitting again.
        refit = data is not None and parse_formula(self._model.model.formula, self._model.dot).absorbed
        reply = operations.predictions(
            data,
            self._model.model if refit else self._model,
            _rows(newdata),
            _checked(Confidence, self._defaults | options),
        )
        index = newdata.index if isinstance(newdata, pd.DataFrame) else self._index if newdata is None else None
        return _noted(prediction_frame(reply["predictions"], index), reply)

    def test(self, *restrictions: str, **options: Any) -> tuple[pd.DataFrame, Mapping[str, Any]]:
        """A line for each restriction, and the joint Wald test of them and of any `terms`."""
        asked = _checked(HypothesisOptions, self._defaults | {"restrictions": restrictions} | options)
        reply = operations.tests(None, self._model, asked)
        return _noted(tidy(reply["estimates"]), reply), reply["joint"]


class Fit(FittedModel):
    """A model just fitted. `reply` is what /v1/fit would answer."""

    def __init__(self, reply: FitReply, data: Any) -> None:
        super().__init__(reply["fitted"], data, reply["inference"]["conf_level"])
        self.reply = reply
        self.statistics, self.sample, self.notes = reply["statistics"], reply["sample"], reply["notes"]
        self.diagnostics = reply["diagnostics"]

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        return tidy(self.reply["coefficients"])

    def __repr__(self) -> str:
        model, inference = self.reply["model"], self.reply["inference"]
        heading = f"{model['type']}: {model['formula']}\nn = {self.statistics['n']:,}, {inference['vcov']} errors"
        table = self.coefficients.filter(regex=r"^(?!ratio\.)").to_string(index=False)
        return "\n".join([heading, table, *(f"Note: {note['message']}" for note in self.notes)])


def fit(data: Any, formula: str, type: ModelType = "ols", **options: Any) -> Fit:
    """Fit a model to a DataFrame, an Arrow table, a dictionary of columns or a list of records."""
    asked = {name: options.pop(name) for name in FitOptions.model_fields if name in options}
    model = _checked(Model, {"formula": formula, "type": type, **options})
    return Fit(operations.fit(as_data(data), model, _checked(FitOptions, {"effects": False} | asked)), data)


def load(fitted: Mapping[str, Any], data: Any = None) -> FittedModel:
    """Open the `fitted` object of an earlier fit, with its estimation data if averages over that are wanted."""
    return FittedModel(fitted, data)


def compare(data: Any, models: Sequence[Mapping[str, Any]], **options: Any) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The coefficients of several models fitted on their common rows, and the tests between nested neighbours."""
    specs = [_checked(Model, {"type": "ols", **model}) for model in models]
    reply = operations.compare(as_data(data), specs, _checked(FitOptions, {"effects": False} | options))
    rows = [{"model": i, **row} for i, each in enumerate(reply["fits"]) for row in each["coefficients"]]
    table = tidy(rows)
    table.attrs["statistics"] = [each["statistics"] for each in reply["fits"]]
    table.attrs["notes"] = [note for each in reply["fits"] for note in each["notes"]]
    return table, _noted(tidy(reply["tests"]), reply)


def tabulate(data: Any, rows: str, columns: str | None = None, **options: Any) -> pd.DataFrame:
    """The cells of a frequency table or cross-table. The test and any 2x2 measures are in `attrs`."""
    reply = operations.tabulate(as_data(data), _checked(TabulateOptions, {"rows": rows, "columns": columns, **options}))
    table = tidy(reply["cells"])
    table.attrs = {name: value for name, value in reply.items() if name != "cells"}
    return table


def _rows(data: Any) -> Data | None:
    return None if data is None else as_data(data)


def _noted(frame: pd.DataFrame, reply: Mapping[str, Any]) -> pd.DataFrame:
    frame.attrs["notes"] = reply["notes"]
    return frame


def _checked(kind: type[_Options], given: Mapping[str, Any]) -> _Options:
    try:
        return kind.model_validate(given)
    except ValidationError as error:
        faults = [
            f"{'.'.join(map(str, fault['loc']))} {fault['msg'].removeprefix('Value error, ')}".strip()
            for fault in error.errors()[:3]
        ]
        raise FitwireError("invalid_request", "; ".join(faults)) from None
