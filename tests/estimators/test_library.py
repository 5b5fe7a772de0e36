"""The estimators as a library on DataFrames."""

import json
import subprocess
import sys

import pyarrow as pa
import pytest
import statsmodels.formula.api as smf

import estimators
from tests.estimators.simulated import close, survey

NUMBERS = ["estimate", "std_error", "statistic", "p_value", "conf_low", "conf_high"]


def test_the_public_names():
    assert estimators.__all__ == ["Fit", "FittedModel", "FitwireError", "compare", "fit", "load", "tabulate"]
    assert [getattr(estimators, name).__name__ for name in estimators.__all__] == estimators.__all__
    assert not hasattr(estimators, "fitt")


def test_it_imports_nothing_of_the_service():
    code = "import sys, estimators; estimators.fit; print({'app', 'fastapi', 'starlette'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_frames_match_statsmodels():
    result = estimators.fit(survey(), "yes ~ x + z", type="logit", conf_level=0.9)
    peer = smf.logit("yes ~ x + z", survey()).fit(disp=0)
    assert result.coefficients.term.tolist() == ["(Intercept)", "x", "z"]
    assert result.coefficients[NUMBERS].to_numpy() == close(peer.summary2(alpha=0.1).tables[1].to_numpy())
    assert result.effects()[NUMBERS].to_numpy() == close(peer.get_margeff().summary_frame(alpha=0.1).to_numpy())
    expected = peer.get_prediction().summary_frame(alpha=0.1).to_numpy()
    assert result.predict().to_numpy() == close(expected)
    rows, joint = result.test("x = z")
    assert rows.restriction.tolist() == ["x = z"]
    assert joint["statistic"] == close(peer.wald_test("x = z", scalar=True).statistic)
    assert "logit: yes ~ x + z" in repr(result)


@pytest.mark.parametrize("shape", [lambda f: f.to_dict("list"), lambda f: f.to_dict("records"), pa.table])
def test_every_shape_of_data_gives_the_same_fit(shape):
    frame = survey()[["amount", "x", "g"]]
    assert estimators.fit(shape(frame), "amount ~ .").reply == estimators.fit(frame, "amount ~ .").reply


def test_cells_become_columns_and_levels_keep_their_type():
    result = estimators.fit(survey(), "grade ~ x + d + g", type="mlogit")
    assert result.effects().drop_duplicates(["variable", "to"])["to"].tolist() == [None, 1, "b", "c"]
    cells = result.margins(at={"x": [0, 1]}, by=["g"])
    assert cells.groupby(["at.x", "by.g"]).estimate.sum().tolist() == close([1] * 6)
    gaps = result.margins(at={"x": [0, 1]}, differences="reference")
    assert gaps[["at.x", "versus.at.x"]].drop_duplicates().to_numpy().tolist() == [[1, 0]]


def test_predictions_keep_the_index():
    frame = survey().set_axis([f"row {i}" for i in range(len(survey()))])
    result = estimators.fit(frame, "grade ~ x", type="ologit", where="d == 1")
    assert result.predict()["estimate"].dropna().index.equals(frame.index[frame.d == 1])
    assert result.predict(frame.tail(3))["estimate"].sum(axis=1).to_dict() == close(dict.fromkeys(frame.index[-3:], 1))
    assert [note["code"] for note in result.predict().attrs["notes"]] == ["rows_not_predicted"]


def test_a_loaded_model_answers_alike_and_later_edits_of_the_frame_change_nothing():
    frame = survey().copy()
    result = estimators.fit(frame, "visits ~ x + g", type="poisson")
    frame.loc[:, "x"] = 0.0
    assert estimators.load(json.loads(json.dumps(result.fitted)), survey()).effects().equals(result.effects())


def test_compare_and_tabulate():
    table, tests = estimators.compare(survey(), [{"formula": "amount ~ x"}, {"formula": "amount ~ x + z"}])
    assert table.model.tolist() == [0, 0, 1, 1, 1]
    assert tests.statistic.tolist() == close([table.statistic.iloc[-1] ** 2])
    cells = estimators.tabulate(survey(), "g")
    assert dict(zip(cells.row, cells["count"], strict=True)) == survey().g.value_counts().to_dict()
    assert cells.attrs["total"] == len(survey())


def test_a_misspelt_option_is_refused_with_the_nearest_name():
    with pytest.raises(estimators.FitwireError, match="Did you mean 'cluster'"):
        estimators.fit(survey(), "amount ~ x", clusters=["firm"])
