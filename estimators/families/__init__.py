"""The family of each model type."""

from estimators.families.base import Family
from estimators.families.binary import Binary
from estimators.families.conditional import Conditional
from estimators.families.counts import NegativeBinomial, Poisson
from estimators.families.linear import Linear
from estimators.families.links import Logistic, Normal
from estimators.families.multinomial import Multinomial
from estimators.families.ordered import Ordered
from estimators.options import ModelType


def family_of(kind: ModelType, outcomes: int, base: int) -> Family:
    link = Normal() if kind.endswith("probit") else Logistic()
    match kind:
        case "ols" | "lpm":
            return Linear()
        case "logit" | "probit":
            return Binary(link)
        case "mlogit":
            return Multinomial(outcomes, base)
        case "ologit" | "oprobit":
            return Ordered(link, outcomes)
        case "poisson":
            return Poisson()
        case "negbin":
            return NegativeBinomial()
        case "clogit":
            return Conditional()
