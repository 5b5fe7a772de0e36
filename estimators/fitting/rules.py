"""Which options go together. What makes no sense is refused with the reason, never ignored."""

from collections.abc import Iterator

from estimators.errors import FitwireError
from estimators.fitting.covariance import Kind
from estimators.formula.terms import Formula
from estimators.options import Model

LINEAR = ("ols", "lpm")
ORDERED = ("ologit", "oprobit")
_BINARY = (*LINEAR, "logit", "probit", "clogit")
_SINGLE_INDEX = (*LINEAR, "logit", "probit", "poisson")


def check_model(model: Model, formula: Formula) -> None:
    for conflict in _conflicts(model, formula):
        raise FitwireError("invalid_request", conflict)


def is_least_squares(model: Model) -> bool:
    return model.type in LINEAR or model.method == "nls"


def resolve_vcov(model: Model, binary: bool) -> Kind:
    if model.vcov == "bootstrap":
        return "bootstrap"
    if model.cluster:
        return "cluster"
    if model.vcov not in ("auto", "robust"):
        return model.vcov
    sampled = model.weights is not None and model.weights.kind == "sampling"
    if model.vcov == "auto" and not (sampled or model.type == "poisson" or (binary and is_least_squares(model))):
        return "classical"
    return "hc1" if is_least_squares(model) else "robust"


def _conflicts(model: Model, formula: Formula) -> Iterator[str]:
    kind, weights, clusters = model.type, model.weights and model.weights.kind, model.cluster or []
    if model.method == "firth" and kind not in ("logit", "mlogit"):
        yield "`method: firth` is for logit and mlogit. Change the type, or remove `method`."
    if model.method == "nls" and kind not in ("logit", "probit"):
        yield "`method: nls` is for logit and probit. Change the type, or remove `method`."
    if model.method == "firth" and weights == "sampling":
        yield "Firth's penalty depends on the scale of sampling weights, which is arbitrary. Remove one of the two."
    if weights == "analytic" and not is_least_squares(model):
        yield "Analytic weights are for least squares. Use the kind `frequency` or `sampling`."
    if weights == "sampling" and model.vcov == "classical":
        yield "Classical errors are wrong under sampling weights. Leave `vcov` out to get robust ones."
    if clusters and model.vcov not in ("auto", "robust", "bootstrap"):
        yield f"`cluster` gives clustered errors, which `vcov: {model.vcov}` is not. Remove one of the two."
    if len(set(clusters)) < len(clusters):
        yield "`cluster` names the same column twice."
    if len(clusters) == 2 and model.vcov == "bootstrap":
        yield "The bootstrap resamples one kind of cluster. Cluster on one column, or remove `vcov`."
    if model.bootstrap and model.vcov != "bootstrap":
        yield "`bootstrap` has no effect without `vcov: bootstrap`. Add that, or remove it."
    if model.vcov in ("hc2", "hc3") and (kind not in _SINGLE_INDEX or formula.absorbed or formula.endogenous):
        yield f"{model.vcov} is for models with one index and no absorbed effects or instruments. Use `robust`."
    if model.event is not None and kind not in _BINARY:
        yield f"`event` is for binary outcomes, not {kind}. A base outcome is a `reference` in `categories`."
    if (model.group is None) == (kind == "clogit"):
        yield "`group` names the choice sets of a clogit, which needs it. Other models take `cluster` or `| id`."
    if (formula.absorbed or formula.endogenous) and kind not in LINEAR:
        yield "Absorbed effects and instruments (after `|`) are for ols and lpm. For dummies write factor(x)."
    if formula.offsets and kind == "mlogit":
        yield "An offset has no meaning in mlogit, which has an index for each outcome. Remove it."
    if not formula.intercept and kind in ORDERED:
        yield "The cutpoints of an ordered model stand for the intercept, which must stay. Drop the `0 +` or `- 1`."
