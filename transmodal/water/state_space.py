"""A trend as a Kalman filter: a wandering level, a passing swing, and drifting probe weights."""

from dataclasses import dataclass

import numpy as np

from transmodal.water.cases import Cases, first_in_each
from transmodal.water.series import DAY, HOUR, Floats, Seconds

_SWING_DAYS, _DRIFT_DAYS = 1, 15
_STEP = 6 * HOUR  # The filter takes at most one sample in so long, which bounds its work.


def median_regression(rows: Floats, answers: Floats, weights: Floats, penalty: float) -> Floats:
    """Least absolute error with a ridge penalty, by reweighted least squares."""
    usual = float(np.average(np.abs(answers), weights=weights)) + 1e-9
    weights = weights / weights.sum()
    ridge = penalty / 100 / usual * np.eye(rows.shape[1])
    solution = np.zeros(rows.shape[1])
    for _ in range(10):
        weighted = rows.T * (weights / np.maximum(np.abs(answers - rows @ solution), usual / 10))
        solution = np.linalg.solve(weighted @ rows + ridge, weighted @ answers)
    return solution


@dataclass(frozen=True)
class StateSpace:
    """Variances are multiples of the level's over one day."""

    weights: Floats  # What the probe weights drift around.
    usual_error: float
    swing: float
    drift: float
    sample_noise: float

    def predict(self, cases: Cases) -> Floats:
        known = cases.references
        taken = first_in_each(known.times, _STEP)
        times, rest = known.times[taken], known.values - known.basis @ self.weights
        states = self._filter(times / DAY, known.basis[taken], rest[taken])
        step = np.cumsum(taken) - 1

        def expected(steps: Seconds, when: Seconds, basis: Floats) -> Floats:
            state, days = states[steps], (when - times[steps]) / DAY
            drifted = np.einsum("ij,ij->i", state[:, 2:], basis)
            return np.asarray(state[:, 0] + state[:, 1] * np.exp(-days / _SWING_DAYS) + drifted)

        # Samples that the filter skipped still move the level.
        surprise = np.where(taken, 0, rest - expected(step, known.times, known.basis))
        filtered = expected(step[cases.anchor], cases.times, cases.basis)
        return np.asarray(cases.basis @ self.weights + filtered + surprise[cases.anchor])

    def _filter(self, days: Floats, basis: Floats, values: Floats) -> Floats:
        count = basis.shape[1]
        settled = np.array([0, self.swing, *[self.drift] * count])
        rates = np.array([0, 1 / _SWING_DAYS, *[1 / _DRIFT_DAYS] * count])
        gaps = np.diff(days, prepend=days[0])
        decays = np.exp(-gaps[:, None] * rates)
        added = settled * (1 - decays**2)
        added[:, 0] = gaps
        designs = np.pad(basis, ((0, 0), (2, 0)), constant_values=1)
        state, covariance = np.zeros(count + 2), np.diag(settled)
        diagonal, states = np.einsum("ii->i", covariance), np.empty_like(designs)
        for step, (decay, design) in enumerate(zip(decays, designs, strict=True)):
            state = state * decay
            covariance *= decay[:, None] * decay
            diagonal += added[step]
            error, link = values[step] - design @ state, covariance @ design
            variance = design @ link + self.sample_noise
            # A surprise is taken for a jump of the level, so one storm cannot bend the weights.
            jump = max((error / self.usual_error) ** 2 - variance, 0)
            diagonal[0] += jump
            link[0] += jump
            gain = link / (variance + jump)
            covariance -= gain[:, None] * link
            states[step] = state = state + gain * error
        return states
