"""An exception for each `code` of a problem. All are `FitwireError`s, with `code`, `detail` and `names`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from estimators.errors import FitwireError


class Problem(FitwireError):
    """A refusal or a failure. A code that this release does not know is raised as this class."""

    status: int | None = None
    """The HTTP status, if the server answered."""
    request_id: str | None = None
    """What to look for in the server's log."""
    retry_after: float = 1

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), self.__dict__


class MalformedJson(Problem):
    """The server could not read the request."""


class Unauthorized(Problem):
    """The API key is missing or wrong."""


class NotFound(Problem):
    """There is no such dataset, file or path."""


class TooLarge(Problem):
    """The request is past one of the server's limits."""


class InvalidRequest(Problem):
    """An option is unknown or invalid, or does not go with another."""


class InvalidData(Problem):
    """The data cannot be read, or is not what the model was fitted on."""


class InvalidFormula(Problem):
    """A formula, filter or restriction cannot be read."""


class UnknownColumn(Problem):
    """A name is not in the data or the model."""


class UnknownLevel(Problem):
    """A value is not a level of its column."""


class NotNumeric(Problem):
    """A column of numbers holds stray text."""


class NonFinite(Problem):
    """A value, or a transform of one, is infinite or undefined."""


class MissingValues(Problem):
    """Values are missing, under `missing="error"`."""


class InvalidOutcome(Problem):
    """The outcome does not suit the model."""


class AmbiguousEvent(Problem):
    """A binary outcome needs an `event`."""


class InvalidWeights(Problem):
    """The weights do not suit their kind."""


class TooFewRows(Problem):
    """Too few rows are left to estimate the model."""


class TooFewClusters(Problem):
    """There are too few clusters."""


class Separation(Problem):
    """The regressors in `names` predict the outcome perfectly."""


class NotConverged(Problem):
    """The fit found no maximum."""


class Busy(Problem):
    """The server was still full after every retry."""


class Timeout(Problem):
    """The work ran past the server's time limit."""


class StorageFull(Problem):
    """The server has no room for the upload."""


class InternalError(Problem):
    """A fault in the server."""


class ConnectionFailed(Problem):
    """No fitwire server answered, or its answer broke off."""


def problem(code: Any, detail: str, names: Iterable[str] = ()) -> Problem:
    kinds = {kind.__name__.lower(): kind for kind in Problem.__subclasses__()}
    return kinds.get(code.replace("_", ""), Problem)(code, detail, names)


@contextmanager
def typed() -> Iterator[None]:
    """What is refused before it reaches the server gets the same exception as there."""
    try:
        yield
    except Problem:
        raise
    except FitwireError as error:
        raise problem(error.code, error.detail, error.names) from None
