"""The shape of a refusal."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from estimators.errors import Code


class Problem(BaseModel):
    """Why a request was not answered (RFC 9457)."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    type: str
    """Always `about:blank`; `code` tells the kinds apart."""
    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    code: Code | Literal["internal_error"]
    """A stable name for the kind of problem."""
    detail: str
    """The cause and the way out, in words."""
    names: list[str]
    """The columns to blame, if any."""
