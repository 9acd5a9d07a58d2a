"""The model of one target."""

from dataclasses import dataclass

import numpy as np

from transmodal.water.cases import Cases, References
from transmodal.water.intervals import Intervals, adaptations, unrest
from transmodal.water.noise import Noise, noise_features
from transmodal.water.series import Column, Floats, Mask, Seconds
from transmodal.water.trend import Blend, Trend, earned_trust

_FEWEST_REPEATS = 3


@dataclass(frozen=True)
class Target:
    name: str
    centre: float
    spread: float
    least: float | None  # 0 for a target that was never negative.
    repeats: bool  # Whether an analyser's value is logged again until its next one.

    @classmethod
    def learn(cls, name: str, column: Column) -> Target:
        filled = ~np.isnan(column.values)
        values = column.values[filled]
        centre = float(np.median(values))
        runs = np.diff(np.flatnonzero(_is_new(column.values)[filled]))
        repeats = len(runs) > 0 and bool(np.percentile(runs, 5) >= _FEWEST_REPEATS)
        spread = float(np.abs(values - centre).mean()) or 1.0
        return cls(name, centre, spread, 0.0 if values.min() >= 0 else None, repeats)

    @property
    def zero(self) -> float:
        return -self.centre / self.spread

    def is_sample(self, values: Floats) -> Mask:
        return np.asarray(~np.isnan(values) & (_is_new(values) if self.repeats else True))

    def references(self, times: Seconds, values: Floats, basis: Floats) -> References:
        return References(times, (values - self.centre) / self.spread, basis)[
            self.is_sample(values)
        ]

    def in_units(self, scaled: Floats) -> Floats:
        values = self.centre + self.spread * scaled
        return values if self.least is None else np.maximum(values, self.least)


def _is_new(values: Floats) -> Mask:
    return np.asarray(np.diff(values, prepend=np.nan) != 0)


@dataclass(frozen=True)
class Estimates:
    value: Floats  # trend + noise
    low: Floats
    high: Floats
    trend: Floats
    noise: Floats
    held: Floats  # The last reference sample.


@dataclass(frozen=True)
class TargetModel:
    target: Target
    trend: Trend
    blend: Blend
    noise: Noise
    intervals: Intervals
    remembered: References  # The last samples of training, for tables that start after them.

    def _scaled(self, cases: Cases) -> tuple[Floats, Floats, Floats]:
        """The trend, its sum with the noise, and the interval's margin."""
        said = self.trend.opinions(cases)
        trend = self.blend(said)
        total = trend + self.noise.predict(noise_features(cases))
        signs = unrest(cases, said, total, self.target.zero, self.trend.state_space.weights)
        return trend, total, self.intervals.margins(signs)

    def estimate(self, cases: Cases, checks: Cases, answers: Floats) -> Estimates:
        """`checks` ask for reference samples before they were known, and `answers` are those."""
        _, guessed, allowed = self._scaled(checks)
        trusts = earned_trust(guessed - checks.held, answers - checks.held)
        guessed = checks.held + trusts[:-1] * (guessed - checks.held)
        factors = adaptations(np.abs(answers - guessed) / allowed)
        trend, total, margin = self._scaled(cases)
        known = np.searchsorted(checks.times, cases.references.times[cases.anchor], "right")
        margin = margin * factors[known]
        trust = 1 + (trusts[known] - 1) * self.blend.kept(cases.age)
        trend, total = (cases.held + trust * (each - cases.held) for each in (trend, total))
        # Where the sample itself is known there is nothing to estimate.
        value, low, high, trend, held = (
            self.target.in_units(np.where(cases.age == 0, cases.held, each))
            for each in (total, total - margin, total + margin, trend, cases.held)
        )
        return Estimates(value, low, high, trend, value - trend, held)
