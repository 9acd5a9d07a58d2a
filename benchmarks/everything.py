"""Each command and its Python call, at a usual size and at ten times it, with peak memory.

`command` and `python_cold` are new processes, imports and loading included. `python_warm` is the
same call again. There is no peer: the other benchmarks have those.
"""

import re
import shlex
import sys
import tempfile
from argparse import Namespace
from pathlib import Path
from typing import Any

from timing import SCRIPTS, cost_of
from workloads import Case, Workloads

_PYTHON = """
import time
start = time.perf_counter()
from pathlib import Path
import transmodal
{setup}
for turn in (0, 1):
    {call}
    print(time.perf_counter() - start)
    start = time.perf_counter()
"""


def _costs(case: Case, folder: Path) -> dict[str, float]:
    program = [sys.executable, Path(__file__).with_name("until.py")] if case.until else []
    words = [*program, *filter(None, [case.until]), SCRIPTS / "transmodal"]
    command = cost_of(*words, *shlex.split(case.words), folder=folder)
    costs = {"command": command.seconds, "command_mb": command.peak_mb}
    if case.call:
        code = _PYTHON.format(setup=case.setup, call=case.call)
        python = cost_of(sys.executable, "-c", code, folder=folder)
        cold, warm = [float(each) for each in python.printed if re.fullmatch(r"[\d.e-]+", each)][
            -2:
        ]
        costs |= {"python_cold": round(cold, 3), "python_warm": round(warm, 3)}
        costs["python_mb"] = python.peak_mb
    return costs


def run(arguments: Namespace) -> dict[str, Any]:
    results: dict[str, dict[str, Any]] = {"ratios": {}, "usual": {}, "tenfold": {}, "sizes": {}}
    with tempfile.TemporaryDirectory() as temporary:
        workloads = Workloads(Path(temporary), (arguments.exp or Path("exp")).resolve())
        for size, times in (("usual", 1), ("tenfold", 10)):
            for case in workloads.cases(times, arguments.only):
                results[size][case.name] = _costs(case, workloads.folder)
                results["sizes"].setdefault(case.name, case.size)
                print(case.name, size, results[size][case.name], file=sys.stderr)
        results["models"] = workloads.models
    return results
