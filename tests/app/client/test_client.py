"""The client against a real server."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import estimators
from app import progress
from app.client import Client, FitwireError, errors

FORMULA = "inlf ~ educ + age + kidslt6"


def test_fit_effects_and_predictions_match_statsmodels(api, mroz):
    mroz.index = mroz.index * 2 + 5
    expected = smf.logit(FORMULA, mroz).fit(disp=0)
    fit = api.fit(mroz, FORMULA, type="logit")
    np.testing.assert_allclose(fit.coefficients.estimate, expected.params, rtol=1e-7)
    np.testing.assert_allclose(fit.effects().std_error, expected.get_margeff().margeff_se, rtol=1e-5)
    pd.testing.assert_series_equal(fit.predict().estimate, expected.predict(mroz), check_names=False)
    assert fit.test("educ = 0")[1]["statistic"] == pytest.approx(expected.tvalues["educ"] ** 2)


def test_frames_are_those_of_the_library(api, mroz):
    remote, local = (door.fit(mroz, "kidslt6 ~ age + city", "ologit", conf_level=0.9) for door in (api, estimators))
    for ask in [
        lambda fit: fit.margins(at={"age": [30, 40]}, by=["city"], differences="reference"),
        lambda fit: fit.effects(mroz.head(), change={"step": 1}),
        lambda fit: fit.predict([{"age": 30, "city": None}, {"age": 35, "city": 1}]),
    ]:
        pd.testing.assert_frame_equal(pd.DataFrame(ask(remote)), ask(local))


def test_a_stored_model_scores_rows_and_takes_numpy_options(api, mroz):
    fit = api.fit(mroz, FORMULA, type="probit")
    loaded = api.load(json.loads(json.dumps(fit.fitted)))
    pd.testing.assert_frame_equal(loaded.predict(mroz), fit.predict())
    curve = loaded.margins(mroz, at={"age": range(30, 33), "educ": np.array([12]), "kidslt6": [np.int64(0)]})
    assert curve["at.age"].tolist() == [30, 31, 32]


def test_absorbed_effects_predict_the_estimation_rows(api, mroz):
    expected = smf.ols("hours ~ educ + C(city)", mroz).fit().fittedvalues
    np.testing.assert_allclose(api.fit(mroz, "hours ~ educ | city").predict().estimate, expected)


def test_compare_and_tabulate(api):
    both = api.compare(
        "sample:football", [{"formula": "picked ~ national", "type": t} for t in ("lpm", "logit")], effects=True
    )
    assert both.effects.estimate.tolist() == pytest.approx([0.1537, 0.1537], abs=1e-4)
    assert "(2) Logit" in repr(both)
    table = api.tabulate("sample:football", "picked", "national")
    assert table.attrs["odds_ratio"]["estimate"] == pytest.approx(1.8586, abs=1e-4)
    assert "58.62%" in table.summary()


def test_tables_and_plots_are_the_servers_and_need_no_further_request(api, keyed_server, sent, tmp_path):
    fit = api.fit("sample:mroz", FORMULA, type="logit")
    effects = fit.effects(means=True)
    request = {"data": "sample:mroz", "model": fit.fitted, "means": True}
    for format, suffix in [("latex", "tex"), ("svg", "svg"), ("csv", "csv")]:
        effects.save(tmp_path / f"effects.{suffix}")
        served = keyed_server.client.post(
            f"/v1/effects?format={format}", json=request, headers={"Authorization": "Bearer secret"}
        )
        assert (tmp_path / f"effects.{suffix}").read_bytes() == served.content
    assert str(fit).startswith(f"Logit: {FORMULA}\n")
    assert fit.figure()._repr_png_().startswith(b"\x89PNG")
    assert len(sent) == 2


def test_a_result_behaves_as_a_dataframe(api):
    effects = api.fit("sample:mroz", FORMULA, type="logit").effects()
    assert type(effects[effects.estimate < 0]) is pd.DataFrame
    assert pickle.loads(pickle.dumps(effects)).summary() == effects.summary()
    with pytest.raises(errors.InvalidRequest, match=r"\.png"):
        effects.save("effects.docx")


def test_datasets_are_uploaded_listed_used_and_deleted(api, mroz_file):
    with api.upload(mroz_file, ttl=60, delimiter=",", sheet=None) as dataset:
        assert (dataset.rows, dataset.expires_at is None) == (753, False)
        assert dataset.id in api.datasets().id.tolist()
        assert "educ" in api.dataset(dataset.id).columns.name.tolist()
        assert api.fit(dataset, FORMULA).effects().variable.tolist() == ["educ", "age", "kidslt6"]
    with pytest.raises(errors.NotFound):
        api.dataset(dataset.id)
    assert api.health()["status"] == "ok"


def test_problems_become_typed_exceptions(api):
    with pytest.raises(errors.Separation) as caught:
        api.fit({"y": [0, 0, 1, 1], "x": [1, 2, 3, 4]}, "y ~ x", type="logit")
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, FitwireError)
    assert (error.code, error.names, error.status, bool(error.request_id)) == ("separation", ["x"], 422, True)
    with pytest.raises(errors.InvalidRequest, match="cluster"):
        api.fit("sample:mroz", FORMULA, clustr=["city"])
    with pytest.raises(errors.InvalidRequest, match="nan"):
        api.fit("sample:mroz", FORMULA, event=float("nan"))
    with pytest.raises(errors.InvalidData):
        api.fit(42, FORMULA)


def test_key_and_address_may_come_from_the_environment(keyed_server, monkeypatch):
    monkeypatch.setenv("FITWIRE_URL", keyed_server.url)
    with Client(trust_env=False) as api, pytest.raises(errors.Unauthorized):
        api.datasets()
    monkeypatch.setenv("FITWIRE_API_KEY", "secret\n")
    with Client(trust_env=False) as api:
        assert "sample:mroz" in api.datasets().id.tolist()


def test_long_work_reports_progress(keyed_server, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    steps = []
    for shown in (lambda *step: steps.append(step), True):
        with Client(keyed_server.url, "secret", progress=shown, trust_env=False) as api:
            api.fit("sample:mroz", FORMULA, vcov="bootstrap", bootstrap={"reps": 50})
    assert ("bootstrap", 50) in [(stage, total) for stage, _, total in steps]
    assert "bootstrap" in capsys.readouterr().err


def test_importing_the_client_loads_neither_the_server_nor_scipy():
    check = """
import sys
from fitwire import Client
from fitwire.errors import Separation
loaded = {"app.service", "fastapi", "starlette", "uvicorn", "scipy", "matplotlib"} & sys.modules.keys()
assert not loaded, loaded
"""
    subprocess.run([sys.executable, "-c", check], check=True)
