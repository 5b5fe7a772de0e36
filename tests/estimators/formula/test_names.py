"""Any column name works, wherever a name can go."""

import json

import numpy as np
import pytest

from tests.estimators.hard.asking import ask, coefficients, effects, fit

NAMES = ["my income", "a`b", "back\\slash", "in", "TRUE", "größe", "आय", "收入", "2019", "x[1]", "log(x)", "a:b", "a|b"]
NAMES += ["", " ", ".", "a.b", "log", "np.log", "(", "]", "it's", '"q"', "line\nbreak", "y ~ x", "100%", "I", "{0}"]
_random = np.random.default_rng(0)
NUMBER, CATEGORY = _random.uniform(1, 3, 60), _random.choice(["p", "q"], 60)
OUTCOMES = {"y": _random.normal(size=60), "m": _random.integers(0, 3, 60)}


def ticked(name):
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


def numbers(rows):
    return [(row["estimate"], row["std_error"]) for row in rows]


def as_number(name):
    data, written = OUTCOMES | {name: NUMBER, "square": NUMBER**2}, ticked(name)
    reply = fit(data, f"m ~ {written} + square + center(exp({written}))", "mlogit", where=f"{written} > 1.1")
    assert list(coefficients(reply))[1] == name
    assert list(effects(reply)) == [name]
    fitted = json.loads(json.dumps(reply["fitted"]))
    margins = ask("margins", data, fitted, at={name: [2]})["margins"]
    tests = ask("tests", model=fitted, restrictions=[f"[1]{written} = 2 * ([2]{written})"], terms=[name])
    return numbers([*reply["effects"], *margins, *tests["estimates"]]), tests["joint"]


def as_category(name):
    data = OUTCOMES | {name: CATEGORY}
    reply = fit(data, f"y ~ {ticked(name)} * m", categories={name: {"reference": "q"}})
    assert list(coefficients(reply)) == ["(Intercept)", f"{name}[p]", "m", f"{name}[p]:m"]
    tests = ask("tests", model=reply["fitted"], restrictions=[f"{ticked(name + '[p]')} = m"])
    return numbers([*ask("effects", data, reply["fitted"], by=[name])["effects"], *tests["estimates"]])


def as_outcome(name):
    reply = fit({name: OUTCOMES["m"] > 0, "x": NUMBER}, f"{ticked(name)} ~ .", "logit")
    assert reply["model"]["outcome"] == name
    return numbers(reply["coefficients"])


def as_key(name):
    data = OUTCOMES | {name: np.arange(60) // 3, "x": NUMBER}
    absorbed = fit(data, f"y ~ x | {ticked(name)}", cluster=[name])
    chosen = fit(data | {"c": np.arange(60) % 3 == 0, "s": data[name]}, "c ~ x", "clogit", group="s", cluster=[name])
    return numbers([*absorbed["effects"], *chosen["effects"]])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("use", [as_number, as_category, as_outcome, as_key])
def test_an_odd_name_gives_the_answers_of_a_plain_one(use, name):
    assert use(name) == use("plain")
