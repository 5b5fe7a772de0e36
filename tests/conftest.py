"""Ways to reach the service: in this process, as a real server, and through a browser."""

import json
import os
import shutil
import sys
import time
from contextlib import ExitStack, closing, contextmanager, suppress

import anyio.from_thread
import httpx
import psutil
import pytest


def _wait_until(condition, seconds=60):
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up, "The condition never came true."
        time.sleep(0.02)
    return found


@pytest.fixture(scope="session")
def wait_until():
    """Polls a function until it returns something true, and returns that."""
    return _wait_until


@pytest.fixture(scope="session", autouse=True)
def _no_outside_settings():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper().startswith("FITWIRE_")]:
            patch.delenv(name)
        yield


class _BlockingTransport(httpx.BaseTransport):
    """Runs httpx's ASGI transport on an event loop in another thread, so that tests need not be async."""

    def __init__(self, app, portal):
        self._transport = httpx.ASGITransport(app)
        self._portal = portal

    def handle_request(self, request):
        async def exchange():
            response = await self._transport.handle_async_request(request)
            return httpx.Response(response.status_code, headers=response.headers, content=await response.aread())

        request.read()
        return self._portal.call(exchange)


@pytest.fixture(scope="session")
def make_client(tmp_path_factory):
    """`make_client(max_cells=10)` is a client of a new app in this process, with an empty store, as `client.app`."""
    from app.service import create_app
    from app.settings import Settings

    with anyio.from_thread.start_blocking_portal() as portal:

        def make(**settings):
            app = create_app(Settings(**{"data_dir": str(tmp_path_factory.mktemp("data")), **settings}))
            client = httpx.Client(transport=_BlockingTransport(app, portal), base_url="http://fitwire.test")
            client.app = app
            return client

        yield make


@pytest.fixture(scope="session")
def client(make_client):
    """A client of an app with the default settings, shared by all tests."""
    return make_client()


class Server:
    """A running `fitwire serve`, with its `url`, a `client` and its `process`."""

    def __init__(self, process, log_file):
        self.process = process
        self.log_file = log_file

    def logs(self):
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1] if line.startswith("{")]

    def workers(self):
        started = [entry["pid"] for entry in self.logs() if entry["event"] == "Application startup complete."]
        return [psutil.Process(pid) for pid in started if psutil.pid_exists(pid)]

    def wait_until_ready(self):
        def has_started():
            assert self.process.poll() is None, self.log_file.read_text()
            return next((entry for entry in self.logs() if entry["event"] == "starting"), None)

        start = _wait_until(has_started)
        self.url = start["url"]
        self.client = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        _wait_until(lambda: has_started() and len(self.workers()) == start["workers"])


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    """`with running_server(workers=2, api_keys="a,b") as server:`, for fixtures that outlive one test.

    It listens on a free loopback port, with one worker and an empty store unless the settings say otherwise.
    `prefix` is a command to run it under, and `env` holds further environment variables.
    """

    @contextmanager
    def run(prefix=(), env=None, **settings):
        folder = tmp_path_factory.mktemp("server")
        settings = {"workers": 1, "data_dir": folder / "data", **settings}
        variables = {f"FITWIRE_{name.upper()}": str(value) for name, value in settings.items()}
        command = [*prefix, shutil.which("fitwire", path=os.path.dirname(sys.executable)), "serve", "--port", "0"]
        with (folder / "log").open("w") as log:
            process = psutil.Popen(command, env=os.environ | variables | (env or {}), stderr=log, cwd=folder)
        server = Server(process, folder / "log")
        try:
            server.wait_until_ready()
            with closing(server.client):
                yield server
        finally:
            with suppress(psutil.NoSuchProcess):
                workers = process.children()
                process.terminate()
                for worker in workers:
                    with suppress(psutil.NoSuchProcess):
                        worker.kill()
            process.communicate(timeout=60)

    return run


@pytest.fixture
def start_server(running_server):
    """`start_server(timeout=1)` starts a real server, which is stopped when the test ends."""
    with ExitStack() as servers:
        yield lambda **settings: servers.enter_context(running_server(**settings))


@pytest.fixture(scope="session")
def server(running_server):
    """A real server with the default settings, shared by all tests."""
    with running_server() as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, through Playwright."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Browser tests need chromium on PATH.")
    with sync_playwright() as playwright, closing(playwright.chromium.launch(executable_path=chromium)) as browser:
        yield browser
