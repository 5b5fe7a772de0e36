"""Tables against pandas, SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from tests.estimators.brute_force import brute_force
from tests.estimators.simulated import assert_same, close, column, note_codes, repeated, survey, tabulate, weighted_by


@pytest.mark.parametrize("weights", [None, "frequency", "sampling", "analytic"])
def test_cells_and_pearson(weights):
    data = survey().dropna(subset="region")
    amounts = data[weighted_by(weights)["column"]] if weights else data.x * 0 + 1
    amounts = amounts / amounts.mean() if weights == "analytic" else amounts
    table = pd.crosstab(data.g, data.region, amounts, aggfunc="sum").to_numpy()
    reply = tabulate(survey(), rows="g", columns="region", weights=weighted_by(weights))
    assert column(reply["cells"], "count") == close(table.ravel())
    for name, axis in (("percent", None), ("row_percent", 1), ("column_percent", 0)):
        assert column(reply["cells"], name) == close((100 * table / table.sum(axis=axis, keepdims=True)).ravel())
    assert "rows_dropped" in note_codes(reply)
    if weights in (None, "frequency"):
        peer = stats.chi2_contingency(table, correction=False)
        assert [reply["test"][name] for name in ("statistic", "p_value", "df")] == close(list(peer[:3]))
    else:
        assert reply["test"] is None


def test_two_by_two_matches_statsmodels():
    peer = sm.stats.Table2x2(pd.crosstab(survey().d, survey().yes).to_numpy()[::-1, ::-1])
    reply = tabulate(survey(), rows="yes", columns="d", conf_level=0.9)
    expected = [peer.oddsratio, *peer.oddsratio_confint(0.1), peer.oddsratio_pvalue()]
    assert [reply["odds_ratio"][name] for name in ("estimate", "conf_low", "conf_high", "p_value")] == close(expected)
    interval = sm.stats.confint_proportions_2indep(
        *np.column_stack([peer.table[:, 0], peer.table.sum(axis=1)]).ravel(), method="wald", alpha=0.1
    )
    assert [reply["risk_difference"][name] for name in ("conf_low", "conf_high")] == close(list(interval))


def test_under_sampling_weights_the_measures_are_those_of_weighted_regressions():
    reply = tabulate(survey(), rows="yes", columns="d", weights=weighted_by("sampling"))
    logit, linear = (brute_force(kind, "sampling", terms=("d",)) for kind in ("logit", "lpm"))
    assert reply["odds_ratio"]["estimate"] == close(np.exp(logit.beta[1]))
    assert reply["odds_ratio"]["statistic"] == close(logit.beta[1] / np.sqrt(logit.covariance()[1, 1]))
    error = np.sqrt(linear.covariance("hc0")[1, 1] * linear.n / (linear.n - 1))
    assert [reply["risk_difference"][name] for name in ("estimate", "std_error")] == close([linear.beta[1], error])


def test_frequency_weights_equal_repeated_rows():
    found = tabulate(survey(), rows="yes", columns="d", weights=weighted_by("frequency"))
    assert_same(found, tabulate(repeated(survey()), rows="yes", columns="d"))


@pytest.mark.parametrize("swap", [{"event": 0}, {"categories": {"d": {"reference": 1}}}])
def test_swapping_the_event_or_the_columns_inverts_the_comparison(swap):
    usual, swapped = (tabulate(survey(), rows="yes", columns="d", **asked) for asked in ({}, swap))
    assert swapped["odds_ratio"]["estimate"] == close(1 / usual["odds_ratio"]["estimate"])
    assert swapped["risk_difference"]["conf_low"] == close(-usual["risk_difference"]["conf_high"])
