"""Timing rivals fairly."""

import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

SCRIPTS = Path(sysconfig.get_path("scripts"))
# A child's peak memory starts at its parent's size, so a small process in between measures it.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> 10)
sys.exit(status)
"""


class Cost(NamedTuple):
    seconds: float
    peak_mb: int
    printed: list[str]


def cost_of(*words: object, folder: Path | None = None) -> Cost:
    """Run a program."""
    command = [sys.executable, "-c", _MEASURE, *map(str, words)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(command[3:])[:200]} failed:\n{done.stderr[-2000:]}")
    *printed, last = done.stdout.splitlines()
    return Cost(round(float(last.split()[0]), 3), int(last.split()[1]), printed)


def race(
    rivals: Mapping[str, Callable[[], Any]], repeats: int
) -> tuple[dict[str, float], dict[str, Any]]:
    """Each rival's best time and its result. They take turns, so that all meet the same noise."""
    seconds: dict[str, float] = {}
    results = {}
    for _ in range(repeats):
        for name, work in rivals.items():
            start = time.perf_counter()
            results[name] = work()
            elapsed = round(time.perf_counter() - start, 4)
            seconds[name] = min(elapsed, seconds.get(name, elapsed))
            print(f"{name}: {elapsed:.2f} s", file=sys.stderr)
    return seconds, results
