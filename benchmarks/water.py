"""The soft sensor on a simulated plant with three targets, read every five minutes.

The peers are what a user would otherwise write: pandas and LightGBM on lagged columns.
"""

import subprocess
import sys
import sysconfig
import tempfile
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from timing import race

import transmodal
from transmodal.local.plant import TARGETS, simulate
from transmodal.water.tables.writing import write_series

_PEER = """
import sys, lightgbm, pandas
table = pandas.read_csv(sys.argv[2], parse_dates=["time"], index_col="time")
probes, out = table.iloc[:, :4].ffill(), pandas.DataFrame(index=table.index)
means = [probes.rolling(window).mean() for window in ("2h", "12h", "3D")]
for name in table.columns[4:]:
    rows = pandas.concat([probes, *means, table[name].ffill().shift(288)], axis=1).to_numpy()
    for suffix, alpha in (("", 0.5), ("_low", 0.05), ("_high", 0.95)):
        if sys.argv[1] == "fit":
            known = table[name].notna()
            options = {"objective": "quantile", "alpha": alpha, "verbose": -1}
            data = lightgbm.Dataset(rows[known], table[name][known])
            lightgbm.train(options, data).save_model(name + suffix)
        else:
            out[name + suffix] = lightgbm.Booster(model_file=name + suffix).predict(rows)
out.to_csv("peer.csv")
"""


def run(arguments: Namespace) -> dict[str, Any]:
    results: dict[str, dict[str, Any]] = {"ratios": {}, "seconds": {}}
    with tempfile.TemporaryDirectory() as folder:
        call = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        ours = [str(Path(sysconfig.get_path("scripts"), "transmodal")), "water"]
        peer = [sys.executable, "-c", _PEER]
        for days in (7, 183, 1830):
            write_series(Path(folder, f"{days}.csv"), simulate(days, 5, seed=days))
        fitting = [*ours, "fit", "183.csv", "--targets", ",".join(TARGETS), "--model", "model"]
        results["seconds"] |= race({"fit_183_days": partial(call, fitting)}, 1)[0]
        call([*peer, "fit", "183.csv"])
        for days in (7, 183, 1830):
            table = f"{days}.csv"
            rivals = {
                "command": partial(
                    call, [*ours, "predict", table, "--model", "model", "-o", "out.csv"]
                ),
                "python": partial(
                    transmodal.load(Path(folder, "model")).predict, Path(folder, table)
                ),
                "peer": partial(call, [*peer, "predict", table]),
            }
            seconds = results["seconds"][f"predict_{days}_days"] = race(rivals, arguments.repeats)[
                0
            ]
            results["ratios"][f"predict_{days}_days"] = round(
                seconds["peer"] / seconds["command"], 2
            )
    return results
