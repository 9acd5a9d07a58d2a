"""Timing rivals fairly."""

import sys
import time
from collections.abc import Callable, Mapping
from typing import Any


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
