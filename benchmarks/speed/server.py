"""Real servers on loopback, and a client that adds as little time as it can."""

import http.client
import io
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import pandas as pd
import psutil

FITWIRE = str(Path(sys.executable).with_name("fitwire"))
_PEER_APP = "benchmarks.speed.peer_service:app"
PEER_SERVICE = [sys.executable, "-m", "uvicorn", _PEER_APP, "--workers", "2", "--no-access-log"]


def encoded(**request: Any) -> bytes:
    return orjson.dumps(request, option=orjson.OPT_SERIALIZE_NUMPY)


class Server:
    def __init__(self, port: int, process: psutil.Popen) -> None:
        self.port, self.process, self.url = port, process, f"http://127.0.0.1:{port}"
        self._own = threading.local()

    def send(self, path: str, body: bytes | None = None, content_type: str = "application/json") -> bytes:
        """Each thread keeps one connection."""
        if time.monotonic() > getattr(self._own, "idle_at", 0):
            self._own.connection = http.client.HTTPConnection("127.0.0.1", self.port)
        self._own.connection.request("GET" if body is None else "POST", path, body, {"Content-Type": content_type})
        response = self._own.connection.getresponse()
        reply: bytes = response.read()
        self._own.idle_at = time.monotonic() + 3
        if response.status >= 300:
            raise RuntimeError(f"{path} answered {response.status}: {reply[:500]!r}")
        return reply

    def uploading(self, name: str, content: bytes) -> Callable[[], bytes]:
        head = f'--edge-of-file\r\nContent-Disposition: form-data; name="file"; filename="{name}"\r\n\r\n'.encode()
        body = b"".join([head, content, b"\r\n--edge-of-file--\r\n"])
        return partial(self.send, "/v1/datasets", body, "multipart/form-data; boundary=edge-of-file")

    def store(self, frame: pd.DataFrame) -> str:
        file = io.BytesIO()
        frame.to_parquet(file, compression=None, use_dictionary=False)
        return str(orjson.loads(self.uploading("data.parquet", file.getvalue())())["id"])

    def empty_store(self) -> None:
        for file in Path(self.process.environ()["FITWIRE_DATA_DIR"]).rglob("*.arrow"):
            file.unlink()

    def workers(self) -> list[psutil.Process]:
        return self.process.children(recursive=True)

    def memory(self) -> int:
        return sum(process.memory_info().rss for process in [self.process, *self.workers()])

    def peak_memory(self, work: Callable[[], Any]) -> tuple[int, Any]:
        """The most resident memory of all the server's processes, mapped files included, while `work` runs."""
        processes, peak, done = [self.process, *self.workers()], 0, threading.Event()

        def watch() -> None:
            nonlocal peak
            while not done.wait(0.005):
                peak = max(peak, sum(process.memory_info().rss for process in processes))

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            result = work()
        finally:
            done.set()
            watcher.join()
        return peak, result


@contextmanager
def running(command: Sequence[str] = (FITWIRE, "serve"), settle: float = 2, **settings: object) -> Iterator[Server]:
    """By default fitwire, with an empty store and otherwise its own defaults."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        variables = {f"FITWIRE_{name.upper()}": str(value) for name, value in {"data_dir": folder, **settings}.items()}
        process = psutil.Popen([*command, "--port", str(port)], env=os.environ | variables, stderr=subprocess.DEVNULL)
        try:
            _wait_for(port, process)
            time.sleep(settle)  # For the other workers.
            yield Server(port, process)
        finally:
            process.terminate()
            process.wait()


def _wait_for(port: int, process: psutil.Popen) -> None:
    while process.poll() is None:
        with suppress(ConnectionError):
            Server(port, process).send("/healthz")
            return
        time.sleep(0.01)
    raise RuntimeError("The server did not start.")
