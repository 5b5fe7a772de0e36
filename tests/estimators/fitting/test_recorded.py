"""Against R's fixest, sandwich, survival and logistf. `recorded/record.R` holds the commands that gave the answers."""

import json
from pathlib import Path

import pandas as pd
import pytest

from tests.estimators.simulated import close, column, fit

FOLDER = Path(__file__).parent / "recorded"
PANEL = pd.read_csv(FOLDER / "panel.csv")
ANSWERS = json.loads((FOLDER / "answers.json").read_text())["answers"]


def _name(answer):
    model = answer["model"]
    return f"{model['formula']}, {model.get('vcov', model.get('cluster'))}, {model.get('weights', {}).get('kind')}"


@pytest.mark.parametrize("answer", ANSWERS, ids=_name)
def test_agrees_with_r(answer):
    reply = fit(PANEL, answer["model"])
    by_term = {row["term"]: row for row in reply["coefficients"]}
    rows = [by_term[term.removeprefix("fit_")] for term in answer["estimate"]]
    assert len(rows) == len(by_term)
    assert column(rows) == close(list(answer["estimate"].values()))
    assert column(rows, "std_error") == close(answer["std_error"])
    for name, expected in answer.get("statistics", {}).items():
        found = reply["statistics"][name]
        found = column(found, "statistic") if isinstance(found, list) else found
        assert (found["statistic"] if isinstance(found, dict) else found) == close(expected), name
