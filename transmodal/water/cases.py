"""What is known when a value is asked for, and how such moments are simulated for training."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from transmodal.water.inputs import excursions
from transmodal.water.series import DAY, HOUR, Floats, Mask, Seconds

_LONG_AGO = -(10**12)
_RECENT = 5  # Reference samples whose median is a feature.


@dataclass(frozen=True)
class References:
    """Samples of a target, in spreads from its centre, each with the basis of its moment."""

    times: Seconds
    values: Floats
    basis: Floats

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: slice | Mask | Seconds) -> References:
        return References(self.times[rows], self.values[rows], self.basis[rows])

    def __add__(self, later: References) -> References:
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return References(*map(np.concatenate, pairs))


def first_in_each(times: Seconds, period: int, phase: int = 0) -> Mask:
    slots = (times - phase) // period
    return np.asarray(np.diff(slots, prepend=slots[:1] - 1) != 0)


@dataclass(frozen=True)
class Cases:
    """Values wanted for `times`. Each may use the references up to its `anchor`."""

    times: Seconds
    basis: Floats
    references: References
    anchor: Seconds

    @classmethod
    def of(cls, times: Seconds, basis: Floats, references: References, known: Seconds) -> Cases:
        """`known` is the latest sampling time whose result each case may use."""
        # A usual value long ago stands in until the first real sample.
        usual = References(np.array([_LONG_AGO]), np.zeros(1), np.zeros((1, basis.shape[1])))
        anchor = np.searchsorted(references.times, known, "right")
        return cls(times, basis, usual + references, anchor)

    @cached_property
    def held(self) -> Floats:
        return self.references.values[self.anchor]

    @cached_property
    def age(self) -> Floats:
        """Days since the anchor was sampled."""
        return np.asarray((self.times - self.references.times[self.anchor]) / DAY)

    @cached_property
    def changes(self) -> Floats:
        return np.asarray(self.basis - self.references.basis[self.anchor])

    def earlier(self, count: int) -> Seconds:
        """For each reference, itself and those before it; the first real one repeats."""
        own = np.arange(len(self.references))[:, None]
        return np.asarray(np.maximum(own - np.arange(count), np.minimum(own, 1)))

    @cached_property
    def features(self) -> Floats:
        """For the trees: all relative to the anchor, so that they carry over to new seasons."""
        known, earlier = self.references, self.earlier(_RECENT)
        of_anchors = np.column_stack(
            [
                known.values[earlier[:, 1]] - known.values,
                np.median(known.values[earlier], axis=1) - known.values,
                (known.times - known.times[earlier[:, 1]]) / DAY,
                excursions(known.basis),
            ]
        )
        return np.column_stack(
            [self.changes, self.age, excursions(self.basis), of_anchors[self.anchor]]
        )


@dataclass(frozen=True)
class Schedule:
    every: int  # Seconds between reference samples; 0 for none after training.
    delay: int = 0


DAILY, WEEKLY, UNSAMPLED = Schedule(DAY), Schedule(7 * DAY), Schedule(0)
# One model serves all these, and whatever lies between.
SCHEDULES = (
    *[DAILY] * 6,
    *[WEEKLY] * 4,
    Schedule(HOUR),
    Schedule(6 * HOUR),
    Schedule(3 * DAY),
    Schedule(DAY, DAY),
    Schedule(7 * DAY, 2 * DAY),
    Schedule(30 * DAY),
)


@dataclass(frozen=True)
class Exercise:
    """Cases whose answers are known."""

    schedule: Schedule
    cases: Cases
    answers: Floats

    @cached_property
    def holding_error(self) -> float:
        return float(np.abs(self.answers - self.cases.held).mean()) + 1e-6


@dataclass(frozen=True)
class Labels:
    """Every sample of a target, as a reference and as an answer."""

    references: References
    asked_basis: Floats = field(repr=False)  # The probes a horizon earlier, and the sample's clock.
    has_readings: Mask
    horizon: int

    def __len__(self) -> int:
        return len(self.references)

    def exercises(
        self, rows: range, schedules: Sequence[Schedule], size: int, seed: int
    ) -> list[Exercise]:
        """Ask for up to `size` of `rows` under each schedule, each time at another phase."""
        rng, found = np.random.default_rng([seed, rows.start]), []
        times = self.references.times
        candidates = rows.start + np.flatnonzero(self.has_readings[rows.start : rows.stop])
        for index, schedule in enumerate(schedules):
            if schedule.every:
                # Phases step through the day too, which whole weeks would not.
                share = (schedules[:index].count(schedule) + rng.random()) / schedules.count(
                    schedule
                )
                phase = int(share * schedule.every) + int(rng.integers(DAY)) * (
                    schedule.every > DAY
                )
                sampled = np.flatnonzero(first_in_each(times[: rows.stop], schedule.every, phase))
            else:
                sampled = np.flatnonzero(first_in_each(times[: rows.start], DAY))
            lag = max(self.horizon + schedule.delay, 1)  # No label is its own reference.
            anchored = candidates[times[candidates] - lag >= times[0]]
            asked = np.sort(rng.permutation(anchored)[:size])
            if len(asked):
                cases = Cases.of(
                    times[asked],
                    self.asked_basis[asked],
                    self.references[sampled],
                    times[asked] - lag,
                )
                found.append(Exercise(schedule, cases, self.references.values[asked]))
        return found
