"""Simulated rows with an outcome for every family, and short ways to ask the estimators about them."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from estimators import operations, options
from estimators.data.table import as_data
from estimators.fitted import Fitted

OUTCOMES = {
    "ols": "amount",
    "lpm": "yes",
    "logit": "yes",
    "probit": "yes",
    "mlogit": "grade",
    "ologit": "grade",
    "oprobit": "grade",
    "poisson": "visits",
    "negbin": "visits",
    "clogit": "chosen",
}
VARIANTS = (*OUTCOMES, "logit-nls", "probit-nls", "logit-firth", "mlogit-firth")
"""Every type, and every other method after a hyphen."""
REGRESSORS = "x + I(x^2) + log(z) + d + g + x:d"


@cache
def survey(sets=80, seed=1):
    """Shuffled choice sets of two to five rows. Weights and clusters hold whole sets. Do not edit it in place."""
    random = np.random.default_rng(seed)
    member = np.repeat(np.arange(sets), random.integers(2, 6, sets))
    n = len(member)
    x, z, d = random.normal(1, 1, n), random.gamma(4, 0.5, n), random.integers(2, size=n)
    g, exposure = random.choice(["a", "b", "c"], n), random.uniform(0.5, 2, n)
    firm, year = random.integers(16, size=sets)[member], random.integers(9, size=sets)[member]
    index = 0.7 * x - 0.15 * x**2 + 0.5 * np.log(z) - 0.4 * d + 0.3 * x * d + 0.4 * (g == "b") - 0.5
    index += 0.3 * random.normal(size=16)[firm] + 0.3 * random.normal(size=9)[year]
    utility = pd.Series(index + random.gumbel(size=n))
    frame = pd.DataFrame({"x": x, "z": z, "d": d, "g": g, "exposure": exposure, "set": member})
    frame = frame.assign(
        firm=firm,
        year=year,
        region=random.choice(np.array(["north", "south", None]), n),
        frequency=random.integers(1, 4, sets)[member],
        weight=random.uniform(5, 30, sets)[member],
        amount=6 + index + random.normal(size=n) * (0.4 + 0.2 * z),
        yes=(index + random.logistic(size=n) > 0).astype(int),
        grade=np.digitize(index + random.logistic(size=n), [-1, 0.2, 1.3]),
        visits=random.poisson(exposure * np.exp(0.7 + index) * random.gamma(2, 0.5, n)),
        chosen=(utility == utility.groupby(member).transform("max")).astype(int),
    )
    return frame.iloc[random.permutation(n)].reset_index(drop=True)


def repeated(frame):
    """The rows that the frequency weights stand for. Each copy of a choice set is a set of its own."""
    rows = frame.loc[frame.index.repeat(frame.frequency)]
    return rows.assign(set=rows["set"] * 100 + rows.groupby(level=0).cumcount().to_numpy()).reset_index(drop=True)


def weighted_by(kind):
    return kind and {"column": "frequency" if kind == "frequency" else "weight", "kind": kind}


def model_of(variant, regressors=REGRESSORS, weights=None, **fields):
    kind, _, method = variant.partition("-")
    model = {"type": kind, "formula": f"{OUTCOMES[kind]} ~ {regressors}", "method": method or "ml"}
    return model | {"group": "set" if kind == "clogit" else None, "weights": weighted_by(weights)} | fields


def is_least_squares(variant):
    return variant in ("ols", "lpm") or variant.endswith("nls")


def weight_kinds(variant):
    if variant.endswith("firth"):
        return [None, "frequency"]
    return [None, "frequency", "sampling", *(["analytic"] if is_least_squares(variant) else [])]


WEIGHTED_VARIANTS = [(variant, weights) for variant in VARIANTS for weights in weight_kinds(variant)]


def _rows(data):
    return None if data is None else as_data(data)


def _model(model):
    return (Fitted if model["type"] == "fitted" else options.Model).model_validate(model)


def fit(data, model, **asked):
    return operations.fit(_rows(data), _model(model), options.FitOptions(**{"effects": False} | asked))


def effects(data, model, newdata=None, **asked):
    return operations.effects(_rows(data), _model(model), _rows(newdata), options.EffectOptions(**asked))


def margins(data, model, newdata=None, **asked):
    return operations.margins(_rows(data), _model(model), _rows(newdata), options.Averaging(**asked))


def predictions(data, model, newdata=None, **asked):
    return operations.predictions(_rows(data), _model(model), _rows(newdata), options.Confidence(**asked))


def wald(data, model, **asked):
    return operations.tests(_rows(data), _model(model), options.HypothesisOptions(**asked))


def compare(data, *models):
    return operations.compare(_rows(data), list(map(_model, models)), options.FitOptions(effects=False))


def tabulate(data, **asked):
    return operations.tabulate(_rows(data), options.TabulateOptions(**asked))


def column(rows, name="estimate"):
    return np.array([row[name] for row in rows], dtype=float)


def parameter_rows(reply):
    """The coefficients, followed by any cutpoints or alpha."""
    measures = reply["statistics"]
    return [*reply["coefficients"], *measures.get("cutpoints", []), *filter(None, [measures.get("alpha")])]


def note_codes(reply):
    return {note["code"] for note in reply["notes"]}


def close(expected, tolerance=1e-6):
    return pytest.approx(expected, rel=tolerance, abs=tolerance / 100, nan_ok=True)


def leaves(reply, path=""):
    """A reply as one flat dictionary, so that a difference between two is reported with its path."""
    if isinstance(reply, dict | list | tuple | np.ndarray):
        items = reply.items() if isinstance(reply, dict) else enumerate(reply)
        return {place: leaf for key, part in items for place, leaf in leaves(part, f"{path}/{key}").items()}
    return {path: None if isinstance(reply, float) and np.isnan(reply) else reply}


def assert_same(found, expected, tolerance=1e-7, ignore=()):
    """Two replies agree, apart from the fields to `ignore` and those that depend on the route taken."""
    skipped = {"iterations", "fitted", *ignore}
    found, expected = (
        {place: leaf for place, leaf in leaves(reply).items() if skipped.isdisjoint(place.split("/"))}
        for reply in (found, expected)
    )
    assert expected
    numbers = {place: close(leaf, tolerance) for place, leaf in expected.items() if isinstance(leaf, float)}
    assert found == expected | numbers
