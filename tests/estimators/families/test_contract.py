"""What every family promises about its derivatives, in the middle and far out in the tails."""

from typing import get_args

import numpy as np
import pytest
from scipy import special

from estimators.families import family_of
from estimators.families.base import Likelihood
from estimators.families.binary import NonlinearSquares
from estimators.families.conditional import Conditional
from estimators.families.links import Logistic, Normal
from estimators.options import ModelType

FAMILIES = {kind: family_of(kind, 4, 1) for kind in get_args(ModelType)}
FAMILIES |= {f"{kind} of two": family_of(kind, 2, 0) for kind in ("mlogit", "ologit")}
FAMILIES |= {"oprobit of seven": family_of("oprobit", 7, 0)}
FAMILIES |= {"logit nls": NonlinearSquares(Logistic()), "probit nls": NonlinearSquares(Normal())}
# A conditional likelihood is one of whole choice sets, so its derivatives are checked through fits.
LIKELIHOODS = [name for name, f in FAMILIES.items() if isinstance(f, Likelihood) and not isinstance(f, Conditional)]
ROWS, STEP = 120, 1e-4


def indices(family, reach):
    slopes = np.random.default_rng(0).uniform(-reach, reach, (family.equations, ROWS))
    return np.vstack([slopes, np.outer(0.7 * np.arange(1, family.constants + 1), np.ones(ROWS))])


def outcomes(family):
    if family.scale == "count":
        return np.resize([0, 1, 2, 7, 40, 2.5, 12_000], ROWS)
    return np.arange(ROWS) % family.outcomes if family.outcomes > 1 else np.arange(ROWS) % 2.0


def along(function, index, direction):
    return (function(index + STEP * direction) - function(index - STEP * direction)) / (2 * STEP)


def assert_derivative(found, function, index, direction, floor=0.0):
    """Relative to each row's own size, so that tails count as much as the middle."""
    expected, rounding = along(function, index, direction), 1e-10 * np.abs(function(index))
    assert np.isfinite(found).all()
    assert (np.abs(found - expected) <= 2e-5 * np.abs(expected) + rounding + floor + 1e-300).all()


def whole_curvature(family, curvature, bands):
    """(indices, indices, rows)."""
    whole = np.zeros((family.indices, family.indices, ROWS))
    whole[: family.equations], whole[:, : family.equations] = curvature, curvature.transpose(1, 0, 2)
    if family.constants:
        at = np.arange(family.equations, family.indices)
        whole[at, at] = bands[0]
        whole[at[:-1], at[1:]] = whole[at[1:], at[:-1]] = bands[1, :-1]
    return whole


def units(family):
    return enumerate(np.eye(family.indices)[:, :, None])


@pytest.mark.parametrize("reach", [3, 30, 300])
@pytest.mark.parametrize("name", FAMILIES)
def test_derivatives_of_the_mean(name, reach):
    family = FAMILIES[name]
    index = indices(family, reach)
    with np.errstate(all="ignore"):
        mean = family.mean(index)
        for a, unit in units(family):
            assert_derivative(mean.first[:, a], lambda at: family.mean(at).value, index, unit)
        for rows in (1, ROWS):
            move = np.random.default_rng(1).uniform(-1, 1, (family.equations, rows))
            direction = np.vstack([move, np.zeros((family.constants, rows))])
            bend, floor = family.bend(index, mean, move), 1e-10 * np.abs(mean.value)[:, None]
            assert_derivative(bend, lambda at: family.mean(at).first, index, direction, floor)
    if family.scale == "probability":
        assert ((mean.value >= 0) & (mean.value <= 1)).all()
    if family.outcomes > 1:
        assert mean.value.sum(axis=0) == pytest.approx(1)


@pytest.mark.parametrize("reach", [3, 30, 300])
@pytest.mark.parametrize("name", LIKELIHOODS)
def test_derivatives_of_the_likelihood(name, reach):
    family = FAMILIES[name]
    index, y = indices(family, reach), outcomes(family)
    floor = 1e-9 * (1 + y * reach)
    with np.errstate(all="ignore"):
        value, first, *second = family.derivatives(y, index, True)
        curvature = whole_curvature(family, *second)
        assert family.derivatives(y, index, False).first == pytest.approx(first)
        assert np.isfinite(value).all()
        for a, unit in units(family):
            assert_derivative(first[a], lambda at: family.derivatives(y, at, False).value, index, unit, floor)
            if isinstance(family, NonlinearSquares):
                assert curvature[0, 0] == pytest.approx(family.mean(index).first[0, 0] ** 2)
            else:
                assert_derivative(
                    -curvature[a], lambda at: family.derivatives(y, at, False).first, index, unit, floor * reach**2
                )


@pytest.mark.parametrize("name", [n for n in LIKELIHOODS if FAMILIES[n].scale == "probability" and "nls" not in n])
def test_the_likelihood_is_the_log_of_the_predicted_probability(name):
    family = FAMILIES[name]
    index, y = indices(family, 30), outcomes(family)
    with np.errstate(all="ignore"):
        value = family.derivatives(y, index, False).value
    if family.outcomes > 1:
        expected = family.mean(index).value[y, np.arange(ROWS)]
    else:
        expected = family.mean(index * (2 * y - 1)).value[0]
    assert value == pytest.approx(np.log(expected), rel=1e-10, abs=1e-12)


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_the_start_reproduces_the_averages(name):
    family = FAMILIES[name]
    shares = np.arange(1.0, max(family.outcomes, 2) + 1)
    averages = np.array([3.5]) if family.scale == "count" else shares / shares.sum()
    assert family.mean(family.start(averages)[:, None]).value[:, 0] == pytest.approx(averages[-family.outcomes :])


@pytest.mark.parametrize("reach", [3, 299, 2000])
def test_multinomial_shares_do_not_overflow(reach):
    family = FAMILIES["mlogit"]
    index, y = indices(family, reach), outcomes(family)
    logs = special.log_softmax(np.insert(index, family.base, 0, axis=0), axis=0)
    with np.errstate(under="ignore"):
        assert family.mean(index).value == pytest.approx(np.exp(logs), rel=1e-12, abs=1e-170)
        assert family.derivatives(y, index, False).value == pytest.approx(logs[y, np.arange(ROWS)], abs=1e-12)


def test_the_logistic_keeps_its_digits_in_both_tails():
    z = np.array([-np.inf, -700, -40, -1, -1e-20, 0, 1e-20, 1, 40, 700, np.inf])
    cdf, rest = special.expit(z), special.expit(-z)
    found = [*Logistic().cdf_and_density(z), *Logistic().log_cdf(z)]
    np.testing.assert_allclose(found, [cdf, cdf * rest, special.log_expit(z), rest, cdf * rest], rtol=1e-15)
