"""statsmodels and pandas behind FastAPI, written as one would for speed: no formula, no validation of cells."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from fastapi import FastAPI, UploadFile
from pydantic import BaseModel

from benchmarks.speed.peers import statsmodels_fit

app = FastAPI()


class Request(BaseModel):
    data: dict[str, Any] | list[Any]
    model: dict[str, str]


@app.get("/healthz")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@app.post("/v1/datasets")
def upload(file: UploadFile) -> dict[str, Any]:
    """The file's name says which reader to use and with what options, so nothing has to be detected."""
    from benchmarks.speed.uploads import CASES

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, str(file.filename))
        with path.open("wb") as copy:
            shutil.copyfileobj(file.file, copy)
        frame = CASES[int(path.name.partition(".")[0])].peer(str(path))
        mixed = frame.select_dtypes("object", exclude="str").columns
        with tempfile.NamedTemporaryFile(dir=os.environ["FITWIRE_DATA_DIR"], suffix=".arrow", delete=False) as stored:
            frame.astype(dict.fromkeys(mixed, "str")).to_feather(stored, compression="uncompressed")
            os.fsync(stored.fileno())
    numbers = frame.select_dtypes("number")
    return {"missing": frame.isna().sum().tolist(), "low": numbers.min().tolist(), "high": numbers.max().tolist()}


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
