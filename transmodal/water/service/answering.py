"""Predictions and alarms for stored readings."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from transmodal.errors import InputError
from transmodal.water.inputs import WINDOWS, Input
from transmodal.water.probes import counterpart
from transmodal.water.sensor import SoftSensor
from transmodal.water.series import DAY, Column, Floats, Series, name_key, without_unit
from transmodal.water.service.alarms import Limit
from transmodal.water.service.database import Database

_BATCH = 500
_HISTORY = 60 * DAY
_OLDER_SAMPLES = 10  # Of each target; these count however old they are.


def _is_named(limit: Limit, *names: str) -> bool:
    return any(
        name_key(limit.name) in (name_key(each), name_key(without_unit(each))) for each in names
    )


@dataclass(frozen=True)
class Answering:
    sensor: SoftSensor
    limits: Sequence[Limit]
    prefix: str
    utc_offset: int

    def __post_init__(self) -> None:
        if len({str(self._subject(each)) for each in self.limits}) < len(self.limits):
            raise InputError("--limit names one thing twice; write NAME=LOW:HIGH")

    def _subject(self, limit: Limit) -> str | Input:
        targets = [each.target.name for each in self.sensor.targets]
        found: list[str | Input] = [name for name in targets if _is_named(limit, name)]
        found += [each for each in self.sensor.inputs if _is_named(limit, each.name, each.probe)]
        if not (found and name_key(limit.name)):
            known = ", ".join([*targets, *(each.name for each in self.sensor.inputs)])
            raise InputError(f"--limit {limit.name}: the model knows only {known}")
        return found[0]

    def catch_up(self, database: Database) -> bool:
        """Answer a batch of readings. False if there were none."""
        waiting = sorted(database.unpredicted(_BATCH), key=lambda row: row[1:3])
        # By month too, so that one stray date does not bring in years of history.
        for (device, _), rows in groupby(waiting, lambda row: (row[1], row[2] // (30 * DAY))):
            with database.connection:
                self._answer(database, device, list(rows))
        return bool(waiting)

    def _history(self, database: Database, device: str, first: int, last: int) -> Series:
        samples = database.sample_times(device, first, _OLDER_SAMPLES)
        older = [(each - max(WINDOWS), each) for each in samples if each < first - _HISTORY]
        series = database.series(device, [*older, (first - _HISTORY, last)], self.utc_offset)
        absent = [
            Column(each.name, np.full(len(series), np.nan))
            for each in self.sensor.inputs
            if counterpart(each.name, each.probe, series.columns) is None
        ]
        return replace(series, columns=[*series.columns, *absent])

    def _answer(
        self, database: Database, device: str, rows: list[tuple[int, str, int, int | None]]
    ) -> None:
        series = self._history(database, device, rows[0][2], rows[-1][2])
        places = np.searchsorted(series.times, [row[2] + self.utc_offset for row in rows])
        predicted = self.sensor.predict(series, start=places[0])
        watched: dict[Limit, Floats] = {}
        for limit in self.limits:
            if isinstance(subject := self._subject(limit), str):
                watched[limit] = predicted.estimates[subject].value
            else:
                watched[limit] = subject.readings(series)[places[0] :]
        columns, topic = predicted.columns(), f"{self.prefix}/{device}"
        for (reading, _, when, sequence), at in zip(rows, places - places[0], strict=True):
            about = {"time": predicted.times[at], "sequence": sequence}
            values = {name: float(f"{each[at]:.6g}") for name, each in columns.items()}
            payload = json.dumps(about | {"values": values, "flags": predicted.flags[at]})
            database.add_prediction(reading, payload)
            database.post(f"{topic}/predictions", payload)
            for limit, each in watched.items():
                before, since = database.alarm_state(device, limit.name)
                value = float(f"{each[at]:.6g}")
                if when >= since and (state := limit.state(value, before)) != before:
                    database.add_alarm(device, limit.name, when, state, value)
                    alarm = {"name": limit.name, "state": state, "value": value}
                    database.post(f"{topic}/alarms", json.dumps(about | alarm))
