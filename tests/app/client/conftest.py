from pathlib import Path

import pandas as pd
import pytest

from app.client import Client
from app.datasets import samples


@pytest.fixture(scope="session")
def mroz_file():
    return Path(samples.__file__).with_name("sample_files") / "mroz.csv"


@pytest.fixture
def mroz(mroz_file):
    return pd.read_csv(mroz_file)


@pytest.fixture(scope="package")
def keyed_server(running_server):
    """With a key, uploads can be listed."""
    with running_server(api_keys="secret") as server:
        yield server


@pytest.fixture
def sent():
    """The requests that `api` has made."""
    return []


@pytest.fixture
def api(keyed_server, sent):
    with Client(keyed_server.url, "secret", trust_env=False, event_hooks={"request": [sent.append]}) as client:
        yield client
