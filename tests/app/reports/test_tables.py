"""Results as tables, over HTTP."""

import base64
import csv
import io
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from app import reports
from app.reports.rounding import rounder
from openapi_examples import examples_for

ENDPOINTS = ["fit", "effects", "margins", "predictions", "tests", "compare", "tabulate"]
EXAMPLES = {f"{endpoint}/{name}": e["value"] for endpoint in ENDPOINTS for name, e in examples_for(endpoint).items()}
ODD_LEVELS = [
    "<script>alert(1)</script>",
    "a|b *c* _d_ `e` [f](g) ~~h~~ &amp;",
    r"$5 & 10% #1 {x_y^z} \input{x} \\",
    "=1+1",
    " @SUM(A1)",
    "red\x1b[31m\nnext\u202e",
    "[1] * www.example.org",
]


@pytest.fixture(scope="module")
def table(client):
    def get(name, format, request=None):
        response = client.post(f"/v1/{name.split('/')[0]}?format={format}", json=request or EXAMPLES[name])
        assert response.status_code == 200, response.text
        return response.text

    return get


def odd_request(levels=ODD_LEVELS):
    rng = np.random.default_rng(0)
    data = {"y": rng.normal(size=10 * len(levels)).tolist(), "=<g>": levels * 10}
    return {"data": data, "model": {"type": "ols", "formula": "y ~ `=<g>`"}, "by": ["=<g>"]}


