"""90% intervals: validation errors scaled by signs of unrest, then corrected by each new sample."""

from dataclasses import dataclass

import numpy as np

from transmodal.water.cases import Cases
from transmodal.water.inputs import excursions, present_values
from transmodal.water.series import DAY, Floats, fading_sums
from transmodal.water.trend import Opinions

COVERAGE = 0.9
# The error grows as these powers of the signs. Fitting them to one site carries over worse.
_POWERS = np.array([0.3, 0.2, 0.1, 0.2, 0.2, 0.15, 0.35, 0.35])
_FADINGS = (0.6, 0.88)  # Over the steps between reference samples.
_OLDEST_DAYS = 60
_ADAPTATION, _LEAST_FACTOR, _MOST_FACTOR = 0.5, 0.25, 20


def _restlessness(cases: Cases, probe_weights: Floats) -> list[Floats]:
    """How much recent samples differed from one another, beyond what the probes explain."""
    known = cases.references[1:]
    days = (np.diff(known.times) / DAY).clip(0.1)
    steps = np.sqrt(np.abs(np.diff(known.values - known.basis @ probe_weights / 2)) / days**0.3)
    means = (fading_sums(steps, each) / fading_sums(np.ones(len(steps)), each) for each in _FADINGS)
    return [np.append([np.nan, np.nan], each**2)[cases.anchor] for each in means]


def unrest(
    cases: Cases, said: Opinions, total: Floats, zero: float, probe_weights: Floats
) -> Floats:
    """Signs of a large error, none negative. `zero` is the target's, on the scale of `total`."""
    return np.column_stack(
        [
            cases.age.clip(max=_OLDEST_DAYS),
            np.abs(total - said.held),
            np.abs(said.trees - said.state_space),
            np.abs(present_values(cases.changes)).sum(axis=1),
            np.abs(excursions(cases.basis)).sum(axis=1),
            np.abs(total - zero),
            *_restlessness(cases, probe_weights),
        ]
    )


@dataclass(frozen=True)
class Intervals:
    usual: Floats  # Of each sign of unrest.
    scale: float

    @classmethod
    def fit(cls, signs: Floats, errors: Floats, days: int) -> Intervals:
        usual = np.ma.median(np.ma.masked_invalid(signs), axis=0).filled(0)
        usual = np.where(usual > 1e-6, usual, np.inf)  # A sign that is usually absent is ignored.
        # Errors within a day go together, so days count as the observations.
        share = min(COVERAGE + 1 / days, 1)
        scale = np.quantile(np.abs(errors) / cls(usual, 1).margins(signs), share)
        return cls(usual, float(scale) + 1e-9)

    def margins(self, signs: Floats) -> Floats:
        relative = np.nan_to_num(signs / self.usual, nan=1)
        return np.asarray(self.scale * np.exp(np.log(relative + 0.25) @ _POWERS))


def adaptations(misses: Floats) -> Floats:
    """What to multiply margins by, before and after each error over its margin.

    Adaptive conformal inference (Gibbs and Candès, 2021), on a log scale and with a soft edge.
    """
    bounds, levels = np.log([_LEAST_FACTOR, _MOST_FACTOR]).tolist(), [0.0]
    for miss in np.log(misses + 1e-9).tolist():
        outside = min(max(0.5 + miss - levels[-1], 0), 1)
        level = levels[-1] + _ADAPTATION * (outside - 1.1 * (1 - COVERAGE))
        levels.append(min(max(level, bounds[0]), bounds[1]))
    return np.asarray(np.exp(levels))
