"""The page at `/`. It is static, and calls the public API like any other client."""

from pathlib import Path

from fastapi import APIRouter, Depends, Response

_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' blob:",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types report",
)


async def _add_headers(response: Response) -> None:
    response.headers["Content-Security-Policy"] = "; ".join(_POLICY)
    response.headers["X-Content-Type-Options"] = "nosniff"
    # File names carry no version, so a browser must check each one, or it could mix modules of two releases.
    response.headers["Cache-Control"] = "no-cache"


router = APIRouter(dependencies=[Depends(_add_headers)])
router.frontend("/", directory=Path(__file__).with_name("page"), fallback=None)
