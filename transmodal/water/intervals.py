"""90% intervals: a fitted size of error, times quantiles of the out-of-sample errors over it."""

from dataclasses import dataclass

import numpy as np

from transmodal.water.cases import Cases
from transmodal.water.inputs import excursions, present_values
from transmodal.water.series import DAY, Floats
from transmodal.water.trend import Opinions

COVERAGE = 0.9
_RECENT = 8  # Reference samples whose steps show how restless the water is.
_DOUBT_DAYS = 10  # With labels on so many days, a weight is shrunk by about half.


def unrest(cases: Cases, said: Opinions, predicted: Floats) -> Floats:
    """Signs of a large error, none negative."""
    known, earlier = cases.references, cases.earlier(_RECENT)
    days = ((known.times - known.times[earlier[:, 1]]) / DAY).clip(0.1)
    steps = np.abs(known.values - known.values[earlier[:, 1]]) / days**0.25
    fading = 0.7 ** np.arange(_RECENT) * (earlier > 1)
    restless = (steps[earlier] * fading).sum(axis=1) / fading.sum(axis=1).clip(1e-9)
    restless[:2] = np.nan  # There has been no step yet.
    moved = np.abs(present_values(cases.changes))
    return np.column_stack(
        [
            cases.age,
            restless[cases.anchor],
            np.abs(predicted - said.held),
            np.abs(said.trees - said.state_space),
            np.abs(predicted),
            moved.sum(axis=1),
            np.abs(excursions(cases.basis)).sum(axis=1),
        ]
    )


@dataclass(frozen=True)
class Intervals:
    usual: Floats  # Of each sign of unrest,
    bounds: Floats  # and the least and most that count.
    weights: Floats
    quantiles: Floats

    @classmethod
    def fit(cls, signs: Floats, errors: Floats, days: int) -> "Intervals":
        usual = np.ma.median(np.ma.masked_invalid(signs), axis=0).filled(0) + 1e-6
        filled = np.where(np.isnan(signs), usual, signs)
        bounds = np.percentile(filled, [0, 99.9], axis=0)
        rows = cls(usual, bounds, np.zeros(0), np.zeros(0))._scaled(signs)
        rows = rows - rows.mean(axis=0)
        sizes = np.log(np.abs(errors) + np.median(np.abs(errors)) / 2 + 1e-6)
        ridge = len(rows) * _DOUBT_DAYS / days * np.eye(rows.shape[1]) / 4
        weights = np.linalg.solve(rows.T @ rows + ridge, rows.T @ sizes)
        relative = errors / cls(usual, bounds, weights, np.zeros(0))._size(signs)
        # Errors within a day go together, so days count as the observations.
        tail = max((1 - COVERAGE) / 2 - 0.5 / days, 0)
        low, high = np.quantile(relative, [tail, 1 - tail])
        return cls(usual, bounds, weights, np.array([min(low, -high / 4), max(high, -low / 4)]))

    def _scaled(self, signs: Floats) -> Floats:
        signs = np.where(np.isnan(signs), self.usual, signs).clip(*self.bounds)
        return np.asarray(np.log(signs / self.usual + 0.25))

    def _size(self, signs: Floats) -> Floats:
        return np.asarray(np.exp(self._scaled(signs) @ self.weights))

    def margins(self, signs: Floats) -> Floats:
        """By case, what to add to the prediction for each end."""
        return np.asarray(self._size(signs)[:, None] * self.quantiles)
