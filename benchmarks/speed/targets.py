"""The headline comparisons. fitwire is always timed over HTTP; a peer runs in process unless it says otherwise."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import numpy as np
import orjson

from benchmarks.speed import peers
from benchmarks.speed.harness import Bench, answer_of, duration, heading, line, timed
from benchmarks.speed.server import PEER_SERVICE, Server, encoded, running
from benchmarks.speed.simulated import simulate

ROWS = 1_000_000
TUNED, USUAL = "statsmodels, tuned", "statsmodels, as usual"
GOALS = {"ols": 3, "logit": 6, "probit": 5, "mlogit": 10, "ologit": 5, "oprobit": 5, "poisson": 5, "negbin": 5}


def run(bench: Bench) -> None:
    heading("Work", "fitwire", "Against", "Its time", "Ratio", "Goal")
    with running() as server:
        _large_fits(bench, server)
        _absorbed(bench, server)
        _effects(bench, server)
        _inline(bench, server)
        _scoring(bench, server)
    _memory(bench)


def _faster(name: str, ours: float, peer: str, theirs: float, goal: float) -> None:
    verdict = f"{goal}x" if theirs / ours >= goal else f"{goal}x, missed"
    line(name, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}x faster", verdict)


def _at_most(name: str, ours: str, against: str, theirs: str, ratio: float, goal: float) -> None:
    line(name, ours, against, theirs, f"{ratio:.1f}x", f"at most {goal}x" + ("" if ratio <= goal else ", missed"))


def _large_fits(bench: Bench, server: Server) -> None:
    names = {kind: f"1M x 20 {kind}" for kind in GOALS if bench.wants(f"1M x 20 {kind}")}
    if not names:
        return
    data = simulate(bench.random, ROWS, 20)
    stored = server.store(data.frame)
    for kind, name in names.items():
        model = data.model(kind, vcov="classical")
        ours, reply = timed(partial(server.send, "/v1/fit", encoded(data=stored, model=model, effects=False)))
        with_effects, _ = timed(partial(server.send, "/v1/fit", encoded(data=stored, model=model)))
        rivals = {TUNED: timed(partial(peers.statsmodels_coefficients, kind, *data.arrays(kind)), 5)}
        if kind == "ols":
            rivals["pyfixest"] = timed(partial(peers.pyfixest_coefficients, model["formula"], data.frame), 5)
        elif kind in ("logit", "probit", "mlogit", "poisson"):
            y, x = data.arrays(kind)
            rivals[USUAL] = timed(partial(peers.statsmodels_as_usual, kind, y, np.ascontiguousarray(x)), 5)
        for peer, (seconds, answer) in rivals.items():
            tolerance = 1e-2 if kind in ("ologit", "oprobit") else 1e-4  # There the peer's derivatives are numerical.
            bench.agree(f"{name}, {peer}", answer_of(orjson.loads(reply)["coefficients"]), answer, tolerance)
            _faster(name, ours, peer, seconds, GOALS[kind])
        _at_most(f"{name} with effects", duration(with_effects), "its own fit", duration(ours), with_effects / ours, 2)


def _absorbed(bench: Bench, server: Server) -> None:
    if not bench.wants(name := "1M x 20, two absorbed effects, clustered"):
        return
    data = simulate(bench.random, ROWS, 20, firm=100_000, year=1_000)
    model = data.model("ols", " | firm + year", cluster=["firm"])
    request = encoded(data=server.store(data.frame), model=model, effects=False)
    ours, reply = timed(partial(server.send, "/v1/fit", request))
    rivals = {
        "pyfixest": timed(partial(peers.pyfixest_coefficients, model["formula"], data.frame, {"CRV1": "firm"}), 8)
    }
    if in_r := peers.r_fixest(model["formula"], data.frame, "firm"):
        rivals["R fixest"] = in_r
    for peer, (seconds, answer) in rivals.items():
        bench.agree(f"{name}, {peer}", answer_of(orjson.loads(reply)["coefficients"]), answer)
        _faster(name, ours, peer, seconds, 2)


def _effects(bench: Bench, server: Server) -> None:
    for kind, rows in (("logit", 100_000), ("mlogit", 20_000)):
        if bench.wants(name := f"{rows // 1000}k x 20 {kind}, fit and effects"):
            data = simulate(bench.random, rows, 20)
            request = encoded(data=server.store(data.frame), model=data.model(kind))
            ours, reply = timed(partial(server.send, "/v1/fit", request))
            theirs, answer = timed(partial(peers.statsmodels_effects, kind, *data.arrays(kind)))
            bench.agree(name, answer_of(orjson.loads(reply)["effects"]), answer)
            _faster(name, ours, TUNED, theirs, 50)
            y, x = data.arrays(kind)
            theirs, _ = timed(partial(peers.statsmodels_as_usual, kind, y, np.ascontiguousarray(x), effects=True))
            _faster(name, ours, USUAL, theirs, 50)


def _inline(bench: Bench, server: Server) -> None:
    names = small, large = "2,000 x 5 mlogit with effects, inline, 4 clients", "100k x 20 logit with effects, inline"
    if not bench.wants(*names):
        return
    with running(PEER_SERVICE, settle=4) as peer:
        for name, kind, shape in ((small, "mlogit", (2000, 5, 3)), (large, "logit", (100_000, 20))):
            data = simulate(bench.random, *shape)
            body = encoded(data=data.columns(kind), model=data.model(kind))
            (ours, reply), (theirs, answer) = (timed(partial(each.send, "/v1/fit", body)) for each in (server, peer))
            bench.agree(name, *(answer_of(orjson.loads(text)["effects"]) for text in (reply, answer)))
            if name == large:
                _faster(name, ours, "statsmodels behind FastAPI", theirs, 8)
                continue
            ours, theirs = _throughput(server, body), _throughput(peer, body)
            goal = "5x" if ours / theirs >= 5 else "5x, missed"
            line(
                name,
                f"{ours:.0f}/s",
                "statsmodels behind FastAPI",
                f"{theirs:.0f}/s",
                f"{ours / theirs:.1f}x faster",
                goal,
            )


def _throughput(server: Server, body: bytes, clients: int = 4, rounds: int = 5, seconds: float = 1.5) -> float:
    """Each round has new connections, since chance decides which worker gets each."""

    def client(stop: float) -> int:
        count = 0
        while time.perf_counter() < stop:
            server.send("/v1/fit", body)
            count += 1
        return count

    start, done = time.perf_counter(), 0
    for _ in range(rounds):
        with ThreadPoolExecutor(clients) as pool:
            done += sum(pool.map(client, [time.perf_counter() + seconds] * clients))
    return done / (time.perf_counter() - start)


def _scoring(bench: Bench, server: Server) -> None:
    if not bench.wants(name := "Scoring one row from `fitted`"):
        return
    data = simulate(bench.random, 2000, 5)
    reply = server.send("/v1/fit", encoded(data=data.columns("logit"), model=data.model("logit")))
    body = encoded(model=orjson.loads(reply)["fitted"], newdata=data.frame[data.regressors][:1].to_dict("records"))
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        score = partial(client.post, "/v1/predictions", content=body, headers={"Content-Type": "application/json"})
        callers = {
            "http.client": (partial(server.send, "/v1/predictions", body), partial(server.send, "/healthz")),
            "httpx": (lambda: score().raise_for_status(), partial(client.get, "/healthz")),
        }
        for caller, calls in callers.items():
            pairs = [[timed(call)[0] for call in calls] for _ in range(200)]
            ours, health = map(statistics.median, zip(*pairs, strict=True))
            _at_most(f"{name}, by {caller}", duration(ours), "its own `/healthz`", duration(health), ours / health, 3)


def _memory(bench: Bench) -> None:
    if not bench.wants(name := "Peak memory above idle, mlogit with effects on 1M x 20"):
        return
    data = simulate(bench.random, ROWS, 20)
    with running() as uploader:
        request = encoded(data=uploader.store(data.frame), model=data.model("mlogit"))
        with running(data_dir=uploader.process.environ()["FITWIRE_DATA_DIR"]) as server:
            idle, size = server.memory(), ROWS * 21 * 8
            extra = server.peak_memory(partial(server.send, "/v1/fit", request))[0] - idle
    _at_most(name, f"{extra / 1e6:.0f} MB", "the data's size", f"{size / 1e6:.0f} MB", extra / size, 3)
