"""Columns of dates written as text. Day and month are never guessed."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from app.datasets.readers.reading import Reading
from app.datasets.readers.text_column import TextColumn
from estimators.errors import quoted

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: i for i, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
_MONTH = "|".join(_MONTHS)
_DAY = (
    r"(?:\d{1,4}[-/]\d\d?[-/]\d{1,4}|\d\d?\.\d\d?\.\d{4}|\d{4}\.\d\d\.\d\d|\d\d\.\d\d\.\d\d"
    rf"|\d\d?[- ]?(?:{_MONTH})[- ]?\d{{2,4}}|(?:{_MONTH})\.? \d\d?,? \d{{4}})"
)
_DATE = re.compile(rf"({_DAY})(?:(?:,? |T)(\d\d?):(\d\d)(?::(\d\d)(?:\.(\d+))?)? ?([ap]m)?)?", re.IGNORECASE)
_FIELD = re.compile(r"\d+|[a-z]+")
_ORDERS = ("dmy", "mdy", "ymd")


def read_dates(texts: Mapping[str, TextColumn], reading: Reading) -> dict[str, Any]:
    """Those of the columns that hold dates, converted."""
    dates, unsettled, shown_orders = {}, {}, set[str]()
    for name, text in texts.items():
        if not text.mostly_match(rf"(?i)^{_DAY}($|[ T,])"):
            continue
        values = text.present()
        if (iso := _iso_dates(values)) is not None:
            dates[name] = text.cells(iso)
        elif readings := _readings(name, values.to_pylist(), reading):
            unsettled[name] = readings
            if len(readings) == 1:
                shown_orders.update(readings)
    for name, readings in unsettled.items():
        first, *others = readings.values()
        if any(other != first for other in others):
            if len(shown_orders) != 1 or not shown_orders <= readings.keys():
                message = "read as text, because nothing shows the order of day, month and year. Give `date_order`."
                reading.note("ambiguous_dates", message, name)
                continue
            first = readings[min(shown_orders)]
            reading.note("date_order", f"dates were read in the order {min(shown_orders)}, as in other columns.", name)
        dates[name] = texts[name].cells(_narrowest(pa.array(first, pa.timestamp("us"))))
        if pc.any(pc.match_substring_regex(texts[name].values, r"^(\d\d?\D+(\d\d?\D)?)\d\d( |$)")).as_py():
            reading.note("two_digit_years", "two-digit years were placed in 1969 to 2068.", name)
    return dates


def _iso_dates(values: Any) -> Any:
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            values.slice(0, 10).cast(kind)  # Arrow is slow to reject a long column.
            return _narrowest(values.cast(kind))
    return None


def _narrowest(moments: Any) -> Any:
    days = moments.cast(pa.date32(), safe=False)
    return days if not moments.type.tz and days.cast(moments.type).equals(moments) else moments


def _readings(name: str, values: list[str | None], reading: Reading) -> dict[str, list[datetime | None]]:
    """The column under each order that every value fits."""
    readings, failures = {}, []
    for order in [reading.options.date_order] if reading.options.date_order else _ORDERS:
        moments: list[datetime | None] = []
        try:
            moments.extend(None if value is None else _moment(value, order) for value in values)
            readings[order] = moments
        except ValueError:
            failures.append(len(moments))
    if not readings:
        message = f"read as text, because {quoted(values[max(failures)])} is not a date like the others."
        reading.note("not_dates", f"{message} Correct it, or give `missing` or `date_order`.", name)
    return readings


def _moment(text: str, order: str) -> datetime:
    match = _DATE.fullmatch(text)
    if not match:
        raise ValueError(text)
    fields = _FIELD.findall(match[1].lower())
    if len(fields[0]) == 4 or not (fields[0].isdigit() and fields[1].isdigit()):
        order = "mdy" if fields[0] in _MONTHS else "dmy" if fields[1] in _MONTHS else "ymd"
    day, month, year = (fields[order.index(part)] for part in "dmy")
    if len(year) not in (2, 4):
        raise ValueError(text)
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    hour, minute, second = (int(part or 0) for part in match.group(2, 3, 4))
    if match[6]:
        hour = hour % 12 + 12 * (match[6].lower() == "pm")
    microsecond = int((match[5] or "")[:6].ljust(6, "0"))
    return datetime(century + int(year), _MONTHS.get(month) or int(month), int(day), hour, minute, second, microsecond)
