"""Optional API keys."""

import hashlib
import hmac
from collections.abc import Iterable
from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from estimators.errors import FitwireError

OWNER = "fitwire.owner"
"""The key in the ASGI scope under which the gate leaves the caller's identity."""

bearer = HTTPBearer(
    scheme_name="ApiKey", description="Needed only where the server sets FITWIRE_API_KEYS.", auto_error=False
)


def _fingerprint(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()


class Keys:
    def __init__(self, keys: Iterable[str]) -> None:
        self._fingerprints = [_fingerprint(key) for key in keys]

    def owner(self, authorization: str) -> str | None:
        """Who sent this Authorization header: a hash of their key, or None where the server has no keys."""
        if not self._fingerprints:
            return None
        scheme, _, key = authorization.partition(" ")
        # Hashes are equally long and all are compared, so the time taken tells nothing about any key.
        given = _fingerprint(key.strip())
        if sum(hmac.compare_digest(given, known) for known in self._fingerprints) and scheme.lower() == "bearer":
            return given
        raise FitwireError("unauthorized", "This server needs a valid API key. Send `Authorization: Bearer KEY`.")


async def _owner(request: Request, _: Annotated[Any, Depends(bearer)]) -> str | None:
    owner: str | None = request.scope[OWNER]
    return owner


Owner = Annotated[str | None, Depends(_owner)]
