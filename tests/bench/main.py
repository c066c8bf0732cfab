"""Runs the benchmark's jobs: all, or those named."""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import convolution
import detection
import filters
import footprint
import gpu
import networks
import objects
import operations
import sweep
import tiles
import training
import warps
from harness import run_race

MODULES = [convolution, networks, detection, training, operations, filters, objects, warps, tiles,
           footprint, sweep, gpu]
JOBS = {job.__name__: job for module in MODULES for job in module.JOBS}
assert len(JOBS) == sum(len(module.JOBS) for module in MODULES), "two jobs have one name"


def print_setting():
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "CPU")
    about = subprocess.check_output(["tcast", "--version"], text=True).splitlines()
    print(f"{model}, {len(os.sched_getaffinity(0))} cores; {'; '.join(about)}")
    peers = Path(__file__).with_name("requirements.txt").read_text().split()
    print(", ".join(f"{name} {version(name)}" for name in peers))
    print(f"{'job':<46}{'ours, ms':>8}  {'peer':<18}{'ms':>8}{'ratio':>8}", flush=True)


def main(names):
    if unknown := set(names) - set(JOBS):
        sys.exit(f"no job {', '.join(unknown)}; there are: {' '.join(JOBS)}")
    print_setting()
    for name in names or JOBS:
        with tempfile.TemporaryDirectory(dir=os.environ.get("BENCH_DIR", "/dev/shm")) as folder:
            os.chdir(folder)
            if race := JOBS[name]():
                run_race(race)
            os.chdir("/")


if __name__ == "__main__":
    main(sys.argv[1:])
