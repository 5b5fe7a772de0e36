"""What users bring beyond the headline cases, each at one size and at ten times it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import orjson
import pandas as pd

from benchmarks.speed import peers
from benchmarks.speed.harness import Answer, Bench, answer_of, duration, heading, line, timed
from benchmarks.speed.server import Server, encoded, running
from benchmarks.speed.simulated import Simulated, simulate

Make = Callable[..., Simulated]


@dataclass
class Case:
    data: Simulated
    endpoint: str
    request: dict[str, Any]
    peer: Callable[[], Answer | None] | None = None
    """Returns None where the answers cannot be compared, as with different random draws."""
    peer_name: str = "statsmodels"
    ours: Callable[[Any], Answer] = lambda reply: answer_of(reply["coefficients"])


def _fit(data: Simulated, kind: str, peer_options: dict[str, Any] | None = None, **options: Any) -> Case:
    peer = partial(peers.statsmodels_coefficients, kind, *data.arrays(kind), **peer_options or {})
    return Case(data, "fit", {"model": data.model(kind, **options), "effects": False}, peer)


def _levels(make: Make, kind: str, terms: str = " + town") -> Case:
    data = make(5, town=500)
    data.frame["state"] = [f"state {code // 10:02}" for code in data.frame["town"]]
    data.frame["town"] = [f"town {code:03}" for code in data.frame["town"]]
    model = data.model(kind, terms)

    def statsmodels() -> Answer:
        y, x = data.arrays(kind)
        dummies = pd.get_dummies(data.frame["town"], drop_first=True)
        return peers.statsmodels_coefficients(kind, y, np.hstack([x, dummies]))

    if kind == "ols":
        return Case(
            data,
            "fit",
            {"model": model},
            partial(peers.pyfixest_coefficients, model["formula"], data.frame),
            "pyfixest",
        )
    return Case(data, "fit", {"model": model}, statsmodels)


def _wide_ols(make: Make) -> Case:
    data = make(300)
    peer = partial(peers.pyfixest_coefficients, data.model("ols")["formula"], data.frame)
    return Case(data, "fit", {"model": data.model("ols")}, peer, "pyfixest")


def _clusters(make: Make) -> Case:
    data = make(20, firm=None)
    model = data.model("ols", cluster=["firm"])
    peer = partial(peers.pyfixest_coefficients, model["formula"], data.frame, {"CRV1": "firm"})
    return Case(data, "fit", {"model": model}, peer, "pyfixest")


def _averages(data: Simulated, parts: Callable[[Any], Iterator[Any]], **averaging: Any) -> Case:
    y, x = data.arrays("logit")

    def peer() -> Answer:
        result = peers.statsmodels_fit("logit", y, x)
        found = [result.get_prediction(part, average=True) for part in parts(x)]
        return [each.predicted for each in found], np.concatenate([np.ravel(each.se) for each in found])

    return Case(
        data, "margins", {"model": data.model("logit"), **averaging}, peer, ours=lambda r: answer_of(r["margins"])
    )


def _groups(make: Make) -> Case:
    data = make(20, store=1000)
    members = data.frame.groupby("store").indices
    return _averages(data, lambda x: (x[rows] for rows in members.values()), by=["store"])


def _curve(make: Make) -> Case:
    data = make(20)
    points = np.linspace(*data.frame["x0"].quantile([0.01, 0.99]), 200)

    def parts(x: Any) -> Iterator[Any]:
        x = x.copy()
        for x[:, 1] in points:
            yield x

    return _averages(data, parts, at={"x0": points})


def _predictions(make: Make) -> Case:
    data = make(20)
    y, x = data.arrays("logit")

    def peer() -> Answer:
        found = peers.statsmodels_fit("logit", y, x).get_prediction()
        found.conf_int()
        return found.predicted, found.se

    def ours(reply: Any) -> Answer:
        return reply["predictions"][0]["estimate"], reply["predictions"][0]["std_error"]

    return Case(data, "predictions", {"model": data.model("logit")}, peer, ours=ours)


def _bootstrap(make: Make) -> Case:
    data = make(5)
    (y, x), random = data.arrays("logit"), np.random.default_rng(0)

    def peer() -> None:
        start = peers.statsmodels_fit("logit", y, x).params
        for _ in range(999):
            rows = random.integers(len(y), size=len(y))
            peers.statsmodels_fit("logit", y[rows], x[rows], start_params=start)

    return Case(data, "fit", {"model": data.model("logit", vcov="bootstrap")}, peer, "a loop of statsmodels fits")


def _grades(make: Make) -> Case:
    data = make(10)
    data.frame["grade"] = pd.qcut(data.frame["amount"], 20, labels=False)
    return _alone(data, "fit", data.model("ologit"), effects=False)


def _alone(data: Simulated, endpoint: str, model: dict[str, Any], **request: Any) -> Case:
    return Case(data, endpoint, {"model": model, **request})


CASES: dict[str, tuple[int, Callable[[Make], Case]]] = {
    "OLS with effects, text category of 500 levels": (20_000, lambda make: _levels(make, "ols")),
    "Logit with effects, text category of 500 levels": (20_000, lambda make: _levels(make, "logit")),
    "OLS with effects, those levels nested in 50 others": (
        20_000,
        lambda make: _levels(make, "ols", " + state + town"),
    ),
    "OLS with effects, 300 regressors": (20_000, _wide_ols),
    "Logit, 300 regressors": (20_000, lambda make: _fit(make(300), "logit")),
    "Mlogit, 20 outcomes, 10 regressors": (10_000, lambda make: _fit(make(10, 20), "mlogit")),
    "Ordered logit, 20 outcomes, 10 regressors": (100_000, _grades),
    "OLS, a cluster for every 10 rows": (100_000, _clusters),
    "OLS with HC3": (100_000, lambda make: _fit(make(20), "ols", {"cov_type": "HC3"}, vcov="hc3")),
    "Logit margins `by` 1,000 groups": (100_000, _groups),
    "Logit effects `by` 1,000 groups": (
        100_000,
        lambda make: _alone(d := make(20, store=1000), "effects", d.model("logit"), by=["store"]),
    ),
    "Logit margins, 200-point `at` curve": (10_000, _curve),
    "Logit predictions for every row": (100_000, _predictions),
    "Logit with Firth's penalty": (
        100_000,
        lambda make: _alone(d := make(20), "fit", d.model("logit", method="firth")),
    ),
    "Logit, 999 bootstrap replicates": (2_000, _bootstrap),
    "Logit effects with unconditional errors": (
        100_000,
        lambda make: _alone(d := make(20), "effects", d.model("logit"), unconditional=True),
    ),
    "Logit with diagnostics": (100_000, lambda make: _alone(d := make(20), "fit", d.model("logit"), diagnostics=True)),
}


def run(bench: Bench) -> None:
    heading("Work", "Rows", "fitwire", "Peer", "Its time", "Ratio")
    with running() as server:
        for name, (rows, build) in CASES.items():
            for size in (rows, 10 * rows) if bench.wants(name) else ():
                _run_case(bench, server, name, size, build)


def _run_case(bench: Bench, server: Server, name: str, rows: int, build: Callable[[Make], Case]) -> None:
    def make(*shape: int, **groups: int | None) -> Simulated:
        return simulate(bench.random, rows, *shape, **{key: count or rows // 10 for key, count in groups.items()})

    case = build(make)
    body = encoded(data=server.store(case.data.frame), **case.request)
    ours, reply = timed(partial(server.send, f"/v1/{case.endpoint}", body), 2)
    if case.peer is None:
        line(name, f"{rows:,}", duration(ours), "", "", "")
        return
    theirs, answer = timed(case.peer)
    if answer is not None:
        bench.agree(name, case.ours(orjson.loads(reply)), answer)
    line(name, f"{rows:,}", duration(ours), case.peer_name, duration(theirs), f"{theirs / ours:.1f}x")
