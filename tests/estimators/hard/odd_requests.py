"""Random requests on tiny, odd tables. Most choices are sensible, so that a good share gets past the first checks."""

import math

TYPES = ["ols", "ols", "ols", "lpm", "logit", "probit", "mlogit", "ologit", "oprobit", "poisson", "negbin", "clogit"]
ODD_CELLS = [None, None, 0, -1, 1e-200, 1e-9, 999999999, 1e140, 1e300, math.inf, 2**63 + 1, "", "NA", "x", "01", True]
TERMS = [
    *["x", "x", "x", "z", "z", "b", "b", "g", "g", "k", "xx", "xz", "one", "factor(k)", "factor(b)", "x:z", "x*b"],
    *["g:x", "g*b", "g:factor(k)", "x + I(x^2)", "x^3", "log(z)", "log(x)", "sqrt(k)", "exp(x)", "abs(x)", "I(1/k)"],
    *["I(x > 0)", 'I(g == "a")', "I(z^x)", "center(x)", "scale(z)", "center(xx)", "I(x - mean(x))", "mean(x)", "I(2)"],
    *["offset(z)", "offset(log(z))", "offset(1)", "0", "1", "(x + z + b)^2", "I(k in [1, 2])", "factor(x > 0)"],
]
FILTERS = ["x > -1", "k != 1", 'g in ["a", "b"]', "not is_missing(x)", "b or z > 1", "x < z", "g == g", "true", "g > 1"]
RESTRICTIONS = ["x = 0", "x = z", "x / z = 1", "g[b] = 0", "[1]x = [2]x", "(Intercept)", "exp(x) = b", "x*x", "alpha"]
VALUES = {"x": [0, 1.5, -2, 1e6, 1e300], "z": [1, 2, 0], "b": [0, 1, True], "g": ["a", "b"], "k": [0, 1, "2"]}


def table(random, rows=None):
    rows = random.choice([*range(13), *[11, 12] * 12]) if rows is None else rows

    def draw(values):
        return [random.choice(values) for _ in range(rows)]

    unit = random.choice([1] * 12 + [1e-140, 1e-30, 1e30, 1e70])
    x, z = [unit * round(random.gauss(0, 1), 1) for _ in range(rows)], draw([0.5, 1, 2, 3, 4.5])
    columns = {"x": x, "z": z, "xx": [a * a for a in x], "xz": [a * b for a, b in zip(x, z, strict=True)]}
    columns |= {"b": draw([False, True]), "g": draw("abc"), "k": draw([0, 1, 2]), "one": draw([1])}
    columns |= {"y": draw([0, 1]), "m": draw([0, 1, 2]), "c": draw([0, 0, 1, 2, 9, 30]), "w": draw([0, 1, 1, 2, 2, 5])}
    columns |= {"set": [i // 2 for i in range(rows)], "chosen": [i % 2 for i in range(rows)]}
    for _ in range(random.choice([0, 0, 1, 3]) if rows else 0):
        random.choice(list(columns.values()))[random.randrange(rows)] = random.choice(ODD_CELLS)
    return columns


def sometimes(random, chance, **choices):
    return {name: random.choice(values) for name, values in choices.items() if random.random() < chance}


def selection(random):
    readings = [{}, {"reference": 1}, {"labels": {"0": "lo", "1": "lo"}}, {"order": [2, 1, 0]}, {"labels": {"1": "2"}}]
    return sometimes(
        random,
        0.12,
        where=FILTERS,
        weights=[{"column": "w", "kind": kind} for kind in ("frequency", "sampling", "analytic")],
        categories=[{name: reading} for name in "kmyb" for reading in readings],
    ) | sometimes(random, 0.03, event=[0, 1, "a"])


def model(random, kind=None):
    kind = kind or random.choice(TYPES)
    usual = {"ols": ["c", "c", "log(c + 1)", "y", "xx"], "poisson": "c", "negbin": "c", "clogit": ["chosen"]}
    outcomes = usual.get(kind, "m" if kind in ("mlogit", "ologit", "oprobit") else ["y", "y", "I(c > 1)"])
    outcome = random.choice(outcomes if random.random() < 0.95 else ["g", "one", "factor(m)", "scale(c)", "I(m/2)"])
    formula = f"{outcome} ~ {' + '.join(random.sample(TERMS, random.choice([1, 1, 2, 2, 3])))}"
    if kind in ("ols", "lpm") and random.random() < 0.3:
        formula += random.choice([" | g", " | g + k", " | g:b", " | z ~ k", " | g | z ~ k + b", " | g ~ k + z + w"])
    spec = {"type": kind, "formula": formula, **selection(random), **({"group": "set"} if kind == "clogit" else {})}
    spec |= sometimes(random, 0.15, vcov=["classical", "robust", "hc0", "hc1", "hc2", "hc3", "bootstrap"])
    spec |= sometimes(random, 0.15, cluster=[["g"], ["set"], ["set", "k"]])
    spec |= sometimes(random, 0.5 if kind in ("logit", "probit", "mlogit") else 0.01, method=["firth", "firth", "nls"])
    spec |= sometimes(random, 0.03, missing=["error"], derived_columns=[False])
    return spec | ({"bootstrap": {"reps": 4}} if spec.get("vcov") == "bootstrap" else {})


def options(random, operation, formula=""):
    held = [name for name in VALUES if name in formula] or ["x"]
    asked = sometimes(random, 0.1, conf_level=[1e-12, 0.5, 1 - 1e-16])
    if operation in ("fit", "compare"):
        asked |= sometimes(random, 0.5, diagnostics=[True])
    if operation in ("effects", "margins"):
        grids = [{name: random.sample(VALUES[name], 2)} for name in held]
        asked |= sometimes(random, 0.35, at=grids, by=[["g"], ["b", "k"], ["x"], ["y"], ["one"]])
        asked |= sometimes(random, 0.15, means=[True], differences=["reference", "pairwise"], unconditional=[True])
    if operation == "effects":
        changes = ["slope", {"step": 1}, {"step": 0}, {"from": 0, "to": 1}, {"from": 1, "to": 1}]
        scales = ["ratio", "odds_ratio", "elasticity", "semi_elasticity"]
        asked |= sometimes(random, 0.3, variables=[[name] for name in held], change=changes, scale=scales)
    if operation == "tests":
        asked |= {"restrictions": random.sample(RESTRICTIONS, random.choice([0, 1, 1, 2]))}
        asked |= sometimes(random, 0.6, terms=[[name] for name in held])
    if operation == "tabulate":
        asked |= {"rows": random.choice("ymgbx"), **selection(random), **sometimes(random, 0.8, columns="ybgk")}
    return asked


def damaged(random, value):
    """A copy of a JSON value with one part changed, removed or repeated."""
    if isinstance(value, dict | list) and value and random.random() < 0.93:
        copy, key = value.copy(), random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if (action := random.random()) < 0.08:
            del copy[key]
        elif action < 0.16 and isinstance(value, list):
            copy.append(value[key])
        else:
            copy[key] = damaged(random, value[key])
        return copy
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return random.choice([0, 1, 2, -1, 7, 1e-320, 1e308, -1e308, 10**30, 10**400])
    if isinstance(value, str):
        kinds = ["category", "number", "binary", "date", "bootstrap", "cluster"]
        return random.choice(["", "x", "g", "g * x", "center(x)", model(random)["formula"], *kinds, *TYPES[2:]])
    return random.choice([None, [], {}, [[]], [0], ["a", "b"], 3, {"x": 1}, {"x": "z * z"}, {"x": [0, 0]}, {"z": "1"}])
