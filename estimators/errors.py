"""The one error that every refusal uses, and help with wording it."""

import difflib
from collections.abc import Iterable
from itertools import islice
from typing import Any, Literal

Code = Literal[
    "malformed_json",
    "unauthorized",
    "not_found",
    "too_large",
    "invalid_request",
    "invalid_data",
    "invalid_formula",
    "unknown_column",
    "unknown_level",
    "not_numeric",
    "non_finite",
    "missing_values",
    "invalid_outcome",
    "ambiguous_event",
    "invalid_weights",
    "too_few_rows",
    "too_few_clusters",
    "separation",
    "not_converged",
    "busy",
    "timeout",
    "storage_full",
]


class FitwireError(Exception):
    """A refusal. `detail` gives the cause and the way out; `names` are the columns to blame."""

    def __init__(self, code: Code, detail: str, names: Iterable[str] = ()) -> None:
        super().__init__(detail)
        self.code: Code = code
        self.detail = detail
        self.names = list(names)

    def __reduce__(self) -> tuple[Any, ...]:
        # A refusal raised on a cluster worker has to arrive whole.
        return type(self), (self.code, self.detail, self.names)


def quoted(value: object) -> str:
    """A caller's name or value, short enough for a message."""
    text = repr(value)
    return text if len(text) <= 80 else text[:76] + "..." + text[-1]


def listed(values: Iterable[object], most: int = 8) -> str:
    """The first few values, quoted."""
    shown = [quoted(value) for value in islice(values, most + 1)]
    return ", ".join(shown[:most]) + (", ..." if len(shown) > most else "")


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or else lists some."""
    candidates = {str(item)[:100].casefold(): item for item in islice(known, 5000)}
    nearest = difflib.get_close_matches(str(name)[:100].casefold(), candidates, n=1)
    if nearest:
        return f"Did you mean {quoted(candidates[nearest[0]])}?"
    return f"Choose from {listed(candidates.values())}." if candidates else "There is none to choose from."
