"""A real Dask scheduler and workers, each a process of its own that listens only on loopback."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class DaskProcesses:
    def __init__(self, folder, cleanup, wait_until):
        self.folder, self._cleanup, self._wait_until = folder, cleanup, wait_until
        self.scheduler = self._start("scheduler", ["--port", "0", "--scheduler-file", "scheduler.json"])
        self.address = wait_until(self._announced_address)
        self.client = cleanup.enter_context(Client(self.address, set_as_default=False))
        self.workers = []

    def _announced_address(self):
        with suppress(FileNotFoundError, ValueError):
            return json.loads((self.folder / "scheduler.json").read_text())["address"]

    def _start(self, role, arguments, first_on_path=()):
        # With the repository on their path, workers can unpickle the parts that tests define.
        path = os.pathsep.join(map(str, [*first_on_path, Path(__file__).parents[2]]))
        with (self.folder / "log").open("a") as log:
            process = psutil.Popen(
                [sys.executable, "-m", "dask", role, *LOOPBACK, *arguments],
                cwd=self.folder,
                env=os.environ | {"PYTHONPATH": path, "DASK_TEMPORARY_DIRECTORY": str(self.folder)},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self._cleanup.callback(kill, process)
        return process

    def add_workers(self, count, first_on_path=()):
        known = set(self.client.nthreads())
        arguments = [self.address, "--no-nanny", "--nthreads", "1"]
        self.workers += [self._start("worker", arguments, first_on_path) for _ in range(count)]
        self._wait_until(lambda: len(self.client.nthreads().keys() - known) == count)

    def tasks(self):
        """The names of all tasks that the scheduler knows, or that a worker runs or holds."""
        on_workers = self.client.run(lambda dask_worker: [*dask_worker.state.tasks, *dask_worker.data])
        on_scheduler = self.client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
        return {name for names in (on_scheduler, *on_workers.values()) for name in names}

    def is_summing(self):
        running = self.client.run(lambda dask_worker: list(dask_worker.active_threads.values()))
        return any(name.startswith("fitwire-sum") for names in running.values() for name in names)


def kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()
    process.communicate()


@contextmanager
def running_dask(folder, wait_until, workers):
    with ExitStack() as cleanup:
        dask = DaskProcesses(folder, cleanup, wait_until)
        dask.add_workers(workers)
        yield dask
