"""Receiving the multipart form of an upload.

FastAPI would read a declared form before it checks the key, and would report a full disk as a malformed body.
"""

from collections.abc import AsyncGenerator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from app.datasets.settings import FileLimits
from app.schemas.datasets import UploadOptions
from estimators.errors import FitwireError, quoted, suggestion

FORM_OVERHEAD = 2**16
"""Bytes that a body may hold beside its file."""

_BATCH_BYTES = 2**21
"""The parser hands each piece to a thread to be written, which is slow for the small pieces of a socket."""
_HOW = "Send a multipart form with the file in the field `file`, as `curl -F file=@data.csv` does."


def _form_schema() -> dict[str, Any]:
    formats = (
        "CSV, TSV, Excel, OpenDocument, Stata, SPSS, Parquet, Arrow, JSON or JSON Lines; plain, gzipped or zipped."
    )
    fields = {"file": {"type": "string", "format": "binary", "description": formats}}
    for name, field in UploadOptions.model_json_schema()["properties"].items():
        # A form has no null. The empty example keeps Swagger UI from filling the field with a placeholder.
        fields[name] = {**field["anyOf"][0], "description": field["description"], "example": ""}
    return {"type": "object", "required": ["file"], "properties": fields, "additionalProperties": False}


FORM_SCHEMA = _form_schema()


class _Parser(MultiPartParser):
    """Writes the file to `path`. Starlette's own temporary file has no name, so the readers would need a copy."""

    path: Path
    open_files: ExitStack

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if unnamed := self._current_part.file:
            unnamed.file.close()
            file = self.open_files.enter_context(self.path.open("wb"))
            self._current_part.file = UploadFile(file, size=0, filename=unnamed.filename)


async def receive_upload(request: Request, limits: FileLimits, path: Path) -> tuple[str, UploadOptions]:
    """Saves the file at `path`, and returns its own name and the other fields."""
    form = await _read_form(request, limits, path)
    upload = form.get("file")
    if not isinstance(upload, UploadFile):
        raise FitwireError("invalid_request", f"The form holds no file named `file`. {_HOW}")
    limits.check_bytes(upload.size or 0, "The file")
    return upload.filename or "", _options(form)


async def _read_form(request: Request, limits: FileLimits, path: Path) -> FormData:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise FitwireError("invalid_request", f"The body is not a multipart form. {_HOW}")
    declared = request.headers.get("content-length", "")
    if declared.isdecimal():
        limits.check_bytes(int(declared) - FORM_OVERHEAD, "The file")

    async def chunks() -> AsyncGenerator[bytes, None]:
        received, passed, waiting = 0, 0, []
        async for chunk in request.stream():
            received += len(chunk)
            limits.check_bytes(received - FORM_OVERHEAD, "The file")
            waiting.append(chunk)
            if received >= passed + _BATCH_BYTES or not chunk:  # The stream ends with an empty chunk.
                yield b"".join(waiting)
                passed, waiting = received, []

    parser = _Parser(request.headers, chunks(), max_files=1, max_fields=50, max_part_size=FORM_OVERHEAD)
    try:
        with ExitStack() as open_files:
            parser.path, parser.open_files = path, open_files
            return await parser.parse()
    except (MultiPartException, ClientDisconnect, ValueError) as error:
        raise FitwireError("invalid_request", f"The form cannot be read. {str(error)[:200]} {_HOW}") from error


def _options(form: FormData) -> UploadOptions:
    fields = {}
    for name in form:
        if name not in FORM_SCHEMA["properties"]:
            detail = f"An upload has no field {quoted(name)}. {suggestion(name, FORM_SCHEMA['properties'])}"
            raise FitwireError("invalid_request", detail)
        # Browsers send the fields that were left empty, too.
        values = [value for value in form.getlist(name) if isinstance(value, str) and value]
        if len(values) > 1 and name != "missing":
            raise FitwireError("invalid_request", f"The field `{name}` is given twice. Send it once.")
        if values and name != "file":
            fields[name] = ",".join(values)
    try:
        return UploadOptions.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        detail = f"The field `{first['loc'][0]}` cannot be {quoted(first['input'])}: "
        raise FitwireError("invalid_request", f"{detail}{first['msg'].removeprefix('Value error, ')}.") from error
