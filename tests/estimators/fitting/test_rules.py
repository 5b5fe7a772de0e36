"""Options that make no sense together are refused with the reason."""

import pytest

from estimators import FitwireError
from tests.estimators.simulated import OUTCOMES, fit, model_of, survey

NOT_LINEAR = [kind for kind in OUTCOMES if kind not in ("ols", "lpm")]
CONFLICTS = [
    *((model_of(f"{kind}-firth"), "firth") for kind in OUTCOMES if kind not in ("logit", "mlogit")),
    *((model_of(f"{kind}-nls"), "nls") for kind in OUTCOMES if kind not in ("logit", "probit")),
    *((model_of(kind, weights="analytic"), "Analytic") for kind in NOT_LINEAR),
    *((model_of(kind, terms), "ols and lpm") for kind in NOT_LINEAR for terms in ("x | firm", "d | x ~ z")),
    *((model_of("ols", vcov=vcov, cluster=["firm"]), "cluster") for vcov in ("classical", "hc0", "hc1", "hc2", "hc3")),
    *((model_of("ols", terms, vcov="hc3"), "hc3") for terms in ("x | firm", "d | x ~ z")),
    (model_of("logit-firth", weights="sampling"), "sampling"),
    (model_of("ols", vcov="bootstrap", cluster=["firm", "year"]), "one kind of cluster"),
    (model_of("ols", bootstrap={"reps": 10}), "no effect"),
    (model_of("ols", cluster=["firm", "firm"]), "twice"),
    (model_of("mlogit", "x + offset(z)"), "offset"),
    (model_of("ologit", "0 + x"), "cutpoints"),
    (model_of("poisson", event=1), "binary"),
    (model_of("logit", group="set"), "clogit"),
    (model_of("clogit", group=None), "clogit"),
    (model_of("clogit", cluster=["g"]), "split between clusters"),
]


@pytest.mark.parametrize(("model", "reason"), CONFLICTS)
def test_conflicts(model, reason):
    with pytest.raises(FitwireError, match=reason) as refusal:
        fit(survey(), model)
    assert refusal.value.code == "invalid_request"


@pytest.mark.parametrize(
    ("model", "code"),
    [
        (model_of("clogit") | {"weights": {"column": "z", "kind": "sampling"}}, "invalid_weights"),
        (model_of("clogit", formula="yes ~ x"), "invalid_outcome"),
        (model_of("ols", cluster=["firm"], where="firm == 1"), "too_few_clusters"),
        (model_of("negbin", formula="yes ~ x"), "not_converged"),
    ],
)
def test_data_that_does_not_suit_the_options(model, code):
    with pytest.raises(FitwireError) as refusal:
        fit(survey(), model)
    assert refusal.value.code == code
