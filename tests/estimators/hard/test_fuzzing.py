"""Whatever is asked, the answer is a well-formed reply or a refusal."""

import json
from contextlib import suppress
from functools import cache
from random import Random

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from pydantic import ValidationError

from estimators.errors import FitwireError
from estimators.fitted import Fitted
from tests.estimators.hard import odd_requests
from tests.estimators.hard.asking import ask, fuzzing

SEEDS = st.integers(0, 2**32)
AFTER_FIT = ["effects", "effects", "margins", "predictions", "tests"]
NUMBERS = {"estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high", "vif", "log_likelihood", "aic"}
NUMBERS |= {"deviance", "null_deviance", "r_squared", "adj_r_squared", "within_r_squared", "pseudo_r_squared", "sigma"}
NOT_ABOUT_NULLS = {"rows_dropped", "few_clusters", "derived_column", "outside_unit_interval", "unknown_level"}


def nulls(value, path=""):
    if isinstance(value, dict):
        for key, part in value.items():
            if key in NUMBERS and (part is None or (isinstance(part, np.ndarray) and np.isnan(part).any())):
                yield f"{path}.{key}"
            yield from nulls(part, f"{path}.{key}")
    elif isinstance(value, list):
        for part in value:
            yield from nulls(part, path)


def require_explained(reply):
    for part in [*reply.get("fits", ()), {key: value for key, value in reply.items() if key != "fits"}]:
        explained = {note["code"] for note in part["notes"]} - NOT_ABOUT_NULLS
        assert explained or not list(nulls(part)), f"No note explains {next(nulls(part))}"


def random_request(seed):
    random = Random(seed)
    operation = random.choice(["fit", "fit", "fit", "compare", "tabulate", *AFTER_FIT])
    data, model = odd_requests.table(random), odd_requests.model(random)
    request = {"data": data, **odd_requests.options(random, operation, model["formula"])}
    if operation == "compare":
        larger = model | {"formula": model["formula"].replace("~", f"~ {random.choice(odd_requests.TERMS)} +", 1)}
        request["model"] = [model, larger if random.random() < 0.8 else odd_requests.model(random)]
    elif operation != "tabulate":
        request["model"] = model
    if operation in ("effects", "margins", "predictions") and random.random() < 0.3:
        request["newdata"] = odd_requests.table(random)
    return operation, request


@fuzzing(1000)
@given(SEEDS)
@example(11102)  # These three have columns near 1e140 or 1e-140.
@example(12897)
@example(17001)
def test_any_request_is_answered_or_refused(seed):
    operation, request = random_request(seed)
    with suppress(FitwireError):
        require_explained(ask(operation, **request))


@fuzzing(200)
@given(SEEDS)
def test_a_fitted_model_predicts_as_the_model_itself_does(seed):
    random = Random(seed)
    data, model = odd_requests.table(random, 30), odd_requests.model(random)
    try:
        fitted = ask("fit", data, model, effects=False)["fitted"]
        direct = ask("predictions", data, model, data)
    except FitwireError:
        return
    stored = ask("predictions", data, json.loads(json.dumps(fitted, sort_keys=True)), data)
    np.testing.assert_equal(stored["predictions"], direct["predictions"])


@cache
def healthy_fit(number):
    random = Random(number)
    while True:
        data, model = odd_requests.table(random, 30), odd_requests.model(random)
        with suppress(FitwireError):
            return data, ask("fit", data, model, effects=False)["fitted"]


@fuzzing(800)
@given(SEEDS)
def test_a_damaged_fitted_model_is_answered_or_refused(seed):
    random = Random(seed)
    data, fitted = healthy_fit(random.randrange(80))
    operation = random.choice(AFTER_FIT)
    options = odd_requests.options(random, operation, fitted["model"]["formula"])
    fitted = odd_requests.damaged(random, fitted)
    try:
        sample = Fitted.model_validate(fitted).sample
    except ValidationError:
        return
    rows = random.choice([{"data": data}, {"newdata": data}]) if operation != "tests" else {}
    with suppress(FitwireError):
        assert ask(operation, model=fitted, **rows, **options)["sample"]["used"] == sample["used"]
