"""A model's inputs: their usual range, their faults, and the smooth features made of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from transmodal.errors import InputError
from transmodal.water.probes import counterpart, in_standard_unit, probe_of
from transmodal.water.series import DAY, HOUR, Column, Floats, Mask, Seconds, Series

FAULTS = ("missing", "out_of_range", "stuck")
WINDOWS = (2 * HOUR, 12 * HOUR, 3 * DAY)  # Of the trailing means.
_CLOCK_FEATURES = 4
_FEWEST_STUCK = 6  # Readings.
_SPANS_BEYOND = 10  # How far outside its usual range a reading can still be real.
_SOFTNESS = 2  # Spreads from the centre at which readings start to be compressed.


def _run_starts(values: Floats) -> Seconds:
    """For each value, where the run of equal ones began."""
    changed = np.diff(values, prepend=np.nan) != 0
    return np.maximum.accumulate(np.where(changed, np.arange(len(values)), 0))


@dataclass(frozen=True)
class Input:
    name: str
    probe: str  # "" unless it is a common one.
    centre: float
    spread: float
    limits: tuple[float, float]
    stuck_seconds: float

    @classmethod
    def learn(cls, times: Seconds, column: Column) -> Input:
        probe, values = probe_of(column), in_standard_unit(column)
        low, high = probe.limits if probe else (-np.inf, np.inf)
        real = (values >= low) & (values <= high)
        if 2 * real.sum() < (~np.isnan(values)).sum():  # Named like a probe, but in another unit.
            probe, values, low, high = None, column.values, -np.inf, np.inf
            real = ~np.isnan(values)
        times, values = times[real], values[real]
        least, lower, centre, upper, most = np.percentile(values, [0.1, 16, 50, 84, 99.9]).tolist()
        spread = (upper - lower) / 2 or float(values.std()) or 1.0
        margin = _SPANS_BEYOND * max(most - least, spread)
        starts = np.unique(_run_starts(values))
        runs = times[np.append(starts[1:], len(times)) - 1] - times[starts]
        # A coarse probe repeats itself for longer than a fine one.
        stuck = float(np.clip(4 * np.percentile(runs, 99), HOUR, DAY))
        limits = max(low, least - margin), min(high, most + margin)
        return cls(column.name, probe.name if probe else "", centre, spread, limits, stuck)

    def readings(self, series: Series) -> Floats:
        if (column := counterpart(self.name, self.probe, series.columns)) is None:
            raise InputError(
                f"{series.source}: has no column {self.name}, which the model reads; "
                "add an empty one, or fit with --inputs"
            )
        return in_standard_unit(column) if self.probe else column.values

    def faults(self, times: Seconds, values: Floats) -> dict[str, Mask]:
        """Each row is judged by itself and earlier rows."""
        missing = np.isnan(values)
        outside = (values < self.limits[0]) | (values > self.limits[1])
        stuck, when = np.zeros(len(values), bool), times[~missing]
        starts = _run_starts(values[~missing])
        stuck[~missing] = (when - when[starts] >= self.stuck_seconds) & (
            np.arange(len(starts)) - starts >= _FEWEST_STUCK - 1
        )
        return dict(zip(FAULTS, (missing, outside, stuck & ~outside), strict=True))

    def features(self, times: Seconds, values: Floats) -> Floats:
        """The last good reading and its trailing means, in spreads from the centre."""
        good = (values >= self.limits[0]) & (values <= self.limits[1])
        when = times[good]
        scaled = _SOFTNESS * np.arcsinh((values[good] - self.centre) / self.spread / _SOFTNESS)
        sums, ends = np.append(0, np.cumsum(scaled)), np.arange(1, len(scaled) + 1)
        starts = (np.searchsorted(when, when - window, "right") for window in WINDOWS)
        means = [(sums[ends] - sums[each]) / (ends - each) for each in starts]
        return np.pad(np.stack([scaled, *means], axis=1), ((1, 0), (0, 0)))[np.cumsum(good)]


def probe_features(inputs: Sequence[Input], series: Series) -> Floats:
    """By row: every input's present value, then their means over each window in turn."""
    features = np.empty((len(series), 1 + len(WINDOWS), len(inputs)))
    for index, each in enumerate(inputs):
        features[:, :, index] = each.features(series.times, each.readings(series))
    return features.reshape(len(series), features.shape[1] * len(inputs))


def with_clock(probes: Floats, times: Seconds) -> Floats:
    """The basis of every model here: the probes' features, and two harmonics of the day."""
    angles = 2 * np.pi * (times % DAY)[:, None] / DAY * [1, 2]
    return np.hstack([probes, np.sin(angles) / 2, np.cos(angles) / 2])


def present_values(basis: Floats) -> Floats:
    return basis[:, : (basis.shape[1] - _CLOCK_FEATURES) // (1 + len(WINDOWS))]


def excursions(basis: Floats) -> Floats:
    """How far each input is from its mean over the middle window."""
    present = present_values(basis)
    return np.asarray(present - basis[:, 2 * present.shape[1] : 3 * present.shape[1]])


def clock(basis: Floats) -> Floats:
    return basis[:, -_CLOCK_FEATURES:]
