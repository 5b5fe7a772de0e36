"""Puts the service together."""

from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from app import problems, workbench
from app.datasets.catalog import Catalog
from app.gate import Gate, cors
from app.observer import Observer
from app.openapi import completed
from app.routes import datasets, estimation, monitoring
from app.settings import Settings
from app.work.jobs import Workload
from estimators.errors import FitwireError

_DESCRIPTION = """Regression models and their marginal effects, with Stata's conventions.

Open an endpoint, choose one of its examples and press **Execute**: each runs as it stands. To use your own file,
upload it to `/v1/datasets` and send its `id` as `data`."""


def create_app(settings: Settings) -> FastAPI:
    app = FastAPIOffline(
        title="fitwire",
        version=version("fitwire"),
        description=_DESCRIPTION,
        redoc_url=None,
        redirect_slashes=False,
        separate_input_output_schemas=False,
        generate_unique_id_function=lambda route: route.name,
        swagger_ui_parameters={"tryItOutEnabled": True, "displayRequestDuration": True, "validatorUrl": None},
        exception_handlers=dict.fromkeys((FitwireError, HTTPException, RequestValidationError), problems.handle),
    )
    app.state.settings = settings
    app.state.catalog = Catalog(settings)
    app.state.workload = Workload(settings)
    app.include_router(estimation.router)
    app.include_router(datasets.router)
    app.include_router(monitoring.router)
    app.include_router(workbench.router)
    # The last one added is the outermost, so that a browser may also read refusals.
    app.add_middleware(Gate, settings)
    app.add_middleware(Observer)
    app.add_middleware(cors, settings)
    generate = app.openapi
    app.openapi = lambda: completed(generate())  # type: ignore[method-assign]
    return app
