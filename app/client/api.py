"""The client, with a method for each endpoint."""

import os
import tempfile
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from datetime import date
from pathlib import Path
from typing import IO, Any, Self
from urllib.parse import quote

import httpx
import numpy as np
import pandas as pd

from app.client import packing
from app.client.connection import Connection
from app.client.errors import NotFound, Problem, UnknownColumn, problem, typed
from app.client.models import Comparison, Fit, FittedModel
from app.client.results import Result
from app.progress import Progress, progress_bar
from app.reports.document import Reply
from app.reports.json_text import to_json
from estimators.data.table import Table, require_columns
from estimators.errors import quoted
from estimators.frames import tidy

DEFAULT_URL = "http://127.0.0.1:8000"
TEMPORARY_SECONDS = 3600
"""The `ttl` of a frame that is uploaded for one request, in case this process dies before it deletes it."""

_FIT_OPTIONS = ("conf_level", "effects", "diagnostics")
_HEADERS = {"Accept": "text/event-stream", "Content-Type": "application/json"}


class Dataset:
    """Rows that the server holds. Pass it as `data`. In a `with` block, it is deleted at the end."""

    def __init__(self, client: "Client", reply: Reply) -> None:
        self._client = client
        self.reply = reply
        self.id: str = reply["id"]
        self.rows, self.notes, self.expires_at = reply["rows"], reply["notes"], reply["expires_at"]
        self.columns, self.preview = pd.DataFrame(reply["columns"]), pd.DataFrame(reply["preview"])

    def delete(self) -> None:
        self._client.delete(self.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(NotFound):
            self.delete()

    def __repr__(self) -> str:
        return f"<Dataset {quoted(self.reply['name'])}: {self.rows:,} rows, {len(self.columns):,} columns>"


class Client:
    """Wherever rows are wanted, give a DataFrame, an Arrow table, columns, records, a `Dataset` or a dataset's id."""

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        retries: int = 8,
        progress: bool | Progress | None = None,
        **httpx_options: Any,
    ) -> None:
        """`url` and `api_key` default to FITWIRE_URL and FITWIRE_API_KEY. `progress` may be a function."""
        url = url or os.environ.get("FITWIRE_URL") or DEFAULT_URL
        api_key = (api_key or os.environ.get("FITWIRE_API_KEY", "")).strip()
        if not (api_key.isascii() and api_key.isprintable()):  # httpx's own error would show the key.
            raise problem("unauthorized", "The API key holds a character that no header can. Check how it was copied.")
        # Reading a large upload is silent. Computing is not, so this does not limit how long a fit may take.
        defaults: dict[str, Any] = {"timeout": httpx.Timeout(600, connect=10)}
        # Let go of an idle connection well before a server does, or a request could cross with its closing.
        defaults["limits"] = httpx.Limits(keepalive_expiry=2)
        http = httpx.Client(base_url=url, **defaults | httpx_options)
        if api_key:
            http.headers["Authorization"] = f"Bearer {api_key}"
        self._connection = Connection(http, retries)
        weakref.finalize(self._connection, http.close)  # Results share the connection, and may outlive this client.
        self._progress = progress

    def close(self) -> None:
        self._connection.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def fit(self, data: Any, formula: str, type: str = "ols", **options: Any) -> Fit:
        """Keyword arguments are the fields of `model`, and `conf_level`, `effects` and `diagnostics`."""
        asked = {"effects": False} | {name: options.pop(name) for name in _FIT_OPTIONS if name in options}
        reply = self.post("fit", data=data, model={"formula": formula, "type": type, **options}, **asked)
        return Fit(self.post, reply, data)

    def load(self, fitted: Mapping[str, Any], data: Any = None) -> FittedModel:
        """Open the `fitted` object of an earlier fit, with its estimation data if averages over that are wanted."""
        return FittedModel(self.post, fitted, data)

    def compare(self, data: Any, models: Sequence[Mapping[str, Any]], **options: Any) -> Comparison:
        """Several models on the rows that all can use, with tests between nested neighbours."""
        specs = [{"type": "ols", **model} for model in models]
        return Comparison(self.post("compare", data=data, models=specs, **{"effects": False} | options))

    def tabulate(self, data: Any, rows: str, columns: str | None = None, **options: Any) -> Result:
        """The cells of a frequency table or cross-table. The test and any 2x2 measures are in `attrs`."""
        reply = self.post("tabulate", data=data, rows=rows, columns=columns, **options)
        table = Result.of(tidy(reply["cells"]), "tabulate", reply)
        table.attrs = {name: value for name, value in reply.items() if name != "cells"}
        return table

    def post(self, endpoint: str, **fields: Any) -> Reply:
        """Any estimation request, such as `post("effects", data=frame, model=...)`, and its reply as plain JSON."""
        given = {place: rows for place in ("newdata", "data") if (rows := fields.pop(place, None)) is not None}
        request = _plain(fields)
        with typed(), self._reporting() as progress, ExitStack() as uploads:
            tables = {
                place: packing.as_table(rows) for place, rows in given.items() if not isinstance(rows, str | Dataset)
            }
            sent: dict[str, Any] = {place: _id_of(rows) for place, rows in given.items() if place not in tables}
            for place, table in tables.items():
                sent[place] = uploads.enter_context(self._travelling(packing.columns_for(request, table), progress))
            body = to_json(request | sent)
            with _explaining_from(tables):
                reply: Reply = self._connection.send(
                    "POST", f"/v1/{endpoint}", progress, content=body, headers=_HEADERS
                )
            return reply

    def upload(self, data: Any, **options: Any) -> Dataset:
        """Store a frame, or the file at a path, to use it many times. Options are `ttl`, `sheet`, `decimal`, ..."""
        with typed(), self._reporting() as progress:
            if isinstance(data, str | os.PathLike):
                with open(data, "rb") as file:
                    return Dataset(self, self._send_file(Path(data).name, file, options, progress))
            table = packing.as_table(data)
            columns = {name: table.column(name) for name in table.names}
            return Dataset(self, self._send_columns(columns, options, progress))

    def datasets(self) -> pd.DataFrame:
        """The samples and, with an API key, that key's uploads."""
        return pd.DataFrame(self._connection.send("GET", "/v1/datasets")["datasets"])

    def dataset(self, id: str) -> Dataset:
        return Dataset(self, self._connection.send("GET", _path_of(id)))

    def delete(self, dataset: str | Dataset) -> None:
        self._connection.send("DELETE", _path_of(dataset))

    def health(self) -> Reply:
        reply: Reply = self._connection.send("GET", "/healthz")
        return reply

    def _reporting(self) -> AbstractContextManager[Progress]:
        return nullcontext(self._progress) if callable(self._progress) else progress_bar(self._progress)

    @contextmanager
    def _travelling(self, columns: packing.Columns, progress: Progress) -> Iterator[Any]:
        """What to send as `data`: the columns themselves, or the id of an upload that lasts as long as the block."""
        if packing.travels_inline(columns):
            yield packing.as_json(columns)
            return
        identifier = self._send_columns(columns, {"ttl": TEMPORARY_SECONDS}, progress)["id"]
        try:
            yield identifier
        finally:
            with suppress(Problem):  # The `ttl` sees to it, and the answer or the first error matters more.
                self.delete(identifier)

    def _send_columns(self, columns: packing.Columns, options: Reply, progress: Progress) -> Reply:
        with tempfile.TemporaryFile() as file:
            packing.write_arrow(columns, file)
            return self._send_file("frame.arrow", file, options, progress)

    def _send_file(self, name: str, file: IO[bytes], options: Reply, progress: Progress) -> Reply:
        files = {"file": (name, _Watched(file, progress))}
        fields = {key: value for key, value in options.items() if value is not None}
        reply: Reply = self._connection.send("POST", "/v1/datasets", progress, files=files, data=fields)
        return reply


