"""`fitwire serve`: binds the port, then starts the workers and keeps them running."""

import gc
import os
import tempfile

import uvicorn
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from app.logs import log_config, logger
from app.settings import load_settings, variable
from app.siblings import FOLDER_VARIABLE


class _Supervisor(Multiprocess):
    def terminate_all(self) -> None:
        # With the port closed, new callers are refused at once and try elsewhere while running requests finish.
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def load_app() -> object:
    gc.disable()  # Imports make many objects and hardly any garbage.
    try:
        from app.main import app
    except Exception as error:
        # After any other exit status the supervisor would start the same broken worker again, for ever.
        logger.exception("A worker cannot start: %s", error)
        raise SystemExit(STARTUP_FAILURE) from error
    gc.enable()
    return app


def serve(host: str, port: int, workers: int | None) -> int:
    if workers is not None:
        os.environ[variable("workers")] = str(workers)
    settings = load_settings()
    # The engine runs its own threads, so BLAS need not start one per core of the host in every worker.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # glibc would give each thread a heap of its own, and each heap would keep its own peak.
    os.environ.setdefault("MALLOC_ARENA_MAX", "1")
    config = uvicorn.Config(
        "app.serve:load_app",
        factory=True,
        host=host,
        port=port,
        workers=settings.workers,
        log_config=log_config(settings.log_level),
        access_log=False,  # It would show dataset ids; the service writes its own.
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # Longer than a proxy's usual 60 seconds, so the proxy is the one to close.
        timeout_worker_healthcheck=30,  # Also how long it takes to notice a worker that dies during a check.
        timeout_graceful_shutdown=round(settings.queue_timeout + settings.timeout) + 1,
    )
    listener = config.bind_socket()
    listener.listen(config.backlog)  # Callers who come while the workers start wait, rather than being refused.
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    fields = {"url": url, "docs": f"{url}/docs", "workers": settings.workers, "max_memory": settings.max_memory}
    logger.info("starting", extra={"fields": fields})
    if not settings.api_keys and host not in ("127.0.0.1", "::1", "localhost"):
        logger.warning("Anyone who reaches this port can compute and upload. Set FITWIRE_API_KEYS to require a key.")
    # In memory where possible: the files are mapped, and writing to one on a full disk would kill the worker.
    with tempfile.TemporaryDirectory(
        prefix="fitwire-", dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    ) as folder:
        os.environ[FOLDER_VARIABLE] = folder
        supervisor = _Supervisor(config, sockets=[listener])
        supervisor.run()
    return int(any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes))
