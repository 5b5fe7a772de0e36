"""Every setting of the service. Each is read from `FITWIRE_` plus its name in capitals."""

import difflib
import os
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app import machine
from app.datasets.settings import DatasetSettings
from estimators.control import Limits

PREFIX = "FITWIRE_"
IDLE_WORKER_BYTES = 200_000_000


def _split(value: Any) -> Any:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _default_workers() -> int:
    return max(1, min(machine.cores(), machine.memory() // (3 * IDLE_WORKER_BYTES)))


Key = Annotated[str, StringConstraints(pattern=r"^[!-~]+$")]
Origin = Annotated[str, StringConstraints(pattern=r"^(\*|[a-z][a-z0-9+.-]*://[^/*\s]+)$", to_lower=True)]


class Settings(DatasetSettings, Limits, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, use_attribute_docstrings=True, allow_inf_nan=False
    )

    api_keys: Annotated[list[Key], NoDecode, BeforeValidator(_split)] = Field(default=[], repr=False)
    """Comma-separated keys, each of printable ASCII without spaces."""
    cors_origins: Annotated[list[Origin], NoDecode, BeforeValidator(_split)] = []
    """Comma-separated origins such as https://example.com, with no path or final slash; or * for all."""
    log_level: Annotated[str, StringConstraints(pattern=r"(?i)^(debug|info|warning|error)$", to_upper=True)] = "INFO"
    """One of debug, info, warning and error."""

    workers: PositiveInt = Field(default_factory=_default_workers)
    """Worker processes that `fitwire serve` starts."""
    threads: PositiveInt = Field(default_factory=machine.cores)
    """Threads that the long computations of all workers share."""
    max_requests: PositiveInt = 64
    """Computing requests that one worker holds at once."""
    max_long_running: PositiveInt = 2
    """Long requests that one worker computes at once."""
    max_long_queued: NonNegativeInt = 8
    """Further long requests that wait in one worker."""
    max_uploads: PositiveInt = 4
    """Uploads that one worker takes at once."""

    timeout: PositiveFloat = 300
    """Seconds of computing per request."""
    queue_timeout: PositiveFloat = 60
    """Seconds that a long request waits for its turn."""
    body_timeout: PositiveFloat = 30
    """Seconds that a caller may pause while sending a body."""

    max_body_bytes: PositiveInt = 100_000_000
    """Bytes in a JSON request."""
    max_option_bytes: PositiveInt = 2_000_000
    """Bytes in a JSON request outside `data`, `newdata` and a fitted model."""
    max_nesting: PositiveInt = 32
    """Depth of arrays and objects in a JSON request."""

    @model_validator(mode="after")
    def _default_memory(self) -> Self:
        if "max_memory" not in self.model_fields_set:
            self.max_memory = max((machine.memory() - self.workers * IDLE_WORKER_BYTES) // 4, 50_000_000)
        if "max_dataset_cells" not in self.model_fields_set:  # An upload is converted in memory.
            self.max_dataset_cells = min(self.max_dataset_cells, machine.memory() // 32)
        return self


def variable(setting: str) -> str:
    return PREFIX + setting.upper()


def load_settings() -> Settings:
    """Read the environment, or stop with a line for each fault. Values are never shown, as some are secret."""
    faults = _misspellings()
    try:
        settings = Settings()
    except ValidationError as error:
        for fault in error.errors():
            name = str(fault["loc"][0])
            faults.append(f"{variable(name)}: {fault['msg']}. {Settings.model_fields[name].description}")
    if faults:
        raise SystemExit("\n".join(["fitwire cannot start:", *faults]))
    return settings


def _misspellings() -> list[str]:
    # Only near misses count, since Kubernetes sets names such as FITWIRE_PORT for a service called fitwire.
    given = {name.upper().removeprefix(PREFIX).lower() for name in os.environ if name.upper().startswith(PREFIX)}
    unset = Settings.model_fields.keys() - given
    return [
        f"{variable(name)} is not a setting. Did you mean {variable(nearest)}?"
        for name in sorted(given - Settings.model_fields.keys())
        for nearest in difflib.get_close_matches(name, unset, n=1, cutoff=0.8)
    ]
