"""How often 95% intervals cover the truth in simulated samples. Exits non-zero if any rate is outside 93 to 97%.

Run: python benchmarks/coverage.py
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special
from tqdm import trange

from estimators import operations
from estimators.arrays import Floats
from estimators.data.table import as_data
from estimators.options import EffectOptions, FitOptions, Model
from estimators.replies import Interval

Columns = dict[str, Any]
SEED, SLOPE, ROWS, CLUSTERS, BAND = 0, 0.5, 500, 100, (0.93, 0.97)


def heteroskedastic(random: np.random.Generator) -> Columns:
    x = random.normal(size=ROWS)
    return {"x": x, "y": SLOPE * x + random.normal(size=ROWS) * (0.5 + np.abs(x))}


def overdispersed(random: np.random.Generator) -> Columns:
    x = random.uniform(-1, 1, ROWS)
    return {"x": x, "y": random.poisson(np.exp(1 + SLOPE * x) * random.gamma(2, 0.5, ROWS))}


def selected_on_outcome(random: np.random.Generator) -> Columns:
    """Events are a third as likely to be sampled where x is positive."""
    x = random.normal(size=2 * ROWS)
    y = SLOPE * x + random.logistic(size=2 * ROWS) > 0
    chance = np.where(y & (x > 0), 0.2, 0.6)
    drawn = random.random(2 * ROWS) < chance
    return {"x": x[drawn], "y": y[drawn], "weight": 1 / chance[drawn]}


def _shared(random: np.random.Generator, *groupings: Any) -> Floats:
    """Standard normal, with equal shares of its variance from each grouping and from the row."""
    total = sum(random.normal(size=CLUSTERS)[groups] for groups in groupings) + random.normal(size=len(groupings[0]))
    return np.asarray(total / np.sqrt(len(groupings) + 1))


def clustered(random: np.random.Generator) -> Columns:
    firm = np.arange(10 * CLUSTERS) // 10
    x = _shared(random, firm)
    y = SLOPE * x + _shared(random, firm)
    return {"x": x, "y": y, "event": y > 0, "firm": firm}


def crossed(random: np.random.Generator) -> Columns:
    firm, year = random.integers(CLUSTERS, size=(2, 20 * CLUSTERS))
    x = _shared(random, firm, year)
    return {"x": x, "y": SLOPE * x + _shared(random, firm, year), "firm": firm, "year": year}


def varied_effects(random: np.random.Generator) -> Columns:
    """The effect of x depends so much on z that the sample's mean of z is a large part of the error."""
    firm = np.arange(10 * CLUSTERS) // 10
    x, z, own_z = random.normal(size=len(firm)), _shared(random, firm), random.normal(size=len(firm))
    y = (SLOPE + 2 * z) * x + _shared(random, firm)
    event = (SLOPE + 2 * own_z) * x + random.normal(size=len(firm)) > 0
    return {"x": x, "z": z, "own_z": own_z, "y": y, "event": event, "firm": firm}


def _probit_step() -> float:
    """The population's effect of x from 0 to 1 in `varied_effects`: E Phi(b + 2z) - 1/2."""
    return float(special.ndtr(SLOPE / np.sqrt(5)) - 0.5)


@dataclass(frozen=True)
class Study:
    name: str
    draw: Callable[[np.random.Generator], Columns]
    model: dict[str, Any]
    samples: int = 4000
    effect: dict[str, Any] = field(default_factory=dict)
    """Asks for an unconditional effect of x, in place of its coefficient."""
    truth: float = SLOPE

    def covers(self, random: np.random.Generator, *, naive: bool) -> bool:
        """If `naive`, with the classical or conditional error that the study's own should improve on."""
        data, model = as_data(self.draw(random)), {"type": "ols", "formula": "y ~ x"} | self.model
        row: Interval
        if self.effect:
            asked = EffectOptions(variables=["x"], unconditional=not naive, **self.effect)
            row = operations.effects(data, Model(**model), None, asked)["effects"][0]
        else:
            if naive:
                model |= {"vcov": "classical", "cluster": None, "bootstrap": None, "weights": None}
            elif model.get("vcov") == "bootstrap":
                model["bootstrap"] = {"reps": 99, "seed": int(random.integers(2**32))}
            row = operations.fit(data, Model(**model), FitOptions(effects=False))["coefficients"][-1]
        low, high = row["conf_low"], row["conf_high"]
        return low is not None and high is not None and low <= self.truth <= high


STUDIES = [
    Study("Robust: OLS, heteroskedastic", heteroskedastic, {"vcov": "robust"}),
    Study("Robust: Poisson, overdispersed", overdispersed, {"type": "poisson"}),
    Study(
        "Robust: logit, sampling weights",
        selected_on_outcome,
        {"type": "logit", "weights": {"column": "weight", "kind": "sampling"}},
    ),
    Study("Clustered: OLS", clustered, {"cluster": ["firm"]}),
    Study("Clustered: probit", clustered, {"type": "probit", "formula": "event ~ x", "cluster": ["firm"]}),
    Study("Clustered two ways: OLS", crossed, {"cluster": ["firm", "year"]}),
    Study("Bootstrap of rows: OLS, heteroskedastic", heteroskedastic, {"vcov": "bootstrap"}, 2000),
    Study("Bootstrap of clusters: OLS", clustered, {"vcov": "bootstrap", "cluster": ["firm"]}, 2000),
    Study(
        "Unconditional: probit, discrete change",
        varied_effects,
        {"type": "probit", "formula": "event ~ x * own_z", "vcov": "robust"},
        effect={"change": {"from": 0, "to": 1}},
        truth=_probit_step(),
    ),
    Study(
        "Unconditional, clustered: OLS, slope",
        varied_effects,
        {"formula": "y ~ x * z", "cluster": ["firm"]},
        effect={"change": "slope"},
    ),
]


def coverage(position: int, samples: int, *, naive: bool) -> float:
    study = STUDIES[position]
    steps = trange(samples, desc=study.name, leave=False, disable=None)
    return sum(study.covers(np.random.default_rng([SEED, position, i]), naive=naive) for i in steps) / samples


def main() -> int:
    print("| Errors and model | Samples | Coverage | Simulation error | Naive coverage |\n|---|---|---|---|---|")
    missed = []
    for position, study in enumerate(STUDIES):
        rate, naive = coverage(position, study.samples, naive=False), coverage(position, 500, naive=True)
        error = np.sqrt(rate * (1 - rate) / study.samples)
        print(f"| {study.name} | {study.samples:,} | {rate:.1%} | {error:.2%} | {naive:.0%} |", flush=True)
        if not BAND[0] <= rate <= BAND[1]:
            missed.append(study.name)
    if missed:
        print(f"Outside {BAND[0]:.0%} to {BAND[1]:.0%}: {'; '.join(missed)}", file=sys.stderr)
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
