"""Logs as one JSON object a line, on standard error, with nothing of a caller's data in them."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import msgspec

logger = logging.getLogger("fitwire")


def failure(error: BaseException) -> dict[str, Any]:
    """Where an exception came from. Its message is left out, because it may quote a cell or a name."""
    frames = traceback.extract_tb(error.__traceback__)
    return {"error": type(error).__name__, "traceback": [f"{f.filename}:{f.lineno} in {f.name}" for f in frames]}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Other libraries may quote what they were given, so only the place of their message is kept.
        is_ours = record.name.partition(".")[0] in ("fitwire", "app", "estimators", "uvicorn")
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage().strip() if is_ours else f"{record.name}: {record.filename}:{record.lineno}",
            "pid": record.process,
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            entry |= failure(record.exc_info[1])
        return msgspec.json.encode(entry).decode()


def log_config(level: str) -> dict[str, Any]:
    """For `logging.config.dictConfig`."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": JsonFormatter}},
        "handlers": {"json": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"level": "WARNING", "handlers": ["json"]},
        "loggers": {"fitwire": {"level": level}, "uvicorn.error": {"level": level}},
    }
