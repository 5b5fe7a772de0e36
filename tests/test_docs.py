"""Runs every example in README.md and docs/ against a real server.

- `python` blocks of a page run in order in one namespace, and `sh` blocks in bash, in a folder that holds mroz.csv.
- A `json` block whose first line is `POST /v1/...` is posted, and must be answered with 200.
- A `text` or `json` block that follows an example, with at most one short sentence between, is its output. `...` stands
  for anything, and white space is folded. JSON is compared by the fields and digits shown.
- `console`, `yaml` and other blocks are not run.
"""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
DOCUMENTED_URL = "http://127.0.0.1:8000"
FENCE = re.compile(r"^( *)(`{3,})([^`\n]*)\n(.*?)^\1\2$", re.MULTILINE | re.DOTALL)
NOT_RUN = {"console", "yaml", "toml", "nginx", "js", "ts", "text", "json", "math", "mermaid"}
ANYTHING = "..."


@dataclass
class Example:
    line: int
    language: str
    code: str
    output_language: str | None = None
    output: str = ""


def examples_in(page):
    examples, example_end = [], None
    for block in FENCE.finditer(page):
        indent, _, language, code = block.groups()
        code, line = re.sub(f"(?m)^{indent}", "", code), page.count("\n", 0, block.start()) + 1
        if language in ("python", "sh") or (language == "json" and code.startswith("POST /v1/")):
            examples.append(Example(line, language, code))
            example_end = block.end()
            continue
        assert language in NOT_RUN, f"Line {line}: label the block python or sh to run it, or one of {sorted(NOT_RUN)}."
        if language in ("text", "json") and example_end and is_short_sentence(page[example_end : block.start()]):
            examples[-1].output_language, examples[-1].output = language, code
        example_end = None
    return examples


def is_short_sentence(text):
    return len(text.strip()) <= 120 and not re.search(r"^#|\n\n|[.!?] [A-Z]", text.strip())


def run(example, server, namespace):
    """What the example prints, or the server answers."""
    elsewhere = re.search(r"fitwire serve|\w+://|localhost|:8000", example.code.replace(DOCUMENTED_URL, ""))
    assert not elsewhere, f"An example may only use {DOCUMENTED_URL}. Label set-up commands `console`."
    code = example.code.replace(DOCUMENTED_URL, server.url)
    if example.language == "python":
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(compile("\n" * example.line + code, namespace["__file__"], "exec"), namespace)
        return printed.getvalue()
    if example.language == "sh":
        done = subprocess.run(["bash", "-euo", "pipefail", "-c", code], capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        # curl exits with 0 on a refusal, so one must be shown as the output to pass.
        assert example.output or '"type": "about:blank"' not in done.stdout, done.stdout
        return done.stdout
    request, _, body = code.partition("\n")
    response = server.client.post(request.split()[1], content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == 200, response.text
    return response.text


def text_matches(expected, actual):
    # A wildcard may stand for nothing, so the spaces around it are not required.
    pieces = [re.escape(" ".join(piece.split())) for piece in expected.split(ANYTHING)]
    return bool(re.fullmatch(".*?".join(pieces), " ".join(actual.split())))


def read_shortened_json(text):
    """JSON in which `...` stands for a value, or for further fields or items."""
    tokens = re.findall(r'"(?:\\.|[^"\\])*"|\.\.\.|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\w+|\S', text)
    kept, brackets = [], []
    for previous, token in zip(["", *tokens], tokens, strict=False):
        if token in "{[":
            brackets.append(token)
        elif token in "}]":
            brackets.pop()
        elif token == ANYTHING and previous[-1:].isdigit():
            continue  # As in 0.3113...
        elif token == ANYTHING:
            token = '"...": "..."' if brackets[-1:] == ["{"] and previous != ":" else '"..."'
        if kept and kept[-1] not in "{[,:" and token not in "}],:":
            kept.append(",")
        kept.append(token)
    return json.loads("".join(kept), parse_float=Decimal)


def json_matches(expected, actual):
    match expected:
        case str():
            return expected == ANYTHING or (isinstance(actual, str) and text_matches(expected, actual))
        case Decimal():
            last_digit = Decimal(1).scaleb(expected.as_tuple().exponent)
            return type(actual) in (int, float) and abs(Decimal(repr(actual)) - expected) < last_digit
        case dict():
            shown = {name: value for name, value in expected.items() if name != ANYTHING}
            return (
                isinstance(actual, dict)
                and (ANYTHING in expected or actual.keys() == shown.keys())
                and all(name in actual and json_matches(value, actual[name]) for name, value in shown.items())
            )
        case list():
            return isinstance(actual, list) and items_match(expected, actual)
    return expected == actual and isinstance(expected, bool) == isinstance(actual, bool)


def items_match(expected, actual):
    if not expected:
        return not actual
    first, *rest = expected
    if first == ANYTHING:
        return not rest or any(items_match(rest, actual[skipped:]) for skipped in range(len(actual) + 1))
    return bool(actual) and json_matches(first, actual[0]) and items_match(rest, actual[1:])


def output_matches(language, expected, actual):
    if language == "json":
        return json_matches(read_shortened_json(expected), json.loads(actual))
    return text_matches(expected, actual)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_print_what_the_page_shows(page, server, tmp_path, monkeypatch):
    shutil.copy(ROOT / "app/datasets/sample_files/mroz.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("FITWIRE_URL", server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    namespace = {"__name__": "__main__", "__file__": str(page)}
    faults = []
    for example in examples_in(page.read_text()):
        try:
            actual = run(example, server, namespace)
            if example.output_language and not output_matches(example.output_language, example.output, actual):
                faults.append(f"{page.name}:{example.line} shows\n{example.output}but gives\n{actual[:3000]}")
        except Exception as error:
            faults.append(f"{page.name}:{example.line} fails with {type(error).__name__}: {str(error)[:3000]}")
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)


@pytest.mark.parametrize(
    ("language", "expected", "actual", "matches"),
    [
        ("text", "a   b\n...\nz", "a b\nc\nz\n", True),
        ("text", "a\n...\nb", "a\nb", True),
        ("text", "a b", "a b c", False),
        ("text", "educ 0.18", "educ 0.19", False),
        ("json", '{"a": 0.311, ...}', '{"b": 1, "a": 0.31136}', True),
        ("json", '{"a": 0.313, ...}', '{"a": 0.31136}', False),
        ("json", '{"a": 1}', '{"a": 1, "b": 2}', False),
        ("json", '{"a": 1}', '{"a": true}', False),
        ("json", '{"a": [..., {"b": "x..."}, ...], "c": ...}', '{"a": [1, {"b": "xyz"}], "c": null}', True),
        ("json", "[2, ...]", "[1, 2]", False),
        ("json", '{"p": 1.2e-5 ...}', '{"p": 0.0000123}', True),
    ],
)
def test_outputs_are_compared_as_described(language, expected, actual, matches):
    assert output_matches(language, expected, actual) == matches


def test_only_a_block_straight_after_an_example_is_its_output():
    page = "```sh\none\n```\n\nIt prints:\n\n```text\n1\n```\n```python\ntwo\n```\n\n## Next\n\n```text\n2\n```\n"
    assert examples_in(page) == [Example(1, "sh", "one\n", "text", "1\n"), Example(10, "python", "two\n")]
