"""The endpoints that load balancers and Prometheus call."""

from typing import Literal

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, Field

from app.metrics import exposition

router = APIRouter(tags=["Monitoring"])


class Health(BaseModel):
    """The server is answering."""

    status: Literal["ok"] = Field(description="Always `ok`.")


@router.get("/healthz", summary="Check health", response_description="The server is answering")
async def health() -> Health:
    """Needs no key, and answers however busy the server is."""
    return Health(status="ok")


@router.get("/metrics", summary="Read metrics", response_class=PlainTextResponse, response_description="The metrics")
def metrics() -> PlainTextResponse:
    """Counts and timings of all workers together, in Prometheus's text format."""
    return PlainTextResponse(exposition(), media_type=CONTENT_TYPE_PLAIN_0_0_4)
