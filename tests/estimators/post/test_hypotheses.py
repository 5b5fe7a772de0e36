"""Wald tests against a numerical delta method."""

import numpy as np
import pytest
from scipy import stats

from estimators import FitwireError
from tests.estimators.brute_force import brute_force, jacobian
from tests.estimators.simulated import VARIANTS, assert_same, close, column, model_of, note_codes, survey, wald


def assert_tests(reply, truth, function, cluster=()):
    values, gradients = function(truth.beta), jacobian(function, truth.beta)
    covariance, count = gradients @ truth.covariance(cluster=cluster) @ gradients.T, len(reply["estimates"])
    assert column(reply["estimates"]) == close(values[:count])
    assert column(reply["estimates"], "std_error") == close(np.sqrt(covariance.diagonal())[:count])
    statistic, df, joint = values @ np.linalg.solve(covariance, values), len(values), reply["joint"]
    reference = stats.f(df, *truth.distribution(cluster).args) if truth.linear else stats.chi2(df)
    statistic /= df if truth.linear else 1
    assert [joint["statistic"], joint["df"], joint["p_value"]] == close([statistic, df, reference.sf(statistic)], 1e-5)


@pytest.mark.parametrize("variant", [variant for variant in VARIANTS if not variant.startswith("mlogit")])
def test_linear_and_nonlinear_restrictions_with_a_term(variant):
    truth = brute_force(variant, "frequency")
    restrictions = ["d + 2 * x:d = log(z) - 1", "-x / (2 * `I(x^2)`) = 2", "exp(x) * sqrt(4 + d)^3"]
    model = model_of(variant, weights="frequency", cluster=["firm"])

    def function(beta):
        x, square, log_z, d, b, c, cross = beta[truth.terms.index("x") :][:7]
        return np.array([d + 2 * cross - log_z + 1, -x / (2 * square) - 2, np.exp(x) * (4 + d) ** 1.5, b, c])

    assert_tests(wald(survey(), model, restrictions=restrictions, terms=["g"]), truth, function, ["firm"])


def test_across_equations():
    def function(beta):
        one, two, three = beta.reshape(3, -1)
        return np.array([one[1] - three[1], two[5] / three[4] - 1, two[0], one[7], two[7], three[7]])

    restrictions = ["[1]x = [3]x", "[2]g[b] / [3]d = 1", "[2](Intercept) = [0](Intercept)"]
    reply = wald(survey(), model_of("mlogit", vcov="robust"), restrictions=restrictions, terms=["d:x"])
    assert_tests(reply, brute_force("mlogit"), function)


def test_a_contrast_between_outcomes_does_not_depend_on_the_base():
    found, expected = (
        wald(survey(), model_of("mlogit", categories={"grade": {"reference": base}}), restrictions=["[1]x = [2]x"])
        for base in (2, 0)
    )
    assert_same(found, expected, ignore=["model"])


def test_cutpoints_and_alpha_can_be_restricted():
    reply = wald(survey(), model_of("oprobit", vcov="robust"), restrictions=["`2|3` - `0|1` = 2 * x", "1|2 = 0"])
    assert_tests(reply, brute_force("oprobit"), lambda beta: np.array([beta[-1] - beta[-3] - 2 * beta[0], beta[-2]]))
    reply = wald(survey(), model_of("negbin", vcov="robust"), restrictions=["alpha = 1"])
    assert_tests(reply, brute_force("negbin"), lambda beta: beta[-1:] - 1)


def test_a_restriction_that_follows_from_others_costs_no_degree_of_freedom():
    reply = wald(survey(), model_of("ols", vcov="robust"), restrictions=["g[b] = g[c]"], terms=["g"])
    assert "redundant_restriction" in note_codes(reply)
    assert_tests(reply, brute_force("ols"), lambda beta: np.array([beta[5] - beta[6], beta[5]]))
    with pytest.raises(FitwireError, match="contradict"):
        wald(survey(), model_of("ols"), restrictions=["x = 0", "2 * x = 1"])


@pytest.mark.parametrize("kind", ["ols", "logit"])
@pytest.mark.parametrize(
    "asked", [{"terms": ["x", "x^2", "x^3"]}, {"restrictions": ["x = 0", "I(x^2) = 0", "I(x^3) = 0"]}]
)
def test_a_cubic_is_tested_alike_in_calendar_years(kind, asked):
    model = model_of(kind, "x + x^2 + x^3 + d")
    found, expected = (wald(survey().assign(x=survey().x + year), model, **asked)["joint"] for year in (2000, 0))
    assert_same(found, expected, 1e-5)
