"""The cores and memory that this process may really use, which in a container are fewer than the machine has."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil


def cores(root: Path = Path("/")) -> int:
    quotas = [text.split() for text in _cgroup_files(root, "", "cpu.max")]
    quotas += map(
        list, zip(*(_cgroup_files(root, "cpu", f"cpu.cfs_{x}_us") for x in ("quota", "period")), strict=False)
    )
    allowed = [math.ceil(int(quota) / int(period)) for quota, period in quotas if quota.isdigit()]
    process = psutil.Process()
    return min([len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1, *allowed])


def memory(root: Path = Path("/")) -> int:
    caps = [*_cgroup_files(root, "", "memory.max"), *_cgroup_files(root, "memory", "memory.limit_in_bytes")]
    if sys.platform == "linux":
        caps.append(str(psutil.Process().rlimit(psutil.RLIMIT_AS)[0]))
    return min([psutil.virtual_memory().total, *(int(cap) for cap in caps if cap.isdigit())])


def _cgroup_files(root: Path, controller: str, name: str) -> Iterator[str]:
    """A file of our control group and of each group above it. Version 2 has one tree, whose controller is ""."""
    memberships = root / "proc/self/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                with suppress(OSError):
                    yield (root / "sys/fs/cgroup" / controller / folder / name).read_text().strip()
