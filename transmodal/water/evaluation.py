"""Scoring a sensor on later data, as it would be used: with few of the labels as references."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from transmodal.water.cases import first_in_each
from transmodal.water.sensor import SoftSensor
from transmodal.water.series import DAY, HOUR, Floats, Mask, Seconds, Series
from transmodal.water.target import Estimates, TargetModel
from transmodal.water.trees import boost

# The period, and the phases at which samples are taken. Each phase is a run of its own.
SAMPLINGS: Mapping[str, tuple[int, range]] = {
    "daily": (DAY, range(9 * HOUR, 33 * HOUR, 3 * HOUR)),
    "weekly": (7 * DAY, range(9 * HOUR, 7 * DAY, DAY + 3 * HOUR)),
}


@dataclass(frozen=True)
class Scores:
    """NMAE is the mean absolute error over the mean of the labels. It and coverage are percent."""

    mae: float
    nmae: float
    nmae_trend: float
    nmae_holding: float
    nmae_lightgbm: float
    coverage: float

    @property
    def nmae_ratio(self) -> float:
        return (self.nmae + 1e-9) / (self.nmae_holding + 1e-9)


class Examination:
    """Of one target, on its labels from `start` on."""

    def __init__(self, sensor: SoftSensor, model: TargetModel, series: Series, start: int) -> None:
        self._sensor, self._series, self.name = sensor.only(model), series, model.target.name
        self._values = series.column(self.name).values
        self._is_label = model.target.is_sample(self._values)
        rows = np.searchsorted(series.times, series.times - sensor.horizon, "right") - 1
        is_tested = self._is_label & (series.times >= start) & (rows >= 0)
        self.label_times, self.labels = series.times[is_tested], self._values[is_tested]
        self._first = int(rows[is_tested].min(initial=len(series) - 1))
        self._asked = rows[is_tested] - self._first
        self.times = series.times[self._first :] + sensor.horizon
        self._plain = self._plain_lightgbm(
            rows, self._is_label & ~is_tested & (rows >= 0), is_tested
        )

    def _plain_lightgbm(self, rows: Seconds, is_taught: Mask, is_tested: Mask) -> Floats:
        """With its defaults, on the present readings alone."""
        readings = [each.readings(self._series) for each in self._sensor.inputs]
        features = np.column_stack([*readings, np.zeros(len(rows))])[rows]
        booster = boost(features[is_taught], self._values[is_taught], None, 100)
        return np.asarray(booster.predict(features[is_tested]))

    def estimates(self, period: int, phase: int) -> Estimates:
        """For each of `times`, given the first label of each period."""
        labelled = np.flatnonzero(self._is_label)
        kept = labelled[first_in_each(self._series.times[labelled], period, phase)]
        references = np.full(len(self._series), np.nan)
        references[kept] = self._values[kept]
        series = self._series.with_values(self.name, references)
        # The delay keeps a label from being its own reference.
        return self._sensor.estimate(series, delay=1, start=self._first)[self.name]

    def scores(self, sampling: str) -> Scores:
        period, phases = SAMPLINGS[sampling]
        runs = [self.estimates(period, phase) for phase in phases]
        value, trend, held, low, high = (
            np.stack([getattr(run, part)[self._asked] for run in runs])
            for part in ("value", "trend", "held", "low", "high")
        )
        errors = [np.abs(each - self.labels).mean() for each in (value, trend, held, self._plain)]
        mean = np.abs(self.labels).mean() or 1
        coverage = 100 * ((low <= self.labels) & (self.labels <= high)).mean()
        return Scores(*map(float, (errors[0], *(100 * each / mean for each in errors), coverage)))