class _Watched:
    """A file that reports how much of it has been read."""

    def __init__(self, file: IO[bytes], progress: Progress) -> None:
        self._file, self._progress = file, progress
        self.seek, self.tell = file.seek, file.tell
        self._megabytes = file.seek(0, os.SEEK_END) // 10**6 + 1

    def read(self, _: int = -1) -> bytes:
        self._progress("uploading MB", self.tell() // 10**6, self._megabytes)
        return self._file.read(2**20)  # Larger pieces than httpx asks for cost less.


@contextmanager
def _explaining_from(tables: Mapping[str, Table]) -> Iterator[None]:
    """The server saw only some of the columns, so what is wrong with another one is found out here."""
    try:
        yield
    except UnknownColumn as error:
        if error.detail.startswith("There is no column"):
            for place, table in tables.items():
                require_columns(table, error.names, place)
                for name in error.names:
                    table.column(name)
        raise


def _id_of(dataset: str | Dataset) -> str:
    return dataset if isinstance(dataset, str) else dataset.id


def _path_of(dataset: str | Dataset) -> str:
    return f"/v1/datasets/{quote(_id_of(dataset), safe=':')}"


def _plain(value: Any) -> Any:
    """Options as JSON holds them, so that `at={"age": range(30, 60)}` and NumPy's numbers work."""
    if isinstance(value, Mapping):
        return {str(name): _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple | range):
        return [*map(_plain, value)]
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if (isinstance(value, float) and not np.isfinite(value)) or not isinstance(value, str | int | float | None):
        raise problem("invalid_request", f"An option cannot be {quoted(value)}. Give text, finite numbers or lists.")
    return value
