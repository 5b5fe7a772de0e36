"""Small models that between them use every field of `fitted`, and the questions that are put to them.

`python -m tests.estimators.portable` stores them in the current format. A stored format is never written again.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from estimators import FitwireError
from estimators.fitted import FORMAT
from tests.estimators.simulated import effects, fit, margins, model_of, predictions, survey, wald

LABELS = {"0": "none", "1": "low", "2": "mid", "3": "high"}
MODELS = {
    "powers": model_of("ols", "time + time^2 + scale(z) + g + I(2 * z)", "analytic", cluster=["firm"]),
    "derived": model_of("probit", "x + square + flag + day", vcov="bootstrap", bootstrap={"reps": 20, "seed": 3}),
    "labels": model_of(
        "mlogit",
        "x + code",
        where="firm > 1",
        categories={"grade": {"labels": LABELS, "reference": "mid"}, "code": {"labels": {"10": "ten", "2": "two"}}},
    ),
    "ordered": model_of("ologit", "x + factor(d) + g", categories={"g": {"order": ["c", "a", "b"], "reference": "a"}}),
    "counts": model_of("negbin", "x + offset(log(exposure))", "sampling"),
    "choices": model_of("clogit", "x + d"),
    "empty_cell": model_of("logit-firth", "x + g * flag", where="not (g == 'c' and flag)", event=0),
    "instruments": model_of("ols", "d + d:size | firm | x ~ z + yes", cluster=["year"]),
    "dot": model_of("lpm", "."),
}


def with_more_types(rows):
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rows.firm * 30, unit="D")
    flag, code = rows.z > 2, np.where(rows.year < 4, 10, 2)
    return rows.assign(
        size=rows.firm / 4, time=rows.year + 2000, square=rows.x**2, flag=flag, code=code, day=day.dt.strftime("%F")
    )


def fitted(name):
    data = with_more_types(survey()).astype({"day": "datetime64[s]"})
    return fit(data[["yes", "x", "g"]] if name == "dot" else data, MODELS[name])["fitted"]


def answers(model, new):
    """Everything that can be asked without the estimation data."""
    questions = {
        "effects": lambda: effects(None, model, new)["effects"],
        "margins": lambda: margins(None, model, new)["margins"],
        "predictions": lambda: predictions(None, model, new)["predictions"],
        "test": lambda: wald(None, model, terms=["time" if "time" in model["model"]["formula"] else "x"]),
    }
    found = {}
    for name, ask in questions.items():
        try:
            found[name] = ask()
        except FitwireError as refusal:
            found[name] = refusal.code
    return json.loads(json.dumps(found, default=np.ndarray.tolist), parse_constant=lambda _: None)


def new_rows():
    rows = with_more_types(survey().query("set < 2")).drop(columns="region").round(2)
    return rows[["x", "z", "d", "g", "exposure", "set", "size", "time", "flag", "code", "day"]].to_dict("list")


if __name__ == "__main__":
    folder = Path(__file__).parent / f"fitted_format_{FORMAT}"
    folder.mkdir()
    for name in MODELS:
        stored = {"fitted": fitted(name), "newdata": new_rows(), "answers": answers(fitted(name), new_rows())}
        (folder / f"{name}.json").write_text(json.dumps(stored) + "\n")
