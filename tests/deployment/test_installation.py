"""The package as users install it: outside the checkout, with only its declared dependencies."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PACKAGES = ["app", "estimators", "openapi_examples"]


@pytest.fixture(scope="module")
def project(repository):
    return tomllib.loads((repository / "pyproject.toml").read_text())["project"]


@pytest.fixture(scope="module")
def python(run, tmp_path_factory):
    """The interpreter of a new, empty environment."""
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin/python"


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_serves_everything(origin, python, program, run, repository, start_server, tmp_path):
    pip, pins = [python, "-m", "pip"], ["--constraint", repository / "constraints.txt"]
    if origin == "wheel":
        run(*pip, "wheel", "--no-deps", repository, cwd=tmp_path)
        (package,) = tmp_path.glob("*.whl")
    else:
        program("git")
        if not (repository / ".git").exists():
            pytest.skip("This test needs a git checkout.")
        package = f"git+{repository.as_uri()}"
    run(*pip, "uninstall", "--yes", "fitwire", cwd=tmp_path)
    run(*pip, "install", "--no-compile", *pins, package, cwd=tmp_path)
    assert run(python, "-c", "import app; print(app.__file__)", cwd=tmp_path).startswith(str(python.parents[1]))

    # The prefix swaps the checkout's own command for the installed one.
    server = start_server(prefix=["sh", "-c", 'shift; exec "$0" "$@"', python.with_name("fitwire")])
    run(python, repository / "scripts/check-installation.py", server.url, cwd=tmp_path)
    assert str(python.parents[1]) in " ".join(server.process.cmdline())


def imported_modules(folder):
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_the_declared_dependencies_are_those_that_the_source_imports(project, repository):
    modules = {module.partition(".")[0] for package in PACKAGES for module in imported_modules(repository / package)}
    providers = packages_distributions()
    imported = {canonicalize_name(providers[name][0]) for name in modules - {*PACKAGES, *sys.stdlib_module_names}}
    declared = {Requirement(line).name for line in project["dependencies"] + project["optional-dependencies"]["dask"]}
    used_by_starlette = {"python-multipart"}
    assert imported | used_by_starlette == declared


def test_every_dependency_has_a_pin_that_suits_it(project, repository):
    text = (repository / "constraints.txt").read_text()
    assert "://" not in text
    pins = re.findall(r"(?m)^([\w.-]+)==(\S+)", text)
    for wanted in map(Requirement, sum(project["optional-dependencies"].values(), project["dependencies"])):
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions, f"{wanted} has no pin. Run `make constraints`."
        assert all(version in wanted.specifier for version in versions), f"Run `make constraints` for {wanted}."
