"""A simulated treatment plant's effluent. No real plant was measured, and none is calibrated to."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from transmodal.config import Settings
from transmodal.errors import InputError
from transmodal.water.series import DAY, HOUR, MINUTE, Column, Floats, Series
from transmodal.water.sites import Site

TARGETS = ["TOC", "TN", "TP"]
_STEP = 5 * MINUTE
_START = int(np.datetime64("2025-01-06", "s").astype(np.int64))


class SimulatedPlant:
    provenance = "The plant is simulated: these figures say nothing about a real one."

    @dataclass
    class Options(Settings):
        days: int = 183
        label_minutes: int = 60  # Between the analyser's results.
        seed: int = 1

        def check(self) -> None:
            self.require_positive("days", "label_minutes")

    def __init__(self, location: Path | None, options: Options) -> None:
        if location is not None:
            raise InputError("the plant is simulated and takes no --corpus; see egs/table/water")
        self._options = options

    def files(self) -> list[Path]:
        return []

    def sites(self) -> list[Site]:
        return [Site("plant", simulate(**vars(self._options)), TARGETS)]


def simulate(days: int, label_minutes: int = 60, seed: int = 1) -> Series:
    """Loads pass through a mixed tank. Probes see some of what moves the targets, and not all."""
    from scipy.signal import lfilter

    rng, times = np.random.default_rng(seed), _START + _STEP * np.arange(days * DAY // _STEP)
    day, count = (times - _START) / DAY, len(times)

    def lagged(values: Floats, hours: float) -> Floats:
        kept = np.exp(-_STEP / HOUR / hours)
        return np.asarray(lfilter([1 - kept], [1, -kept], values - values[0]) + values[0])

    def wander(hours: float, size: float) -> Floats:
        kept = np.exp(-_STEP / HOUR / hours)
        return np.asarray(lfilter([np.sqrt(1 - kept**2)], [1, -kept], rng.normal(0, size, count)))

    def events(days_apart: float, hours: float) -> Floats:
        starts = (rng.random(count) < _STEP / DAY / days_apart) * rng.exponential(1, count)
        return lagged(lagged(starts * hours * HOUR / _STEP, hours), hours / 3)

    rain, discharge, upset = events(8, 10), events(6, 4), events(25, 30)
    daily = np.sin(2 * np.pi * (day - 0.35)) + 0.4 * np.sin(4 * np.pi * (day - 0.3))
    sewage = np.exp(0.25 * daily - 0.12 * (day % 7 >= 5) + wander(40, 0.12))
    dilution = 1 / (1 + rain)
    load = lagged(sewage * dilution, 4)
    industry = lagged(discharge * dilution, 4)
    temperature = (
        17 - 7 * np.cos(2 * np.pi * (day - 20) / 365) + wander(70, 1) - 2 * lagged(rain, 4)
    )
    temperature += 0.5 * np.sin(2 * np.pi * (day - 0.45))
    aeration = np.exp(wander(12, 0.12)) / (1 + upset)
    oxygen = lagged(9 * aeration / (aeration + 1.6 * load + 1.5 * industry), 0.5)
    activity = 1.05 ** (temperature - 20) * oxygen / (1 + oxygen)
    unremoved = lagged(1 / (1 + 3 * activity), 3)
    truths = {
        "TOC": (3 + (22 * load + 25 * industry) * unremoved) * np.exp(wander(150, 0.1)),
        "TN": load * (7 + 16 * unremoved) * np.exp(wander(100, 0.08)),
        "TP": (0.35 * load + 0.3 * lagged(rain + upset, 2)) * np.exp(wander(60, 0.18)),
    }
    probes = {
        "pH": (6.75 + 0.9 * load * unremoved - 0.3 * industry + wander(300, 0.04), 0.01, 2),
        "conductivity": ((250 + 400 * load + 350 * industry) * np.exp(wander(200, 0.04)), 3, 0),
        "temperature": (temperature, 0.03, 2),
        "DO": (oxygen * (1 - 0.006 * (day % 21)), 0.06, 2),  # It fouls, and is cleaned.
    }
    columns = []
    for name, (values, noise, decimals) in probes.items():
        read = np.round(values + rng.normal(0, noise, count), decimals)
        for start in rng.integers(count, size=days // 45):
            read[start : start + rng.integers(12, 150)] = rng.choice([np.nan, read[start]])
        columns.append(Column(name, read))
    is_labelled = (times - _START) % (label_minutes * MINUTE) < _STEP
    for name, values in truths.items():
        measured = np.round(values * np.exp(rng.normal(0, 0.02, count)), 3)
        columns.append(Column(name, np.where(is_labelled, measured, np.nan)))
    return Series(times, columns, 9 * HOUR, "the simulated plant")