class Page(HTMLParser):
    """The tags of a page, and the text of its table rows."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.rows, self._in_cell = set(), [], False
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self._in_cell:
            self.rows[-1][-1] += data.replace("\N{MINUS SIGN}", "-")


def from_markdown(text):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))


def has_line(text, line):
    return line in [" ".join(each.split()) for each in text.splitlines()]


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_example_has_every_table_with_its_notes(client, name):
    endpoint = name.split("/")[0]
    reply = client.post(f"/v1/{endpoint}", json=EXAMPLES[name]).json()
    text, markdown, html, latex, sheet = (
        reports.write(endpoint, reply, format).decode() for format in ("text", "markdown", "html", "latex", "csv")
    )
    lines = list(csv.reader(io.StringIO(sheet)))
    assert len({len(line) for line in lines}) == 1
    for note in reply["notes"]:
        assert note["message"] in " ".join(text.split())
        assert note["message"] in lines[1][-1]
    assert not re.search(r"\b(None|nan)\b", text + markdown + html + latex + sheet)
    assert from_markdown(markdown).rows[-1] == Page(html).rows[-1]


def test_journal_table_matches_wooldridge_table_16_1(table):
    rows = Page(table("fit/mlogit", "html")).rows
    assert rows[0] == ["", "status = home", "status = work"]
    black = rows.index(["black", "0.8130***", "0.3114"])
    assert rows[black + 1] == ["", "(0.3027)", "(0.2815)"]
    assert ["Observations", "1,717", ""] in rows
    assert ["Log-likelihood", "-907.86", ""] in rows


def test_text_has_tests_intervals_and_what_the_model_was(table):
    text = table("fit/mlogit", "text")
    assert has_line(text, "black 0.3114 0.2815 1.11 0.269 -0.2404 0.8632")
    assert has_line(text, "Base outcome: school.")
    assert has_line(text, "Rows used: 1,717 of 12,723, where year == 87.")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("fit/logit", "national 1.859 1.042 3.316"),
        ("fit/ologit", "Cutpoint 0|1"),
        ("fit/negbin", "Overdispersion alpha"),
        ("fit/absorbed", "Fixed effects: year 7"),
        ("fit/absorbed", "Standard errors: clustered by id ("),
        ("fit/instruments", "First stage of educ is zero Wald F(2, 423) 55.40 <0.001"),
        ("fit/instruments", "2SLS: log(wage)"),
        ("fit/instruments", "AIC n/a"),
        ("fit/bootstrap", "bootstrap (199 replicates)"),
        ("fit/frequency_weights", "Frequency weights: patients."),
        ("fit/diagnostics_binary", "Area under ROC curve"),
        ("fit/diagnostics_ols", "Variance is constant"),
        ("effects/means", "Marginal effects at the means"),
        ("effects/semi_elasticity", "semi-elasticity of wage"),
        ("margins/means", "Predictions at the means of Pr(inlf = 1)"),
        ("margins/pairwise", "2 kidslt6 = 0"),
        ("compare/nested", "(2) adds nothing to (1) Likelihood ratio chi2(2)"),
        ("tabulate/two_by_two", "1 109 34 143 (43.25%) (58.62%) (46.13%)"),
        ("tabulate/two_by_two", "Risk difference 0.1537"),
    ],
)
def test_what_is_particular_to_a_result_is_shown(table, name, expected):
    assert expected in " ".join(table(name, "text").split())


def test_compared_models_share_rows_and_leave_gaps(table):
    rows = Page(table("compare/nested", "html")).rows
    assert rows[0] == ["", "(1) Logit", "(2) Logit"]
    assert [row[0] for row in rows[2:12:2]] == ["educ", "exper", "age", "kidslt6", "(Intercept)"]
    assert [bool(cell) for cell in rows[6]] == [True, False, True]


@pytest.mark.parametrize(
    ("estimate", "error", "shown"),
    [
        (0.3113612, 0.2815339, ("0.3114", "0.2815")),
        (1.23456e-9, 3e-10, ("1.235e-09", "3.000e-10")),
        (1234567.8, 2345.6, ("1,234,568", "2,346")),
        (-2.5e14, 1e13, ("-2.500e+14", "1.000e+13")),
        (2001.3712, 0.0021, ("2,001.3712", "0.0021")),
        (-1e-17, 0.1, ("0.0000", "0.1000")),
        (0.99999, 0.5, ("1.000", "0.500")),
        (0, 0, ("0.000", "0.000")),
        (None, None, ("n/a", "n/a")),
    ],
)
def test_an_estimate_and_its_error_share_a_precision(estimate, error, shown):
    rounded = rounder({"estimate": estimate, "std_error": error})
    assert (rounded(estimate).text, rounded(error).text) == shown


def test_csv_keeps_every_digit(client, table):
    reply = client.post("/v1/fit", json=EXAMPLES["fit/mlogit"]).json()
    sheet = pd.read_csv(io.StringIO(table("fit/mlogit", "csv")))
    for part in ("coefficients", "effects"):
        assert sheet.query("table == @part").std_error.tolist() == [row["std_error"] for row in reply[part]]
    assert sheet.query("term == 'aic'").estimate.item() == reply["statistics"]["aic"]


def test_predictions_as_csv_stay_aligned_with_their_rows(client, table):
    educ = [None if i % 7 == 0 else i % 9 + 8 for i in range(45_000)]
    model = {"type": "mlogit", "formula": "status ~ educ"}
    request = {"data": "sample:keane", "model": model, "newdata": {"educ": educ}}
    sheet = pd.read_csv(io.StringIO(table("predictions", "csv", request)), dtype={"notes": str})
    for entry in client.post("/v1/predictions", json=request).json()["predictions"]:
        np.testing.assert_array_equal(sheet[f"conf_low.{entry['outcome']}"], np.array(entry["conf_low"], float))
    assert sheet.notes.notna().tolist() == [True] + [False] * 44_999
    refusal = client.post("/v1/predictions?format=html", json=request)
    assert refusal.status_code == 422
    assert "`csv`" in refusal.json()["detail"]


@pytest.mark.parametrize(("format", "read"), [("html", Page), ("markdown", from_markdown)])
def test_callers_text_stays_text_in_a_page(table, format, read):
    page = read(table("margins", format, odd_request()))
    spelled_out = [level.replace("\x1b[31m\nnext\u202e", r"\x1b[31m\nnext\u202e").strip() for level in ODD_LEVELS]
    assert sorted(row[0].strip() for row in page.rows[1:]) == sorted(spelled_out)
    assert page.tags <= {"div", "p", "strong", "em", "br", "table", "caption", "thead", "tbody", "tr", "th", "td"}


def test_callers_text_cannot_steer_a_terminal_or_a_spreadsheet(table):
    text, sheet = (table("margins", format, odd_request()) for format in ("text", "csv"))
    assert (text + sheet).replace("\n", "").isprintable()
    levels = {row["by.=<g>"] for row in csv.DictReader(io.StringIO(sheet))}
    assert {"'=1+1", "' @SUM(A1)", ODD_LEVELS[0]} <= levels


def test_wide_characters_keep_columns_in_line(table):
    lines = table("margins", "text", odd_request(["東京", "Oslo"])).splitlines()
    tokyo, oslo = (next(line for line in lines if line.startswith(city)) for city in ("東京", "Oslo"))
    assert tokyo.index(".") + 2 == oslo.index(".")


def test_latex_escapes_its_signs(table):
    escaped = r"\$5 \& 10\% \#1 \{x\_y\textasciicircum{}z\} \textbackslash{}input\{x\}"
    assert escaped in table("margins", "latex", odd_request())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="Compiling the tables needs pdflatex on PATH.")
def test_latex_compiles(table, tmp_path):
    tiny = {"data": {"y": [1e-9, 3e-9, 2e-9, 5e-9], "x": [1, 2, 3, 4]}, "model": {"type": "ols", "formula": "y ~ x"}}
    tables = [table(name, "latex") for name in ("fit/oprobit", "compare/links", "tabulate/two_by_two", "tests/joint")]
    tables += [table("margins", "latex", odd_request()), table("fit", "latex", tiny)]
    preamble = r"\documentclass{article}\usepackage{booktabs, graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text("\n\\clearpage\n".join([preamble, *tables, r"\end{document}"]))
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-3000:].decode(errors="replace")
    assert b"Overfull" not in done.stdout


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("fit?format=latx", "Did you mean 'latex'?"),
        ("fit?format=", "There is no `format`"),
        ("fit?format=csv&format=text", "more than once"),
        ("tests?format=svg", "No plot makes sense"),
        ("predictions?format=png", "No plot makes sense"),
        ("tabulate?format=png", "No plot makes sense"),
    ],
)
def test_a_wrong_format_is_refused_before_the_body_is_read(client, path, words):
    problem = client.post(f"/v1/{path}", content=b"not JSON").json()
    assert problem["code"] == "invalid_request"
    assert words in problem["detail"]


@pytest.mark.parametrize(("format", "media_type"), [("latex", "text/x-tex"), ("png", "image/png")])
def test_an_event_stream_ends_with_the_format_asked_for(client, format, media_type):
    plain, streamed = (
        client.post(f"/v1/fit?format={format}", json=EXAMPLES["fit/logit"], headers={"Accept": accept})
        for accept in ("*/*", "text/event-stream")
    )
    result = json.loads(streamed.text.partition("event: result\ndata: ")[2])
    assert result["media_type"] == media_type == plain.headers["content-type"].split(";")[0]
    assert (base64.b64decode if format == "png" else str.encode)(result["content"]) == plain.content


def test_schema_offers_each_endpoint_its_formats(client):
    paths = client.get("/openapi.json").json()["paths"]
    fit, tests = (paths[f"/v1/{name}"]["post"]["parameters"][0]["schema"]["enum"] for name in ("fit", "tests"))
    assert tests == ["json", "text", "markdown", "html", "latex", "csv"]
    assert fit == [*tests, "svg", "png"]
