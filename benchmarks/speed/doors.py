"""The same logit with effects through each interface, beside what a statsmodels user would do instead."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import orjson

import estimators
from app.client import Client
from benchmarks.speed import peers
from benchmarks.speed.harness import Bench, answer_of, duration, heading, line, timed
from benchmarks.speed.server import FITWIRE, PEER_SERVICE, Server, encoded, running
from benchmarks.speed.simulated import simulate

SIZES = (2_000, 20_000, 200_000)
_SCRIPT = """
import sys, pandas, statsmodels.api as sm
frame = pandas.read_csv(sys.argv[1])
result = sm.Logit(frame.pop("event"), sm.add_constant(frame)).fit(disp=0)
print(result.summary(), result.get_margeff().summary())
"""


def run(bench: Bench) -> None:
    heading("Logit with effects, 10 regressors", "Rows", "fitwire", "Peer", "Its time", "Ratio")
    if bench.wants("Inline", "Python client", "Library", "Command line"):
        with running() as server, running(PEER_SERVICE, settle=4) as peer, tempfile.TemporaryDirectory() as folder:
            for rows in SIZES:
                _doors(bench, rows, server, peer, Path(folder, "data.csv"))
    if bench.wants(name := "Start-up to the first answer"):
        _show(name, "", _start_up([FITWIRE, "serve"]), "statsmodels behind FastAPI", _start_up(PEER_SERVICE))


def _show(name: str, rows: str, ours: float, peer: str, theirs: float) -> None:
    line(name, rows, duration(ours), peer, duration(theirs), f"{theirs / ours:.1f}x")


def _doors(bench: Bench, rows: int, server: Server, peer: Server, file: Path) -> None:
    data = simulate(bench.random, rows, 10)
    frame, model, size = data.frame[["event", *data.regressors]], data.model("logit"), f"{rows:,}"
    in_process, expected = timed(partial(peers.statsmodels_effects, "logit", *data.arrays("logit")))

    for name, inline in (("Inline columns", data.columns("logit")), ("Inline records", frame.to_dict("records"))):
        if bench.wants(name):
            body = encoded(data=inline, model=model)
            (ours, reply), (theirs, _) = (timed(partial(each.send, "/v1/fit", body)) for each in (server, peer))
            bench.agree(name, answer_of(orjson.loads(reply)["effects"]), expected)
            _show(name, size, ours, "statsmodels behind FastAPI", theirs)

    def post_frame() -> None:
        peer.send("/v1/fit", encoded(data={name: frame[name].to_numpy() for name in frame}, model=model))

    for name, fit in (("Python client", Client(server.url, progress=False).fit), ("Library", estimators.fit)):
        if bench.wants(name):
            ours, result = timed(partial(fit, frame, model["formula"], type="logit", effects=True))
            bench.agree(name, answer_of(result.reply["effects"]), expected)
            if name == "Python client":
                _show(name, size, ours, "statsmodels behind FastAPI", timed(post_frame)[0])
            _show(name, size, ours, "statsmodels in process", in_process)

    if bench.wants(name := "Command line, from CSV"):
        frame.to_csv(file, index=False)
        command = [FITWIRE, "fit", file, model["formula"], "--type", "logit", "--format", "json"]
        ours, output = timed(partial(subprocess.check_output, command))
        bench.agree(name, answer_of(orjson.loads(output)["effects"]), expected)
        theirs, _ = timed(partial(subprocess.check_output, [sys.executable, "-c", _SCRIPT, file]))
        _show(name, size, ours, "a pandas and statsmodels script", theirs)


def _start_up(command: list[str]) -> float:
    start = time.perf_counter()
    with running(command, settle=0):
        return time.perf_counter() - start
