"""From the flags of `fitwire fit` to the options of a request."""

import csv
from argparse import Namespace
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from app.command.arguments import MODEL_FLAGS, READING_FLAGS
from app.schemas.datasets import ReadOptions
from estimators.errors import FitwireError, quoted
from estimators.options import FitOptions, Model

_Checked = TypeVar("_Checked", bound=BaseModel)


def models(flags: Namespace) -> list[Model]:
    """Each formula as each type."""
    fields = _given(flags, [*MODEL_FLAGS, "cluster"])
    fields |= {"categories": _categories(flags), "derived_columns": not flags.no_derived_columns}
    if flags.weights:
        fields["weights"] = dict(zip(("kind", "column"), flags.weights, strict=True))
    if bootstrap := _given(flags, ["reps", "seed"]):
        fields["bootstrap"] = bootstrap
    return [
        _checked(Model, {**fields, "formula": formula, "type": kind})
        for kind in flags.type or ["ols"]
        for formula in flags.formula
    ]


def fit_options(flags: Namespace) -> FitOptions:
    return _checked(FitOptions, _given(flags, ["conf_level", "diagnostics"]) | {"effects": not flags.no_effects})


def read_options(flags: Namespace) -> ReadOptions:
    given = _given(flags, READING_FLAGS)
    return _checked(ReadOptions, {name.removesuffix("_cells"): value for name, value in given.items()})


def _categories(flags: Namespace) -> dict[str, dict[str, Any]]:
    categories: dict[str, dict[str, Any]] = {}
    readers: dict[str, Callable[[str], Any]] = {"reference": str, "order": _items, "labels": _labels}
    for name, read in readers.items():
        for column, text in getattr(flags, name):
            if name in categories.setdefault(column, {}):
                raise FitwireError("invalid_request", f"--{name} is given twice for {quoted(column)}. Give it once.")
            categories[column][name] = read(text)
    return categories


def _items(text: str) -> list[str]:
    """As in a CSV file, an item that holds a comma goes in double quotes."""
    return [item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row]


def _labels(text: str) -> dict[str, str]:
    if not all("=" in item for item in _items(text)):
        raise FitwireError("invalid_request", f"--labels cannot be {quoted(text)}. Write it like 1=school,2=home.")
    return dict(item.split("=", 1) for item in _items(text))


def _given(flags: Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(flags, name)) is not None}


def _checked(kind: type[_Checked], fields: dict[str, Any]) -> _Checked:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        flag = str(fault["loc"][fault["loc"][0] == "bootstrap"]).replace("_", "-")
        detail = f"--{flag} cannot be {quoted(fault['input'])}: {fault['msg'].removeprefix('Value error, ')}."
        raise FitwireError("invalid_request", detail) from None
