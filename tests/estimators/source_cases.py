"""An awkward Parquet table, and the requests whose answers must not depend on where its rows are."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from app.datasets import sources
from app.datasets.settings import DatasetSettings
from estimators import FitwireError, operations
from estimators.control import Control, controlled
from estimators.data.table import Source, as_data, from_columns
from estimators.fitted import Fitted
from estimators.options import Averaging, EffectOptions, FitOptions, HypothesisOptions, Model, TabulateOptions

ROWS = 3000


def sales():
    """Sorted by year, so that each part of the table sees only some of the levels, firms and outcomes."""
    rng = np.random.default_rng(7)
    row = np.arange(ROWS)
    x, z, shock = rng.normal(size=(3, ROWS))
    index = 0.8 * x - 0.4 * z
    frame = pd.DataFrame({"row": row, "year": 2020 + row // 1000, "x": x, "z": z, "income": rng.lognormal(10, 1, ROWS)})
    frame["region"] = np.where(row < 600, "west", rng.choice(["north", "south", "west"], ROWS))
    frame.loc[(row > 2400) & (shock > 0), "region"] = "east"
    frame["firm"], frame["month"] = [f"firm {i}" for i in row // 70], rng.integers(1, 13, ROWS)
    frame["xsq"], frame["price"] = x**2, z + shock + rng.normal(size=ROWS)
    frame["rare"] = np.isin(row, [1501, 1502, 1503, 2901, 2902, 2903, 2904]).astype(int)
    frame["spend"] = index + frame.price + shock + rng.normal(size=ROWS)
    frame["bought"] = (index + rng.logistic(size=ROWS) > 0).astype(int)
    frame["grade"] = np.digitize(index + rng.logistic(size=ROWS), [-1, 0, 1.5]).clip(row < 700, None)
    frame["brand"] = np.array(["d", "b", "c", "a"])[frame.grade]
    frame["visits"] = rng.poisson(np.exp(0.4 * index) * rng.gamma(2, 0.5, ROWS))
    frame["above"] = (x + z > 0).astype(int)
    frame["copies"], frame["share"] = rng.integers(0, 4, ROWS), rng.uniform(0.5, 3, ROWS)
    frame["patchy"] = np.where((row // 500 == 1) | (rng.random(ROWS) < 0.1), np.nan, rng.normal(size=ROWS))
    frame["segment"] = pd.Series(rng.choice(["trade", "retail"], ROWS)).where(row % 9 > 0)
    frame["faulty"] = np.where(row == 2345, np.inf, x)
    return frame


def open_sales(folder):
    """The table in memory, and as a source of six parts in three Hive partitions."""
    frame = sales()
    frame.to_parquet(folder / "sales", partition_cols=["year"], row_group_size=500, use_threads=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "PART_ROWS", 500)
        source = sources.open_source("lake", str(folder), "sales", DatasetSettings(source_memory_rows=0))
    assert [part.rows for part in source.parts] == [500] * 6
    return as_data(frame), source


@dataclass(frozen=True)
class DrawnPart:
    """Makes up its rows whenever it is loaded, and then adds a line to `log`."""

    seed: int
    log: Path | None = None
    rows: int = 40_000

    def columns(self):
        rng = np.random.default_rng(self.seed)
        x, z = rng.normal(size=(2, self.rows))
        y, firm = x + rng.logistic(size=self.rows) > 0, rng.integers(50, size=self.rows)
        return {"y": y.astype(float), "x": x, "z": z, "firm": firm.astype(float)}

    def load(self, names):
        if self.log:
            with self.log.open("a") as log:
                print(self.seed, file=log)
        return from_columns(self.columns())


def drawn(parts, scheduler=None, log=None):
    return Source(["y", "x", "z", "firm"], [DrawnPart(seed, log) for seed in range(parts)], scheduler)


def drawn_in_memory(parts):
    return as_data(pd.concat(pd.DataFrame(part.columns()) for part in drawn(parts).parts))


def fit(kind, formula, diagnostics=False, **model):
    options = FitOptions(diagnostics=diagnostics)
    return lambda data: operations.fit(data, Model(type=kind, formula=formula, **model), options)


def effects(model, **options):
    return lambda data: operations.effects(data, Model(**model), None, EffectOptions(**options))


def margins(model, **options):
    return lambda data: operations.margins(data, Model(**model), None, Averaging(**options))


def tabulate(**options):
    return lambda data: operations.tabulate(data, TabulateOptions(**options))


def compare(*formulas, **model):
    return lambda data: operations.compare(data, [Model(formula=each, **model) for each in formulas], FitOptions())


def effects_of_fitted(data):
    fitted = Fitted.model_validate(fit("logit", "bought ~ x * region")(as_data(sales()))["fitted"])
    return operations.effects(data, fitted, None, EffectOptions(by=["year"]))


LOGIT = {"type": "logit", "formula": "bought ~ x + I(x^2) + z + region"}
MLOGIT = {"type": "mlogit", "formula": "brand ~ x + z"}
FREQUENCY, SAMPLING = {"column": "copies", "kind": "frequency"}, {"column": "share", "kind": "sampling"}

ANSWERED = {
    "ols": fit("ols", "spend ~ x * region + log(income) + factor(year)", diagnostics=True),
    "ols, badly scaled": fit("ols", "spend ~ year + I(year^2) + income + I(income^2)"),
    "ols, frozen transforms": fit("ols", "scale(spend) ~ center(x) * scale(income)", vcov="hc3"),
    "ols, collinear and derived": fit("ols", "spend ~ x + xsq + z + I(x + z) + rare"),
    "ols, analytic weights": fit("ols", "spend ~ x", weights={"column": "share", "kind": "analytic"}),
    "ols, two-way clusters": fit("ols", "spend ~ x + z", cluster=["firm", "month"]),
    "two-stage least squares": fit("ols", "spend ~ x | price ~ z + income", cluster=["firm"]),
    "lpm": fit("lpm", "bought ~ x + region"),
    "logit": fit("logit", LOGIT["formula"]),
    "logit, firth": fit("logit", "bought ~ x + rare", method="firth"),
    "logit, frequency weights": fit("logit", "bought ~ x + region", weights=FREQUENCY, vcov="robust"),
    "logit, sampling weights and clusters": fit("logit", "bought ~ x", weights=SAMPLING, cluster=["firm"]),
    "logit, two-way clusters": fit("logit", "bought ~ x + z", cluster=["firm", "month"]),
    "logit, parts emptied by where": fit("logit", LOGIT["formula"], where="year != 2021 and region != 'west'"),
    "logit, a part emptied by missing values": fit("logit", "bought ~ x + patchy + segment"),
    "logit, one part left": fit("logit", "bought ~ x", where="row >= 2500 and region != 'nowhere'"),
    "probit": fit("probit", "bought ~ x + z", vcov="hc2"),
    "probit, nls": fit("probit", "bought ~ x + z", method="nls"),
    "mlogit": fit("mlogit", "brand ~ x + z", categories={"brand": {"reference": "c"}}, diagnostics=True),
    "ologit": fit("ologit", "grade ~ x + region"),
    "oprobit": fit("oprobit", "brand ~ x", categories={"brand": {"order": ["d", "b", "c", "a"]}}),
    "poisson": fit("poisson", "visits ~ x + region + offset(log(share))"),
    "negbin": fit("negbin", "visits ~ x + z", cluster=["firm"]),
    "effects by groups": effects(LOGIT, by=["year", "segment"], at={"z": [-1, 1]}),
    "effects at the means": effects(LOGIT, means=True, by=["year"], differences="pairwise"),
    "effects as elasticities": effects(MLOGIT, scale="elasticity"),
    "effects of a fitted model": effects_of_fitted,
    "unconditional effects": effects(LOGIT | {"weights": SAMPLING}, unconditional=True, by=["year"]),
    "unconditional clustered margins": margins(
        MLOGIT | {"cluster": ["firm", "month"]}, unconditional=True, by=["region"], differences="reference"
    ),
    "margins": margins(LOGIT | {"weights": FREQUENCY}, at={"region": ["east", "west"], "x": [0, 1]}),
    "tests": lambda data: operations.tests(data, Model(**LOGIT), HypothesisOptions(terms=["region"])),
    "compare": compare("bought ~ x", "bought ~ x + patchy", type="logit"),
    "compare, clustered": compare("spend ~ x", "spend ~ x + region", type="ols", cluster=["firm"]),
    "frequency table": tabulate(rows="brand", where="year > 2020"),
    "cross-table": tabulate(rows="region", columns="year", weights=FREQUENCY),
    "two by two": tabulate(rows="bought", columns="segment", weights=SAMPLING),
}

REFUSED = {
    "separation by a combination": ("separation", fit("logit", "above ~ income + x + z")),
    "separation by an empty cell": ("separation", fit("mlogit", "brand ~ x + I(row < 700)")),
    "no row passes": ("too_few_rows", fit("ols", "spend ~ x", where="year == 1999")),
    "an infinite cell": ("non_finite", fit("ols", "spend ~ faulty")),
    "the log of a negative": ("non_finite", fit("ols", "spend ~ log(2990.5 - row)")),
    "a missing cell": ("missing_values", fit("ols", "spend ~ segment", missing="error", where="row > 2990")),
    "an outcome that is no count": ("invalid_outcome", fit("poisson", "I(2998.5 - row) ~ x")),
    "an outcome that is not binary": ("invalid_outcome", fit("logit", "grade ~ x")),
}


def leaves(reply, path=""):
    if isinstance(reply, dict | list | tuple | np.ndarray):
        for key, value in reply.items() if isinstance(reply, dict) else enumerate(reply):
            # Both follow the route to the optimum, which starts from a few rows of each part.
            if key not in ("fitted", "iterations"):
                yield from leaves(value, f"{path}/{key}")
    else:
        yield path, reply


def assert_same(reply, expected):
    assert dict(leaves(reply)) == {
        path: pytest.approx(value, rel=1e-9, abs=1e-11) if isinstance(value, float) else value
        for path, value in leaves(expected)
    }


def assert_same_answer(case, table, source):
    expected = ANSWERED[case](table)
    with controlled(Control(threads=2, block_rows=200)):
        assert_same(ANSWERED[case](source), expected)


def assert_same_refusal(case, table, source):
    code, request = REFUSED[case]
    found = []
    for data in (table, source):
        with pytest.raises(FitwireError) as caught:
            request(data)
        found.append(vars(caught.value))
    assert found[0]["code"] == code
    assert found[1] == found[0]
