"""Settings, and the defaults that come from the machine."""

from pathlib import Path

import pytest

from app import machine
from app.cli import main
from app.settings import Settings, load_settings, variable
from app.siblings import FOLDER_VARIABLE
from app.work.jobs import LARGE_ROWS, Job, Workload


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("FITWIRE_TIMEOUT", "soon", "FITWIRE_TIMEOUT: Input should be a valid number"),
        ("FITWIRE_TIMEOUT", "nan", "FITWIRE_TIMEOUT"),
        ("FITWIRE_WORKERS", "0", "FITWIRE_WORKERS: Input should be greater than 0"),
        ("FITWIRE_API_KEYS", "hidden key", "without spaces"),
        ("FITWIRE_API_KEYS", ",", "FITWIRE_API_KEYS"),
        ("FITWIRE_API_KEY", "hidden", "Did you mean FITWIRE_API_KEYS?"),
        ("FITWIRE_CORS_ORIGINS", "https://app.example/", "no path or final slash"),
        ("FITWIRE_SOURCES", "hidden", "name=folder"),
    ],
)
def test_a_faulty_setting_stops_the_start(monkeypatch, name, value, words):
    monkeypatch.setenv(name, value)
    with pytest.raises(SystemExit) as stop:
        main(["serve", "--port", "0"])
    assert words in str(stop.value)
    assert "hidden" not in str(stop.value)


def test_empty_and_unrelated_variables_are_ignored(monkeypatch):
    for name, value in {"API_KEYS": "", "PORT": "tcp://service", "SERVICE_HOST": "service", "MAX_CELLS": "7"}.items():
        monkeypatch.setenv(f"FITWIRE_{name}", value)
    assert (load_settings().api_keys, load_settings().max_cells) == ([], 7)


def test_every_setting_is_documented():
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    assert [name for name in Settings.model_fields if f"`{variable(name)}`" not in page] == []


@pytest.mark.parametrize(
    "files",
    [
        {"self": "0::/", "cpu.max": "50000 100000", "memory.max": "1000000"},
        {
            "self": "0::/a/b",
            "a/b/cpu.max": "max 100000",
            "a/cpu.max": "1 1",
            "a/b/memory.max": "max",
            "a/memory.max": "1000000",
        },
        {
            "self": "4:memory:/unseen\n2:cpu,cpuacct:/unseen",
            "cpu/cpu.cfs_quota_us": "100000",
            "cpu/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "1000000",
        },
    ],
    ids=["version 2", "limited above", "version 1"],
)
def test_container_limits_are_found(tmp_path, files):
    for name, text in files.items():
        file = tmp_path / ("proc/self/cgroup" if name == "self" else f"sys/fs/cgroup/{name}")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")
    assert (machine.cores(tmp_path), machine.memory(tmp_path)) == (1, 1_000_000)


def test_workers_and_memory_fit_the_machine(monkeypatch):
    monkeypatch.setattr(machine, "cores", lambda: 64)
    monkeypatch.setattr(machine, "memory", lambda: 2_000_000_000)
    assert (Settings().workers, Settings().max_memory) == (3, 350_000_000)


def test_long_jobs_in_different_workers_share_the_threads(monkeypatch, tmp_path):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    first, second, third = (Job(Workload(Settings(threads=8))) for _ in range(3))
    assert [first.control(LARGE_ROWS).threads, second.control(LARGE_ROWS).threads] == [8, 4]
    first.release()
    second.release()
    assert third.control(10).threads == 8
    third.release()
