"""What is settled before a body is read: who is calling, from where, and whether there is room for an upload."""

import asyncio
from contextlib import suppress

from starlette._utils import get_route_path
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.auth import OWNER, Keys
from app.problems import problem_for
from app.settings import Settings
from app.work.lanes import Places
from estimators.errors import FitwireError

PROTECTED_PATHS = ("/v1", "/metrics")
_LOCALHOST = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?"
_LINGER_SECONDS = 5


def cors(app: ASGIApp, settings: Settings) -> CORSMiddleware:
    return CORSMiddleware(
        app,
        allow_origins=settings.cors_origins,
        allow_origin_regex=None if settings.cors_origins else _LOCALHOST,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["*"],
        expose_headers=["X-Request-ID", "Retry-After", "Location", "Content-Disposition"],
    )


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app = app
        self._keys = Keys(settings.api_keys)
        self._allows_origin = cors(app, settings).is_allowed_origin
        self._uploads = Places(settings.max_uploads, "uploads (FITWIRE_MAX_UPLOADS)")
        self._body_timeout = settings.body_timeout

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = get_route_path(scope) if scope["type"] == "http" else ""
        if not path.startswith(PROTECTED_PATHS):
            return await self.app(scope, receive, send)
        if scope["method"] == "POST":
            body = _Body(receive, send, self._body_timeout)
            receive, send = body.receive, body.send
        try:
            headers = Headers(scope=scope)
            scope[OWNER] = self._keys.owner(headers.get("authorization", ""))
            self._check_site(headers)
            if scope["method"] == "POST" and path == "/v1/datasets":
                with self._uploads.place():
                    await self.app(scope, receive, send)
            else:
                await self.app(scope, receive, send)
        except FitwireError as error:
            await problem_for(error)(scope, receive, send)

    def _check_site(self, headers: Headers) -> None:
        # CORS only hides the reply. A browser still sends a form post from any page, and that could fill the disk.
        origin = headers.get("origin")
        if origin and headers.get("sec-fetch-site") in ("cross-site", "same-site") and not self._allows_origin(origin):
            raise FitwireError("unauthorized", "Pages at this origin may not call. Add it to FITWIRE_CORS_ORIGINS.")


class _Body:
    """Keeps a stalled sender from holding its place, and lets a refused sender read why."""

    def __init__(self, receive: Receive, send: Send, timeout: float) -> None:
        self._receive = receive
        self._send = send
        self._timeout = timeout
        self._unread = True

    async def receive(self) -> Message:
        if not self._unread:
            return await self._receive()
        try:
            async with asyncio.timeout(self._timeout):
                message = await self._receive()
        except TimeoutError:
            self._unread = False
            detail = f"No more of the body came for {self._timeout:g} seconds (FITWIRE_BODY_TIMEOUT). Send it again."
            raise FitwireError("timeout", detail) from None
        self._unread = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if self._unread and message["type"] == "http.response.body" and not message.get("more_body"):
            # Many clients write their whole body before they read. Closing on them now would show a broken pipe.
            await self._send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(_LINGER_SECONDS):
                    while (await self._receive()).get("more_body"):
                        pass
            message = {"type": "http.response.body", "body": b""}
        await self._send(message)
