"""A reply as JSON."""

from typing import Any

import msgspec
import numpy as np
import orjson


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return msgspec.Raw(orjson.dumps(np.ascontiguousarray(value), option=orjson.OPT_SERIALIZE_NUMPY))
    return value.item()


# orjson writes arrays without making Python floats of them, but refuses the long integers that a level can be.
to_json = msgspec.json.Encoder(enc_hook=_plain).encode
