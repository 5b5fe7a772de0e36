"""The words that tables and plots share."""

from typing import Any

from app.reports.document import Reply
from estimators.data.column import level_text

_MODELS = {
    "ols": "OLS",
    "lpm": "LPM",
    "logit": "Logit",
    "probit": "Probit",
    "mlogit": "Multinomial logit",
    "ologit": "Ordered logit",
    "oprobit": "Ordered probit",
    "poisson": "Poisson",
    "negbin": "Negative binomial",
    "clogit": "Conditional logit",
}
_METHODS = {"firth": " (Firth)", "nls": " (NLS)"}
_SCALES = {
    "difference": ("marginal effects", "Change in"),
    "ratio": ("ratios", "Ratio of"),
    "odds_ratio": ("odds ratios", "Odds ratio for"),
    "elasticity": ("elasticities", "Elasticity of"),
    "semi_elasticity": ("semi-elasticities", "Semi-elasticity of"),
}
RATIO_SCALES = ("ratio", "odds_ratio")


def level(value: Any) -> str:
    return "(missing)" if value is None else level_text(value)


def model_name(model: Reply) -> str:
    # Only instruments put a second tilde in a formula. Odd column names stand between backticks.
    instrumented = "".join(model["formula"].split("`")[::2]).count("~") > 1
    return (
        "2SLS" if instrumented else _MODELS.get(model["type"], str(model["type"])) + _METHODS.get(model["method"], "")
    )


def model_title(model: Reply) -> str:
    return f"{model_name(model)}: {' '.join(model['formula'].split())}"


def modelled(model: Reply) -> str:
    """The outcome, with its event where it has one."""
    return f"{model['outcome']} = {level(model['event'])}" if "event" in model else str(model["outcome"])


def predicted(model: Reply) -> str:
    """What a prediction is of, such as `Pr(inlf = 1)`."""
    return f"Pr({modelled(model)})" if "event" in model or "outcomes" in model else modelled(model)


def change(effect: Reply) -> str:
    if effect["change"] == "discrete":
        return f"{level(effect['from'])} to {level(effect['to'])}"
    if effect["change"] == "step":
        return f"step of {level(effect['step'])}"
    return "slope"


def effect_name(effect: Reply) -> str:
    return str(effect["variable"]) if effect["change"] == "slope" else f"{effect['variable']}: {change(effect)}"


def settings(row: Reply) -> dict[str, Any]:
    """The `at` and `by` values of a row, by column. A column that is in both appears twice."""
    at, by = row["at"], row["by"]
    return {**at, **{f"{name} (group)" if name in at else name: value for name, value in by.items()}}


def cell_name(values: Reply) -> str:
    return ", ".join(f"{name} = {level(value)}" for name, value in values.items())


def effects_title(effect: Reply, at_means: bool = False) -> str:
    name = _SCALES[effect["scale"]][0]
    if at_means:
        return f"{name.capitalize()} at the means"
    return f"{name.capitalize()} of average predictions" if effect["scale"] in RATIO_SCALES else f"Average {name}"


def effect_unit(effect: Reply, model: Reply) -> str:
    name = predicted(model)
    if effect["scale"].endswith("elasticity") and name.startswith(("log(", "np.log(")):
        name = name.partition("(")[2][:-1]  # The elasticities of log(y) are those of y.
    return f"{_SCALES[effect['scale']][1]} {name}"


def margins_title(at_means: bool) -> str:
    return "Predictions at the means" if at_means else "Average predictions"


def percent(conf_level: float) -> str:
    return f"{100 * conf_level:.10g}%"


def errors(inference: Reply) -> str:
    """How the standard errors were made, such as `clustered by firm (50)`."""
    kind = inference["vcov"]
    clusters = " and ".join(f"{name} ({count:,})" for name, count in (inference["clusters"] or {}).items())
    if "bootstrap" in inference:
        draws = f"bootstrap ({inference['bootstrap']['reps']:,} replicates)"
        return f"{draws}, clustered by {clusters}" if clusters else draws
    if clusters:
        return f"clustered by {clusters}"
    return f"robust ({kind.upper()})" if kind.startswith("hc") else str(kind)


def test_distribution(test: Reply) -> str:
    degrees = [test["df"]] if test["df_denominator"] is None else [test["df"], test["df_denominator"]]
    return f"{test['distribution']}({', '.join(map(str, degrees))})"


def test_method(test: Reply) -> str:
    return str(test["method"]).replace("_", " ").capitalize()
