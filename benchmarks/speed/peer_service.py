"""statsmodels behind FastAPI, written as one would for speed: no formula, no validation of cells."""

from typing import Any

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.speed.peers import statsmodels_fit

app = FastAPI()


class Request(BaseModel):
    data: dict[str, Any] | list[Any]
    model: dict[str, str]


@app.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/v1/fit")
def fit(request: Request) -> dict[str, Any]:
    outcome, *regressors = request.model["formula"].replace("~", "+").replace(" ", "").split("+")
    data = request.data
    y, *columns = (
        np.array(data[name] if isinstance(data, dict) else [row[name] for row in data])
        for name in (outcome, *regressors)
    )
    result = statsmodels_fit(request.model["type"], y, np.array([np.ones(len(y)), *columns]).T)
    effects = result.get_margeff()

    def rows(estimates: Any, errors: Any) -> list[dict[str, float]]:
        return [{"estimate": a, "std_error": b} for a, b in zip(estimates.ravel(), errors.ravel(), strict=True)]

    return {"coefficients": rows(result.params.T, result.bse.T), "effects": rows(effects.margeff, effects.margeff_se)}
