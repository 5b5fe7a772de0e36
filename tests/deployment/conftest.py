import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.app.datasets.conftest import bucket_url, s3_endpoint  # noqa: F401


@pytest.fixture(scope="session")
def repository():
    return Path(__file__).parents[2]


@pytest.fixture(scope="session")
def program():
    """The path of an outside program. Without it the test is skipped, or in CI fails."""

    def find(name):
        if path := shutil.which(name) or shutil.which(name, path="/usr/sbin"):
            return path
        required = os.environ.get("CI") and name not in os.environ.get("CI_MAY_LACK", "").split()
        (pytest.fail if required else pytest.skip)(f"This test needs `{name}` on PATH.")

    return find


@pytest.fixture(scope="session")
def run():
    """Runs a command that must succeed, and returns its output."""

    def run(*command, **options):
        done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
