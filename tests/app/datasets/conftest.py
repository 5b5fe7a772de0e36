import json
import os
import shutil
import socket
import subprocess
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import pytest

from app.datasets.catalog import Catalog
from app.datasets.readers import ReadOptions, read_file
from app.datasets.settings import DatasetSettings
from estimators.data.table import from_arrow_table
from estimators.errors import FitwireError


def cells_of(column):
    codes, levels = column.coded()
    return [None if code < 0 else levels[code] for code in codes]


@dataclass
class Read:
    """A file as the estimators see it."""

    cells: dict
    kinds: dict
    notes: dict
    table: object


@pytest.fixture(scope="session")
def cells():
    return cells_of


@pytest.fixture
def read(tmp_path):
    """Read a path, or text or bytes as if they were a file."""

    def read(content, limits=None, name="upload", **options):
        path = content
        if isinstance(content, str | bytes):
            path = tmp_path / name
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        arrow, notes = read_file(path, ReadOptions(**options), limits)
        table = from_arrow_table(arrow)
        columns = {name: table.column(name) for name in table.names}
        return Read(
            {name: cells_of(column) for name, column in columns.items()},
            {name: column.kind for name, column in columns.items()},
            {note["code"]: note for note in notes},
            table,
        )

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, code="invalid_data", **options):
        with pytest.raises(FitwireError) as caught:
            read(content, **options)
        assert caught.value.code == code
        return caught.value.detail

    return refusal


@pytest.fixture
def catalog_with(tmp_path):
    return lambda **settings: Catalog(DatasetSettings(**{"data_dir": tmp_path / "store", **settings}))


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


@pytest.fixture(scope="session")
def s3_endpoint(tmp_path_factory, wait_until):
    """A real S3 server on loopback with a bucket `fitwire`, and the environment that reaches only it."""
    if not (weed := shutil.which("weed")):
        pytest.skip("The S3 tests need SeaweedFS's `weed` on PATH.")
    from pyarrow.fs import S3FileSystem

    folder = tmp_path_factory.mktemp("s3")
    key = {"accessKey": "test-key", "secretKey": "test-secret"}
    identity = {"name": "test", "credentials": [key], "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    flags = {"dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3": "true", "s3.config": folder / "s3.json"}
    flags |= {"s3.port.iceberg": 0, "master.telemetry": "false", "master.peers": "none", "master.volumeSizeLimitMB": 64}
    command = [weed, "server", *(f"-{name}={value}" for name, value in (flags | ports).items())]
    endpoint = f"127.0.0.1:{ports['s3.port']}"

    def is_ready():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(OSError):
            socket.create_connection(("127.0.0.1", ports["s3.port"])).close()
            s3 = S3FileSystem(region="us-east-1", scheme="http", endpoint_override=endpoint, allow_bucket_creation=True)
            s3.create_dir("fitwire")
            with s3.open_output_stream("fitwire/ready") as stream:
                stream.write(b"ready")
            return True

    with (
        pytest.MonkeyPatch.context() as patch,
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server,
    ):
        patch.setenv("AWS_ACCESS_KEY_ID", key["accessKey"])
        patch.setenv("AWS_SECRET_ACCESS_KEY", key["secretKey"])
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("no_proxy", "127.0.0.1")
        try:
            wait_until(is_ready)
            yield endpoint
        finally:
            server.kill()


@pytest.fixture
def bucket_url(s3_endpoint):
    """An empty place in the bucket."""
    return f"s3://fitwire/{uuid.uuid4().hex}?region=us-east-1&scheme=http&endpoint_override={s3_endpoint}"
