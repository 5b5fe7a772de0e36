"""Copied code and saved files, with names that would break careless quoting."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
NAMES = ['it\'s "$HOME" ${x}!', "back`tick\\", MARKUP, "a ~ b", "in", "TRUE", "2020", "log", "größe 日本", "."]
COMMANDS = {"curl": ["sh"], "Python": [sys.executable, "-"], "JavaScript": ["node", "--input-type=module"]}


@pytest.fixture(scope="module")
def keyed_server(running_server):
    with running_server(api_keys="secret") as server:
        yield server


@pytest.fixture(scope="module")
def awkward():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.normal(size=(200, len(NAMES))).round(3), columns=NAMES)
    frame["__proto__"] = random.choice(["<b>a</b>", "o'b\\"], 200)
    frame["y `~`"] = random.choice([True, False], 200)
    return frame


def test_callers_text_stays_text(bench, awkward):
    bench.upload(awkward, "y `~`")
    bench.tick(*NAMES, "__proto__")
    bench.fit()
    changes = [f"{name}, per unit more" for name in NAMES] + ["__proto__ o'b\\ rather than <b>a</b>"]
    assert [sentence.split(":")[0] for sentence in bench.sentences()] == changes
    expect(bench["#table"]).to_contain_text(MARKUP)
    expect(bench["#crosstab"]).to_contain_text("<b>a</b>")
    expect(bench["img[src=x]"]).to_have_count(0)

    bench.field("Formula").fill("`y \\`~\\`` ~ `<i>no</i>`")
    expect(bench.field("Event to model")).to_be_visible()
    bench.press("Fit model")
    expect(bench["#field-problem"]).to_contain_text("<i>no</i>")


@pytest.mark.parametrize("with_key", [False, True])
@pytest.mark.parametrize("language", COMMANDS)
def test_copied_code_runs_and_fits_the_same_model(open_page, server, keyed_server, awkward, language, with_key):
    if not shutil.which(program := {"curl": "curl"}.get(language, COMMANDS[language][0])):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {program} on PATH.")
    server = keyed_server if with_key else server
    bench = open_page(server.url, permissions=["clipboard-read", "clipboard-write"])
    if with_key:
        bench["#key"].fill("secret")
        bench.press("Use key")
    bench.upload(awkward, "y `~`")
    bench.tick(*NAMES, "__proto__")
    bench.choose("Reference level of __proto__", "vs o'b\\")
    request = bench.fit()
    bench.page.get_by_role("radio", name=language).check()
    bench.press("Copy")
    expect(bench["#copied"]).to_have_text("Copied")
    code = bench.page.evaluate("navigator.clipboard.readText()")
    assert "secret" not in code

    environment = os.environ | {"FITWIRE_API_KEY": "secret", "no_proxy": "127.0.0.1"}
    ran = subprocess.run(COMMANDS[language], input=code, env=environment, capture_output=True, text=True, check=True)
    reply = json.loads(ran.stdout)
    assert [row["term"] for row in reply["coefficients"]] == ["(Intercept)", *NAMES, "__proto__[<b>a</b>]"]
    assert reply == server.client.post("/v1/fit", json=request, headers={"Authorization": "Bearer secret"}).json()


@pytest.mark.parametrize(
    ("button", "name", "holds"),
    [
        ("Save regression as LaTeX", "regression.tex", b"\\begin{tabular}"),
        ("Save effects as PNG", "effects.png", b"PNG"),
    ],
)
def test_tables_and_plots_can_be_saved(bench, button, name, holds):
    bench.sample("football")
    with bench.page.expect_download() as saved:
        bench.press(button)
    assert saved.value.suggested_filename == name
    assert holds in saved.value.path().read_bytes()
