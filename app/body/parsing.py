"""From the bytes of a request to its validated options and its tables. Pydantic never sees the data."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from pydantic import BaseModel, ValidationError

from app.body.columns import table_of_columns
from app.body.faults import in_words
from app.body.nonfinite import as_strict_json
from app.body.pieces import decode_exactly, malformed, opening
from app.body.records import table_of_records
from app.settings import Settings
from estimators.data.table import Data
from estimators.errors import FitwireError

_DATA_FIELDS = ("data", "newdata")
_LARGE_BYTES = 1 << 15
_MOST_FAULTS = 10_000
_WORD = re.compile(r"\w+")

Columns = dict[str, msgspec.Raw]
_decode_object = msgspec.json.Decoder(Columns).decode


class RequestParser:
    def __init__(self, schema: type[BaseModel]) -> None:
        self._schema = schema
        fields = [(name, Columns if name in _DATA_FIELDS else msgspec.Raw, None) for name in schema.model_fields]
        self._decode_with_columns = msgspec.json.Decoder(
            msgspec.defstruct("Request", fields, forbid_unknown_fields=True)
        ).decode

    def parse(self, body: memoryview, settings: Settings, open_dataset: Callable[[str], Data]) -> tuple[Any, int]:
        """The request, with tables in `data` and `newdata`, and how many rows they hold."""
        fields = self._split(body)
        given = {name: fields.pop(name) for name in _DATA_FIELDS if name in fields}
        given = {name: data for name, data in given.items() if data != msgspec.Raw(b"null")}
        options, texts = _decode_options(fields, settings)
        request = self._validate(options | given)
        words = set(_WORD.findall(" ".join(texts)))
        tables = {
            name: _open(name, data, lambda column: words.issuperset(_WORD.findall(column)), open_dataset)
            for name, data in given.items()
        }
        return request.model_copy(update=tables), sum(table.rows for table in tables.values())

    def _split(self, body: memoryview) -> dict[str, Any]:
        """Each field as JSON text; `data` may be already split into its columns."""
        try:
            try:
                return self._split_strict(body)
            except msgspec.DecodeError:
                if (strict := as_strict_json(body)) is None:
                    raise
            return self._split_strict(strict)
        except msgspec.ValidationError:
            detail = 'The body must be a JSON object, such as {"data": ..., "model": ...}.'
            raise FitwireError("invalid_request", detail) from None
        except msgspec.DecodeError as error:
            raise malformed(error if body else ValueError("it is empty")) from None

    def _split_strict(self, body: memoryview) -> dict[str, Any]:
        if len(body) > _LARGE_BYTES:
            with suppress(msgspec.ValidationError):  # For data in columns this saves a scan; otherwise it fails early.
                fields = msgspec.structs.asdict(self._decode_with_columns(body))
                return {name: value for name, value in fields.items() if value is not None}
        return _decode_object(body)

    def _validate(self, fields: dict[str, Any]) -> BaseModel:
        try:
            return self._schema.model_validate(fields)
        except ValidationError as error:
            if error.error_count() > _MOST_FAULTS:
                detail = f"{error.error_count():,} values outside the data have the wrong type. /docs shows the types."
            else:
                detail = in_words(error.errors(include_url=False), fields)
            raise FitwireError("invalid_request", detail) from None


def _decode_options(fields: dict[str, msgspec.Raw], settings: Settings) -> tuple[dict[str, Any], list[str]]:
    """The fields other than data, and every text in them."""
    size = sum(map(len, fields.values())) + sum(map(len, fields))
    if size > settings.max_option_bytes and size - _fitted_bytes(fields) > settings.max_option_bytes:
        detail = f"Outside its data the request has {size:,} bytes, past the limit of {settings.max_option_bytes:,}"
        raise FitwireError("too_large", f"{detail} (FITWIRE_MAX_OPTION_BYTES). Send many rows as `newdata`.")
    options = {name: decode_exactly(name, value) for name, value in fields.items()}
    texts: list[str] = []
    level: list[Any] = [options]
    for _ in range(settings.max_nesting):
        items = [
            item
            for holder in level
            for item in (holder.values() if type(holder) is dict else holder)
            if type(item) is not float
        ]
        texts += [item for item in items if type(item) is str]
        level = [item for item in items if type(item) in (dict, list)]
        if not level:
            return options, texts
    detail = f"The JSON is nested deeper than the limit of {settings.max_nesting} levels (FITWIRE_MAX_NESTING)."
    raise FitwireError("too_large", f"{detail} /docs shows the shape of each field.")


class _Typed(msgspec.Struct):
    type: str


def _fitted_bytes(fields: dict[str, msgspec.Raw]) -> int:
    model = fields.get("model", b"")
    with suppress(msgspec.DecodeError):
        if msgspec.json.decode(model, type=_Typed).type == "fitted":
            return len(model)
    return 0


def _open(
    field: str, data: msgspec.Raw | Columns, is_mentioned: Callable[[str], bool], open_dataset: Callable[[str], Data]
) -> Data:
    if isinstance(data, dict):
        return table_of_columns(data, is_mentioned)
    match opening(data):
        case b'"':
            return open_dataset(decode_exactly(field, data))
        case b"[":
            return table_of_records(data, is_mentioned)
        case b"{":
            try:
                return table_of_columns(_decode_object(data), is_mentioned)
            except msgspec.DecodeError as error:
                raise malformed(error, "A column name") from None
    detail = f'`{field}` must be an object of columns, an array of records, or a dataset such as "sample:mroz".'
    raise FitwireError("invalid_request", detail)
