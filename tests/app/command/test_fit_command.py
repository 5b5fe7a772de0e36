"""`fitwire fit`."""

import json
import shlex
import subprocess
import sys

import pytest

from app import progress
from app.cli import main
from openapi_examples import examples_for

KEANE = """sample:keane "status ~ educ + exper + I(exper^2) + black" --type mlogit --where "year == 87" """


@pytest.fixture
def fit(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, and gives its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(["fit", *shlex.split(line)]), *capsys.readouterr())


@pytest.mark.parametrize("format", ["text", "latex", "csv"])
def test_output_is_the_services(fit, client, format):
    served = client.post(f"/v1/fit?format={format}", json=examples_for("fit")["mlogit"]["value"])
    assert fit(f"{KEANE} --labels status 1=school,2=home,3=work --format {format}") == (0, served.text, "")


@pytest.mark.parametrize(
    ("flags", "fields"),
    [
        ("--cluster age --cluster educ", {"cluster": ["age", "educ"]}),
        ("--vcov bootstrap --reps 20 --seed 3", {"vcov": "bootstrap", "bootstrap": {"reps": 20, "seed": 3}}),
        ("--weights sampling age", {"weights": {"kind": "sampling", "column": "age"}}),
        ("--event 0 --method firth", {"event": 0, "method": "firth"}),
        ("--order city 1,0", {"categories": {"city": {"order": [1, 0]}}}),
        ("--reference city 1 --missing error", {"categories": {"city": {"reference": 1}}, "missing": "error"}),
    ],
)
def test_flags_are_the_fields_of_a_model(fit, client, flags, fields):
    model = {"type": "logit", "formula": "inlf ~ exper + city", **fields}
    served = client.post("/v1/fit", json={"data": "sample:mroz", "model": model, "conf_level": 0.9}).json()
    reply = json.loads(fit(f"sample:mroz '{model['formula']}' -t logit -f json --conf-level 0.9 {flags}")[1])
    for part in ("coefficients", "effects"):
        assert [row["conf_low"] for row in reply[part]] == pytest.approx([row["conf_low"] for row in served[part]])


def test_a_derived_column_gets_its_own_effect_only_when_asked(fit):
    for flag, variables in [("", ["exper"]), ("--no-derived-columns", ["exper", "expersq"])]:
        reply = json.loads(fit(f"sample:keane 'wage ~ exper + expersq' -f json {flag}")[1])
        assert [row["variable"] for row in reply["effects"]] == variables


def test_a_file_is_read_with_the_options_and_notes_of_an_upload(fit, tmp_path):
    (tmp_path / "shops.csv").write_text("y;x;x\n1,5;1;0\n2,5;2;0\n-99;3;0\n4,5;4;0\n5,6;5;0\n")
    status, output, messages = fit("shops.csv 'y ~ x' --missing-cells=-99 --decimal , -f json --no-effects")
    reply = json.loads(output)
    assert (status, reply["sample"]["used"], reply["effects"]) == (0, 4, None)
    assert reply["coefficients"][1]["estimate"] == pytest.approx(1.02)
    assert "fitwire: note: 'x_2'" in messages


def test_several_types_are_compared_and_a_plot_comes_with_its_table(fit, tmp_path):
    status, output, _ = fit("sample:football 'picked ~ national' -t lpm -t logit --output effects.PNG")
    assert status == 0
    assert "national: 0 to 1 0.1537** 0.1537**" in " ".join(output.split())
    assert (tmp_path / "effects.PNG").read_bytes().startswith(b"\x89PNG")
    assert fit("sample:football 'picked ~ national' --diagnostics -o table.tex") == (0, "", "")
    assert "Variance inflation" in (tmp_path / "table.tex").read_text()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("absent.csv 'y ~ x'", "not_found: There is no file"),
        ("sample:mroz 'inlf ~ edcu'", "Did you mean 'educ'?"),
        ("sample:mroz 'inlf ~ hours' -t logit", "separation: "),
        ("sample:mroz 'inlf ~ age' -t logti", "--type cannot be 'logti'"),
        ("sample:mroz 'inlf ~ age' --vcov bootstrap --reps 1", "--reps cannot be 1"),
        ("sample:mroz 'inlf ~ age' --reps 50", "bootstrap"),
        ("sample:mroz 'inlf ~ age' --conf-level 95", "--conf-level cannot be 95"),
        ("sample:mroz 'inlf ~ age' --labels city rural", "1=school"),
        ("sample:mroz 'inlf ~ age' --sheet 2", "A sample needs no options"),
        ("sample:mroz 'inlf ~ age' -f pdf", "There is no `format`"),
        ("sample:mroz 'inlf ~ age' -o table.pdf", "shows no format"),
        ("sample:mroz 'inlf ~ age' -o absent/table.txt", "no folder"),
        ("sample:mroz 'inlf ~ age' -f text -o .", "directory"),
        ("data.csv 'y ~ x' -o ./data.csv", "overwrite"),
    ],
)
def test_an_error_is_one_line_and_status_1(fit, tmp_path, line, words):
    (tmp_path / "data.csv").write_text("y,x\n1,2\n2,5\n4,6\n")
    status, output, messages = fit(line)
    assert (status, output, messages.count("\n")) == (1, "", 1)
    assert words in messages


def test_a_limit_is_raised_by_the_setting_that_its_refusal_names(fit, monkeypatch):
    monkeypatch.setenv("FITWIRE_MAX_PARAMETERS", "2")
    assert "FITWIRE_MAX_PARAMETERS" in fit("sample:mroz 'hours ~ age + educ'")[2]
    monkeypatch.setenv("FITWIRE_MAX_PARAMETERS", "3")
    assert fit("sample:mroz 'hours ~ age + educ'")[0] == 0


def test_progress_goes_to_standard_error_when_asked_for(fit, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    line = "sample:mroz 'hours ~ age' --vcov bootstrap --reps 40"
    _, output, messages = fit(f"{line} --progress")
    assert "/40" in messages
    assert fit(line) == (0, output, "")


def test_a_table_needs_neither_the_server_nor_matplotlib():
    check = """
import sys
from app.cli import main
assert main(["fit", "sample:mroz", "hours ~ age"]) == 0
assert not {"fastapi", "uvicorn", "matplotlib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", check], check=True, capture_output=True)
