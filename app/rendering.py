"""The one place where a reply becomes a response. It runs in the job's thread, under the job's limits."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
import orjson
from fastapi import Request, Response


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return msgspec.Raw(orjson.dumps(np.ascontiguousarray(value), option=orjson.OPT_SERIALIZE_NUMPY))
    return value.item()


# orjson writes arrays without making Python floats of them, but refuses the long integers that a level can be.
to_json = msgspec.json.Encoder(enc_hook=_plain).encode


def render(request: Request, endpoint: str, reply: Mapping[str, Any]) -> Response:
    """`endpoint` names the kind of reply, such as `fit`; `request` holds what the caller asked for."""
    return Response(to_json(reply), media_type="application/json")
