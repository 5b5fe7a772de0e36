"""Random data as users have it: correlated, uncentred and on mixed scales, with an outcome for every model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

OUTCOMES = {
    "ols": "amount",
    "logit": "event",
    "probit": "event",
    "mlogit": "choice",
    "ologit": "grade",
    "oprobit": "grade",
    "poisson": "visits",
    "negbin": "visits",
}


@dataclass
class Simulated:
    frame: pd.DataFrame
    regressors: list[str]

    def model(self, kind: str, extra: str = "", **options: Any) -> dict[str, Any]:
        return {"type": kind, "formula": f"{OUTCOMES[kind]} ~ {' + '.join(self.regressors)}{extra}", **options}

    def arrays(self, kind: str) -> tuple[Any, Any]:
        """y and X with its constant, ready made, as a peer likes them best."""
        x = np.column_stack([np.ones(len(self.frame)), self.frame[self.regressors].to_numpy()])
        return self.frame[OUTCOMES[kind]].to_numpy(), np.asfortranarray(x)

    def columns(self, kind: str) -> dict[str, Any]:
        return {name: self.frame[name].to_numpy() for name in (OUTCOMES[kind], *self.regressors)}


def simulate(random: np.random.Generator, rows: int, regressors: int, outcomes: int = 5, **groups: int) -> Simulated:
    """Each further keyword adds a column with that many groups, which shift the outcomes a little."""
    standard = 0.8 * random.normal(size=(regressors, rows)) + 0.6 * random.normal(size=rows)
    scales, centres = 10 ** random.uniform(-2, 3, regressors), random.uniform(-5, 5, regressors)
    names = [f"x{i}" for i in range(regressors)]
    columns: dict[str, Any] = dict(zip(names, (standard + centres[:, None]) * scales[:, None], strict=True))
    slopes = random.normal(size=(outcomes, regressors))
    slopes -= slopes.mean(axis=1, keepdims=True) * 0.7
    indices = slopes @ standard / np.sqrt(regressors)
    for name, count in groups.items():
        columns[name] = random.integers(count, size=rows)
        indices[0] += 0.3 * random.normal(size=count)[columns[name]]
    latent = indices[0] + random.logistic(size=rows)
    columns |= {
        "amount": 10 + indices[0] + random.normal(size=rows),
        "event": (latent > 0.3).astype(int),
        "choice": (indices + random.gumbel(size=indices.shape)).argmax(axis=0),
        "grade": np.digitize(latent, [-1.5, -0.5, 0.5, 1.5]),
        "visits": random.poisson(np.exp(0.5 + 0.4 * indices[0]) * random.gamma(2, 0.5, rows)),
    }
    return Simulated(pd.DataFrame(columns), names)
