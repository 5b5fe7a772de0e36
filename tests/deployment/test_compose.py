import json

import pytest

from app.settings import Settings


@pytest.fixture(scope="module")
def services(program, run, repository):
    """The services of some profiles, as Compose itself reads them."""
    compose = [program("docker-compose"), "--env-file", "/dev/null"]
    return lambda *flags: json.loads(run(*compose, *flags, "config", "--format", "json", cwd=repository, env={}))[
        "services"
    ]


def test_the_default_is_one_confined_server_that_keeps_its_data(services):
    ((name, server),) = services().items()
    assert (name, server["read_only"], server["cap_drop"]) == ("fitwire", True, ["ALL"])
    assert int(server["mem_limit"]) == 8 * 2**30
    assert {volume["target"]: volume.get("source") for volume in server["volumes"]} == {"/data": "data", "/tmp": None}


def test_only_loopback_is_published(services):
    found = services("--profile", "replicas")
    published = {name: [port["host_ip"] for port in each["ports"]] for name, each in found.items() if "ports" in each}
    assert published == {"fitwire": ["127.0.0.1"], "proxy": ["127.0.0.1"]}


def test_replicas_share_the_store_and_are_what_the_proxy_looks_for(services, repository):
    found = services("--profile", "replicas")
    replica, store = found["replica"]["environment"], found["store"]["environment"]
    assert found["replica"]["deploy"]["replicas"] > 1
    assert "endpoint_override=store:" in Settings(data_dir=replica["FITWIRE_DATA_DIR"]).data_dir
    assert store.items() <= replica.items()
    assert "server replica:8000" in (repository / "deploy/nginx.conf").read_text()
