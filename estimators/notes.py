"""Remarks that travel with a result."""

from collections.abc import Iterable

from estimators.replies import Estimate, Note


def note(code: str, message: str, names: Iterable[str] = ()) -> Note:
    return {"code": code, "message": message, "names": list(names)}


def untestable(*tables: Iterable[Estimate]) -> list[Note]:
    """Explains the rows that have a standard error but no test or interval."""
    for row in (row for table in tables for row in table):
        if row["std_error"] is not None and None in (row["statistic"], row["p_value"], row["conf_high"]):
            message = "Some tests or intervals are null, since their standard error is zero or too large to work with."
            return [note("not_estimable", message)]
    return []
