"""Remarks that travel with a result."""

from collections.abc import Iterable

from estimators.replies import Note


def note(code: str, message: str, names: Iterable[str] = ()) -> Note:
    return {"code": code, "message": message, "names": list(names)}
