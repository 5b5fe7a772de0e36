"""Replies as tables and plots. The service, the client and the command line all come through `write`."""

from pathlib import Path

from app.reports.document import Reply
from app.reports.json_text import to_json
from app.reports.markup import MARKUPS
from app.reports.results import report_of
from app.reports.spreadsheet import to_csv
from estimators.errors import FitwireError, quoted, suggestion

MEDIA_TYPES = {
    "json": "application/json",
    "text": "text/plain",
    "markdown": "text/markdown",
    "html": "text/html",
    "latex": "text/x-tex",
    "csv": "text/csv",
    "svg": "image/svg+xml",
    "png": "image/png",
}
PLOTS = ("svg", "png")
_PLOTTED = ("fit", "effects", "margins", "compare")
_SUFFIXES = {".txt": "text", ".md": "markdown", ".tex": "latex"} | {
    f".{name}": name for name in ("html", "csv", "json", *PLOTS)
}


def formats_for(endpoint: str) -> list[str]:
    return [name for name in MEDIA_TYPES if endpoint in _PLOTTED or name not in PLOTS]


def check_format(endpoint: str, format: str) -> None:
    if format not in MEDIA_TYPES:
        detail = f"There is no `format` {quoted(format)}. {suggestion(format, formats_for(endpoint))}"
        raise FitwireError("invalid_request", detail)
    if format not in formats_for(endpoint):
        way_out = "Ask for a table, such as `text` or `csv`, or plot `margins` or `effects`."
        raise FitwireError("invalid_request", f"No plot makes sense for `{endpoint}`. {way_out}")


def format_of(path: str | Path) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        detail = f"The name {quoted(str(path))} shows no format. End it in one of {', '.join(_SUFFIXES)}."
        raise FitwireError("invalid_request", detail)
    return _SUFFIXES[suffix]


def write(endpoint: str, reply: Reply, format: str, at_means: bool = False) -> bytes:
    """The reply of an endpoint, such as `fit`, in a format. Text is UTF-8.

    A reply does not say whether it was evaluated at the means, which the titles must.
    """
    check_format(endpoint, format)
    if format == "json":
        return to_json(reply)
    if format == "csv":
        return to_csv(endpoint, reply)
    if format in PLOTS:
        from app.reports.charts import chart_of
        from app.reports.drawing import picture

        return picture(chart_of(endpoint, reply, at_means), format)
    return MARKUPS[format](report_of(endpoint, reply, at_means, in_detail=format == "text")).encode()
