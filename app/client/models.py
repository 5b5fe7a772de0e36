"""Fitted models, and what can be asked of them. Keyword arguments are the fields of the matching request."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from app.client.results import Reported, Result
from app.reports.document import Reply
from app.reports.listings import NUMBERS
from estimators.frames import prediction_frame, tidy

Post = Callable[..., Reply]


class FittedModel:
    """Effects, margins, predictions and tests of a fitted model. Each frame has its notes in `attrs["notes"]`."""

    def __init__(self, post: Post, fitted: Mapping[str, Any], data: Any = None, conf_level: float = 0.95) -> None:
        self.fitted = fitted
        """Plain JSON that `Client.load`, on any server, accepts."""
        self._post = post
        # A shallow copy is enough for pandas to keep later edits of the caller's frame away from this one.
        self._data = data.copy(deep=False) if isinstance(data, pd.DataFrame) else data
        self._conf_level = conf_level

    def effects(self, newdata: Any = None, **options: Any) -> Result:
        """Average marginal effects; with `differences`, the differences between their cells."""
        return self._averages("effects", newdata, options)

    def margins(self, newdata: Any = None, **options: Any) -> Result:
        """Average predictions; with `differences`, the differences between their cells."""
        return self._averages("margins", newdata, options)

    def predict(self, newdata: Any = None, **options: Any) -> Result:
        """Predictions for `newdata`, or else for the estimation data, on the same index."""
        reply = self._ask("predictions", self._rows(newdata) | options)
        for entry in reply["predictions"]:
            entry.update({name: np.array(entry[name], dtype=float) for name in NUMBERS})
        rows = self._data if newdata is None else newdata
        index = rows.index if isinstance(rows, pd.DataFrame) else None
        return Result.of(prediction_frame(reply["predictions"], index), "predictions", reply)

    def test(self, *restrictions: str, **options: Any) -> tuple[Result, Reply]:
        """A line for each restriction, and the joint Wald test of them and of any `terms`."""
        reply = self._ask("tests", {"restrictions": restrictions} | options)
        return Result.of(tidy(reply["estimates"]), "tests", reply), reply["joint"]

    def _averages(self, endpoint: str, newdata: Any, options: dict[str, Any]) -> Result:
        reply = self._ask(endpoint, self._rows(newdata) | options)
        rows = reply["differences" if options.get("differences") else endpoint]
        return Result.of(tidy(rows), endpoint, reply, bool(options.get("means")))

    def _rows(self, newdata: Any) -> dict[str, Any]:
        return {"data": self._data} if newdata is None else {"newdata": newdata}

    def _ask(self, endpoint: str, fields: dict[str, Any]) -> Reply:
        return self._post(endpoint, **{"model": self.fitted, "conf_level": self._conf_level} | fields)


class Printed(Reported):
    def __repr__(self) -> str:
        return self.summary().rstrip()


class Fit(FittedModel, Printed):
    """A model just fitted. Print it for the regression table."""

    endpoint = "fit"

    def __init__(self, post: Post, reply: Reply, data: Any) -> None:
        super().__init__(post, reply["fitted"], data, reply["inference"]["conf_level"])
        self.reply = reply
        self.statistics, self.sample, self.notes = reply["statistics"], reply["sample"], reply["notes"]
        self.diagnostics = reply["diagnostics"]

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        return tidy(self.reply["coefficients"])

    def predict(self, newdata: Any = None, **options: Any) -> Result:
        if newdata is None and "absorbed" in self.statistics:  # `fitted` does not hold the effects, so fit again.
            options = {"model": self.fitted["model"]} | options
        return super().predict(newdata, **options)


class Comparison(Printed):
    """Models fitted on their common rows. Print it to see them side by side."""

    endpoint = "compare"

    def __init__(self, reply: Reply) -> None:
        self.reply = reply
        self.notes = reply["notes"]
        self.coefficients, self.effects = (
            tidy([{"model": i, **row} for i, fit in enumerate(reply["fits"]) for row in fit[part] or ()])
            for part in ("coefficients", "effects")
        )
        self.tests = tidy(reply["tests"])
        self.statistics = [fit["statistics"] for fit in reply["fits"]]
