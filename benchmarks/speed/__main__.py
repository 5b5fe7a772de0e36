import argparse
import logging
import platform
import secrets
import sys
import warnings
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_info

from app import machine
from benchmarks.speed import doors, scale, targets, uploads, wide
from benchmarks.speed.harness import Bench

SECTIONS = {"targets": targets.run, "wide": wide.run, "doors": doors.run, "uploads": uploads.run, "scale": scale.run}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description="Time fitwire beside its peers.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="by default a fresh one")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no section {unknown.pop()}")

    warnings.simplefilter("ignore")  # The peers' own.
    logging.disable(logging.INFO)  # pyfixest turns on every library's log.
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "statsmodels", "pyfixest"))
    kernel = next(library.get("architecture") for library in threadpool_info() if library["user_api"] == "blas")
    print(f"{machine.cores()} cores, {platform.machine()}, BLAS kernel {kernel}; Python {platform.python_version()}")
    print(f"{packages}; seed {arguments.seed}")
    bench = Bench(np.random.default_rng(arguments.seed), arguments.only)
    for section in arguments.sections or SECTIONS:
        SECTIONS[section](bench)
    for fault in bench.faults:
        print(f"DISAGREES: {fault}")
    return int(bool(bench.faults))


sys.exit(main())
