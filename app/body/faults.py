"""Pydantic's findings in plain words, without echoing the input."""

from collections.abc import Sequence
from typing import Any

from estimators.errors import quoted, suggestion

_MOST_SHOWN = 4
_JSON_WORDS = {
    "dict_type": "should be an object",
    "model_type": "should be an object",
    "list_type": "should be an array",
    "tuple_type": "should be an array",
    "string_type": "should be text",
}


def in_words(faults: Sequence[Any], given: Any = None) -> str:
    """`given` is the input that was checked. It tells field names from the names of a union's branches."""
    by_place: dict[str, list[Any]] = {}
    for fault in faults[:100]:
        by_place.setdefault(_place(fault, given), []).append(fault)
    # Each branch of a union reports on its own; the one that got furthest says most.
    places = [place for place in by_place if not any(other.startswith(f"{place}.") for other in by_place)]
    sentences = [_sentence(place, by_place[place]) for place in places[:_MOST_SHOWN]]
    return " ".join(sentences) + (" There are more faults after these." if len(places) > _MOST_SHOWN else "")


def _place(fault: Any, given: Any) -> str:
    if given is None:
        return ".".join(map(str, fault["loc"][1:]))  # FastAPI starts with `body`, `query` or `path`.
    steps = []
    absent = fault["loc"][-1:] if fault["type"] == "missing" else ()
    for step in fault["loc"][: len(fault["loc"]) - len(absent)]:
        if (isinstance(given, dict) and step in given) or (isinstance(given, list) and isinstance(step, int)):
            given = given[step]
            steps.append(str(step)[:80])
    return ".".join([*steps, *map(str, absent)])


def _sentence(place: str, faults: list[Any]) -> str:
    subject = f"`{place}`" if place else "The request"
    first = faults[0]
    if first["type"] == "missing":
        return f"{subject} is required."
    if own := [fault["msg"].removeprefix("Value error, ") for fault in faults if fault["type"] == "value_error"]:
        best: str = max(own, key=lambda message: "Did you mean" in message)
        return f"{subject}: {best}" if place else best
    demands = dict.fromkeys(_JSON_WORDS.get(f["type"]) or f["msg"].removeprefix("Input ") for f in faults)
    sentence = f"{subject}: {'; or '.join(demands)}."
    if first["type"] == "literal_error" and isinstance(first["input"], str):
        hint = suggestion(first["input"], first["ctx"]["expected"].split("'")[1::2])
        return f"{sentence} Got {quoted(first['input'])}. {hint if hint.endswith('?') else ''}".strip()
    return sentence
