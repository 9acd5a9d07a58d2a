"""The soft sensor, as `transmodal.load` returns it."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from transmodal.bundle import Bundle, new_bundle
from transmodal.runtime import cores, in_threads
from transmodal.water.cases import Cases, first_in_each
from transmodal.water.inputs import Input, probe_features, with_clock
from transmodal.water.series import HOUR, Floats, Series, duration
from transmodal.water.storing import restore, taken_apart
from transmodal.water.tables import Dialect, Tables, read_series
from transmodal.water.tables.writing import as_cells, inert, write_columns
from transmodal.water.target import Estimates, TargetModel

_MANY_ROWS = 20_000  # From here on, NumPy leaves the interpreter free for other threads.
_ARRAYS_FILE = "sensor.safetensors"
_CHECK_PERIOD = 6 * HOUR


@dataclass(frozen=True)
class Prediction:
    times: list[str]  # ISO 8601: each row's time, plus the horizon.
    estimates: dict[str, Estimates]
    flags: list[str]  # Such as "pH stuck; DO missing".

    def columns(self, parts: bool = False) -> dict[str, Floats]:
        kinds = ("value", "low", "high", *(("trend", "noise") if parts else ()))
        return {
            name if kind == "value" else f"{name}_{kind}": getattr(each, kind)
            for name, each in self.estimates.items()
            for kind in kinds
        }

    def write_csv(self, path: str | os.PathLike[str], parts: bool = False) -> None:
        cells = {name: as_cells(each, 6) for name, each in self.columns(parts).items()}
        write_columns(Path(path), self.times, cells | {"flags": list(map(inert, self.flags))})


def is_prediction(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.fullmatch(rb"time,.*_low\"?,.*,flags\n", file.readline(1 << 16)))


@dataclass(frozen=True)
class SoftSensor:
    inputs: list[Input]
    targets: list[TargetModel]
    horizon: int  # Seconds.
    utc_offset: int | None  # Of the clock by which it knows the time of day.

    def save(self, folder: Path) -> None:
        rest, arrays = taken_apart(self)
        with new_bundle(folder, "water", {"sensor": rest}) as partial:
            (partial / _ARRAYS_FILE).write_bytes(arrays)

    def predict(
        self,
        tables: Tables | Series,
        delay: str | int = 0,
        dialect: Dialect | None = None,
        start: int = 0,
    ) -> Prediction:
        """An estimate for each row from `start` on, from that row and those before it.

        Filled target cells are reference samples, which become known `delay` after their row.
        """
        lag, series = duration(delay), read_series(tables, dialect)
        stamps = series.iso(series.times[start:] + self.horizon)
        return Prediction(stamps, self.estimate(series, lag, start), self._flags(series)[start:])

    def estimate(self, series: Series, delay: int = 0, start: int = 0) -> dict[str, Estimates]:
        times = series.times
        if series.utc_offset is not None and self.utc_offset is not None:
            times = times + (self.utc_offset - series.utc_offset)
        probes, now = probe_features(self.inputs, series), times[start:]
        own_basis = with_clock(probes, times)
        basis = with_clock(probes[start:], now + self.horizon)

        def of_target(model: TargetModel) -> Estimates:
            references = model.remembered[model.remembered.times < times[0]]
            if column := series.find(model.target.name):
                references += model.target.references(times, column.values, own_basis)
            cases = Cases.of(now + self.horizon, basis, references, now - delay)
            # New samples, a few a day at most, show how well the intervals are doing.
            unseen = references[
                references.times > max(model.remembered.times[-1], times[0] + self.horizon)
            ]
            unseen = unseen[first_in_each(unseen.times, _CHECK_PERIOD)]
            asked = unseen.times - self.horizon
            asked_basis = with_clock(
                probes[np.searchsorted(times, asked, "right") - 1], unseen.times
            )
            checks = Cases.of(unseen.times, asked_basis, references, asked - max(delay, 1))
            return model.estimate(cases, checks, unseen.values)

        estimates = in_threads(of_target, self.targets, cores() if len(now) > _MANY_ROWS else 1)
        return {
            model.target.name: each for model, each in zip(self.targets, estimates, strict=True)
        }

    def _flags(self, series: Series) -> list[str]:
        flags = np.full(len(series), "", object)
        for each in self.inputs:
            for fault, rows in each.faults(series.times, each.readings(series)).items():
                flags[rows] += f"; {each.name} {fault}"
        return [each[2:] for each in flags]

    def only(self, model: TargetModel) -> SoftSensor:
        return replace(self, targets=[model])


def open_sensor(bundle: Bundle) -> SoftSensor:
    return restore(SoftSensor, bundle.config.get("sensor"), bundle.folder / _ARRAYS_FILE)
