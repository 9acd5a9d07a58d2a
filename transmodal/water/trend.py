"""The trend: a state-space model and LightGBM, both anchored on the reference samples so far."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from transmodal.water.cases import DAILY, SCHEDULES, UNSAMPLED, WEEKLY, Cases, Exercise, Labels
from transmodal.water.series import Floats, fading_sums
from transmodal.water.state_space import StateSpace, median_regression
from transmodal.water.trees import Trees, boost

_CASES_PER_SCHEDULE = 1200
_FEWEST_FOR_TREES = 150  # Labels.
_ROUNDS = 80
_TRUST_FADING, _TRUST_PRIOR, _MOST_TRUST = 0.9, 3, 1.3
_WORTH_CHANGING = 0.01  # A smaller gain in validation is taken for chance.


@dataclass(frozen=True)
class TrendSettings:
    penalty: float = 5  # On the probe weights.
    recency: float = 5  # The oldest label counts 2 ** -recency as much as the newest.
    swing: float = 0.3
    drift: float = 0.3
    sample_noise: float = 0.1
    leaves: float = 12
    learning_rate: float = 0.09


@dataclass(frozen=True)
class Opinions:
    """What each part of the trend says about some cases."""

    held: Floats
    state_space: Floats
    trees: Floats
    unanchored: Floats
    age: Floats


@dataclass(frozen=True)
class Blend:
    tree_share: float = 0.5
    trust: float = 1  # 0 holds the last sample.
    probe_trust: float = 0.5  # Without a recent sample, 0 gives the usual value.
    forgetting_days: float = 300  # The age at which a sample has mostly stopped counting.

    def kept(self, age: Floats) -> Floats:
        return np.exp(-((age / self.forgetting_days) ** 2))

    def __call__(self, said: Opinions) -> Floats:
        model = said.state_space + self.tree_share * (said.trees - said.state_space)
        anchored = said.held + self.trust * (model - said.held)
        kept = self.kept(said.age)
        return np.asarray(kept * anchored + (1 - kept) * self.probe_trust * said.unanchored)


HOLDING = Blend(0, 0, 0, 1e5)


def earned_trust(predicted: Floats, observed: Floats) -> Floats:
    """How much of a predicted move to believe, before and after each one that a sample has checked.

    It is a running regression of moves on predictions, in which no one sample weighs much.
    """
    sizes = predicted**2 + ((observed - predicted) ** 2 + observed**2) / 2 + 1e-9
    products, squares = (
        fading_sums(predicted * each / sizes, _TRUST_FADING) for each in (observed, predicted)
    )
    return np.append(1, (products + _TRUST_PRIOR) / (squares + _TRUST_PRIOR)).clip(0, _MOST_TRUST)


def error_ratio(exercises: Sequence[Exercise], predictions: Sequence[Floats]) -> float:
    """The error over that of holding, averaged over the daily and the weekly schedule."""
    return float(np.mean([_ratio(exercises, predictions, each) for each in (DAILY, WEEKLY)]))


def _ratio(exercises: Sequence[Exercise], predictions: Sequence[Floats], schedule: object) -> float:
    pairs = [
        each for each in zip(exercises, predictions, strict=True) if each[0].schedule == schedule
    ]
    ours = sum(np.abs(each.answers - predicted).mean() + 1e-6 for each, predicted in pairs)
    return float(ours / sum(each.holding_error for each, _ in pairs)) if pairs else 1.0


def choose_blend(exercises: Sequence[Exercise], opinions: Sequence[Opinions]) -> Blend:
    """By out-of-sample error, leaving the default only for a clear gain."""

    def error(blend: Blend) -> float:
        return error_ratio(exercises, [blend(each) for each in opinions])

    def unsampled_error(blend: Blend) -> float:
        return 3 * error(blend) + _ratio(exercises, [blend(each) for each in opinions], UNSAMPLED)

    grid = product((0, 0.25, 0.5, 0.75, 1), (1, 0.75, 0.5))
    best = min(
        (Blend(share, trust) for share, trust in grid),
        key=lambda each: (
            error(each) + 15 * _WORTH_CHANGING * (abs(each.tree_share - 0.5) + 1 - each.trust)
        ),
    )
    if error(best) > 1 - _WORTH_CHANGING:
        best = HOLDING
    # Forgetting sooner can win in validation, and then fails badly once the season turns.
    others = product((0, 0.5, 1), (300, 100, 40))
    best = min(
        (replace(best, probe_trust=trust, forgetting_days=days) for trust, days in others),
        key=unsampled_error,
    )
    return HOLDING if error(best) > 1 - _WORTH_CHANGING else best


@dataclass(frozen=True)
class Trend:
    state_space: StateSpace
    trees: Trees  # They correct half the linear estimate.
    unanchored: Floats  # Weights of the basis, and a constant.

    def opinions(self, cases: Cases) -> Opinions:
        filtered = self.state_space.predict(cases)
        linear = cases.held + cases.changes @ self.state_space.weights / 2
        return Opinions(
            cases.held,
            filtered,
            linear + self.trees.predict(cases.features) if len(self.trees.value) else filtered,
            cases.basis @ self.unanchored[:-1] + self.unanchored[-1],
            cases.age,
        )


class Lessons:
    """The first `count` labels, asked for under every schedule."""

    def __init__(self, labels: Labels, count: int, seed: int) -> None:
        exercises = labels.exercises(range(count), SCHEDULES, _CASES_PER_SCHEDULE, seed)
        self._known, self._seed = labels.references[:count], seed
        self._features = np.vstack([each.cases.features for each in exercises])
        self._rises = np.concatenate([each.answers - each.cases.held for each in exercises])
        times = np.concatenate([each.cases.times for each in exercises])
        self._oldness = 1 - np.searchsorted(self._known.times, times) / count
        # Short gaps have small errors, which would otherwise weigh too much.
        floor = float(np.median([each.holding_error for each in exercises])) / 2
        self._weights = np.concatenate(
            [np.full(len(each.answers), 1 / max(each.holding_error, floor)) for each in exercises]
        )

    def fit(self, settings: TrendSettings) -> Trend:
        known, rises = self._known, self._rises
        weights = self._weights * 0.5 ** (settings.recency * self._oldness)
        changes = self._features[:, : known.basis.shape[1]]
        linear = median_regression(changes, rises, weights, settings.penalty)
        usual = float(np.median(np.abs(rises - changes @ linear))) + 1e-3
        trees = Trees(np.zeros(0, np.int64), np.zeros(0))
        if len(known) >= _FEWEST_FOR_TREES:
            scale = float(np.abs(rises).mean()) + 1e-9
            booster = boost(
                self._features,
                (rises - changes @ linear / 2) / scale,
                weights / weights.mean(),
                _ROUNDS,
                objective="huber",
                alpha=0.5,
                num_leaves=round(settings.leaves),
                learning_rate=settings.learning_rate,
                min_data_in_leaf=max(100, 20 * len(rises) // len(known)),
                feature_fraction=0.5,
                max_bin=31,
                seed=self._seed,
            )
            trees = Trees.of(booster, scale)
        some = known[:: len(known) // 5000 + 1]
        rows = np.pad(some.basis, ((0, 0), (0, 1)), constant_values=1)
        recent = 0.5 ** np.linspace(settings.recency, 0, len(some))
        return Trend(
            StateSpace(linear, usual, settings.swing, settings.drift, settings.sample_noise),
            trees,
            median_regression(rows, some.values, recent, settings.penalty),
        )
